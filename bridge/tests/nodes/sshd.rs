//! OpenSSH's server on loopback, with throwaway keys. A login lands in the node's sandbox.

use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Stdio;

use testkit::sandbox::require;
use testkit::{Sandbox, process, wait};

use crate::rig::{Running, variables};

pub struct Sshd {
    server: Running,
    keys: Sandbox,
}

impl Sshd {
    pub fn start(far: &Sandbox) -> Self {
        let keys = Sandbox::new();
        for name in ["server", "client"] {
            let mut keygen = keys.command(require("ssh-keygen"));
            keygen.args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(keys.path(name));
            assert!(keygen.status().unwrap().success());
        }
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        keys.write("known", format!("far {}", keys.read("server.pub")));
        keys.write("ssh_config", client_config(&keys, port));
        let config = keys.write("sshd_config", server_config(&keys, far, port));

        let mut command = keys.command(require("sshd"));
        command.arg("-D").arg("-E").arg(keys.path("log")).arg("-f").arg(config);
        let mut sshd =
            Self { server: Running(command.stdin(Stdio::null()).spawn().unwrap()), keys };
        sshd.mend();
        wait::that("sshd to listen", || {
            assert!(
                sshd.server.0.try_wait().unwrap().is_none(),
                "sshd ended: {}",
                sshd.keys.read("log")
            );
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        sshd
    }

    fn config(&self) -> PathBuf {
        self.keys.path("ssh_config")
    }

    pub fn prefix(&self) -> String {
        format!("ssh -F {} far", self.config().display())
    }

    /// Kills the link's client and stops taking its key, which leaves only a password to ask for.
    /// A `node shell` that is open stays open.
    pub fn cut(&self) {
        self.keys.write("allowed", "");
        let links = process::matching(&format!("{} far sh", self.config().display()));
        assert_eq!(links.len(), 1, "a node has one link");
        process::signal(links[0], "KILL");
    }

    pub fn mend(&self) {
        self.keys.write("allowed", self.keys.read("client.pub"));
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        for pid in process::descendants(self.server.0.id()) {
            process::signal(pid, "KILL");
        }
    }
}

fn server_config(keys: &Sandbox, far: &Sandbox, port: u16) -> String {
    let root = keys.root().display();
    let project = far.project().display().to_string();
    let quoted: Vec<_> = variables(far).iter().map(|variable| format!("\"{variable}\"")).collect();
    let variables = quoted.join(" ");
    format!(
        r#"ListenAddress 127.0.0.1:{port}
HostKey {root}/server
AuthorizedKeysFile {root}/allowed
PidFile none
StrictModes no
UsePAM no
PermitUserRC no
PrintMotd no
PrintLastLog no
SetEnv {variables}
ForceCommand cd {project} && exec sh -c "$SSH_ORIGINAL_COMMAND"
"#
    )
}

fn client_config(keys: &Sandbox, port: u16) -> String {
    let root = keys.root().display();
    format!(
        "HostName 127.0.0.1
Port {port}
IdentityFile {root}/client
IdentitiesOnly yes
IdentityAgent none
HostKeyAlias far
UserKnownHostsFile {root}/known
GlobalKnownHostsFile /dev/null
"
    )
}
