//! A net whose tokens have no values. What would depend on a value is kept as text, for messages and drawings.

use crate::wording::unknown_name;

/// The largest marking or weight that a net may state. It leaves a 64-bit count ample room to grow.
pub const TOKENS_MAX: u64 = 1_000_000_000_000_000;

#[derive(Clone, Debug, Default)]
pub struct Net {
    pub name: String,
    pub places: Vec<Place>,
    pub transitions: Vec<Transition>,
    /// A workflow may end properly. In any other net, every dead marking is a deadlock.
    pub is_workflow: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Place {
    pub name: String,
    /// PNML's other name for it.
    pub id: Option<String>,
    pub tokens: u64,
    pub token_type: Option<String>,
    pub is_input: bool,
    pub is_output: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Transition {
    pub name: String,
    pub guard: Option<String>,
    pub action: Option<String>,
    pub arcs: Vec<Arc>,
    /// Why the compiler dropped it. It is drawn and reported, and never fires.
    pub dropped: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Arc {
    pub place: usize,
    pub kind: ArcKind,
    pub weight: Weight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArcKind {
    Take,
    Give,
    /// Needs the tokens, and leaves them.
    Read,
    /// Needs the place to hold fewer tokens than the weight.
    Inhibit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weight {
    Fixed(u64),
    /// From data, so it may come to any number.
    Computed,
}

impl Net {
    pub(crate) fn place_named(&self, name: &str) -> Result<usize, String> {
        let by_name = self.places.iter().position(|place| place.name == name);
        by_name
            .or_else(|| self.places.iter().position(|place| place.id.as_deref() == Some(name)))
            .ok_or_else(|| unknown_name("place", name, self.places.iter().map(|place| &*place.name)))
    }

    /// Each part of a transition that depends on data, in words.
    pub(crate) fn data_dependencies(&self, transition: usize) -> Vec<String> {
        let Transition { name, guard, arcs, .. } = &self.transitions[transition];
        let computed = arcs.iter().filter(|arc| arc.weight == Weight::Computed).map(|arc| {
            let place = &self.places[arc.place].name;
            match arc.kind {
                ArcKind::Give => format!("the fan-out from {name} to {place}"),
                _ => format!("the weight from {place} to {name}"),
            }
        });
        guard.iter().map(|guard| format!("the guard of {name} ({guard})")).chain(computed).collect()
    }
}
