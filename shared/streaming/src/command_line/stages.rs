//! What `-mapper`, `-combiner` and `-reducer` name.

use super::Disk;
use super::paths::Shipped;
use super::support::NO_JAVA;
use crate::Stage;
use crate::names::short_class;
use crate::task::Role;
use anyhow::Result;
use gleaner_core::bad_input;
use std::path::Path;

pub fn stage(role: Role, command: Option<&str>, files: &[Shipped], disk: Disk) -> Result<Stage> {
    let Some(command) = command else { return Ok(Stage::Identity) };
    let mut words = split_words(command);
    let Some(program) = words.first_mut() else { return Err(bad_input!("the {role} is an empty command")) };
    // A task looks in its own folder first, where a shipped file lies under its name alone.
    let by_name = files.iter().find(|(_, name)| name == program);
    let shipped = by_name.or_else(|| files.iter().find(|(path, _)| disk.is_same_file(path, Path::new(program))));
    match (role, short_class(command)) {
        (Role::Mapper, "IdentityMapper") | (Role::Combiner | Role::Reducer, "IdentityReducer") => Ok(Stage::Identity),
        (Role::Combiner, "ValueAggregatorCombiner") | (Role::Reducer, "ValueAggregatorReducer") => Ok(Stage::Aggregate),
        (Role::Reducer, _) if command.eq_ignore_ascii_case("aggregate") => Ok(Stage::Aggregate),
        _ if shipped.is_none() && is_java_class(command) && !disk.has(command) => {
            Err(bad_input!("the {role} {command} is not supported: {NO_JAVA} but the identity and aggregate ones"))
        }
        _ => {
            if let Some((_, name)) = shipped.filter(|(path, _)| disk.may_be_file(path)) {
                *program = format!("./{name}");
            }
            Ok(Stage::Program(words))
        }
    }
}

/// Says so if a command seems to be meant for a shell.
pub fn shell_note(command: &str) -> Option<String> {
    let first_quote = command.find(['\'', '"']).unwrap_or(command.len());
    let operator = command[..first_quote].split(' ').find(|word| ["|", "<", ">", "&&", ";"].contains(word))?;
    Some(format!("`{command}` runs without a shell, as in Hadoop, so {operator} is only an argument; use sh -c '...'"))
}

/// Hadoop's rule: a space or a quote ends a word, nothing is escaped, and no word is empty.
fn split_words(command: &str) -> Vec<String> {
    let mut open_quote = None;
    let ends_word = |letter: char| match (open_quote, letter) {
        (None, '\'' | '"') => open_quote.replace(letter).is_none(),
        (None, _) => letter == ' ',
        (Some(_), _) => open_quote.take_if(|quote| *quote == letter).is_some(),
    };
    command.split(ends_word).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// Such as `com.example.Mapper`, but not `mapper.R`.
fn is_java_class(command: &str) -> bool {
    let is_identifier =
        |part: &str| !part.is_empty() && part.chars().all(|letter| letter.is_alphanumeric() || "_$".contains(letter));
    let is_class =
        |class: &str| class.len() > 2 && class.starts_with(char::is_uppercase) && class.contains(char::is_lowercase);
    command.split('.').all(is_identifier) && command.rsplit_once('.').is_some_and(|(_, class)| is_class(class))
}
