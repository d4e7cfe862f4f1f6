//! Sending a job's inputs to the coordinator, partitioning them on the way.
//!
//! Each block is offered by name first. One that this user has already sent is skipped,
//! so an upload resumes after a broken connection, and after the command is run again.

use crate::budget::Budget;
use crate::files::InputFiles;
use crate::planned::PlannedJob;
use crate::progress::Progress;
use anyhow::{Result, ensure};
use gleaner_core::{Block, BlockId, Data, Hash, JobId, Urgency, say};
use gleaner_kernels::Workspace;
use gleaner_net::protocol::{Request, Submission, Submitted};
use gleaner_net::{Connection, Link, random_bytes};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use tokio::task::{JoinSet, block_in_place};

pub struct Uploader {
    link: Link,
    job: PlannedJob,
    budget: Budget,
    progress: Progress,
    /// The places of the inputs still to send, last first.
    pending: Mutex<Vec<usize>>,
    sent: Mutex<Vec<Option<BlockId>>>,
    skipped_bytes: AtomicU64,
}

impl Uploader {
    pub fn new(link: Link, job: PlannedJob, budget: Budget) -> Arc<Self> {
        let progress = Progress::of_upload(job.input_bytes());
        let (pending, sent) =
            (Mutex::new((0..job.inputs.len()).rev().collect()), Mutex::new(vec![None; job.inputs.len()]));
        Arc::new(Self { link, job, budget, progress, pending, sent, skipped_bytes: AtomicU64::new(0) })
    }

    /// With `retries_job`, the inputs and the bag mend that job instead of making one.
    pub async fn submit(
        self: Arc<Self>,
        output: Option<String>,
        retries_job: Option<JobId>,
        files: &InputFiles,
    ) -> Result<JobId> {
        let mut submission = Submission {
            key: random_bytes(),
            name: self.job.name.clone(),
            bag: self.job.bag.clone(),
            inputs: Vec::new(),
            rules: self.job.rules.clone(),
            retries_job,
            output,
        };
        loop {
            let mut lanes: JoinSet<_> = (0..usize::from(self.budget.threads).min(self.job.inputs.len()))
                .map(|_| self.clone().send_pending())
                .collect();
            while let Some(lane) = lanes.join_next().await {
                lane??;
            }
            files.confirm_unchanged()?;
            submission.inputs = self.sent.lock().iter().flatten().copied().collect();
            match self.link.ask(&Request::Submit(submission.clone())).await? {
                Submitted::Missing(places) => {
                    ensure!(
                        places.iter().all(|&place| place < self.job.inputs.len()),
                        "the coordinator asked for an unknown input"
                    );
                    *self.pending.lock() = places;
                }
                Submitted::Job(job) => {
                    let skipped_bytes = self.skipped_bytes.load(Ordering::Relaxed);
                    drop(self);
                    if skipped_bytes > 0 {
                        say!("{} were already on the coordinator", indicatif::DecimalBytes(skipped_bytes));
                    }
                    return Ok(job);
                }
            }
        }
    }

    async fn send_pending(self: Arc<Self>) -> Result<()> {
        let mut workspace = self.budget.workspace()?;
        while let Some(place) = { self.pending.lock().pop() } {
            let input = &self.job.inputs[place];
            let bytes = input.iter().map(Data::len).sum();
            let (sections, hashes) = block_in_place(|| self.prepare(input, &mut workspace))?;
            let block =
                Block { id: BlockId::of_sections(&hashes), section_bytes: sections.iter().map(Data::len).collect() };
            if !self.link.persist(|connection| offer(connection, &block, &sections, &hashes)).await? {
                self.skipped_bytes.fetch_add(bytes, Ordering::Relaxed);
            }
            self.sent.lock()[place] = Some(block.id);
            self.progress.add(bytes);
        }
        Ok(())
    }

    fn prepare(&self, input: &[Data], workspace: &mut Workspace) -> Result<(Vec<Data>, Vec<Hash>)> {
        let sections = match &self.job.preparation {
            Some(procedure) => procedure.run_into_pages(input, &[Urgency::Soon], workspace)?.concat(),
            None => input.into(),
        };
        let hashes = sections.iter().map(Data::hash).collect::<Result<_, _>>()?;
        Ok((sections, hashes))
    }
}

/// Returns whether the block had to be sent.
async fn offer(connection: Connection, block: &Block, sections: &[Data], hashes: &[Hash]) -> Result<bool> {
    let mut stream = connection.start(&Request::Upload(block.clone())).await?;
    if !stream.receiver.answer::<bool>().await? {
        return Ok(false);
    }
    let send = async {
        for (section, hash) in sections.iter().zip(hashes) {
            stream.sender.send_section(section, Some(*hash)).await?;
        }
        Ok(())
    };
    let sent = send.await;
    stream.answer_after::<()>(sent).await.map(|()| true)
}
