#!/bin/sh
# Shows a running container's agents here. Run it in a pane of a session with the sidebar.
# Usage: examples/node-container.sh CONTAINER
# Not tested against a container engine: see docs/nodes.md.
set -eu
container=${1:?usage: $0 CONTAINER}

# -i carries the link. Leave out -t: `node shell` adds it for itself.
zellij-subagents node add example-container -- docker exec -i "$container"
trap 'zellij-subagents node remove example-container' EXIT

# This child stands under this pane until its command ends.
# shellcheck disable=SC2016 # The container expands these.
zellij-subagents node shell example-container -- sh -c '
    PATH="$HOME/.local/bin:$PATH"
    zellij-subagents run --name "Count to ten" -- sh -c "for n in \$(seq 10); do echo \$n; sleep 1; done"'
