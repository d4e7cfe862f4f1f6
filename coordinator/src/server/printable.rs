//! One member's text as another will see it.

use gleaner_core::without_controls;

const CHARACTERS_MAX: usize = 500;

/// Short, and unable to drive a terminal.
pub fn printable(text: &str) -> String {
    let end = text.char_indices().nth(CHARACTERS_MAX).map_or(text.len(), |(end, _)| end);
    without_controls(&text[..end])
}
