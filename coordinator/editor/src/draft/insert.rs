//! Adding a key or an item, in the form that its neighbours have.

use super::{Draft, Entry, Shape, Splice, dotted};
use anyhow::Result;
use gleaner_core::bad_input;

impl Draft {
    /// The path is new.
    pub(super) fn insert(&mut self, path: &[&str], value: &str) -> Result<()> {
        let known = (1..path.len()).rev().find(|&length| self.get(&path[..length]).is_some()).unwrap_or(0);
        let splices = match (known, path.len()) {
            (0, 1) => self.root_pair(&format!("{} = {value}", dotted(path))),
            (0, _) => self.section(&path[..1], &format!("{} = {value}\n", dotted(&path[1..]))),
            _ => self.member(&path[..known], &format!("{} = {value}", dotted(&path[known..])))?,
        };
        self.splice(splices)
    }

    /// A `[table.name]` at the end, unless the table's members are written as pairs.
    pub fn add_table(&mut self, table: &str, name: &str) -> Result<()> {
        let mentions = self.syntax.mentions(&[table]);
        if mentions.iter().any(|it| it.entry.shape != Shape::Section || it.is_whole() && !it.entry.children.is_empty())
        {
            return self.insert(&[table, name], "{}");
        }
        self.splice(self.last_section(&format!("[{}]\n", dotted(&[table, name]))))
    }

    /// A single value becomes an array.
    pub fn push(&mut self, path: &[&str], item: &str) -> Result<()> {
        match self.pair(path) {
            None => self.set(path, item),
            Some(array) if array.shape == Shape::Array => self.splice(self.appended(array, item)),
            Some(only) => self.set(path, &format!("[{}, {item}]", &self.text[only.value.clone()])),
        }
    }

    fn member(&self, table: &[&str], pair: &str) -> Result<Vec<Splice>> {
        if !self.get(table).is_some_and(|item| item.is_table_like()) {
            return Err(bad_input!("`{}` is not a table: change it in the text", dotted(table)));
        }
        let mentions = self.syntax.mentions(table);
        if let Some(whole) = mentions.iter().find(|it| it.is_whole()) {
            return Ok(self.appended(whole.entry, pair));
        }
        let Some(last) = mentions.iter().rfind(|it| it.entry.shape != Shape::Section) else {
            return Ok(self.section(table, &format!("{pair}\n")));
        };
        let pair = format!("{}.{pair}", &self.text[last.entry.start..last.entry.keys[last.depth - 1].span.end]);
        Ok(self.after(last.parent, last.entry, &pair))
    }

    fn appended(&self, parent: &Entry, new: &str) -> Vec<Splice> {
        let inside = parent.value.start + 1..parent.value.end - 1;
        match (parent.children.last(), parent.shape) {
            (Some(last), _) => self.after(parent, last, new),
            (None, Shape::Section) => vec![at(self.line_end(parent.value.end), format!("\n{new}"))],
            (None, _) if self.text[inside.clone()].contains('#') => vec![at(inside.end, new.into())],
            (None, Shape::Array) => vec![(inside, new.into())],
            (None, _) => vec![(inside, format!(" {new} "))],
        }
    }

    fn after(&self, parent: &Entry, sibling: &Entry, new: &str) -> Vec<Splice> {
        let (end, line_end) = (sibling.end(), self.line_end(sibling.end()));
        let has_own_line = self.ends_line(end) && sibling.comma.is_none_or(|comma| comma < line_end);
        match (self.indent(sibling.start).filter(|_| has_own_line), parent.shape, sibling.comma) {
            (Some(indent), Shape::Section, _) => vec![at(line_end, format!("\n{indent}{new}"))],
            (Some(indent), _, Some(_)) => vec![at(line_end, format!("\n{indent}{new},"))],
            (Some(indent), _, None) => vec![at(end, ",".into()), at(line_end, format!("\n{indent}{new}"))],
            (None, ..) => vec![at(end, format!(", {new}"))],
        }
    }

    fn root_pair(&self, pair: &str) -> Vec<Splice> {
        match self.syntax.children.iter().rfind(|entry| entry.shape != Shape::Section) {
            Some(last) => self.after(&self.syntax, last, pair),
            None => self.before(self.syntax.children.first(), &format!("{pair}\n")),
        }
    }

    /// It goes before the sections within it, or else before all others.
    fn section(&self, path: &[&str], body: &str) -> Vec<Splice> {
        let within = self.syntax.mentions(path).first().map(|it| it.entry);
        let first = self.syntax.children.iter().find(|entry| entry.shape == Shape::Section);
        self.before(within.or(first), &format!("[{}]\n{body}", dotted(path)))
    }

    fn before(&self, section: Option<&Entry>, lines: &str) -> Vec<Splice> {
        match section {
            Some(section) => vec![at(self.above_comments(section.start), format!("{lines}\n"))],
            None => self.last_section(lines),
        }
    }

    fn last_section(&self, lines: &str) -> Vec<Splice> {
        let line_feeds = self.text.len() - self.text.trim_end_matches('\n').len();
        let gap = if self.text.is_empty() { "" } else { &"\n\n"[line_feeds.min(2)..] };
        vec![at(self.text.len(), format!("{gap}{lines}"))]
    }
}

fn at(offset: usize, text: String) -> Splice {
    (offset..offset, text)
}
