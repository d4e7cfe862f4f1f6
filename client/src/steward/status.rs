//! The status that the PC's users are shown.

use super::grids::{Grid, NO_CORES};
use super::{GridKey, Steward, wording};
use crate::clock;
use crate::link::Contact;
use crate::owner::Obstacle;
use crate::update::own_release;
use gleaner_channel::{GridStatus, Notice, Peer, Running, State, Status};
use gleaner_worker::Pace;
use std::time::Duration;

impl Steward {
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
        let states: Vec<_> = self.grids.values().map(|grid| self.state(grid, None)).collect();
        for ((key, grid), (state, reason)) in self.grids.iter_mut().zip(states) {
            let is_home = *key == GridKey::Home;
            if (is_home && !is_private || !matches!(grid.contact, Contact::Made { .. })) && reason != grid.logged {
                let at = if is_home { String::new() } else { format!("{}: ", grid.name.address()) };
                tracing::info!("{at}{state}: {reason}");
                grid.logged = reason;
            }
        }
    }

    pub(super) fn status(&self, peer: Option<&Peer>) -> Status {
        let (home, states) = (self.home(), Vec::from_iter(self.grids.values().map(|grid| self.state(grid, peer))));
        // The PC's state is that of the grid for which it does the most.
        let foremost = states.iter().min_by_key(|(state, _)| (*state != State::Working, *state == State::Offline));
        let (state, reason) = foremost.cloned().expect("there is always a home");
        let (user, is_administrator) = peer.map_or(("", false), |peer| (&peer.user, peer.is_administrator));
        let jobs = self.grids.values().flat_map(Grid::activities).flat_map(|activity| &activity.jobs);
        let running = |(title, tasks): &(gleaner_net::protocol::JobTitle, u32)| Running {
            job: title.name.clone(),
            submitter: title.submitter.clone(),
            tasks: *tasks,
        };
        let joined =
            self.grids.iter().zip(states).filter(|((key, grid), _)| **key != GridKey::Home || grid.own_name.is_some());
        let grids = joined.map(|((key, grid), (state, reason))| GridStatus {
            id: grid.name.short_id().into(),
            address: grid.name.address().into(),
            is_home: *key == GridKey::Home,
            share: grid.share,
            state,
            reason,
            name: grid.own_name.clone().unwrap_or_default(),
        });
        let may_choose_grid = is_administrator || home.own_name.is_none();
        Status {
            state,
            reason,
            running: jobs.filter(|_| self.pace < Pace::HandBack).map(running).collect(),
            contributed: self.ledger.contributed,
            name: home.own_name.clone(),
            version: own_release().version().to_string(),
            limits: self.ledger.wishes.limits_of(user),
            may_resume: self.ledger.wishes.has_paused((!is_administrator).then_some(user)),
            may_join: matches!(home.contact, Contact::None(_, true)) && may_choose_grid && !self.is_managed,
            is_watchful: self.is_at_work(self.watchful_until) && self.rules.idle_after != Some(Duration::ZERO),
            grids: grids.collect(),
        }
    }

    fn state(&self, grid: &Grid, peer: Option<&Peer>) -> (State, String) {
        let is_at_work = self.is_at_work(grid.watchful_until);
        match (self.pause_left, &grid.contact, self.obstacle()) {
            (Some(left), ..) => {
                let is_own = peer.is_none_or(|peer| self.ledger.wishes.has_paused(Some(&peer.user)));
                let by = if is_own { "" } else { "by another user, " };
                (State::Paused, format!("{by}until {}", clock::show_time_after(left)))
            }
            (_, Contact::None(cause, _), _) => (State::Offline, cause.clone()),
            (_, Contact::Unapproved, _) => (State::Waiting, "an administrator has yet to approve this PC".into()),
            (_, Contact::Made { is_drained: true, .. }, _) if grid.activities().all(|it| it.jobs.is_empty()) => {
                (State::Waiting, "an administrator has drained this PC".into())
            }
            (.., Some(obstacle)) => {
                let state = if is_at_work { State::Working } else { State::Waiting };
                (state, wording::explain(obstacle, peer.map(|peer| &*peer.seat), &self.options))
            }
            _ if grid.cores == 0 => (State::Waiting, NO_CORES.into()),
            _ if !is_at_work && grid.activities().any(|activity| activity.awaits_turn) => {
                (State::Waiting, "its turn comes when another grid's tasks end".into())
            }
            _ if !is_at_work => (State::Waiting, "the grid has no work for this PC".into()),
            _ if self.rules.idle_after == Some(Duration::ZERO) => (State::Working, "at the lowest priority".into()),
            _ => (State::Working, "nobody is using this PC".into()),
        }
    }

    fn is_at_work(&self, watchful_until: Duration) -> bool {
        self.clock.now < watchful_until && self.pace < Pace::Freeze
    }

    pub(super) fn obstacle(&self) -> Option<&Obstacle> {
        self.decision.as_ref()?.obstacle.as_ref()
    }
}
