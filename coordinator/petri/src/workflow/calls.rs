//! The tokens that a caller puts in a sub-net's inputs.

use crate::net::{Arc, ArcKind, Net, Place, Transition, Weight};
use anyhow::Result;
use gleaner_parameters::Text;
use std::path::Path;
use toml::Table;

/// A workflow's file, for its `with` and `with_each`, which the compiled net does not show.
pub struct Caller(Table);

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Call {
    one_token: Vec<String>,
    any_number: Vec<String>,
}

impl Caller {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self(Text::read(path)?.content.parse()?))
    }

    pub fn call(&self, transition: &str) -> Call {
        let names = |key: &str| {
            let table = || self.0.get("transitions")?.get(transition)?.get(key)?.as_table();
            table().into_iter().flat_map(Table::keys).cloned().collect()
        };
        Call { one_token: names("with"), any_number: names("with_each") }
    }
}

impl Call {
    pub fn fill(&self, mut net: Net) -> Net {
        let mut arcs = Vec::new();
        for (number, place) in net.places.iter_mut().enumerate() {
            let has_one = self.one_token.contains(&place.name);
            if self.any_number.contains(&place.name) {
                place.tokens = u64::from(has_one);
                arcs.push(Arc { place: number, kind: ArcKind::Give, weight: Weight::Computed });
            } else if has_one {
                place.tokens = 1;
            }
        }
        // A list of tokens is a fan-out like any other, from a transition that fires once.
        if !arcs.is_empty() {
            arcs.push(Arc { place: net.places.len(), kind: ArcKind::Take, weight: Weight::Fixed(1) });
            net.places.push(Place { name: "(call)".into(), tokens: 1, ..Place::default() });
            net.transitions.push(Transition { name: "(caller)".into(), arcs, ..Transition::default() });
        }
        net
    }
}
