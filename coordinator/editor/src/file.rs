//! Between a file's bytes and the text that is edited, which has no byte-order mark and ends its lines with `\n`.

use anyhow::Result;
use gleaner_core::bad_input;
use gleaner_core::units::show_size;
use gleaner_parameters::Text;
use std::collections::{HashMap, VecDeque};

/// Far more than can be drawn. Every step of an edit parses it all.
const TEXT_BYTES_MAX: u64 = 512 << 10;
const BYTE_ORDER_MARK: char = '\u{feff}';

/// The text, as `flow run` would read it.
pub fn open(name: &str, bytes: &[u8]) -> Result<String> {
    let text = Text::decode(name.into(), bytes)?.content;
    if text.len() as u64 > TEXT_BYTES_MAX {
        let limit = show_size(TEXT_BYTES_MAX);
        return Err(bad_input!("{name} is larger than {limit}, which is the editor's limit: use `gleaner flow`"));
    }
    Ok(text)
}

/// The text in the encoding of the file that it came from. Each line that is still there keeps its own ending.
pub fn save(text: &str, original: &[u8]) -> Vec<u8> {
    if open("", original).is_ok_and(|opened| opened == text) {
        return original.into();
    }
    let utf_16 = |read: fn([u8; 2]) -> u16, write: fn(u16) -> [u8; 2]| {
        let units: Vec<u16> = original.as_chunks().0.iter().copied().map(read).collect();
        styled_like(&String::from_utf16_lossy(&units), text).encode_utf16().flat_map(write).collect()
    };
    match original {
        [0xff, 0xfe, ..] => utf_16(u16::from_le_bytes, u16::to_le_bytes),
        [0xfe, 0xff, ..] => utf_16(u16::from_be_bytes, u16::to_be_bytes),
        _ => styled_like(&String::from_utf8_lossy(original), text).into(),
    }
}

fn styled_like(original: &str, text: &str) -> String {
    let mut styled: String = original.chars().take(1).filter(|first| *first == BYTE_ORDER_MARK).collect();
    let line_end = if original.contains('\n') { '\n' } else { '\r' };
    let mut endings = HashMap::<&str, VecDeque<&str>>::new();
    let mut first_ending = None;
    for line in original[styled.len()..].split_inclusive(line_end).filter(|line| line.ends_with(line_end)) {
        let (content, ending) = line.split_at(line.trim_end_matches(['\r', '\n']).len());
        // More than one carriage return could be read as several lines.
        let ending = &ending[ending.len().saturating_sub(2)..];
        endings.entry(content).or_default().push_back(ending);
        first_ending.get_or_insert(ending);
    }
    for line in text.split_inclusive('\n') {
        let content = line.trim_end_matches('\n');
        styled += content;
        if line.ends_with('\n') {
            styled += endings.get_mut(content).and_then(VecDeque::pop_front).or(first_ending).unwrap_or("\n");
        }
    }
    styled
}
