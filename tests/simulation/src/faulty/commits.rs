//! Group commits, which take time while other events go on.

use super::audit::Picture;
use super::disk::Written;
use super::network::{Down, Line, Reply};
use super::{Event, World};
use gleaner_core::{Ticket, WorkerId};

#[derive(Default)]
pub enum Commit {
    #[default]
    None,
    Due,
    Writing {
        waiting: Waiting,
        doomed_files: Vec<u64>,
        picture: Picture,
    },
}

/// What is sent only once a commit is durable.
#[derive(Default)]
pub struct Waiting {
    pub stops: Vec<(WorkerId, Ticket)>,
    pub deliveries: Vec<(Line, Ticket, u64)>,
}

impl World<'_> {
    pub(super) fn want_commit(&mut self) {
        let coordinator = self.coordinator();
        if coordinator.is_unsaved && matches!(coordinator.commit, Commit::None) {
            coordinator.commit = Commit::Due;
            self.soon(Event::Commit);
        }
    }

    pub(super) fn begin_commit(&mut self) {
        let (picture, disk) = (self.audit.current.clone(), self.disk.clone());
        let coordinator = self.coordinator();
        let mut unsaved = coordinator.catalog.take_unsaved();
        unsaved.changes.extend(coordinator.scheduler.take_changes());
        let (waiting, doomed_files) = (std::mem::take(&mut coordinator.waiting), unsaved.commit(&disk, &disk).unwrap());
        (coordinator.commit, coordinator.is_unsaved) = (Commit::Writing { waiting, doomed_files, picture }, false);
        self.check_held_blocks();
        self.soon(Event::DiskWorks);
    }

    pub(super) fn continue_commit(&mut self) {
        let Some(written) = self.disk.work() else { return self.end_commit() };
        self.trace(|| format!("  {written:?} are durable"));
        if let (Written::Records, Commit::Writing { picture, .. }) = (written, &self.coordinator().commit) {
            self.audit.durable = picture.clone();
        }
        self.soon(Event::DiskWorks);
    }

    fn end_commit(&mut self) {
        let Commit::Writing { waiting, doomed_files, picture } = std::mem::take(&mut self.coordinator().commit) else {
            unreachable!("the disk works only for a commit");
        };
        self.audit.durable = picture;
        self.disk.contents().files.retain(|number, _| !doomed_files.contains(number));
        for (line, ticket, run) in waiting.deliveries {
            self.send_down(line, Down::Reply(ticket, run, Reply::Durable));
        }
        for (worker, ticket) in waiting.stops {
            if !self.coordinator().scheduler.holds_lease(worker, ticket) {
                self.order(worker, Down::Stop(ticket));
            }
        }
        self.check_files();
        self.want_commit();
    }
}
