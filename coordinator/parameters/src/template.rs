//! A command with placeholders. It is split into pieces once, so a value is never searched for placeholders.

mod braces;
mod columns;
mod parts;
mod scripts;

use anyhow::Result;
use gleaner_core::bad_input;
use serde::{Deserialize, Serialize};

pub use self::braces::{Braces, near_miss};
use self::columns::Columns;
pub use self::parts::{Part, Placeholders, split_command, split_value};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Template {
    words: Vec<Vec<Piece>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Piece {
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
        if let Some(column) = columns.iter().find(|column| was_split(column, words)) {
            return Err(bad_input!(
                "the shell has split {{{column}}} at its spaces: put it in quotes, as \"{{{column}}}\""
            ));
        }
        Ok(Self { words: split_command(words, &Columns(columns))?.into_iter().map(pieces).collect() })
    }

    /// One word that is no command, such as the value in `--env NAME={x}`.
    pub fn parse_value(text: &str, columns: &[String]) -> Result<Self> {
        Ok(Self { words: vec![pieces(split_value(text, &Columns(columns))?)] })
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

    /// Its words with each placeholder by name.
    pub fn spelled(&self, columns: &[String]) -> Vec<String> {
        let spell = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Id => "{id}".into(),
            Piece::Column(column) => format!("{{{}}}", columns.get(*column).map_or("", String::as_str)),
        };
        self.words.iter().map(|pieces| pieces.iter().map(spell).collect()).collect()
    }

    /// The memory that [`Self::expand`] takes, if no value is longer than `value_bytes`.
    pub fn expanded_bytes_max(&self, value_bytes: u64) -> u64 {
        let pieces = self.words.iter().flatten().map(|piece| match piece {
            Piece::Text(text) => text.len() as u64,
            Piece::Id => u64::MAX.ilog10() as u64 + 1,
            Piece::Column(_) => value_bytes,
        });
        pieces.fold((self.words.len() * size_of::<String>()) as u64, u64::saturating_add)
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

fn was_split(column: &str, words: &[String]) -> bool {
    let Some((first, last)) = column.split_once(' ').zip(column.rsplit_once(' ')) else { return false };
    let (start, end) = (format!("{{{}", first.0), format!("{}}}", last.1));
    let mut from_start = words.iter().skip_while(|word| !word.ends_with(&start));
    from_start.nth(column.split_whitespace().count().saturating_sub(1)).is_some_and(|word| word.starts_with(&end))
}

fn pieces(parts: Vec<Part<Piece>>) -> Vec<Piece> {
    let piece = |part| match part {
        Part::Text(text) => Piece::Text(text),
        Part::Placeholder(piece) => piece,
    };
    parts.into_iter().map(piece).collect()
}
