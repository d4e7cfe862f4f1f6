//! Why this PC would not work even with a coordinator, for `doctor`.

use super::{Steward, wording};
use crate::clock;
use crate::link::Contact;
use crate::owner::Obstacle;
use crate::update::own_release;
use gleaner_channel::{Finding, Peer};

impl Steward {
    pub(super) fn findings(&self, peer: Option<&Peer>) -> Vec<Finding> {
        let who = if self.options.is_service { "the service" } else { "your client" };
        let running = Finding::ok("client", format!("{who} is running, version {}", own_release().version()));
        let sessions = self.grids.values().filter_map(|grid| {
            let at =
                if self.grids.len() > 1 { format!(" (the grid at {})", grid.name.address()) } else { String::new() };
            match &grid.contact {
                Contact::None(cause, _) => Some(Finding::warning(
                    "session",
                    format!("the client is offline{at}: {cause}"),
                    "if the steps above have passed, it connects within a minute",
                )),
                Contact::Unapproved => None,
                Contact::Made { .. } => Some(Finding::ok("session", format!("the client is connected{at}"))),
            }
        });
        let sandbox = match self.grids.values().find_map(|grid| grid.own.worker.sandbox_fault()) {
            Some(fault) => Finding::fault("sandbox", fault, "give it what docs/sandbox.md asks for, and restart it"),
            None => Finding::ok("sandbox", "it has passed its self-test"),
        };
        [running].into_iter().chain(sessions).chain([sandbox, self.readiness(peer)]).collect()
    }

    fn readiness(&self, peer: Option<&Peer>) -> Finding {
        if let Some(left) = self.pause_left {
            let found = format!("someone at this PC has paused it until {}", clock::show_time_after(left));
            return Finding::warning(
                "pause",
                found,
                "`gleaner-client resume` ends your pause, or as an administrator everyone's",
            );
        }
        let Some(obstacle) = self.obstacle() else { return Finding::ok("owner", "nothing at this PC holds it back") };
        let found = wording::explain(obstacle, peer.map(|peer| &*peer.seat), &self.options);
        let (step, advice) = match obstacle {
            Obstacle::CannotTell(_) => {
                return Finding::fault(
                    "owner",
                    found,
                    "start the packages' `gleaner-tray` in each desktop login, or lock the screen; `--always` helps unless the policy states `idle_after`",
                );
            }
            Obstacle::Schedule => {
                ("policy", "see `gleaner-client status` for your limits, and an admin's `gleaner policy show`")
            }
            Obstacle::InUse(_) | Obstacle::JustWoken => {
                ("owner", "it works once it has been left alone for the policy's `idle_after`")
            }
            Obstacle::OnBattery => ("policy", "plug it in, or set the policy's `on_battery`"),
            Obstacle::OthersBusy => {
                ("policy", "it works once they are quiet; the policy's `other_load` says how quiet")
            }
            Obstacle::Paused | Obstacle::Measuring | Obstacle::Updating | Obstacle::ShuttingDown => ("owner", "wait"),
        };
        Finding::warning(step, found, advice)
    }
}
