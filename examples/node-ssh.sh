#!/bin/sh
# Shows another machine's agents here. Run it in a pane of a session with the sidebar.
# Usage: examples/node-ssh.sh [SSH_OPTIONS] HOST
set -eu
[ $# -gt 0 ] || { echo "usage: $0 [SSH_OPTIONS] HOST" >&2; exit 2; }

# It offers to install the bridge there. The login must need no password.
zellij-subagents node add example-ssh -- ssh "$@"
trap 'zellij-subagents node remove example-ssh' EXIT

echo "Agents that you start in this shell appear under this pane. Leave it to remove the node."
zellij-subagents node shell example-ssh
