//! What a client needs to know of its PC and of the people at it. It gives facts and holds no policy.
//!
//! Every call blocks. The service uses all but [`PresenceProbe`], which works only inside a login.

cfg_select! {
    target_os = "linux" => {
        mod linux;
        use linux as system;
    }
    windows => {
        mod windows;
        use windows as system;
    }
    _ => {
        mod portable;
        use portable as system;
    }
}
mod aside;
mod presence;

use std::io;
use std::time::Duration;

pub use presence::PresenceProbe;

/// Of the machine as a whole.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    /// A discharging UPS counts, and a mouse's battery does not.
    pub is_on_battery: bool,
    /// The time that the CPUs which this process may use have spent at work since boot, summed.
    pub busy_time: Duration,
    pub available_memory_bytes: u64,
    /// `None` when they cannot be listed.
    pub logins: Option<Vec<Login>>,
    pub is_shutting_down: bool,
}

/// A person's login: graphical, at a text console, or remote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Login {
    /// What a tray's report is matched by: the session id on Windows, and on Linux the uid, which logins may share.
    pub seat: String,
    /// Empty where Windows will not tell it.
    pub user_name: String,
    /// Locked, disconnected or switched away from.
    pub is_away: bool,
    /// The time since input, or `None` where only a tray can tell. Linux notes a terminal's input in steps of 8 s.
    pub idle: Option<Duration>,
}

pub fn facts() -> Facts {
    system::facts()
}

/// Whether anyone is logged in at that [`Login::seat`], or `None` when logins cannot be listed.
pub fn has_login(seat: &str) -> Option<bool> {
    Some(system::logins()?.iter().any(|login| login.seat == seat))
}

/// Until dropped, the PC does not sleep from idleness. The screen still goes dark, and shutdown is not held up.
///
/// Drop it while a person is at the PC: logind cannot tell their wish to sleep from their desktop's timer, and would
/// ask them for an administrator's password.
pub struct KeepAwake {
    _held: system::KeepAwake,
}

impl KeepAwake {
    pub fn start() -> io::Result<Self> {
        system::keep_awake().map(|_held| Self { _held })
    }
}

/// Until dropped, wakes a sleeping PC at its time.
pub struct WakeTimer {
    _held: system::WakeTimer,
}

impl WakeTimer {
    pub fn set(after: Duration) -> io::Result<Self> {
        system::wake_timer(after).map(|_held| Self { _held })
    }
}

/// How long the PC has slept since boot, whatever was done to its clock. Readings wobble by some tens of milliseconds.
pub fn time_asleep() -> Duration {
    // It is the gap between two clocks, which an interruption between their readings can only widen.
    (0..3).map(|_| system::time_asleep()).min().unwrap_or_default()
}

/// Differs between PCs cloned from one disk image, and outlasts reboots, docks and new names.
///
/// `None` means unknown, not changed: early in a boot the network card may still lack its driver.
pub fn hardware_id() -> Option<String> {
    system::hardware_id()
}
