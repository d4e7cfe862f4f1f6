//! Splits words into text and placeholders, whatever language the placeholders are written in.

use anyhow::Result;

use super::braces::Braces;
use super::scripts::{self, Role};

/// What may stand between braces.
pub trait Placeholders {
    type Meaning;

    /// `None` if `text` is no placeholder. An error continues a sentence that starts with `{text}`.
    fn meaning(&self, text: &str) -> Option<Result<Self::Meaning, String>>;

    /// The placeholder that `text` was probably meant to be.
    fn near_miss(&self, text: &str) -> Option<String>;

    /// Advice on which placeholders there are.
    fn choices(&self) -> String;
}

#[derive(Clone, Debug)]
pub enum Part<T> {
    Text(String),
    Placeholder(T),
}

/// A command, program first.
pub fn split_command<P: Placeholders>(words: &[String], placeholders: &P) -> Result<Vec<Vec<Part<P::Meaning>>>> {
    words.iter().zip(scripts::roles(words)).map(|(word, role)| split(word, role, placeholders)).collect()
}

/// One word that is no command.
pub fn split_value<P: Placeholders>(text: &str, placeholders: &P) -> Result<Vec<Part<P::Meaning>>> {
    split(text, Role::Argument, placeholders)
}

fn split<P: Placeholders>(word: &str, role: Role, placeholders: &P) -> Result<Vec<Part<P::Meaning>>> {
    let mut parts = Vec::new();
    let mut text = String::new();
    let mut done = 0;
    for braces in Braces::innermost(word) {
        let Some(meaning) = braces.meaning(role, placeholders) else { continue };
        text.push_str(&word[done..braces.start]);
        done = braces.end;
        if braces.is_doubled() {
            text.push_str(braces.name());
        } else {
            parts.extend([Part::Text(std::mem::take(&mut text)), Part::Placeholder(meaning?)]);
        }
    }
    parts.push(Part::Text(text + &word[done..]));
    parts.retain(|part| !matches!(part, Part::Text(text) if text.is_empty()));
    Ok(parts)
}
