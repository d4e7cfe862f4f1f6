//! Holds the help and the docs to the programs' parsers. Each program's unit tests call [`check`].

mod docs;
mod shell;

pub use docs::{Page, pages, repository};

use anyhow::Result;
use clap::Command;
use std::ffi::OsString;

/// Values for those placeholders that a parser looks into.
const STAND_INS: [(&str, &str); 2] = [("ID", "1"), ("KEY", "mte6ngs56d4scjp0htqk8mq6ja16ojaq8isgq3qd8fhnlaq5ea10")];

/// Fails if a command lacks help or an example, or if `parse` refuses an example or a command in the docs.
pub fn check(mut program: Command, parse: impl Fn(Vec<OsString>) -> Result<()>) {
    let name = program.get_name().to_owned();
    program = program.disable_help_subcommand(true);
    program.build();
    let (mut faults, mut lines) = (Vec::new(), Vec::new());
    walk(&program, &[&name], &mut faults, &mut lines);
    for page in pages() {
        lines.extend(page.commands.into_iter().map(|line| (page.name.clone(), line)));
    }
    for (place, line) in lines {
        for words in shell::calls_of(&name, &line) {
            let error = parse(words.iter().map(|word| filled_in(word)).collect()).err();
            let is_help =
                |error: &anyhow::Error| error.downcast_ref().is_some_and(|usage: &clap::Error| !usage.use_stderr());
            faults.extend(error.filter(|error| !is_help(error)).map(|error| format!("{place}: {line}\n{error}")));
        }
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

fn filled_in(word: &str) -> OsString {
    STAND_INS.iter().find(|(placeholder, _)| *placeholder == word).map_or(word, |(_, value)| value).into()
}

/// `examples` gets each with the name of its command.
fn walk(command: &Command, path: &[&str], faults: &mut Vec<String>, examples: &mut Vec<(String, String)>) {
    let name = path.join(" ");
    let explains = |help: Option<String>| help.is_some_and(|help| !help.is_empty() && !help.starts_with('['));
    if !explains(command.get_about().map(ToString::to_string)) {
        faults.push(format!("{name} has no description"));
    }
    for argument in command.get_arguments().filter(|argument| !argument.is_hide_set()) {
        if !explains(argument.get_help().map(ToString::to_string)) {
            faults.push(format!("{name} has no help for {}", argument.get_id()));
        }
    }
    let own = examples_of(command);
    let mut calls = own.iter().flat_map(|line| shell::calls_of(path[0], line));
    if !calls.any(|words| path.iter().all(|step| words.iter().any(|word| word == step))) {
        faults.push(format!("{name} has no example of itself"));
    }
    examples.extend(own.into_iter().map(|line| (format!("{name} --help"), line)));
    for child in command.get_subcommands().filter(|child| !child.is_hide_set()) {
        walk(child, &[path, &[child.get_name()]].concat(), faults, examples);
    }
}

fn examples_of(command: &Command) -> Vec<String> {
    let text = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let paragraphs = text.split("\n\n").filter(|paragraph| paragraph.starts_with("Example"));
    shell::commands(paragraphs.flat_map(|paragraph| paragraph.lines().skip(1)))
}
