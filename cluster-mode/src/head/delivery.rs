//! Getting a job's results written. Their holders write files. Only what goes to a stream passes through the head.
//!
//! A holder may die at any moment, and then what it had not written is waited for again.

use super::run::Run;
use super::state::State;
use crate::protocol::{Errand, Fault, HEAD, Order};
use crate::section::{self, Section};
use anyhow::{Result, anyhow};
use gleaner::site::{Collector, Consumer, Delivery, EndedTask, JOB, Placement, Recorder};
use gleaner_core::{Data, FileOnDemand, Part, Piece, Sequence, TaskReport, WorkerId};
use std::path::Path;

const BATCH_MAX: usize = 1024;
/// A log comes over whole, so a report leaves out a workflow's larger ones.
const REPORTED_LOG_BYTES_MAX: u64 = 4 << 20;

impl Run<'_> {
    pub fn feed(&self, consumer: Consumer, recorder: Option<&mut Recorder>) -> Result<()> {
        match consumer {
            Consumer::Parts(delivery) => self.deliver_parts(delivery),
            Consumer::Tasks(collector) => self.deliver_tasks(collector, recorder),
        }
    }

    /// While the nodes still hold their logs.
    pub fn record(&self, recorder: &mut Recorder) {
        let state = self.driver.lock();
        let snapshot =
            recorder.snapshot((&state.scheduler, JOB), state.failure.as_ref(), |worker| self.name_of(worker));
        drop(state);
        let open = |piece: Piece| self.fetch([Some(piece)]).ok().flatten().map(|[log]| log);
        recorder.close(snapshot, |piece| Some(piece).filter(|it| it.bytes <= REPORTED_LOG_BYTES_MAX).and_then(open));
    }

    /// Gives each errand to its node, and waits for them all. Returns which were done.
    pub fn run_errands(&self, errands: impl FnOnce(&State) -> Vec<Option<(u32, Errand)>>) -> Vec<bool> {
        let (mut state, mut ids) = (self.driver.lock(), Vec::new());
        for errand in errands(&state) {
            state.errands_given += 1;
            let (id, errand) = (state.errands_given, errand.filter(|(node, _)| state.orders.contains_key(node)));
            state.errands.insert(id, errand.as_ref().map_or((HEAD, Some(false)), |(node, _)| (*node, None)));
            errand.into_iter().for_each(|(node, errand)| state.order(node, Order::Do(id, errand)));
            ids.push(id);
        }
        let outcome = |id: u64| {
            self.driver.changed.wait_while(&mut state, |state| state.errands[&id].1.is_none());
            state.errands.remove(&id).is_some_and(|(_, is_done)| is_done == Some(true))
        };
        ids.into_iter().map(outcome).collect()
    }

    fn deliver_parts(&self, delivery: &mut Delivery) -> Result<()> {
        let (mut next, mut unwritten) = (0, Vec::<(u32, Vec<Placement>)>::new());
        while self.await_part(unwritten.first().map_or(next, |(number, _)| *number)) {
            while let Some(part) =
                { self.driver.lock().scheduler.result_part(JOB, next) }.filter(|_| unwritten.len() < BATCH_MAX)
            {
                match part {
                    Part::Bytes(bytes) => delivery.take(bytes.into())?,
                    Part::Piece(piece) => match delivery.place(piece.bytes)? {
                        Some(placements) => unwritten.push((next, placements)),
                        None => {
                            let Some([data]) = self.fetch([Some(piece)])? else { break };
                            delivery.take(data)?;
                            self.release(|state| state.scheduler.part_delivered(JOB, next));
                        }
                    },
                }
                next += 1;
            }
            let errand = |state: &State, (number, placements): &(u32, Vec<Placement>)| {
                let Part::Piece(piece) = state.scheduler.result_part(JOB, *number)? else { return None };
                let node = state.writer_of(&piece, *number as usize)?;
                Some((node, Errand::Part(state.directory.locate(&piece, node)?, placements.clone())))
            };
            let mut are_done =
                self.run_errands(|state| unwritten.iter().map(|part| errand(state, part)).collect()).into_iter();
            let written: Vec<_> = unwritten.extract_if(.., |_| are_done.next() == Some(true)).collect();
            self.release(|state| written.iter().for_each(|(number, _)| state.scheduler.part_delivered(JOB, *number)));
        }
        Ok(())
    }

    /// Returns false if there is no such part, or the job has failed.
    fn await_part(&self, number: u32) -> bool {
        let is_there = |state: &State| state.is_running() && state.scheduler.result_part(JOB, number).is_some();
        let mut state = self.driver.lock();
        self.driver.wait_until(&mut state, |state| is_there(state) || state.scheduler.has_all_results(JOB));
        is_there(&state)
    }

    fn deliver_tasks(&self, collector: &mut Collector, mut recorder: Option<&mut Recorder>) -> Result<()> {
        let mut position = 0;
        while let Some(batch) = self.await_tasks(position) {
            let are_filed = self.run_errands(|state| {
                let errand = |(position, report): &(u64, TaskReport)| {
                    let pieces = report.pieces(true);
                    let large = pieces.iter().flatten().find(|piece| !state.directory.is_inline(piece.block))?;
                    let node = state.writer_of(large, *position as usize)?;
                    Some((node, Errand::TaskFolder(state.locate_all(pieces, node)?, collector.folder_of(report.task)?)))
                };
                batch.iter().map(errand).collect()
            });
            let (mut batch, mut delivered) = (batch.into_iter().zip(are_filed), Vec::new());
            for ((next_position, report), is_filed) in batch.by_ref() {
                let (pieces, folder) = (report.pieces(true), collector.folder_of(report.task));
                let outputs = match &folder {
                    Some(folder) if is_filed => Some(filed(pieces, folder)),
                    _ => self.fetch(pieces)?,
                };
                // A node that died may have begun the folder.
                folder
                    .iter()
                    .filter(|_| !is_filed && pieces.iter().any(Option::is_some))
                    .for_each(|folder| drop(std::fs::remove_dir_all(folder)));
                let Some([stdout, files, stderr]) = outputs else { break };
                delivered.push(report.task);
                let task = EndedTask { next_position, report, stdout, files, stderr, is_filed };
                recorder.iter_mut().for_each(|recorder| recorder.note(&task));
                collector.add(&task)?;
                position = next_position;
            }
            batch
                .filter_map(|((_, report), _)| collector.folder_of(report.task))
                .for_each(|folder| drop(std::fs::remove_dir_all(folder)));
            self.release(|state| delivered.iter().for_each(|task| state.scheduler.task_delivered(JOB, *task)));
        }
        Ok(())
    }

    /// `None` when no more will end.
    fn await_tasks(&self, from: u64) -> Option<Vec<(u64, TaskReport)>> {
        let reports = |state: &State, most| {
            let all = state.scheduler.reports(JOB, Sequence::Unbroken, from, |worker| self.name_of(worker));
            all.take(most).collect::<Vec<_>>()
        };
        let mut state = self.driver.lock();
        self.driver
            .wait_until(&mut state, |state| !reports(state, 1).is_empty() || state.scheduler.has_all_results(JOB));
        Some(reports(&state, BATCH_MAX)).filter(|batch| !batch.is_empty() && state.failure.is_none())
    }

    fn name_of(&self, worker: WorkerId) -> String {
        self.crew.muster.nodes.get(worker.0 as usize - 1).map_or_else(String::new, |node| node.name.clone())
    }

    /// `None` if one has been lost.
    fn fetch<const N: usize>(&self, pieces: [Option<Piece>; N]) -> Result<Option<[Data; N]>> {
        let Some(sections) = ({ self.driver.lock().locate_all(pieces, HEAD) }) else { return Ok(None) };
        match section::open(&sections.each_ref(), self.crew.member.tier(), &self.crew.budget.pager, |_| None)
            .map_err(Fault::from)
        {
            Ok(opened) => {
                let bytes = sections.iter().flat_map(Section::remote_objects).map(|object| object.len()).sum();
                self.driver.lock().scheduler.count_traffic(JOB, 0, bytes);
                Ok(opened.try_into().ok())
            }
            Err(Fault::Unreachable(node)) => {
                self.driver.update(|state| self.lose_node(state, node, "cannot be reached"));
                Ok(None)
            }
            Err(Fault::Other(cause)) => Err(anyhow!(cause)),
        }
    }

    /// Written results stay in the tier if the job may be saved, since the next run writes them anew.
    fn release(&self, release: impl FnOnce(&mut State)) {
        if !self.may_save {
            self.driver.update(release);
        }
    }
}

impl State {
    /// Its holder. For a piece that is in no node's memory, the nodes take turns.
    fn writer_of(&self, piece: &Piece, turn: usize) -> Option<u32> {
        self.directory
            .holder(piece.block)
            .or_else(|| self.orders.keys().nth(turn.checked_rem(self.orders.len())?).copied())
    }

    fn locate_all<const N: usize>(&self, pieces: [Option<Piece>; N], reader: u32) -> Option<[Section; N]> {
        let locate = |piece: &Option<Piece>| {
            piece.map_or(Some(Section::default()), |piece| self.directory.locate(&piece, reader))
        };
        pieces.iter().map(locate).collect::<Option<Vec<_>>>()?.try_into().ok()
    }
}

/// The table of results may still want the end of what it printed.
fn filed(pieces: [Option<Piece>; 3], folder: &Path) -> [Data; 3] {
    let file = |name: &str, piece: Option<Piece>| {
        FileOnDemand::data(folder.join(name), 0..piece.map_or(0, |piece| piece.bytes))
    };
    [file("stdout", pieces[0]), Data::default(), file("stderr", pieces[2])]
}
