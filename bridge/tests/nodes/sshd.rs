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
            let made = keys
                .command(require("ssh-keygen"))
                .args(["-q", "-t", "ed25519", "-N", "", "-f"])
                .arg(keys.path(name))
                .status();
            assert!(made.unwrap().success());
        }
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let (root, project) = (keys.root().display(), far.project());
        let variables: Vec<_> =
            variables(far).iter().map(|variable| format!("\"{variable}\"")).collect();
        let server = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {root}/server\nAuthorizedKeysFile {root}/allowed\n\
             PidFile none\nStrictModes no\nUsePAM no\nPermitUserRC no\nPrintMotd no\nPrintLastLog no\nSetEnv {}\n\
             ForceCommand cd {} && exec sh -c \"$SSH_ORIGINAL_COMMAND\"\n",
            variables.join(" "),
            project.display()
        );
        let client = format!(
            "HostName 127.0.0.1\nPort {port}\nIdentityFile {root}/client\nIdentitiesOnly yes\nIdentityAgent none\n\
             HostKeyAlias far\nUserKnownHostsFile {root}/known\nGlobalKnownHostsFile /dev/null\n"
        );
        keys.write("known", format!("far {}", keys.read("server.pub")));
        keys.write("ssh_config", client);
        let mut command = keys.command(require("sshd"));
        command
            .arg("-D")
            .arg("-E")
            .arg(keys.path("log"))
            .arg("-f")
            .arg(keys.write("sshd_config", server));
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
    /// A `node shell` that is open stays so.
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
        process::descendants(self.server.0.id())
            .into_iter()
            .for_each(|pid| process::signal(pid, "KILL"));
    }
}
