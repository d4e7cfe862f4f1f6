//! The markings that `--reach` asks about.

use crate::net::{Net, TOKENS_MAX};
use crate::rule::{Condition, MANY};
use anyhow::Result;
use gleaner_core::bad_input;

const SIGNS: [char; 4] = ['<', '=', '>', '!'];

/// Conditions that hold together. A place that none of them names may hold anything.
pub struct Goal(pub(crate) Vec<Condition>);

impl Goal {
    pub fn parse(text: &str, net: &Net) -> Result<Self> {
        let mut conditions: Vec<Condition> = Vec::new();
        // A comma ends a condition only after its sign, since a PNML name may hold commas.
        let mut rest = text;
        loop {
            let sign = rest.find(SIGNS).unwrap_or(rest.len());
            let end = rest[sign..].find(',').map_or(rest.len(), |comma| sign + comma);
            let new = parse_condition(&rest[..end], net).map_err(|problem| bad_input!("--reach: {problem}"))?;
            match conditions.iter_mut().find(|old| old.place == new.place) {
                Some(old) => (old.least, old.most) = (old.least.max(new.least), old.most.min(new.most)),
                None => conditions.push(new),
            }
            let Some(more) = rest.get(end + 1..) else { return Ok(Self(conditions)) };
            rest = more;
        }
    }

    /// Whether one of the markings that these counts stand for meets the goal.
    pub(crate) fn admits(&self, tokens: impl Fn(usize) -> u64) -> bool {
        self.0.iter().all(|condition| match tokens(condition.place) {
            MANY => condition.least <= condition.most,
            tokens => condition.admits(tokens),
        })
    }
}

fn parse_condition(text: &str, net: &Net) -> Result<Condition, String> {
    let malformed = || format!("`{text}` is not a condition: write it like a=1,b>=2, with =, <, <=, > or >=");
    let (name, comparison) = text.split_at(text.find(SIGNS).ok_or_else(malformed)?);
    let number = comparison.trim_start_matches(SIGNS);
    let count = number.trim().parse().ok().filter(|&count| count <= TOKENS_MAX).ok_or_else(malformed)?;
    let (least, most) = match &comparison[..comparison.len() - number.len()] {
        "=" | "==" => (count, count),
        ">=" => (count, MANY),
        ">" => (count + 1, MANY),
        "<=" => (0, count),
        "<" if count == 0 => (1, 0),
        "<" => (0, count - 1),
        _ => return Err(malformed()),
    };
    Ok(Condition { place: net.place_named(name.trim())?, least, most })
}
