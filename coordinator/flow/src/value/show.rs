//! Values in messages, cut short.

use std::fmt::{self, Display, Formatter, Write};

use super::Value;

const SHOWN_BYTES_MAX: usize = 120;

/// Stops formatting at the limit, so a huge value costs no more than a small one.
pub fn shortened(shown: impl Display) -> String {
    let mut text = Bounded(String::new());
    if write!(text, "{shown}").is_err() {
        text.0.push_str("...");
    }
    text.0
}

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fitting = text.floor_char_boundary(SHOWN_BYTES_MAX - self.0.len());
        self.0.push_str(&text[..fitting]);
        if fitting == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}

impl Display for Value {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let comma = |position: usize| if position == 0 { "" } else { ", " };
        match self {
            Self::Null => out.write_str("null"),
            Self::Bool(truth) => write!(out, "{truth}"),
            Self::Int(number) => write!(out, "{number}"),
            Self::Float(number) => write!(out, "{number:?}"),
            Self::Text(text) => write!(out, "{text:?}"),
            Self::File(file) => write!(out, "<file {}>", file.name),
            Self::List(items) => {
                out.write_char('[')?;
                items.iter().enumerate().try_for_each(|(position, item)| write!(out, "{}{item}", comma(position)))?;
                out.write_char(']')
            }
            Self::Map(entries) => {
                out.write_char('{')?;
                for (position, (key, value)) in entries.iter().enumerate() {
                    write!(out, "{}{key:?}: {value}", comma(position))?;
                }
                out.write_char('}')
            }
        }
    }
}
