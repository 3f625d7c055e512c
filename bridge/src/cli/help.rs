//! The top-level help, which lists the commands in groups. Clap can only list them in one.

use clap::Command;

struct Group {
    heading: &'static str,
    commands: &'static [&'static str],
}

const GROUPS: &[Group] = &[
    Group { heading: "Get started", commands: &["demo", "setup", "start", "doctor", "uninstall"] },
    Group { heading: "Watch agents", commands: &["ps", "watch", "view", "logs"] },
    Group { heading: "Act on agents", commands: &["answer", "steer", "cancel", "resume"] },
    Group {
        heading: "Review, stage and undo their changes",
        commands: &["review", "changes", "diff", "blame", "stage", "undo", "redo", "restore"],
    },
    Group {
        heading: "Look back, and count the cost",
        commands: &["history", "trace", "usage", "import", "replay", "export", "prune"],
    },
    Group {
        heading: "Report from a script or an agent",
        commands: &["run", "task", "ask", "report", "mcp", "hook"],
    },
    Group { heading: "Other machines and access keys", commands: &["node", "key"] },
    Group { heading: "Completions and the manual", commands: &["completions", "man"] },
];

/// Returns the program with a help that lists its commands under the headings of `GROUPS`.
pub fn with_groups(program: Command) -> Command {
    let header = *program.get_styles().get_header();
    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n\n");
    for group in GROUPS {
        let heading = group.heading;
        let list = list_commands(&program, group);
        template.push_str(&format!("{header}{heading}:{header:#}\n{list}\n"));
    }
    template.push_str(&format!("{header}Options:{header:#}\n{{options}}{{after-help}}"));
    program.help_template(template)
}

/// Has clap list one group, so that the list is styled and wrapped like the rest of the help.
fn list_commands(program: &Command, group: &Group) -> String {
    let mut list = Command::new("group")
        .disable_help_subcommand(true)
        .max_term_width(super::HELP_WIDTH)
        .help_template("{subcommands}");
    for (position, name) in group.commands.iter().enumerate() {
        if let Some(command) = program.find_subcommand(name) {
            list = list.subcommand(command.clone().display_order(position));
        }
    }
    list.render_help().ansi().to_string()
}
