# shellcheck shell=bash
# OpenSSH's server, which the tests of nodes start on loopback with keys of their own. The caller
# has sourced tools.sh.

install_ssh_server() {
    # It is not on an ordinary user's PATH.
    export PATH="$PATH:/usr/sbin"
    if ! command -v sshd >/dev/null || ! command -v ssh >/dev/null; then
        install_system_package openssh-server openssh || return
    fi
    # As root it needs this folder, which only starting the system's own service would make.
    if [[ $EUID -eq 0 && $(uname) == Linux ]]; then
        mkdir -p /run/sshd
    fi
}
