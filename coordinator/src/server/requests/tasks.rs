//! What submitters ask about a job whose tasks each have a result.

use super::call::Call;
use super::jobs::{require_own, status};
use crate::server::grid::State;
use anyhow::Result;
use gleaner_core::{Encoded, JobId, Piece, Sequence, TaskReport, decode};
use gleaner_net::protocol::Description;
use gleaner_scheduler::Message;
use gleaner_scheduler::bags::Feed;
use tokio::task::block_in_place;

const REPORTS_PER_MESSAGE_MAX: u64 = 512;

impl Call {
    pub async fn fetch_tasks(
        &mut self,
        job: JobId,
        sequence: Sequence,
        mut from: u64,
        mut count: u64,
        with_files: bool,
    ) -> Result<()> {
        self.grid.read(|state| status(state, &self.member, job))?;
        self.caller().record_download(job);
        // No task has such a number, and counting on from it cannot overflow.
        from = from.min(u64::MAX / 2);
        loop {
            let batch_or_end = |state: &State| {
                let reports = state.scheduler.reports(job, sequence, from, |worker| state.members.name_of(worker));
                let batch: Vec<(u64, TaskReport)> = reports.take(count.min(REPORTS_PER_MESSAGE_MAX) as usize).collect();
                let may_wait = count > 0 && sequence != Sequence::SoFar && state.scheduler.is_running(job);
                (!batch.is_empty() || !may_wait).then_some(batch)
            };
            let batch = self.grid.wait_for(batch_or_end).await;
            self.stream.sender.answer(&batch).await?;
            let Some((next, _)) = batch.last() else { return Ok(()) };
            (from, count) = (*next, count - batch.len() as u64);
            let pieces: Vec<Piece> = batch.iter().flat_map(|(_, report)| report.pieces(with_files)).flatten().collect();
            self.grid.send_pieces(&mut self.stream.sender, &pieces).await?;
        }
    }

    pub async fn live_output(&mut self, job: JobId) -> Result<()> {
        let running = self.grid.read(|state| {
            status(state, &self.member, job)?;
            let own = state
                .printed
                .iter()
                .filter(|((worker, ticket), _)| ticket.job == job && state.scheduler.holds_lease(*worker, *ticket));
            let own = own.map(|((worker, ticket), tails)| (ticket.task, state.members.name_of(*worker), tails.clone()));
            anyhow::Ok(own.take(REPORTS_PER_MESSAGE_MAX as usize).collect::<Vec<_>>())
        })?;
        self.stream.sender.answer(&running).await
    }

    pub async fn describe(&mut self, job: JobId, record: Option<u64>) -> Result<()> {
        let (description, record) = self.grid.read(|state| {
            status(state, &self.member, job)?;
            let (definition, records) = state.scheduler.definition(job).expect("it has a status");
            let record = record.and_then(|key| records.get_encoded(key)).map(<[u8]>::to_vec);
            let (bag, rules, inputs) =
                (definition.bag.clone(), definition.rules.clone(), definition.inputs.len() as u64);
            anyhow::Ok((Description { bag, rules, inputs, record: None }, record))
        })?;
        let record = block_in_place(|| record.map(|record| decode(&record)).transpose())?;
        self.acknowledge(&Description { record, ..description }).await
    }

    pub async fn tell(&mut self, job: JobId, sent: Encoded) -> Result<()> {
        self.grid.read(|state| require_own(state, &self.member, job))?;
        let message = self.in_turn(|| Feed::read(&sent).map(Message::from)).await?;
        self.grid.update(|state| state.scheduler.tell(job, message))?;
        self.acknowledge(&()).await
    }
}
