//! Adding, changing and removing arcs. A short form stays short for as long as it can say what is meant.

use super::pair;
use crate::arcs::{ArcKey, Form, PLACES, TRANSITIONS, WrittenArc};
use crate::draft::{Draft, Shape, quoted};
use anyhow::Result;
use gleaner_core::bad_input;
use gleaner_flow::check_identifier;
use toml_edit::Item;

impl Draft {
    pub(super) fn connect(&mut self, arc: &WrittenArc) -> Result<()> {
        let WrittenArc { key, place, transition, .. } = arc;
        self.require(PLACES, place)?;
        self.require(TRANSITIONS, transition)?;
        if self.find_arc(arc).is_ok() {
            return Err(bad_input!("`{transition}` already has `{place}` in its `{}`: change that arc", key.name()));
        }
        if key.binds_variable() { self.bind(arc) } else { self.give(arc) }
    }

    fn bind(&mut self, arc: &WrittenArc) -> Result<()> {
        let variable = arc.variable.clone().unwrap_or_else(|| self.free_variable(&arc.transition, &arc.place));
        check_identifier(&variable).map_err(|problem| bad_input!("{problem}"))?;
        if self.scope(&arc.transition).contains(&variable) {
            return Err(bad_input!("`{variable}` is already a variable or a parameter: choose another name"));
        }
        if variable == arc.place && arc.expression.is_none() && !self.is_table(arc) {
            return self.push(&arc.path(), &quoted(&arc.place));
        }
        if self.get(&arc.path()).is_none() {
            return self.set(&arc.path(), &format!("{{ {} }}", pair(&variable, &self.binding(arc))));
        }
        self.make_table(arc)?;
        self.set(&arc.path_of(&[&variable]), &self.binding(arc))
    }

    fn binding(&self, arc: &WrittenArc) -> String {
        match &arc.expression {
            Some(weight) => format!("{{ place = {}, weight = {} }}", quoted(&arc.place), self.spelled(arc, weight)),
            None => quoted(&arc.place),
        }
    }

    fn give(&mut self, arc: &WrittenArc) -> Result<()> {
        let expression = arc.expression.clone().unwrap_or_else(|| self.default_gift(arc));
        if arc.key == ArcKey::Give && expression == self.short_gift(&arc.place) && !self.is_table(arc) {
            return self.push(&arc.path(), &quoted(&arc.place));
        }
        self.make_table(arc)?;
        self.set(&arc.path_of(&[&arc.place]), &self.spelled(arc, &expression))
    }

    pub(super) fn set_expression(&mut self, arc: &WrittenArc) -> Result<()> {
        self.find_arc(arc)?;
        self.make_table(arc)?;
        let variable = self.find_arc(arc)?.0.variable;
        let (path, expression) = match &variable {
            Some(variable) if self.get(&arc.path_of(&[variable])).is_some_and(Item::is_str) => {
                return self.set(&arc.path_of(&[variable]), &self.binding(arc));
            }
            Some(variable) => (arc.path_of(&[variable, "weight"]), arc.expression.clone()),
            None => (arc.path_of(&[&arc.place]), arc.expression.clone().or_else(|| Some(self.default_gift(arc)))),
        };
        match expression {
            Some(count) if self.is_count(arc, &count) => self.set(&path, count.trim()),
            Some(expression) => self.set_string(&path, &expression),
            // The place is named first, so that the variable is still mentioned.
            None => self.set_string(&[&path[..4], &["place"]].concat(), &arc.place).and_then(|()| self.remove(&path)),
        }
    }

    pub(super) fn disconnect(&mut self, arc: &WrittenArc) -> Result<()> {
        self.find_arc(arc)?;
        while let Ok((_, form)) = self.find_arc(arc) {
            match form {
                Form::Name => self.remove(&arc.path())?,
                Form::Item(index) => self.remove_item(&arc.path(), index)?,
                Form::Member(name) => self.remove(&arc.path_of(&[&name]))?,
            }
        }
        self.remove_if_empty(&arc.path())?;
        self.restore(&arc.path())
    }

    pub(super) fn remove_place(&mut self, place: &str) -> Result<()> {
        self.require(PLACES, place)?;
        for transition in self.names(TRANSITIONS) {
            while let Some((arc, _)) = self.arcs(&transition).into_iter().find(|(arc, _)| arc.place == place) {
                self.disconnect(&arc)?;
            }
        }
        self.remove(&[PLACES, place])
    }

    pub(super) fn find_arc(&self, wanted: &WrittenArc) -> Result<(WrittenArc, Form)> {
        let WrittenArc { key, place, transition, variable, .. } = wanted;
        let is_any = variable.is_none() || !key.binds_variable();
        let mut arcs = self.arcs_under(transition, *key).into_iter();
        let found = arcs.find(|(arc, _)| arc.place == *place && (is_any || arc.variable == *variable));
        found.ok_or_else(|| bad_input!("`{transition}` has no `{place}` in its `{}`", key.name()))
    }

    /// Rewrites the names under the arc's key as a table, where they stand.
    pub(super) fn make_table(&mut self, arc: &WrittenArc) -> Result<()> {
        let names = |draft: &Self| draft.arcs_under(&arc.transition, arc.key).into_iter().map(|(arc, _)| arc.place);
        let all: Vec<String> = names(self).collect();
        let is_count = |draft: &Self, place: &str| !arc.key.binds_variable() && draft.is_plain(place);
        for (index, place) in all.iter().enumerate().rev() {
            self.allow_time()?;
            if is_count(self, place) && all[..index].contains(place) {
                self.remove_item(&arc.path(), index)?;
            }
        }
        let member = |place: &str| match is_count(self, place) {
            true => pair(place, &all.iter().filter(|other| *other == place).count().to_string()),
            false => pair(place, &quoted(place)),
        };
        let splices = match self.pair(&arc.path()) {
            Some(array) if array.shape == Shape::Array => {
                let (start, end) = (array.value.start, array.value.end);
                let is_padded = self.text[start + 1..].starts_with([' ', '\n']) || array.children.is_empty();
                let padding = if is_padded { "" } else { " " };
                let items = array.children.iter().filter_map(|it| Some((it.value.clone(), member(&self.string(it)?))));
                items
                    .chain([(start..start + 1, format!("{{{padding}")), (end - 1..end, format!("{padding}}}"))])
                    .collect()
            }
            only => Vec::from_iter(
                only.and_then(|only| Some((only.value.clone(), format!("{{ {} }}", member(&self.string(only)?))))),
            ),
        };
        self.splice(splices)
    }

    fn is_table(&self, arc: &WrittenArc) -> bool {
        self.get(&arc.path()).is_some_and(Item::is_table_like)
    }

    /// To a place with a type, a number is given as an expression.
    fn is_count(&self, arc: &WrittenArc, expression: &str) -> bool {
        let is_number = expression.trim().parse::<u32>().is_ok_and(|count| count.to_string() == expression.trim());
        is_number && (arc.key.binds_variable() || self.is_plain(&arc.place))
    }

    fn spelled(&self, arc: &WrittenArc, expression: &str) -> String {
        if self.is_count(arc, expression) { expression.trim().into() } else { quoted(expression) }
    }
}
