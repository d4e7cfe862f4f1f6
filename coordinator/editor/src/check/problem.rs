//! One finding, and where it belongs in the text and in the picture.

use super::Trace;
use crate::arcs::{Form, PLACES, TRANSITIONS};
use crate::draft::Draft;
use gleaner_views::graph::ArcKind;
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Debug, Default, Serialize, ToSchema)]
#[schema(as = NetProblem)]
pub struct Problem {
    /// Otherwise it is a warning, which `flow check` passes.
    pub is_error: bool,
    pub message: String,
    pub file: Option<String>,
    pub line: Option<usize>,
    pub column: Option<usize>,
    pub place: Option<String>,
    /// For a problem in a sub-net, the transition that runs it.
    pub transition: Option<String>,
    /// Set if it is about the arc between `place` and `transition`.
    pub arc: Option<ArcKind>,
    pub trace: Option<Trace>,
}

impl Problem {
    /// The compiler's messages start with `FILE:LINE:COLUMN: `, and the file is one of these, by any path.
    pub(super) fn located<'a>(message: &str, files: impl IntoIterator<Item = &'a str>) -> Self {
        let files: Vec<_> = files.into_iter().collect();
        let split = |(end, _)| {
            let mut parts = message[..end].rsplitn(3, ':');
            let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
            let file = crate::folder::plain(parts.next()?.as_ref()).filter(|file| files.contains(&file.as_str()))?;
            let (message, file) = (message[end + 2..].into(), Some(file));
            Some(Self { message, file, line: Some(line), column: Some(column), ..Self::default() })
        };
        let unlocated = || Self { message: message.into(), ..Self::default() };
        Self { is_error: true, ..message.match_indices(": ").find_map(split).unwrap_or_else(unlocated) }
    }

    /// Finds what is written at its line and column.
    pub(super) fn attach(&mut self, draft: &Draft) {
        let Some((line, column)) = self.line.zip(self.column) else { return };
        let line_start: usize = draft.text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
        let Some((within, _)) = draft.text[line_start..].char_indices().nth(column.saturating_sub(1)) else { return };
        let offset = line_start + within;
        let path = draft.syntax.path_at(offset);
        match path[..] {
            [PLACES, place, ..] => self.place = Some(place.into()),
            [TRANSITIONS, transition, ..] => {
                self.transition = Some(transition.into());
                let items = path.get(..3).and_then(|key| draft.pair(key)).map_or(&[][..], |array| &array.children);
                let item = items.iter().position(|item| item.value.contains(&offset));
                let arcs = draft.arcs(transition).into_iter().filter(|(arc, _)| path.starts_with(&arc.path()));
                let mut arcs = arcs.filter(|(arc, _)| draft.get(&[PLACES, &arc.place]).is_some());
                let here = arcs.find(|(_, form)| match form {
                    Form::Name => true,
                    Form::Item(index) => item == Some(*index),
                    Form::Member(name) => path.get(3) == Some(&name.as_str()),
                });
                (self.arc, self.place) = here.map(|(arc, _)| (arc.key.kind(), arc.place)).unzip();
            }
            _ => {}
        }
    }
}
