# shellcheck shell=bash
# The tests that cannot run on macOS. Source this from the repository's root.

# Prints the name of each test whose `#[ignore]` says that it needs something only Linux has.
linux_only_tests() {
  grep -rhE -A 1 '^ *#\[ignore = "needs .*(strace|user namespaces|Linux)' -- */tests |
    sed -n 's/^ *fn \([a-z0-9_]*\).*/\1/p'
}
