//! One key of a line, as `sort -k` describes it.

use crate::Separator;
use crate::separator::leading_blanks;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

/// It is parsed from, and displayed as, `FIELD[.CHARACTER][MODIFIERS][,FIELD[.CHARACTER][MODIFIERS]]`.
/// The default is the whole line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key {
    start: Position,
    /// `None` is the end of the line. With no characters, it is the end of the field.
    end: Option<Position>,
    pub modifiers: Modifiers,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Modifiers {
    /// `b` on the start: characters are counted from the field's first that is not blank.
    pub skip_start_blanks: bool,
    /// `b` on the end.
    pub skip_end_blanks: bool,
    /// `f`: a to z compare as A to Z.
    pub fold_case: bool,
    /// `n`: the key is the decimal number that it starts with, or zero.
    pub numeric: bool,
    /// `r`.
    pub reverse: bool,
}

/// What lies before a place in a line: whole fields, and then characters, which may run on into later fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Position {
    fields: u32,
    characters: u32,
}

impl Key {
    /// The key's bytes in a line that has no newline. They are empty if the line is too short.
    #[inline]
    pub fn extract<'a>(&self, line: &'a [u8], separator: &Separator) -> &'a [u8] {
        let advance = |field_start: usize, skip_blanks: bool, characters: u32| {
            let blanks = if skip_blanks { leading_blanks(&line[field_start..]) } else { 0 };
            line.len().min((field_start + blanks).saturating_add(characters as usize))
        };
        let first_field = separator.skip_fields(line, 0, self.start.fields as usize);
        let start = advance(first_field, self.modifiers.skip_start_blanks, self.start.characters);
        let Some(Position { fields, characters }) = self.end else { return &line[start..] };
        let (from, fields) = fields.checked_sub(self.start.fields).map_or((0, fields), |more| (first_field, more));
        let end = match characters {
            0 => separator.end_of_fields(line, from, fields as usize + 1),
            _ => {
                advance(separator.skip_fields(line, from, fields as usize), self.modifiers.skip_end_blanks, characters)
            }
        };
        &line[start..end.max(start)]
    }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (start, end) = text.split_once(',').map_or((text, None), |(start, end)| (start, Some(end)));
        let mut modifiers = Modifiers::default();
        let (fields, character, letters) = parse_position(start)?;
        let characters = character.unwrap_or(1).checked_sub(1).ok_or("a key's characters are counted from 1")?;
        modifiers.skip_start_blanks = modifiers.add(letters)?;
        let mut key = Self { start: Position { fields, characters }, end: None, modifiers };
        if let Some(end) = end {
            let (fields, character, letters) = parse_position(end)?;
            key.modifiers.skip_end_blanks = key.modifiers.add(letters)?;
            key.end = Some(Position { fields, characters: character.unwrap_or(0) });
        }
        Ok(key)
    }
}

const USAGE: &str = "expected FIELD[.CHARACTER][bfnr][,FIELD[.CHARACTER][bfnr]], such as 2,2n";

/// The fields before the position, its character if it has one, and its modifiers.
fn parse_position(text: &str) -> Result<(u32, Option<u32>, &str), String> {
    let (field, rest) = parse_count(text)?;
    let fields = field.checked_sub(1).ok_or("a key's fields are counted from 1")?;
    let Some(rest) = rest.strip_prefix('.') else { return Ok((fields, None, rest)) };
    let (character, rest) = parse_count(rest)?;
    Ok((fields, Some(character), rest))
}

fn parse_count(text: &str) -> Result<(u32, &str), &'static str> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    // A count too large to hold lies past the end of every line.
    if digits.is_empty() { Err(USAGE) } else { Ok((digits.parse().unwrap_or(u32::MAX), rest)) }
}

impl Modifiers {
    /// The letters of GNU sort's other orders, with their long names.
    pub const UNSUPPORTED: [(char, &str); 7] = [
        ('d', "dictionary-order"),
        ('g', "general-numeric-sort"),
        ('h', "human-numeric-sort"),
        ('i', "ignore-nonprinting"),
        ('M', "month-sort"),
        ('R', "random-sort"),
        ('V', "version-sort"),
    ];

    /// Returns whether `b` is among the letters, since it belongs to one end of the key.
    fn add(&mut self, letters: &str) -> Result<bool, String> {
        for letter in letters.chars() {
            match letter {
                'b' => {}
                'f' => self.fold_case = true,
                'n' => self.numeric = true,
                'r' => self.reverse = true,
                _ => {
                    let (_, name) = Self::UNSUPPORTED.iter().find(|(known, _)| *known == letter).ok_or(USAGE)?;
                    return Err(format!("the modifier {letter} ({name}) is not supported; b, f, n and r are"));
                }
            }
        }
        Ok(letters.contains('b'))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Modifiers { skip_start_blanks, skip_end_blanks, fold_case, numeric, reverse } = self.modifiers;
        let letters = [(skip_start_blanks, "b"), (fold_case, "f"), (numeric, "n"), (reverse, "r")];
        let letters: String = letters.iter().filter(|(is_set, _)| *is_set).map(|(_, letter)| *letter).collect();
        let Position { fields, characters } = self.start;
        write!(formatter, "{}.{}{letters}", u64::from(fields) + 1, u64::from(characters) + 1)?;
        if let Some(Position { fields, characters }) = self.end {
            write!(formatter, ",{}.{characters}{}", u64::from(fields) + 1, if skip_end_blanks { "b" } else { "" })?;
        }
        Ok(())
    }
}
