//! The blocks that join a job's tasks: finding them, dropping them once used, and making lost ones again.

use crate::job::Job;
use crate::keeping::bytes_of;
use crate::task::{Attempt, Output, Ready, TaskEntry};
use crate::{Effect, Selection, Source};
use gleaner_core::{Block, BlockId, Hash, Lease, OutputUse, Part, Piece, TaskId, TaskInput, WorkerId, encode};
use std::collections::BTreeSet;

const RESULT_DAMAGED: &str = "the result was damaged on the coordinator's disk; submit the job again";

impl Job {
    /// Queues an open task. If an input is gone, its maker is reopened and queued in the task's place.
    pub fn enqueue(&mut self, task: TaskId) {
        let mut open = vec![task];
        while let Some(task) = open.pop() {
            let missing: Vec<TaskId> = (self.tasks[&task].task.produced_inputs())
                .filter(|(maker, place, _)| !self.tasks[maker].outputs.get(*place).is_some_and(|output| output.held))
                .map(|(maker, ..)| maker)
                .collect();
            let Some(&awaited) = missing.first() else {
                let ready = self.resolve(task);
                self.queue_of(task).push_back(ready);
                continue;
            };
            self.task_mut(awaited).dependents.push(task);
            open.extend(missing.into_iter().filter(|&maker| self.reopen(maker)));
        }
    }

    /// Returns false if the task was not finished.
    pub fn reopen(&mut self, task: TaskId) -> bool {
        if !self.tasks[&task].is_finished {
            return false;
        }
        self.tasks[&task].result.iter().for_each(|result| self.causes.remove(task, result));
        self.task_mut(task).is_finished = false;
        if self.bag.remakes_from_id() {
            self.task_mut(task).task = self.bag.remake(task, &self.tasks[&task].task).expect("it needs only the id");
        }
        self.unfinished += 1;
        self.progress.retried += 1;
        for (maker, place) in self.last_uses(task) {
            self.task_mut(maker).outputs[place].sections_used -= 1;
        }
        true
    }

    /// Names the pieces of each input. They need not be held, but must once have been made.
    pub fn resolve(&self, task: TaskId) -> Ready {
        let description = &self.tasks[&task].task;
        let mut largest: Option<(u64, WorkerId)> = None;
        let (mut inputs, mut bytes) = (Vec::new(), 0);
        for input in &description.inputs {
            let mut pieces = Vec::new();
            for (piece, made_on) in input.selections.iter().flat_map(|selection| self.select(selection)) {
                largest = largest.max(made_on.map(|worker| (piece.bytes, worker)));
                bytes += piece.bytes;
                pieces.push(piece);
            }
            pieces.retain(|piece: &Piece| piece.bytes > 0);
            inputs.push(TaskInput { pieces, last_use: input.last_use });
        }
        let digest = Hash::of(&encode(&(&description.work, &inputs)));
        let holder = largest.map(|(_, worker)| worker);
        Ready { task, kind: description.kind, inputs, digest, disk_bytes: 2 * bytes, holder }
    }

    pub fn input_bytes(&self, task: TaskId) -> u64 {
        let selections = self.tasks[&task].task.inputs.iter().flat_map(|input| &input.selections);
        selections.flat_map(|selection| self.select(selection)).map(|(piece, _)| piece.bytes).sum()
    }

    /// Each piece comes with the worker that made it.
    pub fn select(&self, selection: &Selection) -> impl Iterator<Item = (Piece, Option<WorkerId>)> {
        selection.numbers.clone().map(|number| {
            let (block, made_on) = match selection.source {
                Source::JobInput => (&self.definition.inputs[number as usize], None),
                Source::Output(place) => {
                    let output = &self.tasks[&TaskId(number)].outputs[usize::from(place)];
                    (&output.block, output.made_on)
                }
            };
            (block.piece(selection.section).expect("a bag names only sections that exist"), made_on)
        })
    }

    pub fn lease(&self, attempt: &Attempt, inputs: Vec<TaskInput>) -> Lease {
        let entry = &self.tasks[&attempt.ticket.task];
        Lease {
            ticket: attempt.ticket,
            work: entry.task.work.clone(),
            inputs,
            outputs: entry.task.outputs.clone(),
            share: attempt.share,
            checkpoint: entry.checkpoint().and_then(|block| block.piece(0)),
        }
    }

    /// Takes the blocks of a task that is ending, frees those that it was the last to read, and wakes its dependents.
    pub fn settle_blocks(&mut self, task: TaskId, worker: WorkerId, blocks: &[Block], effects: &mut Vec<Effect>) {
        for place in 0..self.tasks[&task].outputs.len() {
            self.drop_output(task, place, effects);
        }
        self.replace_checkpoint(task, None, effects);
        effects.extend(blocks.iter().map(|block| Effect::Hold(block.id)));
        self.kept.made += blocks.iter().map(bytes_of).sum::<u128>();
        let entry = self.task_mut(task);
        let output = |(place, block): (usize, &Block)| {
            let sections_used = entry.outputs.get(place).map_or(0, |earlier| earlier.sections_used);
            Output { block: block.clone(), held: true, made_on: Some(worker), sections_used }
        };
        entry.outputs = blocks.iter().enumerate().map(output).collect();
        let dependents = std::mem::take(&mut entry.dependents);
        for (maker, place) in self.last_uses(task) {
            let output = &mut self.tasks.get_mut(&maker).expect("its maker ran first").outputs[place];
            output.sections_used += 1;
            if output.sections_used == output.block.section_bytes.len() {
                self.drop_output(maker, place, effects);
            }
        }
        dependents.into_iter().for_each(|dependent| self.enqueue(dependent));
    }

    pub fn replace_checkpoint(&mut self, task: TaskId, new: Option<Block>, effects: &mut Vec<Effect>) {
        if new.is_some() || self.tasks[&task].checkpoint().is_some() {
            effects.extend(new.iter().map(|block| Effect::Hold(block.id)));
            self.kept.made += new.as_ref().map_or(0, bytes_of);
            let old = std::mem::replace(&mut self.task_mut(task).setbacks().checkpoint, new);
            self.kept.made -= old.as_ref().map_or(0, bytes_of);
            effects.extend(old.map(|block| Effect::Drop(block.id)));
        }
    }

    /// Returns the attempts that were reading them. Fails if one cannot be made again.
    pub fn lose_blocks(&mut self, lost: &BTreeSet<BlockId>, effects: &mut Vec<Effect>) -> Result<Vec<Attempt>, String> {
        if self.progress.holds_inputs && self.definition.inputs.iter().any(|input| lost.contains(&input.id)) {
            self.drop_inputs(effects);
            return Err("an input was damaged on the coordinator's disk; submit the job again".into());
        }
        if self.late_blocks().any(|block| lost.contains(&block)) {
            self.drop_late_parts(effects);
            if !self.is_running() {
                return Err(RESULT_DAMAGED.into());
            }
        }
        let reads_it = |attempt: &Attempt| {
            self.lease(attempt, self.resolve(attempt.ticket.task).inputs)
                .pieces()
                .any(|piece| lost.contains(&piece.block))
        };
        let readers = self.tasks.values().flat_map(|entry| entry.attempts.iter().copied()).filter(reads_it).collect();
        for task in self.tasks_where(|entry| entry.checkpoint().is_some_and(|block| lost.contains(&block.id))) {
            self.replace_checkpoint(task, None, effects);
        }
        let outputs = self.held_outputs(|block, _| lost.contains(&block.id));
        outputs.iter().for_each(|&(task, place)| self.drop_output(task, place, effects));
        for (task, place) in outputs {
            let is_a_result = self.is_a_result(&self.tasks[&task], place);
            if is_a_result && !self.is_running() {
                return Err(RESULT_DAMAGED.into());
            }
            if is_a_result && self.reopen(task) {
                self.enqueue(task);
            }
        }
        let is_stale = |ready: &Ready| {
            ready.inputs.iter().flat_map(|input| &input.pieces).any(|piece| lost.contains(&piece.block))
        };
        let stale: Vec<TaskId> = self.ready_tasks().filter(|ready| is_stale(ready)).map(|ready| ready.task).collect();
        stale.iter().for_each(|task| _ = self.queue_of(*task).remove(*task));
        stale.into_iter().for_each(|task| self.enqueue(task));
        Ok(readers)
    }

    /// Whether something that the submitter would fetch of this task is no longer held.
    pub fn lacks_a_result(&self, entry: &TaskEntry) -> bool {
        entry.outputs.iter().enumerate().any(|(place, output)| !output.held && self.is_a_result(entry, place))
    }

    fn is_a_result(&self, entry: &TaskEntry, place: usize) -> bool {
        match entry.task.outputs[place] {
            OutputUse::Intermediate => false,
            OutputUse::Result(_) => !entry.has_failed(),
            OutputUse::Kept | OutputUse::Log => self.has_result_per_task,
        }
    }

    pub fn tasks_where(&self, wanted: impl Fn(&TaskEntry) -> bool) -> Vec<TaskId> {
        self.tasks.iter().filter(|(_, entry)| wanted(entry)).map(|(task, _)| *task).collect()
    }

    pub fn held_outputs(&self, wanted: impl Fn(&Block, OutputUse) -> bool) -> Vec<(TaskId, usize)> {
        let mut found = Vec::new();
        for (&task, entry) in &self.tasks {
            let outputs = entry.outputs.iter().zip(&entry.task.outputs).enumerate();
            let outputs = outputs.filter(|(_, (output, usage))| output.held && wanted(&output.block, **usage));
            found.extend(outputs.map(|(place, _)| (task, place)));
        }
        found
    }

    pub fn drop_output(&mut self, task: TaskId, place: usize, effects: &mut Vec<Effect>) {
        let output = &mut self.task_mut(task).outputs[place];
        if std::mem::take(&mut output.held) {
            effects.push(Effect::Drop(output.block.id));
            self.kept.made -= bytes_of(&output.block);
        }
    }

    pub fn drop_inputs(&mut self, effects: &mut Vec<Effect>) {
        if std::mem::take(&mut self.progress.holds_inputs) {
            effects.extend(self.definition.inputs.iter().map(|input| Effect::Drop(input.id)));
        }
    }

    pub fn late_blocks(&self) -> impl Iterator<Item = BlockId> {
        self.late_parts.iter().filter_map(|part| if let Part::Piece(piece) = part { Some(piece.block) } else { None })
    }

    fn drop_late_parts(&mut self, effects: &mut Vec<Effect>) {
        effects.extend(self.late_blocks().map(Effect::Drop));
        self.unsaved_definition |= !std::mem::take(&mut self.late_parts).is_empty();
    }

    /// A task that failed has used nothing up.
    pub fn last_uses(&self, task: TaskId) -> Vec<(TaskId, usize)> {
        let entry = &self.tasks[&task];
        let inputs = entry.task.produced_inputs().filter(|_| !entry.has_failed());
        inputs.filter(|(.., last_use)| *last_use).map(|(maker, place, _)| (maker, place)).collect()
    }
}
