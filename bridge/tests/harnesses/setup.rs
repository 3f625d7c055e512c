//! `setup` and `uninstall` never harm the user's files.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::PathBuf;

use subagents_harness::settings::{json, yaml};
use testkit::process;
use testkit::sandbox::files_below;
use zellij_subagents::config::Config;
use zellij_subagents::setup::{Plan, Receipts};
use zellij_subagents::system::{Paths, System};
use zellij_subagents::zellij::install;

use crate::kit::{BRIDGE, User, succeeded, text};

const CLAUDE: &str = "home/.claude/settings.json";
const HERMES: &str = "home/.hermes/config.yaml";
const EVERY_HARNESS: [&str; 11] = [
    "setup", "--yes", "claude", "codex", "opencode", "pi", "hermes", "gemini", "copilot", "qwen",
    "grok",
];
const COMMENTED: &str = r#"// Mine.
{
    "model": "opus", // the best
    "hooks": {
        /* runs the linter */
        "Stop": [{"hooks": [{"type": "command", "command": "lint --all"},]},],
    },
    "env": {"API_TOKEN": "sk-ant-abcdefghijklmnopqrstuvwx"},
}
"#;

/// Every file in the home, except the backups that `setup` makes.
fn home(user: &User) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = files_below(&user.sandbox.home())
        .into_iter()
        .filter(|file| !file.to_string_lossy().contains("/backups/"));
    files.map(|file| (file.clone(), fs::read(file).unwrap())).collect()
}

fn hooks_of(user: &User, event: &str) -> Vec<String> {
    let settings = json::value(user.sandbox.read(CLAUDE).trim_start_matches('\u{feff}')).unwrap();
    let mut commands = Vec::new();
    for group in settings["hooks"][event].as_array().unwrap() {
        for hook in group["hooks"].as_array().unwrap() {
            commands.push(text(&hook["command"]).to_owned());
        }
    }
    commands
}

#[test]
fn uninstall_gives_back_the_same_home() {
    let user = User::new();
    user.sandbox.write(CLAUDE, COMMENTED);
    user.sandbox.write(HERMES, "# Mine.\nmodel: x\n");
    user.sandbox.write("home/.config/opencode/tui.jsonc", "{ \"plugin\": [\"mine\"] } // end");
    user.sandbox.write("home/.config/zellij/layouts/subagents.kdl", "layout { pane; }\n");
    user.sandbox.write(testkit::zellij::GRANTS, "\"other.wasm\" {\n    RunCommands\n}");
    let before = home(&user);
    assert!(user.ok(&EVERY_HARNESS).contains("Restart any harness"));
    let installed = home(&user);
    assert!(installed.len() > before.len() + 12);
    let again = user.ok(&EVERY_HARNESS);
    assert!(again.contains("nothing to change") && !again.contains("Restart"), "{again}");
    assert!(home(&user) == installed);
    user.ok(&["uninstall", "--yes"]);
    assert_eq!(home(&user).keys().collect::<Vec<_>>(), before.keys().collect::<Vec<_>>());
    assert!(home(&user) == before);
    assert!(!user.sandbox.path("home/.pi").exists());
}

#[test]
fn comments_order_and_other_hooks_are_kept_however_the_file_was_saved() {
    for saved in [COMMENTED.to_owned(), format!("\u{feff}{}", COMMENTED.replace('\n', "\r\n"))] {
        let user = User::new();
        user.sandbox.write(CLAUDE, &saved);
        user.ok(&["setup", "--yes"]);
        let edited = user.sandbox.read(CLAUDE);
        let places =
            ["// Mine.", "// the best", "/* runs the linter */", "lint --all", "API_TOKEN"]
                .map(|kept| edited.find(kept).unwrap());
        assert!(places.is_sorted());
        assert_eq!(edited.starts_with('\u{feff}'), saved.starts_with('\u{feff}'));
        assert!(!saved.contains('\r') || !edited.replace("\r\n", "").contains('\n'));
        assert_eq!(hooks_of(&user, "Stop").len(), 2);
        let backups = files_below(&user.sandbox.path("home/.local/share/zellij-subagents/backups"));
        assert_eq!(fs::read_to_string(&backups[0]).unwrap(), saved);
        user.ok(&["uninstall", "--yes"]);
        assert_eq!(user.sandbox.read(CLAUDE), saved);
    }
}

#[test]
fn what_the_user_changed_after_setup_survives_uninstall() {
    let user = User::new();
    user.sandbox.write(CLAUDE, COMMENTED);
    user.ok(&["setup", "--yes", "claude"]);
    user.sandbox.write(CLAUDE, user.sandbox.read(CLAUDE).replace("opus", "haiku"));
    user.ok(&["uninstall", "--yes"]);
    let left = user.sandbox.read(CLAUDE);
    assert_eq!(
        json::value(&left).unwrap(),
        json::value(&COMMENTED.replace("opus", "haiku")).unwrap()
    );
    assert!(left.contains("// the best") && left.contains("/* runs the linter */"), "{left}");
}

#[test]
fn links_and_modes_survive() {
    let user = User::new();
    let real = user.sandbox.write("home/dotfiles/claude.json", COMMENTED);
    let twin = user.sandbox.write("home/dotfiles/hermes.yaml", "model: x\n");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    for folder in ["home/.claude", "home/.hermes"] {
        fs::create_dir(user.sandbox.path(folder)).unwrap();
    }
    symlink("../dotfiles/claude.json", user.sandbox.path(CLAUDE)).unwrap();
    fs::hard_link(&twin, user.sandbox.path(HERMES)).unwrap();
    for (command, is_installed) in [("setup", true), ("uninstall", false)] {
        user.ok(&[command, "--yes"]);
        assert!(user.sandbox.path(CLAUDE).is_symlink());
        assert_eq!(real.metadata().unwrap().mode() & 0o777, 0o640);
        assert_eq!(files_below(real.parent().unwrap()).len(), 2);
        for file in [&real, &twin] {
            assert_eq!(
                fs::read_to_string(file).unwrap().contains("zellij-subagents"),
                is_installed
            );
        }
    }
}

#[test]
fn an_upgrade_leaves_one_entry_that_is_up_to_date() {
    let user = User::new();
    let old = r#"{"type": "command", "command": "/old/zellij-subagents hook claude"}"#;
    let mine = r#"{"type": "command", "command": "echo zellij-subagents hook claude"}"#;
    user.sandbox.write(CLAUDE, format!(r#"{{"hooks": {{"Stop": [{{"hooks": [{old}, {mine}]}}, {{"hooks": [{old}]}}], "Gone": [{{"hooks": [{old}]}}]}}}}"#));
    user.ok(&["setup", "--yes", "CLAUDE"]);
    let hooks = hooks_of(&user, "Stop");
    assert!(
        hooks.len() == 2 && hooks[0].contains(BRIDGE) && hooks[1].starts_with("echo"),
        "{hooks:?}"
    );
    assert!(!user.sandbox.read(CLAUDE).contains("Gone"));
}

#[test]
fn a_file_that_is_not_understood_is_left_alone_and_named() {
    let cases: [(&str, &[u8], &str); 7] = [
        (CLAUDE, b"{\n  \"a\": 1\n  \"b\": 2\n}", "line 2"),
        (CLAUDE, b"[]", "must be a JSON object"),
        (CLAUDE, b"{\"hooks\": {\"Stop\": \"lint\"}}", "`hooks.Stop` must be a list"),
        (CLAUDE, b"{\n\"a\": \"\xe9\"}", "line 2: it is not UTF-8"),
        (CLAUDE, b"\xff\xfe{\0}\0", "not UTF-8"),
        (HERMES, b"model: x\nplugins: [\n", "line 3"),
        (HERMES, b"plugins:\n  enabled: all\n", "`plugins.enabled` must be a list"),
    ];
    for (file, bytes, place) in cases {
        let user = User::new();
        let path = user.sandbox.write(file, bytes);
        let said = user.fails(&["setup", "--yes", "claude", "hermes", "pi"]);
        assert!(said.contains(path.to_str().unwrap()) && said.contains(place), "{said}");
        assert_eq!(fs::read(path).unwrap(), bytes);
        assert!(user.sandbox.path("home/.pi/agent/extensions/zellij-subagents/index.ts").exists());
    }
}

#[test]
fn it_shows_the_change_and_asks() {
    let user = User::new();
    user.sandbox.write(CLAUDE, COMMENTED);
    let before = home(&user);
    let shown = user.ok(&["setup", "--dry-run"]);
    assert!(shown.contains("hook claude") && !shown.contains("sk-ant-abcdef"), "{shown}");
    assert!(user.fails(&["setup"]).contains("--yes"));
    assert!(!user.feed(&["setup"], "n\n").status.success());
    assert!(user.fails(&["setup", "--yes", "cursor"]).contains("claude, codex"));
    assert!(home(&user) == before);
    succeeded(&user.feed(&["setup"], "Y\r\n"));
    assert_eq!(hooks_of(&user, "SubagentStart").len(), 1);
    assert!(!user.sandbox.path("home/.codex").exists());
}

#[test]
fn each_harness_is_found_in_its_own_home() {
    let mut user = User::new();
    let variables = [
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "OPENCODE_CONFIG_DIR",
        "PI_CODING_AGENT_DIR",
        "HERMES_HOME",
        "GEMINI_CLI_HOME",
        "COPILOT_HOME",
        "QWEN_HOME",
        "GROK_HOME",
        "ZELLIJ_CONFIG_DIR",
    ];
    for variable in variables {
        let folder = user.sandbox.path(variable);
        user.sandbox.set(variable, folder);
    }
    user.ok(&EVERY_HARNESS);
    for variable in variables {
        assert!(!files_below(&user.sandbox.path(variable)).is_empty(), "{variable}");
    }
}

#[test]
fn the_hook_works_from_an_awkward_path_and_is_harmless_once_that_is_gone() {
    let user = User::new();
    let moved = user.sandbox.write("it's $here/bridge", "");
    fs::remove_file(&moved).unwrap();
    assert!(user.sandbox.command("cp").arg(BRIDGE).arg(&moved).status().unwrap().success());
    succeeded(&user.sandbox.command(&moved).args(["setup", "--yes", "claude"]).output().unwrap());
    let fire = || {
        let mut shell = user.sandbox.command("sh");
        shell.args(["-c", &hooks_of(&user, "SessionStart")[0]]);
        process::offer(&mut shell, r#"{"hook_event_name": "SessionStart", "session_id": "s"}"#)
    };
    succeeded(&fire());
    assert_eq!(user.tree(), ["claude: idle"]);
    fs::remove_file(&moved).unwrap();
    let output = fire();
    assert!(output.status.success() && output.stdout.is_empty() && output.stderr.is_empty());
}

#[test]
#[ignore = "slow"]
fn the_plugin_joins_a_yaml_list_however_that_is_written() {
    let forms = [
        "",
        "# only a comment",
        "model: x",
        "---\nmodel: x\n...\n",
        "{model: x}",
        "plugins:\n",
        "plugins: {}\n",
        "plugins: null # none\n",
        "plugins:\n    disabled: [a] # why\nmodel: x\n",
        "plugins:\r\n  enabled:\r\n  # first\r\n  - a\r\n",
        "plugins:\n  enabled: []\n",
        "plugins:\n  enabled: ~\n",
        "plugins:\n  enabled:",
        "\"plugins\": {enabled: ['a', b]}\n",
        "tools:\n  enabled:\n    - a\nnote: |\n  plugins:\nplugins:\n  enabled:\n      - b # mine\n",
    ];
    for form in forms {
        let user = User::new();
        user.sandbox.write(HERMES, form);
        user.ok(&["setup", "--yes", "hermes"]);
        let enabled = || {
            yaml::value(&user.sandbox.read(HERMES)).unwrap()["plugins"]["enabled"]
                .as_sequence()
                .cloned()
                .unwrap_or_default()
        };
        let added = enabled();
        assert_eq!(added.iter().filter(|name| *name == "zellij-subagents").count(), 1, "{form:?}");
        assert_eq!(user.sandbox.read(HERMES).matches('#').count(), form.matches('#').count());
        user.sandbox.write(HERMES, format!("# later\n{}", user.sandbox.read(HERMES)));
        user.ok(&["uninstall", "--yes"]);
        assert_eq!(enabled().len(), added.len() - 1, "{form:?}");
    }
}

#[test]
fn a_layout_of_the_users_own_gets_the_sidebar_on_request_and_loses_it_again() {
    let user = User::new();
    let file = "home/.config/zellij/layouts/mine.kdl";
    let layout = "// Mine.\nlayout {\n    default_tab_template {\n        children // here\n    }\n    tab name=\"one\"\n}\n";
    user.sandbox.write(file, layout);
    user.ok(&["setup", "--yes"]);
    assert_eq!(user.sandbox.read(file), layout);
    user.ok(&["setup", "--yes", "--layout", "mine"]);
    user.sandbox.configure("config.toml", "[sidebar]\nwidth = 41\n");
    user.ok(&["setup", "--yes"]);
    let edited = user.sandbox.read(file);
    assert!(edited.matches(".wasm").count() == 1 && edited.contains("size=41"), "{edited}");
    user.sandbox.write(file, edited.replace("one", "two"));
    user.ok(&["uninstall", "--yes"]);
    assert_eq!(user.sandbox.read(file), layout.replace("one", "two"));
    user.sandbox.write(file, "layout {\n    pane size=\n}\n");
    assert!(user.fails(&["setup", "--yes", "--layout", "mine"]).contains("mine.kdl: line 2"));
    assert!(user.fails(&["setup", "--yes", "--layout", "other"]).contains("other.kdl"));
}

#[test]
fn it_asks_after_one_screen_with_the_diffs_one_key_away_and_ends_with_one_step() {
    let mut user = User::new();
    user.script("zellij", "echo zellij 0.45.1");
    user.sandbox.write(CLAUDE, COMMENTED);
    let asking: Vec<_> = EVERY_HARNESS.into_iter().filter(|word| *word != "--yes").collect();
    let said = succeeded(&user.feed(&asking, "d\ny\n"));

    let (screen, rest) = said.split_once("[y/N/d] ").unwrap();
    assert!(screen.lines().count() < 20 && screen.lines().all(|line| line.len() <= 80), "{screen}");
    assert_eq!(screen.matches("  add ").count(), asking.len(), "{screen}");
    assert!(!screen.contains("@@"), "{screen}");
    let (diffs, ending) = rest.split_once("[y/N/d] ").unwrap();
    let edit = format!("  edit    {}\n", user.sandbox.path(CLAUDE).display());
    assert!(diffs.contains(&edit) && diffs.contains("hook claude"), "{diffs}");
    let last = ending.lines().last().unwrap();
    assert!(
        last.starts_with("Next: run `zellij-subagents start`") && ending.lines().count() < 8,
        "{ending}"
    );
}

#[test]
fn a_default_layout_of_the_users_own_is_pointed_out() {
    let mut user = User::new();
    user.script("zellij", "echo zellij 0.45.1");
    user.script("pi", "true");
    assert!(!user.ok(&["setup", "--yes"]).contains("default layout"));
    user.sandbox.write("home/.config/zellij/config.kdl", "default_layout \"mine\"\n");
    user.sandbox.write("home/.config/zellij/layouts/mine.kdl", "layout {\n    pane\n}\n");
    assert!(user.ok(&["setup", "--yes"]).contains("zellij-subagents setup --layout mine\n"));
    assert!(user.ok(&["setup", "--yes", "--layout", "mine"]).contains("Next: run `zellij`"));
}

#[test]
fn a_file_that_was_made_for_us_goes_even_if_its_program_has_rewritten_it() {
    let user = User::new();
    user.ok(&["setup", "--yes", "claude"]);
    let grants = home(&user).into_keys().find(|file| file.ends_with("permissions.kdl")).unwrap();
    for file in [grants, user.sandbox.path(CLAUDE)] {
        user.sandbox.write(&file, user.sandbox.read(&file).replace("  ", " ") + "\n");
    }
    user.ok(&["uninstall", "--yes"]);
    assert_eq!(Vec::from_iter(home(&user).into_keys()), [] as [PathBuf; 0]);
}

#[test]
fn no_folder_of_ours_hides_zellijs_configuration_for_all_users() {
    let sandbox = testkit::Sandbox::new();
    sandbox.write("etc/zellij/config.kdl", "default_layout \"team\"\n");
    let team = sandbox.write("etc/zellij/layouts/team.kdl", "layout { pane; }\n");
    let system = System::at(Paths {
        home: sandbox.home(),
        state: sandbox.state(),
        data: sandbox.path("data"),
        config_home: sandbox.path("home/.config"),
        cache_home: sandbox.path("home/.cache"),
        zellij_for_all_users: sandbox.path("etc/zellij"),
    });
    let parts = install::parts(system, BRIDGE.as_ref(), &Config::default());
    let mut receipts = Receipts::default();
    for change in Plan::install(parts, &receipts).unwrap().changes {
        change.apply(system, &mut receipts).unwrap();
    }

    assert!(!sandbox.path("home/.config/zellij").exists());
    assert_eq!(files_below(&sandbox.path("etc")).len(), 2);
    assert_eq!(install::default_layout(system), Some(("team".to_owned(), team)));
    let command = install::unusual_start_command(system).unwrap();
    let layout = command.strip_prefix("zellij --layout ").unwrap();
    assert!(sandbox.read(layout).contains(".wasm"));

    // Zellij makes this folder when it starts a session.
    fs::create_dir(sandbox.path("home/.config/zellij")).unwrap();
    assert_eq!(install::unusual_start_command(system), Some(command));
}
