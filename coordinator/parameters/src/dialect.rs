//! How a spreadsheet saved a table, and so how `results.csv` must be written for it to open that too.

use serde::{Deserialize, Serialize};

use crate::text::Encoding;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Dialect {
    pub(crate) encoding: Encoding,
    pub(crate) separator: u8,
    /// Whether a first line of `sep=` names it.
    pub(crate) declares_separator: bool,
    pub(crate) has_decimal_commas: bool,
}

impl Default for Dialect {
    fn default() -> Self {
        Self { encoding: Encoding::Utf8, separator: b',', declares_separator: false, has_decimal_commas: false }
    }
}

impl Dialect {
    /// What comes before the header.
    pub(crate) fn preamble(self) -> String {
        let mark = if self.encoding == Encoding::Utf8 { "" } else { "\u{feff}" };
        if self.declares_separator { format!("{mark}sep={}\n", char::from(self.separator)) } else { mark.into() }
    }

    pub(crate) fn encode(self, utf8: Vec<u8>) -> Vec<u8> {
        match self.encoding {
            Encoding::Utf16 => String::from_utf8_lossy(&utf8).encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Encoding::Utf8 | Encoding::MarkedUtf8 => utf8,
        }
    }
}
