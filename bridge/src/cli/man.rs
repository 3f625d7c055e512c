//! `man`: every command's help as one manual page.

use std::io::{self, Write};

use anyhow::Result;
use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

pub fn run() -> Result<()> {
    let mut program = super::public().disable_help_subcommand(true);
    program.build();
    let out = &mut io::stdout().lock();
    let page = Man::new(program.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_description_section(out)?;
    examples(&program, out)?;
    writeln!(out, ".SH COMMANDS")?;
    for command in program.get_subcommands() {
        subsection(command, out)?;
    }
    Ok(())
}

fn subsection(command: &Command, out: &mut dyn Write) -> io::Result<()> {
    let name = command.get_bin_name().unwrap_or(command.get_name());
    Roff::new().control("SS", name.split(' ').skip(1)).to_writer(out)?;
    let page = Man::new(command.clone());
    for section in
        [Man::render_synopsis_section, Man::render_description_section, Man::render_options_section]
    {
        let mut roff = Vec::new();
        section(&page, &mut roff)?;
        // Clap writes a section for a page of its own, so each heading becomes a paragraph break.
        for line in String::from_utf8_lossy(&roff).lines() {
            writeln!(out, "{}", if line.starts_with(".SH") { ".PP" } else { line })?;
        }
    }
    examples(command, out)?;
    for subcommand in command.get_subcommands() {
        subsection(subcommand, out)?;
    }
    Ok(())
}

fn examples(command: &Command, out: &mut dyn Write) -> io::Result<()> {
    let Some(text) = command.get_after_help() else { return Ok(()) };
    let mut roff = Roff::new();
    roff.control("PP", []).control("nf", []).text([roman(text.to_string())]).control("fi", []);
    roff.to_writer(out)
}
