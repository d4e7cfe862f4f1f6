//! Telling a program that has failed from one that was ended along with everything around it.

use gleaner_core::Outcome;
use std::time::Duration;

/// A shutdown, or the end of a batch job, may reach a task this much sooner than whoever would count its failure.
pub const SHUTDOWN_LAG: Duration = Duration::from_secs(2);
/// A shell's for SIGHUP and SIGTERM, and Windows' for a program that it ends, or no longer starts, as it shuts down.
const SHUTDOWN_STATUSES: [u32; 6] = [129, 143, 0x4001_0004, 0xC000_013A, 0xC000_0142, 0xC000_026B];

/// Such an outcome is held back for [`SHUTDOWN_LAG`].
pub fn looks_like_shutdown(Outcome { failure, exit_status, .. }: &Outcome) -> bool {
    let signal = failure.as_deref().and_then(|failure| failure.strip_prefix("killed by signal "));
    matches!(signal, Some("1" | "9" | "15")) || exit_status.is_some_and(|it| SHUTDOWN_STATUSES.contains(&(it as u32)))
}
