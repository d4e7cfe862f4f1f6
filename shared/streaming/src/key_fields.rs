//! The options of `KeyFieldBasedComparator` and `KeyFieldBasedPartitioner`, which resemble those of `sort`.

use crate::names::KEY_FIELD_SEPARATOR;
use crate::settings::Settings;
use anyhow::Result;
use gleaner_core::bad_input;
use gleaner_keys::{Key, Modifiers, Order, Separator};

#[derive(Default)]
pub struct KeyFields<'a> {
    keys: Vec<Key>,
    global: Modifiers,
    /// The words that Hadoop passes over in silence, such as `-rn`.
    pub ignored: Vec<&'a str>,
}

impl<'a> KeyFields<'a> {
    /// `name` is the setting that the options came from.
    pub fn parse(name: &str, options: &'a str) -> Result<Self> {
        let (mut fields, mut words) = (Self::default(), options.split_ascii_whitespace());
        while let Some(word) = words.next() {
            if let Some(key) = word.strip_prefix("-k") {
                let key = if key.is_empty() { words.next().unwrap_or("") } else { key };
                fields.keys.push(parse_key(key).map_err(|cause| bad_input!("{name}={options}: {cause}"))?);
            } else if matches!(word, "-n" | "-r" | "-nr") {
                fields.global.numeric |= word.contains('n');
                fields.global.reverse |= word.contains('r');
            } else {
                fields.ignored.push(word);
            }
        }
        Ok(fields)
    }

    pub fn into_order(self, settings: &Settings) -> Order {
        Order::new(Separator::Bytes(settings.separator(KEY_FIELD_SEPARATOR).into()), self.keys, self.global)
    }
}

fn parse_key(key: &str) -> Result<Key, String> {
    let is_hadoops = key.bytes().all(|byte| byte.is_ascii_digit() || b".,nr".contains(&byte));
    let parsed = key.parse().ok().filter(|_| is_hadoops);
    parsed.ok_or_else(|| format!("-k{key} is not -kFIELD[.BYTE][nr][,FIELD[.BYTE][nr]], counted from 1"))
}
