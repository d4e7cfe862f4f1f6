//! The placeholders of a sweep: `{}`, `{id}` and the names of its columns.

use super::{Piece, Placeholders, near_miss};

const COLUMNS_LISTED_MAX: usize = 20;

pub(super) struct Columns<'a>(pub &'a [String]);

impl Placeholders for Columns<'_> {
    type Meaning = Piece;

    fn meaning(&self, name: &str) -> Option<Result<Piece, String>> {
        Some(match self.0.iter().position(|column| column == name) {
            Some(column) => Ok(Piece::Column(column)),
            None if name == "id" => Ok(Piece::Id),
            None if !name.is_empty() => return None,
            None if self.0.len() == 1 => Ok(Piece::Column(0)),
            None => Err(format!("needs exactly one column: {}", self.choices())),
        })
    }

    fn near_miss(&self, name: &str) -> Option<String> {
        near_miss(name, self.0.iter().map(String::as_str).chain(["id"])).map(str::to_owned)
    }

    fn choices(&self) -> String {
        if self.0.is_empty() {
            return "there are no columns, so add --array, --each-line, --each-file or --table".to_owned();
        }
        let listed: Vec<_> = self.0.iter().take(COLUMNS_LISTED_MAX).map(|column| format!("{{{column}}}")).collect();
        let more = if self.0.len() > listed.len() { ", ..." } else { "" };
        format!("use {}{more} or {{id}}", listed.join(", "))
    }
}
