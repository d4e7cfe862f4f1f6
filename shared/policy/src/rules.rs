//! The rules that a policy sets, and how two sets of them combine.

use gleaner_core::machine::{DEFAULT_DISK_BYTES, DEFAULT_MEMORY_PERCENT};
use std::time::Duration;

/// `None` leaves a rule to someone else.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rules {
    pub cores: Option<Amount>,
    pub memory: Option<Amount>,
    pub disk_bytes: Option<u64>,
    pub bytes_per_second: Option<u64>,
    /// The wait after the last input. Zero works beside the owner.
    pub idle_after: Option<Duration>,
    /// Stopped tasks are kept if the cause ends within this time.
    pub resume_within: Option<Duration>,
    pub on_battery: Option<bool>,
    /// The share of all cores that other programs may use before tasks stop.
    pub other_load_percent: Option<u8>,
    pub keep_awake: Option<bool>,
    pub wake_every: Option<Duration>,
}

/// So much of what a PC has: the lower of a count and a share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Amount {
    count: u64,
    percent: u8,
}

impl Rules {
    pub const STANDARD: Self = Self {
        cores: Some(Amount::percent(100)),
        memory: Some(Amount::percent(DEFAULT_MEMORY_PERCENT)),
        disk_bytes: Some(DEFAULT_DISK_BYTES),
        bytes_per_second: Some(u64::MAX),
        idle_after: Some(Duration::from_mins(3)),
        resume_within: Some(Duration::from_mins(2)),
        on_battery: Some(false),
        other_load_percent: Some(25),
        keep_awake: Some(true),
        wake_every: Some(Duration::MAX),
    };

    /// For a client that was started with `--always`.
    pub const ALWAYS: Self = Self {
        idle_after: Some(Duration::ZERO),
        on_battery: Some(true),
        other_load_percent: Some(100),
        ..Self::STANDARD
    };

    /// Fills the gaps.
    pub fn or(self, other: Self) -> Self {
        Self {
            cores: self.cores.or(other.cores),
            memory: self.memory.or(other.memory),
            disk_bytes: self.disk_bytes.or(other.disk_bytes),
            bytes_per_second: self.bytes_per_second.or(other.bytes_per_second),
            idle_after: self.idle_after.or(other.idle_after),
            resume_within: self.resume_within.or(other.resume_within),
            on_battery: self.on_battery.or(other.on_battery),
            other_load_percent: self.other_load_percent.or(other.other_load_percent),
            keep_awake: self.keep_awake.or(other.keep_awake),
            wake_every: self.wake_every.or(other.wake_every),
        }
    }

    /// The stricter of each rule.
    pub fn and(self, other: Self) -> Self {
        fn both<T>(first: Option<T>, second: Option<T>, stricter: fn(T, T) -> T) -> Option<T> {
            first.into_iter().chain(second).reduce(stricter)
        }
        Self {
            cores: both(self.cores, other.cores, Amount::lower),
            memory: both(self.memory, other.memory, Amount::lower),
            disk_bytes: both(self.disk_bytes, other.disk_bytes, Ord::min),
            bytes_per_second: both(self.bytes_per_second, other.bytes_per_second, Ord::min),
            idle_after: both(self.idle_after, other.idle_after, Ord::max),
            resume_within: both(self.resume_within, other.resume_within, Ord::min),
            on_battery: both(self.on_battery, other.on_battery, Ord::min),
            other_load_percent: both(self.other_load_percent, other.other_load_percent, Ord::min),
            keep_awake: both(self.keep_awake, other.keep_awake, Ord::min),
            wake_every: both(self.wake_every, other.wake_every, Ord::max),
        }
    }
}

impl Amount {
    pub const fn count(count: u64) -> Self {
        Self { count, percent: 100 }
    }

    pub const fn percent(percent: u8) -> Self {
        Self { count: u64::MAX, percent }
    }

    /// A share that is not zero gives at least 1, so that "25%" lets a PC with two cores work.
    pub fn of(self, total: u64) -> u64 {
        let share = (u128::from(total) * u128::from(self.percent.min(100)) / 100) as u64;
        self.count.min(share.max(self.percent.min(1).into()))
    }

    fn lower(self, other: Self) -> Self {
        Self { count: self.count.min(other.count), percent: self.percent.min(other.percent) }
    }
}
