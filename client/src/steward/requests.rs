//! What the PC's users ask of the steward, and the status that they are shown.

use super::{Steward, wording};
use crate::clock;
use crate::link::Contact;
use crate::owner::{Obstacle, TrayId};
use crate::update::own_release;
use gleaner_channel::{Notice, OwnerLimits, Pause, Peer, Request, Running, State, Status};
use gleaner_worker::Pace;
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
            Request::Status | Request::Join(_) => return Some((id, Answer::Status)),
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

    /// Tells the trays and the log of any change.
    pub(super) fn show(&mut self) {
        let watchers = self.visitors.iter().filter(|(_, visitor)| visitor.shown.is_some());
        let statuses: Vec<_> = watchers.map(|(id, visitor)| (*id, self.status(Some(&visitor.peer)))).collect();
        for (id, status) in statuses {
            let visitor = self.visitors.get_mut(&id).expect("just listed");
            // One that is not reading gets a later status instead.
            if visitor.shown.as_ref() != Some(&status)
                && visitor.notices.try_send(Notice::Changed(status.clone())).is_ok()
            {
                visitor.shown = Some(status);
            }
        }
        // The log is no record of when anyone is at their desk.
        let is_private =
            matches!(self.obstacle(), None | Some(Obstacle::InUse(_) | Obstacle::JustWoken | Obstacle::Measuring));
        let (state, reason) = self.state(None);
        if (!is_private || !matches!(self.contact, Contact::Made { .. })) && reason != self.logged {
            tracing::info!("{state}: {reason}");
            self.logged = reason;
        }
    }

    fn status(&self, peer: Option<&Peer>) -> Status {
        let (state, reason) = self.state(peer);
        let (user, is_administrator) = peer.map_or(("", false), |peer| (&peer.user, peer.is_administrator));
        let running = |(title, tasks): &(gleaner_net::protocol::JobTitle, u32)| Running {
            job: title.name.clone(),
            submitter: title.submitter.clone(),
            tasks: *tasks,
        };
        let may_choose_grid = is_administrator || self.name.is_none();
        Status {
            state,
            reason,
            running: self.activity.jobs.iter().filter(|_| self.allowance.pace < Pace::HandBack).map(running).collect(),
            contributed: self.ledger.contributed,
            name: self.name.clone(),
            version: own_release().version().to_string(),
            limits: self.ledger.wishes.limits_of(user),
            may_resume: self.ledger.wishes.has_paused((!is_administrator).then_some(user)),
            may_join: matches!(self.contact, Contact::None(_, true)) && may_choose_grid && !self.is_managed,
            is_watchful: self.is_at_work() && self.rules.idle_after != Some(Duration::ZERO),
        }
    }

    fn state(&self, peer: Option<&Peer>) -> (State, String) {
        match (self.pause_left, &self.contact, self.obstacle()) {
            (Some(left), ..) => {
                let is_own = peer.is_none_or(|peer| self.ledger.wishes.has_paused(Some(&peer.user)));
                let by = if is_own { "" } else { "by another user, " };
                (State::Paused, format!("{by}until {}", clock::show_time_after(left)))
            }
            (_, Contact::None(cause, _), _) => (State::Offline, cause.clone()),
            (_, Contact::Unapproved, _) => (State::Waiting, "an administrator has yet to approve this PC".into()),
            (_, Contact::Made { is_drained: true, .. }, _) if self.activity.jobs.is_empty() => {
                (State::Waiting, "an administrator has drained this PC".into())
            }
            (.., Some(obstacle)) => {
                let state = if self.is_at_work() { State::Working } else { State::Waiting };
                (state, wording::explain(obstacle, peer.map(|peer| &*peer.seat), &self.options))
            }
            _ if !self.is_at_work() => (State::Waiting, "the grid has no work for this PC".into()),
            _ if self.rules.idle_after == Some(Duration::ZERO) => (State::Working, "at the lowest priority".into()),
            _ => (State::Working, "nobody is using this PC".into()),
        }
    }

    fn is_at_work(&self) -> bool {
        self.clock.now < self.watchful_until && self.allowance.pace < Pace::Freeze
    }

    pub(super) fn obstacle(&self) -> Option<&Obstacle> {
        self.decision.as_ref()?.obstacle.as_ref()
    }
}
