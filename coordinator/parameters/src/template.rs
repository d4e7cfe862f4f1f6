//! A command with placeholders. It is split into pieces once, so a value is never searched for placeholders.

mod braces;
mod scripts;

use anyhow::Result;
use gleaner_core::bad_input;
use serde::{Deserialize, Serialize};

use self::braces::Braces;
use self::scripts::Role;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Template {
    words: Vec<Vec<Piece>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Piece {
    Text(String),
    Id,
    Column(usize),
}

impl Template {
    /// One word, in which nothing is a placeholder.
    pub fn literal(text: String) -> Self {
        Self { words: vec![vec![Piece::Text(text)]] }
    }

    /// A command, program first.
    pub fn parse(words: &[String], columns: &[String]) -> Result<Self> {
        if words.first().is_none_or(String::is_empty) {
            return Err(bad_input!("there is no program to run: name it after --"));
        }
        let words = words.iter().zip(scripts::roles(words)).map(|(word, role)| split(word, role, columns));
        Ok(Self { words: words.collect::<Result<_>>()? })
    }

    /// One word that is no command, such as the value in `--env NAME={x}`.
    pub fn parse_value(text: &str, columns: &[String]) -> Result<Self> {
        Ok(Self { words: vec![split(text, Role::Argument, columns)?] })
    }

    /// A column that `row` lacks counts as empty.
    pub fn expand(&self, id: u64, row: &[String]) -> Vec<String> {
        let id = id.to_string();
        let expand_word = |pieces: &Vec<Piece>| {
            let texts = pieces.iter().map(|piece| match piece {
                Piece::Text(text) => text.as_str(),
                Piece::Id => id.as_str(),
                Piece::Column(column) => row.get(*column).map_or("", String::as_str),
            });
            texts.collect()
        };
        self.words.iter().map(expand_word).collect()
    }

    /// Whether there is a `{}` or a `{column}`.
    pub fn uses_row(&self) -> bool {
        self.words.iter().flatten().any(|piece| matches!(piece, Piece::Column(_)))
    }

    /// The first word, if it has no placeholder.
    pub fn program(&self) -> Option<&str> {
        match self.words.first()?.as_slice() {
            [Piece::Text(program)] => Some(program),
            _ => None,
        }
    }
}

fn split(word: &str, role: Role, columns: &[String]) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    let mut text = String::new();
    let mut done = 0;
    for braces in Braces::innermost(word) {
        let Some(meaning) = braces.meaning(role, columns) else { continue };
        text.push_str(&word[done..braces.start]);
        done = braces.end;
        if braces.is_doubled() {
            text.push_str(braces.name());
        } else {
            pieces.extend([Piece::Text(std::mem::take(&mut text)), meaning?]);
        }
    }
    pieces.push(Piece::Text(text + &word[done..]));
    pieces.retain(|piece| !matches!(piece, Piece::Text(text) if text.is_empty()));
    Ok(pieces)
}
