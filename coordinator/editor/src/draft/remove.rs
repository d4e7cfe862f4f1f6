//! Removing a key or an item. The comments on its own lines go with it. Those above it stay, since they may be a
//! heading, or the file's.

use super::{Draft, Entry, Shape};
use anyhow::Result;
use std::ops::Range;

impl Draft {
    pub fn remove(&mut self, path: &[&str]) -> Result<()> {
        while let Some(last) = self.syntax.mentions(path).last() {
            self.cut(self.extent(last.parent, last.entry))?;
        }
        Ok(())
    }

    pub fn remove_item(&mut self, array: &[&str], index: usize) -> Result<()> {
        let item = self.pair(array).and_then(|array| Some(self.extent(array, array.children.get(index)?)));
        self.cut(item.unwrap_or_default())
    }

    /// Removes brackets that hold nothing, if no comment would go with them.
    pub fn remove_if_empty(&mut self, path: &[&str]) -> Result<()> {
        let is_bare = |entry: &Entry| {
            entry.shape != Shape::Scalar
                && entry.children.is_empty()
                && !self.text[entry.start..self.line_end(entry.end())].contains('#')
        };
        match self.syntax.mentions(path)[..] {
            [only] if only.is_whole() && is_bare(only.entry) => self.remove(path),
            _ => Ok(()),
        }
    }

    fn cut(&mut self, ranges: Vec<Range<usize>>) -> Result<()> {
        self.splice(ranges.into_iter().map(|range| (range, String::new())).collect())
    }

    fn extent(&self, parent: &Entry, entry: &Entry) -> Vec<Range<usize>> {
        let (start, end) = (entry.start, entry.end());
        let has_own_lines = self.indent(start).is_some() && self.ends_line(end);
        let own = match (has_own_lines, entry.comma) {
            (true, _) => self.whole_lines(start..end),
            (false, Some(comma)) if self.text[end..comma].trim().is_empty() => self.with_spaces(start..comma + 1),
            (false, _) => self.text[..start].trim_end_matches([' ', '\t']).len()..end,
        };
        let earlier = parent.children.iter().rfind(|sibling| sibling.start < start);
        let comma = entry.comma.or(earlier.and_then(|earlier| earlier.comma));
        let comma = comma.filter(|comma| !own.contains(comma)).map(|comma| comma..comma + 1);
        comma.into_iter().chain([own]).collect()
    }

    /// With the spaces after it, or those before it at the end of a line.
    fn with_spaces(&self, Range { start, end }: Range<usize>) -> Range<usize> {
        match self.ends_line(end) {
            true => self.text[..start].trim_end_matches([' ', '\t']).len()..end,
            false => start..self.text.len() - self.text[end..].trim_start_matches([' ', '\t']).len(),
        }
    }

    /// A blank line before them goes too, if another or the end follows.
    fn whole_lines(&self, range: Range<usize>) -> Range<usize> {
        let (start, end) = (self.line_start(range.start), self.text.len().min(self.line_end(range.end) + 1));
        let is_set_apart = self.text[..start].ends_with("\n\n") && self.text[end..].chars().take(1).all(|c| c == '\n');
        start - usize::from(is_set_apart)..end
    }
}
