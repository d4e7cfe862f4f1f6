//! What a tray or a terminal says to the client, and what it hears.
//!
//! Self-update replaces the client but not the tray. So these travel as JSON, fields are only ever added, and each has
//! a default.

use crate::Finding;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::time::Duration;

/// A tray repeats its [`Presence`] at least this often. One that has been silent for much longer counts as unknown.
pub const PRESENCE_INTERVAL: Duration = Duration::from_secs(5);

/// Each but `Presence` is answered by one [`Notice::Done`] or [`Notice::Refused`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Status,
    /// From then on, a [`Notice::Changed`] comes whenever the status changes.
    Watch,
    Pause(Pause),
    /// Ends this user's own pause.
    Resume,
    /// Replaces this user's own limits.
    Limit(OwnerLimits),
    Join(String),
    Grids(GridChange),
    Presence(Presence),
    /// Answered by [`Notice::Examined`] instead.
    Examine,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Notice {
    Done(Status),
    Refused(String),
    Changed(Status),
    Examined(Vec<Finding>),
}

/// A grid is given by its address, its host or its id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GridChange {
    Add { invite: String, share: Option<u16> },
    Share { grid: String, share: u16 },
    Leave { grid: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pause {
    Seconds(u32),
    UntilTomorrow,
}

/// What is known of the person at one login.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Presence {
    /// The time since the last input.
    Idle(Duration),
    /// A program holds the screen awake, as for a film or a presentation.
    Watching,
    /// Why nothing is known.
    Unknown(String),
}

/// What one user asks for, beyond the administrator's policy. It can only make that stricter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct OwnerLimits {
    pub cores_percent: Option<u8>,
    pub memory_percent: Option<u8>,
    pub megabits_per_second: Option<u32>,
    /// The wait after the last input.
    pub idle_minutes: Option<u32>,
    /// No work from Monday to Friday between 08:00 and 18:00.
    pub spares_office_hours: bool,
}

/// The field names are those of `gleaner-client status --json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub state: State,
    /// Never empty. It follows the state, as in "waiting: you are using this PC".
    pub reason: String,
    pub running: Vec<Running>,
    pub contributed: Contribution,
    /// This PC's name on its grid, once it has joined one.
    pub name: Option<String>,
    pub version: String,
    /// Those of the user who asks.
    pub limits: OwnerLimits,
    pub may_resume: bool,
    pub may_join: bool,
    /// Tasks are running, so a tray must report input at once.
    pub is_watchful: bool,
    /// The home comes first.
    pub grids: Vec<GridStatus>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GridStatus {
    pub id: String,
    pub address: String,
    pub is_home: bool,
    pub share: u16,
    pub state: State,
    pub reason: String,
    /// This PC's name there.
    pub name: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Working,
    Waiting,
    Paused,
    #[default]
    #[serde(other)]
    Offline,
}

/// The tasks of one job. The names are other people's text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Running {
    pub job: String,
    pub submitter: String,
    pub tasks: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Contribution {
    pub tasks: u64,
    pub core_seconds: f64,
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Working => "working",
            Self::Waiting => "waiting",
            Self::Paused => "paused",
            Self::Offline => "offline",
        })
    }
}

impl fmt::Display for Running {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} of {}, for {}", tasks(self.tasks.into()), self.job, self.submitter)
    }
}

impl fmt::Display for Contribution {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}, {:.1} core-hours", tasks(self.tasks), self.core_seconds / 3600.0)
    }
}

fn tasks(count: u64) -> String {
    format!("{count} task{}", if count == 1 { "" } else { "s" })
}
