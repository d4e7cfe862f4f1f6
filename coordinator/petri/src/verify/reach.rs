//! Whether a marking can be reached.

use super::Evidence;
use crate::explore::Space;
use crate::goal::Goal;
use crate::report::Report;

impl Evidence<'_> {
    pub(super) fn report_reach(&self, goal: &Goal, report: &mut Report) {
        let nearest = |space: &Space| {
            (0..space.markings.len()).find(|&state| goal.admits(|place| space.markings.tokens(state, place)))
        };
        let answer = if let Some(state) = nearest(&self.certain) {
            report.reached_at = Some(self.witness(&self.certain, state));
            Ok(true)
        } else if let Some(state) = self.possible.as_ref().and_then(nearest) {
            report.possibly_reached_at = (!self.is_plain()).then(|| self.witness(self.widest(), state));
            Err(self.doubt(self.widest().trace(state)))
        } else {
            self.enclosing().map(|_| false)
        };
        report.reachable = Some(report.settle("reachable", answer));
    }
}
