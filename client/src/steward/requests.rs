//! What the PC's users ask of the steward.

use super::Steward;
use crate::clock;
use crate::owner::TrayId;
use gleaner_channel::{Notice, OwnerLimits, Pause, Peer, Request, Status};
use std::time::Duration;

pub enum Answer {
    Status,
    Findings,
}

impl Steward {
    /// Returns the visitor, if it awaits an answer.
    pub(super) fn grant(&mut self, id: TrayId, request: Request) -> Option<(TrayId, Answer)> {
        let visitor = self.visitors.get_mut(&id)?;
        let (Peer { user, seat, is_administrator, .. }, wishes) = (&visitor.peer, &mut self.ledger.wishes);
        match request {
            Request::Presence(presence) => {
                self.governor.attendance.hear(id, seat, presence, self.clock.now);
                return None;
            }
            Request::Status | Request::Join(_) | Request::Grids(_) => return Some((id, Answer::Status)),
            Request::Examine => return Some((id, Answer::Findings)),
            Request::Watch => {
                visitor.shown = Some(Status::default());
                return Some((id, Answer::Status));
            }
            Request::Pause(Pause::Seconds(seconds)) => {
                wishes.pause(user, Duration::from_secs(seconds.into()), self.clock.moment())
            }
            Request::Pause(Pause::UntilTomorrow) => wishes.pause(user, clock::until_tomorrow(), self.clock.moment()),
            Request::Resume => wishes.resume((!is_administrator).then_some(user)),
            Request::Limit(limits) if *is_administrator && limits == OwnerLimits::default() => wishes.lift_all_limits(),
            Request::Limit(limits) => wishes.limit(user, limits),
        }
        self.ledger.save();
        Some((id, Answer::Status))
    }

    pub(super) fn answer(&self, id: TrayId, answer: Answer) -> Notice {
        let peer = self.visitors.get(&id).map(|visitor| &visitor.peer);
        match answer {
            Answer::Status => Notice::Done(self.status(peer)),
            Answer::Findings => Notice::Examined(self.findings(peer)),
        }
    }
}
