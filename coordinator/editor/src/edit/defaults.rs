//! What a new arc binds or gives until the user says otherwise.

use crate::arcs::{ArcKey, TRANSITIONS, WrittenArc};
use crate::draft::Draft;

impl Draft {
    pub(super) fn free_variable(&self, transition: &str, place: &str) -> String {
        let taken = self.scope(transition);
        let mut names = [place.to_owned()].into_iter().chain((2..).map(|number| format!("{place}{number}")));
        names.find(|name| !taken.contains(name)).expect("the names never end")
    }

    /// What `give = "place"` stands for.
    pub(super) fn short_gift(&self, place: &str) -> String {
        if self.is_plain(place) { "1" } else { place }.into()
    }

    pub(super) fn default_gift(&self, arc: &WrittenArc) -> String {
        match arc.key {
            ArcKey::GiveEach => format!("[{}]", self.one_token(arc).as_deref().unwrap_or("null")),
            _ => self.one_token(arc).unwrap_or_else(|| "1".into()),
        }
    }

    /// The variable of the place's name, the action's result, a variable of the same type, or an empty value.
    fn one_token(&self, WrittenArc { place, transition, .. }: &WrittenArc) -> Option<String> {
        let kind = Some(self.place_type(place)).filter(|_| !self.is_plain(place))?;
        let singles = self.arcs(transition).into_iter().filter(|(arc, _)| arc.expression.is_none());
        let suitable = singles.filter(|(arc, _)| kind == "any" || self.place_type(&arc.place) == kind);
        let variables: Vec<String> = suitable.filter_map(|(arc, _)| arc.variable).collect();
        let (printed, empty) = match kind {
            "file" => ("stdout", "stdout"),
            "string" => ("text", "''"),
            "int" => ("int(text)", "0"),
            "float" => ("float(text)", "0.0"),
            "bool" => ("json", "true"),
            "list" | "list<string>" => ("lines", "[]"),
            _ if kind.starts_with("list") => ("json", "[]"),
            _ => ("json", "{}"),
        };
        let has = |action| self.get(&[TRANSITIONS, transition, action]).is_some();
        let result = (has("run") || has("job") && kind == "file").then_some(printed);
        let same_name = variables.iter().find(|variable| *variable == place).map(String::as_str);
        Some(same_name.or(result).or(variables.first().map(String::as_str)).unwrap_or(empty).into())
    }
}
