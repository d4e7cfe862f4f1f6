//! A man page for each command.

use anyhow::Result;
use clap::Command;
use clap::builder::Resettable;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use gleaner_core::bad_input;
use std::path::Path;
use std::{fs, io};

pub fn write(program: Command, folder: &Path) -> Result<()> {
    let source = format!("Gleaner {}", program.get_version().unwrap_or_default());
    let mut program = program.disable_help_subcommand(true);
    program.build();
    fs::create_dir_all(folder)
        .and_then(|()| write_tree(&program, &source, folder))
        .map_err(|error| bad_input!("cannot write to {}: {error}", folder.display()))
}

fn write_tree(command: &Command, source: &str, folder: &Path) -> io::Result<()> {
    let man = Man::new(command.clone().after_help(Resettable::Reset));
    // An empty date would vanish from the title line, and the source would take its place.
    let man = man.date("\"\"").source(source).manual("Gleaner's manual");
    let mut page = Vec::new();
    man.render(&mut page)?;
    notes_and_examples(command).to_writer(&mut page)?;
    fs::write(folder.join(man.get_filename()), page)?;
    let mut visible = command.get_subcommands().filter(|command| !command.is_hide_set());
    visible.try_for_each(|command| write_tree(command, source, folder))
}

/// clap_mangen would run them together under the heading EXTRA.
fn notes_and_examples(command: &Command) -> Roff {
    let text = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let (examples, notes): (Vec<_>, Vec<_>) =
        text.split("\n\n").partition(|paragraph| paragraph.starts_with("Example"));
    let mut roff = Roff::new();
    for (index, note) in notes.into_iter().enumerate() {
        if index == 0 { roff.control("SH", ["NOTES"]) } else { roff.control("PP", []) }.text([roman(note)]);
    }
    roff.control("SH", ["EXAMPLES"]).control("nf", []);
    for line in examples.iter().flat_map(|paragraph| paragraph.lines().skip(1)) {
        roff.text([roman(line.trim_start())]);
    }
    roff.control("fi", []);
    roff
}
