//! The lines around an offset.

use super::Draft;

impl Draft {
    pub(super) fn line_start(&self, offset: usize) -> usize {
        self.text[..offset].rfind('\n').map_or(0, |end| end + 1)
    }

    /// Before its line feed.
    pub(super) fn line_end(&self, offset: usize) -> usize {
        self.text[offset..].find('\n').map_or(self.text.len(), |length| offset + length)
    }

    /// `None` if anything else comes before the offset on its line.
    pub(super) fn indent(&self, offset: usize) -> Option<&str> {
        Some(&self.text[self.line_start(offset)..offset]).filter(|before| before.trim().is_empty())
    }

    /// Whether at most a comma and a comment follow on the line.
    pub(super) fn ends_line(&self, offset: usize) -> bool {
        let rest = self.text[offset..self.line_end(offset)].trim_start_matches([' ', '\t', ',']);
        rest.is_empty() || rest.starts_with('#')
    }

    /// The start of the comments right above the offset's line. Those that open the file are the file's.
    pub(super) fn above_comments(&self, offset: usize) -> usize {
        let start = self.line_start(offset);
        let lines = self.text[..start].split_inclusive('\n').rev();
        let bytes: usize = lines.take_while(|line| line.trim_start().starts_with('#')).map(str::len).sum();
        let earlier_end = self.syntax.children.iter().map(|entry| entry.end()).take_while(|end| *end < start).last();
        if bytes == start || earlier_end > Some(start - bytes) { start } else { start - bytes }
    }
}
