//! Decides whether a pair of braces is a placeholder, a mistake, or the program's own business.

use anyhow::{Error, Result};
use gleaner_core::bad_input;

use super::parts::Placeholders;
use super::scripts::Role;

pub struct Braces<'a> {
    word: &'a str,
    pub start: usize,
    /// Just past the closing brace.
    pub end: usize,
}

impl<'a> Braces<'a> {
    pub fn innermost(word: &'a str) -> impl Iterator<Item = Self> {
        word.match_indices('{').filter_map(move |(start, _)| {
            let next = start + 1 + word[start + 1..].find(['{', '}'])?;
            word[next..].starts_with('}').then_some(Self { word, start, end: next + 1 })
        })
    }

    pub fn name(&self) -> &'a str {
        &self.word[self.start + 1..self.end - 1]
    }

    pub(super) fn is_doubled(&self) -> bool {
        self.word[..self.start].ends_with('{') && self.word[self.end..].starts_with('}')
    }

    /// `None` if the braces pass through untouched.
    pub(super) fn meaning<P: Placeholders>(&self, role: Role, placeholders: &P) -> Option<Result<P::Meaning>> {
        let name = self.name();
        let is_variable = self.word[..self.start].ends_with('$');
        if let Some(meaning) = placeholders.meaning(name) {
            return Some(match role {
                Role::ShellScript(_) if is_variable => return None,
                Role::ShellScript(shell) => Err(self.refuse(&format!(
                    "is inside a shell's script, where a value could run as code: {}",
                    shell.safe_spelling(name)
                ))),
                _ => meaning.map_err(|problem| self.refuse(&problem)),
            });
        }
        let is_filter = role == Role::FilterScript;
        if is_variable || (is_filter && self.word.len() == self.end - self.start) {
            return None;
        }
        if let Some(meant) = placeholders.near_miss(name) {
            return Some(Err(self.refuse(&format!("is an unknown placeholder: did you mean {{{meant}}}?"))));
        }
        (!is_filter && self.looks_like_placeholder())
            .then(|| Err(self.refuse(&format!("is an unknown placeholder: {}", placeholders.choices()))))
    }

    /// A name, in a word that is otherwise an option or a path rather than code.
    fn looks_like_placeholder(&self) -> bool {
        let name = self.name();
        let is_name = name.starts_with(char::is_alphabetic) && name.chars().all(is_name_character);
        let mut around = self.word[..self.start].chars().chain(self.word[self.end..].chars());
        is_name && around.all(|c| c.is_alphanumeric() || "_-=./:,{}".contains(c))
    }

    fn refuse(&self, problem: &str) -> Error {
        let (name, word) = (self.name(), self.word);
        let place = if word.len() == self.end - self.start { String::new() } else { format!(" in `{word}`") };
        bad_input!("{{{name}}}{place} {problem} (to pass the braces themselves, write {{{{{name}}}}})")
    }
}

/// The candidate that `name` is probably a misspelling of.
pub fn near_miss<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let folded = |text: &str| text.to_lowercase().replace([' ', '_', '-'], "");
    let typed = folded(name);
    // Punctuation that the column lacks, as in `{$line}`, is a sign of code.
    let candidates = candidates.filter(|column| name.chars().all(|c| is_name_character(c) || column.contains(c)));
    let close = candidates.filter_map(|column| {
        let typos = strsim::osa_distance(&typed, &folded(column));
        (typos <= (column.chars().count() / 4).min(2)).then_some((typos, column))
    });
    close.min().map(|(_, column)| column)
}

fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || " _-".contains(c)
}
