//! A transition's arcs, in whichever form they are written.

use crate::draft::{Draft, spelling};
use gleaner_views::graph::ArcKind;
use serde::{Deserialize, Serialize};
use toml_edit::Item;
use utoipa::ToSchema;

pub const PLACES: &str = "places";
pub const TRANSITIONS: &str = "transitions";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WrittenArc {
    pub key: ArcKey,
    pub place: String,
    pub transition: String,
    /// Of a `take` or a `read`. It tells apart the arcs from one place.
    pub variable: Option<String>,
    /// The weight of a `take` or a `read`, or what is given.
    pub expression: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ArcKey {
    Take,
    Read,
    Give,
    GiveEach,
}

#[derive(Clone, PartialEq)]
pub enum Form {
    /// `take = "a"`
    Name,
    /// `take = ["a", "b"]`
    Item(usize),
    /// `take.x = "a"`
    Member(String),
}

impl ArcKey {
    pub const ALL: [Self; 4] = [Self::Take, Self::Read, Self::Give, Self::GiveEach];

    pub fn name(self) -> &'static str {
        match self {
            Self::Take => "take",
            Self::Read => "read",
            Self::Give => "give",
            Self::GiveEach => "give_each",
        }
    }

    pub fn kind(self) -> ArcKind {
        match self {
            Self::Take => ArcKind::Take,
            Self::Read => ArcKind::Read,
            Self::Give | Self::GiveEach => ArcKind::Give,
        }
    }

    pub fn binds_variable(self) -> bool {
        matches!(self, Self::Take | Self::Read)
    }
}

impl WrittenArc {
    /// Of the key that holds it.
    pub(crate) fn path(&self) -> [&str; 3] {
        [TRANSITIONS, &self.transition, self.key.name()]
    }

    pub(crate) fn path_of<'a>(&'a self, below: &[&'a str]) -> Vec<&'a str> {
        [&self.path(), below].concat()
    }
}

impl Draft {
    /// What has no form of an arc is left to the compiler.
    pub fn arcs(&self, transition: &str) -> Vec<(WrittenArc, Form)> {
        ArcKey::ALL.into_iter().flat_map(|key| self.arcs_under(transition, key)).collect()
    }

    pub fn arcs_under(&self, transition: &str, key: ArcKey) -> Vec<(WrittenArc, Form)> {
        // Each arc repeats the name.
        if gleaner_flow::check_name(transition).is_err() {
            return Vec::new();
        }
        let arc = |place: &str, variable: &str, expression: Option<&Item>| WrittenArc {
            key,
            place: place.into(),
            transition: transition.into(),
            variable: key.binds_variable().then(|| variable.into()),
            expression: expression
                .and_then(Item::as_value)
                .map(|it| it.as_str().map_or_else(|| spelling(it), Into::into)),
        };
        let path = [TRANSITIONS, transition, key.name()];
        let name = self.get(&path).and_then(Item::as_str).map(|place| (arc(place, place, None), Form::Name));
        let items = self.get(&path).and_then(Item::as_array).into_iter().flatten().enumerate();
        let items = items.filter_map(|(at, item)| item.as_str().map(|place| (arc(place, place, None), Form::Item(at))));
        let members = self.members(&path).map(|(name, item)| {
            let place = item.as_str().or(item.get("place").and_then(Item::as_str)).unwrap_or(name);
            let arc =
                if key.binds_variable() { arc(place, name, item.get("weight")) } else { arc(name, name, Some(item)) };
            (arc, Form::Member(name.into()))
        });
        name.into_iter().chain(items).chain(members).collect()
    }

    pub fn place_type(&self, place: &str) -> &str {
        let item = self.get(&[PLACES, place]);
        item.and_then(|item| item.get("type").unwrap_or(item).as_str()).map_or("token", str::trim)
    }

    pub fn is_plain(&self, place: &str) -> bool {
        self.place_type(place) == "token"
    }

    pub fn names(&self, table: &str) -> Vec<String> {
        self.members(&[table]).map(|(name, _)| name.into()).collect()
    }
}
