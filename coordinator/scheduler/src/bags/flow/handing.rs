//! Firings that hand a sub-net to a relay. The task's work is the job that the relay is to run.
//!
//! In that job, each file and shipment names an input of the task. See [`super::at_relay`].

use super::{Flow, FlowBag, Placed, Start, files};
use crate::bags::{Builtin, Shipment, Shipped};
use crate::{Ended, ForRelay, Input, Kind, Task};
use anyhow::{Context, Result, bail, ensure};
use gleaner_core::{Encoded, Needs, Origin, OutputUse, Work, decode, encode};
use gleaner_flow::{BlockName, Call, Extent, File, HANDED_BYTES_MAX, Handed, Net, Relay, Results, Value};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Each is compared with each kind of worker that a relay has.
const NEEDS_INSIDE_MAX: usize = 64;
const FAILURE_CHARACTERS_MAX: usize = 32 << 10;

/// Lets a new workflow hand its sub-nets over, if the grid has relays. `relays` gives their names.
pub fn with_relays(description: Encoded, relays: impl FnOnce() -> Vec<String>) -> Result<Encoded> {
    let Ok(Builtin::Flow(mut flow)) = description.decode() else { return Ok(description) };
    let Start::Net { sources, uses_relays, .. } = &mut flow.start else { return Ok(description) };
    let mut net = Net::compile(sources)?;
    net.hand_to_relays();
    let handed: Vec<&Handed> = net.actions.iter().flat_map(|action| &action.handed).collect();
    if handed.is_empty() {
        return Ok(description);
    }
    let relays: BTreeSet<String> = relays().iter().map(|name| name.to_lowercase()).collect();
    for Handed { relay, location, .. } in handed {
        if let Relay::Named(name) = relay
            && !relays.contains(&name.to_lowercase())
        {
            bail!("{location}: this grid has no relay named {name}; `relay = true` takes any relay, or runs without");
        }
    }
    *uses_relays = !relays.is_empty();
    Ok(Encoded::new(&Builtin::Flow(flow)))
}

impl FlowBag {
    /// The relay has already given each task inside its retries.
    pub(super) fn handed_kind(&self, name: &str, handed: &Handed) -> Kind {
        let kinds = handed.actions.iter().rev().map(|action| self.kind(*action));
        let inside = BTreeMap::from_iter(kinds.map(|kind| (encode(&kind.needs), kind))).into_values().collect();
        let needs = Needs { runs_programs: true, ..Needs::default() };
        let for_relay = Some(ForRelay { relay: handed.relay.clone(), inside });
        Kind { name: name.into(), needs, retries: Some(0), for_relay }
    }

    pub(super) fn check_handed(&self) -> Result<()> {
        for handed in self.net.actions.iter().flat_map(|action| &action.handed) {
            let needs = BTreeSet::from_iter(handed.actions.iter().map(|action| encode(&self.kind(*action).needs)));
            let limit = format!("a sub-net on a relay has at most {NEEDS_INSIDE_MAX} different `needs`");
            ensure!(needs.len() <= NEEDS_INSIDE_MAX, "{}: {limit}", handed.location);
        }
        Ok(())
    }

    pub(super) fn sub_net_task(&self, kind: u16, mut call: Call) -> Task {
        let Start::Net { sources, .. } = &self.plan.start else { unreachable!("only a workflow has sub-nets to hand") };
        let (mut inputs, mut known) = (Vec::new(), HashMap::new());
        let mut as_input = |file: &File| {
            let input = *known.entry(file.extents.clone()).or_insert_with(|| {
                inputs.push(Input { selections: files::select(file.extents.iter().copied()), last_use: false });
                inputs.len() as u64 - 1
            });
            File { extents: vec![Extent { block: BlockName::JobInput(input), section: 0 }], ..file.clone() }
        };
        call.values_mut().for_each(|value| value.replace_files(&mut as_input));
        let (start, jobs) = (Start::SubNet { sources: sources.clone(), call }, self.plan.jobs.clone());
        let (limits, shipments, actions) = (self.plan.limits, Vec::new(), Vec::new());
        let work = Work::SubNet(Encoded::new(&Flow { start, limits, shipments, actions, jobs, timeout: None }));
        Task { work, inputs, outputs: vec![OutputUse::Intermediate, OutputUse::Log], check: None, kind }
    }

    /// Like [`Self::equip`]. Only the shipments that some program of the sub-net gets go to the relay.
    pub(super) fn equip_sub_net(&self, task: &mut Task) {
        let (Work::SubNet(work), Some(handed)) = (&mut task.work, &self.net.actions[usize::from(task.kind)].handed)
        else {
            return;
        };
        let mut flow: Flow = work.decode().expect("this bag has encoded it");
        task.inputs.truncate(task.inputs.len() - flow.shipments.len());
        let placed = |action: usize| self.plan.actions.get(action).cloned().unwrap_or_default();
        let programs = handed.actions.iter().filter(|action| self.kind(**action).needs.runs_programs);
        let withheld = BTreeSet::from_iter(programs.map(|action| BTreeSet::from_iter(placed(*action).withheld)));
        let is_needed = |place: &usize| withheld.iter().any(|withheld| !withheld.contains(place));
        let needed: Vec<usize> = (0..self.plan.shipments.len()).filter(is_needed).collect();

        let as_input = |place: &usize| {
            let shipment = &self.plan.shipments[*place];
            let Origin::Input(input) = shipment.mount(false, &mut task.inputs).origin else { return None };
            let content = Shipped::Uploaded { inputs: input.into()..u64::from(input) + 1, section: 0 };
            Some(Shipment { content, source: String::new(), ..shipment.clone() })
        };
        flow.shipments = needed.iter().filter_map(as_input).collect();
        flow.actions = vec![Placed::default(); handed.actions.last().map_or(0, |last| last + 1)];
        for &action in &handed.actions {
            let placed = placed(action);
            let withheld = placed.withheld.iter().filter_map(|place| needed.binary_search(place).ok()).collect();
            flow.actions[action] = Placed { withheld, ..placed };
        }
        flow.timeout = self.plan.timeout;
        *work = Encoded::new(&flow);
    }
}

/// A file that comes back is a section of the task's output. All else that the relay says of its content is ignored.
pub fn results(Ended { task, outputs, outcome, .. }: &Ended) -> Result<Results> {
    let (block, answer) = outputs.first().zip(outcome.answer.as_ref()).context("a relay gave no answer")?;
    ensure!(answer.text.len() <= HANDED_BYTES_MAX, "a relay returned more tokens than it may");
    let mut places: Vec<Vec<Value>> = decode(&answer.text).context("a relay returned malformed tokens")?;
    let mut is_sound = true;
    let mut as_output = |file: &File| match file.extents[..] {
        [Extent { section, .. }] if block.piece(section).is_some() => {
            File { is_executable: file.is_executable, ..files::output(*task, block, section as usize, &file.name) }
        }
        _ => {
            is_sound = false;
            file.clone()
        }
    };
    places.iter_mut().flatten().for_each(|token| token.replace_files(&mut as_output));
    ensure!(is_sound, "a relay returned a file that it has not delivered");
    Ok(Results::SubNet(places))
}

/// `reason` is why the relay's job failed.
pub fn describe_failure(firing: &str, reason: &[u8]) -> String {
    let tame = |character: char| if character.is_control() && character != '\n' { ' ' } else { character };
    let reason: String = String::from_utf8_lossy(reason).chars().take(FAILURE_CHARACTERS_MAX).map(tame).collect();
    format!("{firing} failed on its relay: {reason}")
}
