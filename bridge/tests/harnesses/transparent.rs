//! A script cannot tell `run -- COMMAND` from the bare command.

use testkit::Pty;

use crate::kit::User;

/// Each script, and the keys to type once it prints `ready`. `$RUN` is empty for the bare command.
const SCRIPTS: [(&str, &str); 10] = [
    ("echo 'echo $1; exit 4' >s; chmod +x s; $RUN ./s plain; echo $?", ""),
    ("$RUN sh -c 'echo out; echo err >&2; exit 7' 2>err; echo $?; cat err", ""),
    ("$RUN no-such-program 2>/dev/null; echo $?", ""),
    ("$RUN /dev/null 2>/dev/null; echo $?", ""),
    ("{ $RUN sh -c 'kill -TERM $$'; } 2>/dev/null; echo $?", ""),
    ("$RUN yes | head -n 1; echo ${PIPESTATUS[0]}", ""),
    (r#"perl -e '$SIG{CHLD} = "IGNORE"; exec @ARGV' $RUN sh -c 'exit 3'; echo $?"#, ""),
    (
        "$RUN sh -c 'test -t 0 -a -t 2 && stty size; echo ready; read a; echo got $a'; echo $?",
        "one\r",
    ),
    ("$RUN sh -c 'echo ready; exec sleep 600'; echo went on", "\x03"),
    ("$RUN sh -c 'stty -echo; echo ready; exec cat'; echo went on", "\x03"),
];

fn screen(script: &str, keys: &str, run: &str) -> String {
    let user = User::new();
    let mut shell = user.sandbox.command("sh");
    shell.args(["-c", r#"trap : INT; bash -c "$0"; echo "over with $?"; read _"#, script]);
    let terminal = Pty::spawn(shell.env("RUN", run), 80, 10);
    if !keys.is_empty() {
        terminal.wait_for("ready");
        std::thread::sleep(std::time::Duration::from_millis(300));
        terminal.send(keys);
    }
    terminal.wait_for("over with");
    terminal.text()
}

#[test]
#[ignore = "slow"]
fn status_signals_output_and_terminal_are_as_with_the_bare_command() {
    for (script, keys) in SCRIPTS {
        assert_eq!(
            screen(script, keys, "zellij-subagents run --"),
            screen(script, keys, ""),
            "{script}"
        );
    }
}

/// Only Linux has `/dev/full`.
#[test]
#[cfg(target_os = "linux")]
fn the_status_after_writing_to_a_full_disk_is_as_with_the_bare_command() {
    let scripts = [
        "$RUN /bin/echo x >/dev/full 2>/dev/null; echo $?",
        "$RUN yes >/dev/full 2>/dev/null; echo $?",
        "$RUN true >/dev/full; echo $?",
    ];
    for script in scripts {
        let bare = screen(script, "", "");
        assert_eq!(screen(script, "", "zellij-subagents run --"), bare, "{script}");
    }
}
