//! A workflow's result: the tokens of its output places, and then the content of each file that they name.

use super::files;
use crate::LatePart;
use anyhow::{Result, bail};
use gleaner_core::encode;
use gleaner_flow::{Graph, Run, Value};
use serde::{Deserialize, Serialize};

const PART_BYTES: usize = 4 << 20;
const PLACES_SHOWN_MAX: usize = 10;

/// In the result, it is encoded behind its length in eight little-endian bytes.
#[derive(Serialize, Deserialize)]
pub struct Ending {
    pub outputs: Vec<(String, Vec<Value>)>,
    /// The tokens that were still waiting for a transition, in words.
    pub leftovers: Option<String>,
}

impl Ending {
    /// If a net marks no outputs, they are the places that nothing takes from.
    pub(super) fn of(graph: &Graph, run: &Run) -> Result<Self> {
        let (mut is_taken, mut is_read) = (vec![false; graph.places.len()], vec![false; graph.places.len()]);
        for transition in &graph.transitions {
            transition.takes.iter().for_each(|arc| is_taken[arc.place] = true);
            transition.reads.iter().for_each(|arc| is_read[arc.place] = true);
        }
        let marks_outputs = graph.places.iter().any(|place| place.is_output);
        let (mut outputs, mut waiting) = (Vec::new(), Vec::new());
        for (number, place) in graph.places.iter().enumerate() {
            let resting = if place.is_input { 0 } else { place.tokens.len() };
            if place.is_output || !(marks_outputs || is_taken[number] || is_read[number]) {
                outputs.push((place.name.clone(), run.tokens(number).cloned().collect::<Vec<_>>()));
            } else if run.count(number) > resting && is_taken[number] {
                waiting.push(format!("{} in {}", run.count(number), place.name));
            }
        }
        waiting.truncate(PLACES_SHOWN_MAX);
        let leftovers = (!waiting.is_empty()).then(|| waiting.join(", "));
        match leftovers {
            Some(tokens) if marks_outputs && outputs.iter().all(|(_, tokens)| tokens.is_empty()) => bail!(
                "the net is stuck: no output has a token, and no transition can take those that are left ({tokens})"
            ),
            _ => Ok(Self { outputs, leftovers }),
        }
    }

    pub(super) fn into_parts(self) -> Vec<LatePart> {
        let encoded = encode(&self);
        let head = [&(encoded.len() as u64).to_le_bytes()[..], &encoded].concat();
        let (tokens, mut extents) = (self.outputs.iter().flat_map(|(_, tokens)| tokens), Vec::new());
        tokens.for_each(|token| token.for_each_file(&mut |file| extents.extend(&file.extents)));
        let contents = files::select(extents);
        head.chunks(PART_BYTES)
            .map(|part| LatePart::Bytes(part.into()))
            .chain(contents.into_iter().map(LatePart::Sections))
            .collect()
    }
}
