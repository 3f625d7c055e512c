#!/bin/sh
# Runs each argument as a command, all at once, and reports those still running as snapshots.
#
#   examples/report.sh "sleep 5" "sleep 10"

running=$(mktemp -d)
trap 'rm -rf "$running"' EXIT
trap 'exit 1' HUP INT TERM

# Each command keeps its row in a file for as long as it runs.
id=0
for command in "$@"; do
  id=$((id + 1))
  name=$(printf %s "$command" | tr '[:cntrl:]' ' ' | sed 's/["\\]/\\&/g')
  printf '{"id": "%s", "name": "%s", "status": "running"}\n' "$id" "$name" >"$running/$id"
  (sh -c "$command"; rm -f "$running/$id") &
done

# Always the whole set: a child that is left out has ended.
while :; do
  rows=$(cat "$running"/* 2>/dev/null | paste -s -d , -)
  printf '{"agents": [%s]}\n' "$rows"
  [ -n "$rows" ] || break
  sleep 1
done | zellij-subagents report --harness jobs
