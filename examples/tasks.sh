#!/bin/sh
# Runs each argument as a command, with a row for it in the sidebar.
#
#   examples/tasks.sh "sleep 5" "cargo check"

zellij-subagents task checks running "$# to run" --name Checks
for check in "$@"; do
  zellij-subagents task "$check" running --parent checks
  if sh -c "$check"; then
    zellij-subagents task "$check" "done"
  else
    zellij-subagents task "$check" failed "exit status $?"
  fi
done
zellij-subagents task checks "done" "All have run"
