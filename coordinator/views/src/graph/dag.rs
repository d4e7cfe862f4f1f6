//! A sort's DAG: every task of a small one, and the tiers of any.

use super::states::{NodeState, StateCounts};
use gleaner_scheduler::bags::Launch;
use gleaner_scheduler::{Dag, DagNode, Survey};
use serde::Serialize;
use utoipa::ToSchema;

/// A tournament of 20 blocks. The browser lays out more too slowly, and they could not be read.
const TASKS_MAX: usize = 210;
const BANDS_MAX: usize = 96;

#[derive(Debug, Serialize, ToSchema)]
pub struct SortDag {
    /// Empty if there are more than 210.
    pub tasks: Vec<DagTask>,
    /// Each is one tier, unless there are more than 96.
    pub bands: Vec<Band>,
    /// How many chunks the last tier reads from, if each of its tasks reads from all. No `after` lists those edges.
    /// If there is no earlier tier, the submitter has partitioned the chunks.
    pub shuffled_chunks: Option<u64>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct DagTask {
    /// Counted from 1.
    pub number: u64,
    /// `partition`, `sort` or `merge`.
    pub step: &'static str,
    pub tier: usize,
    /// The blocks, chunks or buckets that it works on, counted from 1.
    pub blocks: Vec<usize>,
    /// The tasks whose outputs it reads.
    pub after: Vec<u64>,
    pub state: NodeState,
}

/// Neighbouring tiers whose tasks do the same step.
#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct Band {
    pub first_tier: usize,
    pub last_tier: usize,
    pub step: &'static str,
    pub tasks: StateCounts,
}

impl SortDag {
    pub(super) fn of(dag: &dyn Dag, survey: &Survey) -> Self {
        let (mut tasks, mut tiers) = (Vec::new(), Vec::<Band>::new());
        dag.visit(&mut |DagNode { task, step, tier, blocks, after, is_made }| {
            let state = if is_made { NodeState::of(task, survey) } else { NodeState::unmade(survey) };
            if tier == tiers.len() {
                tiers.push(Band { first_tier: tier, last_tier: tier, step, tasks: StateCounts::default() });
            }
            tiers[tier].tasks.add(state, 1);
            if tasks.len() <= TASKS_MAX {
                let blocks = blocks.iter().map(|block| block + 1).collect();
                let after = after.iter().copied().map(Launch::number).collect();
                tasks.push(DagTask { number: Launch::number(task), step, tier, blocks, after, state });
            }
        });
        if tasks.len() > TASKS_MAX {
            tasks.clear();
        }
        Self { tasks, bands: bands(&tiers), shuffled_chunks: dag.shuffled_blocks() }
    }
}

fn bands(tiers: &[Band]) -> Vec<Band> {
    // The first tier's step is its own, so it takes a band.
    let tiers_each = (tiers.len() - 1).div_ceil(BANDS_MAX - 1).max(1);
    let join = |tiers: &[Band]| {
        let mut band = Band { last_tier: tiers[tiers.len() - 1].last_tier, ..tiers[0].clone() };
        tiers[1..].iter().for_each(|tier| band.tasks.add_all(&tier.tasks));
        band
    };
    tiers.chunk_by(|one, other| one.step == other.step).flat_map(|alike| alike.chunks(tiers_each)).map(join).collect()
}
