//! Renaming, after which the net does what it did before.

use crate::arcs::{ArcKey, Form, PLACES, TRANSITIONS, WrittenArc};
use crate::draft::Draft;
use anyhow::Result;
use gleaner_core::bad_input;
use gleaner_flow::check_identifier;
use toml_edit::Item;

impl Draft {
    pub(super) fn rename_node(&mut self, table: &str, old: &str, new: &str) -> Result<()> {
        self.require(table, old)?;
        self.require_free(table, new)?;
        self.rename_key(&[table, old], new)
    }

    /// A variable that has the place's name follows it. Where that is not safe, it keeps its name in a table.
    pub(super) fn rename_place(&mut self, old: &str, new: &str) -> Result<()> {
        self.require(PLACES, old)?;
        self.require_free(PLACES, new)?;
        for transition in self.names(TRANSITIONS) {
            let on_place = |draft: &Self| draft.arcs(&transition).into_iter().find(|(arc, _)| arc.place == old);
            let is_namesake = |(arc, _): &(WrittenArc, Form)| arc.place == old && arc.variable.as_deref() == Some(old);
            let has_namesake = self.arcs(&transition).iter().any(is_namesake);
            let respelled = has_namesake.then(|| self.respell_variable(&transition, old, new)).flatten();
            let follows = respelled.is_some();
            self.splice(respelled.unwrap_or_default())?;
            while let Some((arc, form)) = on_place(self) {
                self.redirect(&arc, form, new, follows)?;
            }
        }
        self.rename_node(PLACES, old, new)
    }

    fn redirect(&mut self, arc: &WrittenArc, form: Form, new: &str, follows: bool) -> Result<()> {
        let stays_short = follows || !arc.key.binds_variable() && self.is_plain(&arc.place);
        match form {
            Form::Name if stays_short => self.set_string(&arc.path(), new),
            Form::Item(index) if stays_short => {
                let item = self.pair(&arc.path()).map(|array| self.respelled(&array.children[index], new));
                self.splice(Vec::from_iter(item))
            }
            Form::Name | Form::Item(_) => self.make_table(arc),
            Form::Member(place) if !arc.key.binds_variable() => self.rename_key(&arc.path_of(&[&place]), new),
            Form::Member(variable) if follows && variable == arc.place => {
                if self.names_place(arc, &variable) {
                    self.name_place(arc, &variable, new)?;
                }
                self.rename_key(&arc.path_of(&[&variable]), new)
            }
            Form::Member(variable) => self.name_place(arc, &variable, new),
        }
    }

    pub(super) fn rename_variable(&mut self, arc: &WrittenArc, new: &str) -> Result<()> {
        let old = self.find_arc(arc)?.0.variable.ok_or_else(|| bad_input!("only `take` and `read` have variables"))?;
        check_identifier(new).map_err(|problem| bad_input!("{problem}"))?;
        // `give = "x"` means the variable too.
        let give = WrittenArc { key: ArcKey::Give, place: old.clone(), ..arc.clone() };
        if self.find_arc(&give).is_ok() && !self.is_plain(&old) {
            self.make_table(&give)?;
        }
        let respelled = self.respell_variable(&arc.transition, &old, new).ok_or_else(|| {
            bad_input!("calling it `{new}` could change what `{}` does: choose another name", arc.transition)
        })?;
        self.splice(respelled)?;
        self.make_table(arc)?;
        self.name_place(arc, &old, &arc.place)?;
        self.rename_key(&arc.path_of(&[&old]), new)
    }

    /// Without `place`, a variable's table means the place of the variable's name.
    fn names_place(&self, arc: &WrittenArc, variable: &str) -> bool {
        self.get(&arc.path_of(&[variable])).is_some_and(|item| item.is_str() || item.get("place").is_some())
    }

    fn name_place(&mut self, arc: &WrittenArc, variable: &str, place: &str) -> Result<()> {
        let is_table = self.get(&arc.path_of(&[variable])).is_some_and(Item::is_table_like);
        self.set_string(&if is_table { arc.path_of(&[variable, "place"]) } else { arc.path_of(&[variable]) }, place)
    }
}
