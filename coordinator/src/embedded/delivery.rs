//! Handing an embedded run's results to whatever writes them, while later ones are still being computed.

use super::{Engine, State, WORKER_NAME};
use crate::delivery::Delivery;
use crate::driver::JOB;
use crate::html_report::Recorder;
use crate::planned::EndedTask;
use crate::site::Consumer;
use anyhow::Result;
use gleaner_core::{Part, Sequence};
use parking_lot::MutexGuard;

impl Engine<'_> {
    pub fn feed(&self, consumer: Consumer, mut recorder: Option<&mut Recorder>) -> Result<()> {
        let (collector, mut position) = match consumer {
            Consumer::Parts(delivery) => return self.deliver(delivery),
            Consumer::Tasks(collector) => (collector, 0),
        };
        loop {
            let tasks = self.take_tasks(Sequence::Unbroken, position);
            let Some(last) = tasks.last() else { return Ok(()) };
            position = last.next_position;
            for task in &tasks {
                recorder.iter_mut().for_each(|recorder| recorder.note(task));
                collector.add(task)?;
            }
        }
    }

    /// If the job fails, the parts stop coming.
    fn deliver(&self, delivery: &mut Delivery) -> Result<()> {
        let mut state = self.driver.lock();
        for number in 0.. {
            self.driver.wait_until(&mut state, |state| state.scheduler.result_part(JOB, number).is_some());
            // What a task made as a result has no other use. A workflow may name one file twice.
            let is_a_tasks = state.unwritten_results > 0;
            let part = match state.scheduler.result_part(JOB, number) {
                None => break,
                Some(Part::Bytes(bytes)) => bytes.into(),
                Some(Part::Piece(piece)) => state.blocks.join(&[piece], is_a_tasks),
            };
            state.is_writing = true;
            MutexGuard::unlocked(&mut state, || delivery.take(part))?;
            state.is_writing = false;
            state.unwritten_results -= usize::from(is_a_tasks);
            self.driver.changed.notify_all();
        }
        Ok(())
    }

    /// Waits for ended tasks, and gives each only once. None come when the job is over.
    pub fn take_tasks(&self, sequence: Sequence, from: u64) -> Vec<EndedTask> {
        let mut state = self.driver.lock();
        let reports = |state: &State| {
            state.scheduler.reports(JOB, sequence, from, |_| WORKER_NAME.into()).take(1024).collect::<Vec<_>>()
        };
        self.driver.wait_until(&mut state, |state| !reports(state).is_empty());
        let mut ended = Vec::new();
        for (next_position, report) in reports(&state) {
            let [stdout, files, stderr] = report.pieces(true).map(|piece| state.blocks.join(piece.as_slice(), true));
            report.outputs.iter().for_each(|block| state.blocks.held.remove(block.id));
            ended.push(EndedTask { next_position, report, stdout, files, stderr, is_filed: false });
        }
        ended
    }
}
