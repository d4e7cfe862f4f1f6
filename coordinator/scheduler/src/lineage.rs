//! The blocks that join a job's tasks: finding them, dropping them once used, and making lost ones again.

use crate::job::Job;
use crate::task::{Output, Ready, TaskEntry, TaskState};
use crate::{Effect, Source};
use gleaner_core::{Block, BlockId, Hash, Lease, OutputUse, Piece, TaskId, TaskInput, Ticket, WorkerId, encode};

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
                self.ready.push_back(self.resolve(task));
                continue;
            };
            self.task_mut(awaited).dependents.push(task);
            open.extend(missing.into_iter().filter(|&maker| self.reopen(maker)));
        }
    }

    /// Returns false if the task was not finished.
    fn reopen(&mut self, task: TaskId) -> bool {
        if self.tasks[&task].state != TaskState::Finished {
            return false;
        }
        self.task_mut(task).state = TaskState::Open;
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
        let mut inputs = Vec::new();
        for input in &description.inputs {
            let mut pieces = Vec::new();
            for number in input.selection.numbers.clone() {
                let (block, made_on) = match input.selection.source {
                    Source::JobInput => (&self.definition.inputs[number as usize], None),
                    Source::Output(place) => {
                        let output = &self.tasks[&TaskId(number)].outputs[usize::from(place)];
                        (&output.block, output.made_on)
                    }
                };
                let piece = block.piece(input.selection.section).expect("a bag names only sections that exist");
                largest = largest.max(made_on.map(|worker| (piece.bytes, worker)));
                pieces.push(piece);
            }
            pieces.retain(|piece: &Piece| piece.bytes > 0);
            inputs.push(TaskInput { pieces, last_use: input.last_use });
        }
        let digest = Hash::of(&encode(&(&description.procedure, &inputs)));
        let lease = Lease {
            ticket: Ticket { job: self.id, task, digest },
            procedure: description.procedure.clone(),
            inputs,
            outputs: description.outputs.clone(),
        };
        Ready { lease, holder: largest.map(|(_, worker)| worker) }
    }

    /// Records a result. Fails if a second run gave other bytes than the first, which the bag has already built on.
    pub fn finish_task(
        &mut self,
        task: TaskId,
        worker: WorkerId,
        blocks: Vec<Block>,
        effects: &mut Vec<Effect>,
    ) -> Result<(), String> {
        let entry = self.task_mut(task);
        if entry.accepted && !entry.outputs.iter().map(|output| &output.block).eq(&blocks) {
            return Err(format!("task {task} ran again to replace a lost block, and gave different bytes"));
        }
        if !entry.accepted {
            let new = |block: &Block| Output { block: block.clone(), held: false, made_on: None, sections_used: 0 };
            entry.outputs = blocks.iter().map(new).collect();
        }
        for output in &mut entry.outputs {
            output.made_on = Some(worker);
            if !std::mem::replace(&mut output.held, true) {
                effects.push(Effect::Hold(output.block.id));
            }
        }
        entry.state = TaskState::Finished;
        let (first_result, dependents) =
            (!std::mem::replace(&mut entry.accepted, true), std::mem::take(&mut entry.dependents));
        self.unfinished -= 1;
        if first_result {
            self.progress.finished += 1;
            self.bag.accept(task, &blocks, &mut self.unsaved.bag).map_err(|error| format!("{error:#}"))?;
        }
        for (maker, place) in self.last_uses(task) {
            let output = &mut self.tasks.get_mut(&maker).expect("its maker ran first").outputs[place];
            output.sections_used += 1;
            if output.sections_used == output.block.section_bytes.len() {
                self.drop_output(maker, place, effects);
            }
        }
        dependents.into_iter().for_each(|dependent| self.enqueue(dependent));
        Ok(())
    }

    /// Fails if the block cannot be made again.
    pub fn lose_block(&mut self, lost: BlockId, effects: &mut Vec<Effect>) -> Result<(), String> {
        if self.is_running() && self.definition.inputs.iter().any(|input| input.id == lost) {
            return Err("an input was damaged on the coordinator's disk; submit the job again".into());
        }
        for (task, place) in self.held_outputs(|block, _| block.id == lost) {
            if !self.is_running() {
                return Err("the result was damaged on the coordinator's disk; submit the job again".into());
            }
            self.drop_output(task, place, effects);
            if matches!(self.tasks[&task].task.outputs[place], OutputUse::Result(_)) && self.reopen(task) {
                self.enqueue(task);
            }
        }
        let (stale, sound) =
            self.ready.drain(..).partition(|ready| ready.lease.pieces().any(|piece| piece.block == lost));
        self.ready = sound;
        stale.into_iter().for_each(|ready: Ready| self.enqueue(ready.lease.ticket.task));
        Ok(())
    }

    pub fn attempts_reading(&self, block: BlockId) -> Vec<(WorkerId, Ticket)> {
        let reading = |(&task, entry): (&TaskId, &TaskEntry)| {
            let TaskState::Leased(worker, _) = entry.state else { return None };
            let lease = self.resolve(task).lease;
            lease.pieces().any(|piece| piece.block == block).then_some((worker, lease.ticket))
        };
        self.tasks.iter().filter_map(reading).collect()
    }

    pub fn held_outputs(&self, wanted: impl Fn(&Block, OutputUse) -> bool) -> Vec<(TaskId, usize)> {
        let mut found = Vec::new();
        for (&task, entry) in &self.tasks {
            let outputs = entry.outputs.iter().zip(&entry.task.outputs).enumerate();
            found.extend(
                outputs
                    .filter(|(_, (output, usage))| output.held && wanted(&output.block, **usage))
                    .map(|(place, _)| (task, place)),
            );
        }
        found
    }

    pub fn drop_output(&mut self, task: TaskId, place: usize, effects: &mut Vec<Effect>) {
        let output = &mut self.task_mut(task).outputs[place];
        if std::mem::take(&mut output.held) {
            effects.push(Effect::Drop(output.block.id));
        }
    }

    pub fn last_uses(&self, task: TaskId) -> Vec<(TaskId, usize)> {
        let inputs = self.tasks[&task].task.produced_inputs();
        inputs.filter(|(.., last_use)| *last_use).map(|(maker, place, _)| (maker, place)).collect()
    }
}
