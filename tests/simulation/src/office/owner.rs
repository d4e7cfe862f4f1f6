//! One owner's week, from Monday 00:00. These habits are assumptions, and not measurements.

use fastrand::Rng;
use std::time::Duration;

pub const WEEK: Duration = Duration::from_hours(7 * 24);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Happening {
    Comes,
    Goes,
    Sleeps,
    ShutsDown,
    /// Power or the system fails, and nobody is told.
    Vanishes,
    /// It starts again by itself.
    Recovers,
}

/// What an owner usually does with the PC on going home.
#[derive(Clone, Copy, PartialEq)]
pub enum Habit {
    LeavesOn,
    Sleeps,
    ShutsDown,
}

impl Habit {
    pub const ALL: [Self; 3] = [Self::LeavesOn, Self::Sleeps, Self::ShutsDown];

    pub fn draw(random: &mut Rng) -> Self {
        match random.u8(..10) {
            0..4 => Self::LeavesOn,
            4..7 => Self::Sleeps,
            _ => Self::ShutsDown,
        }
    }

    fn happening(self) -> Option<Happening> {
        match self {
            Self::LeavesOn => None,
            Self::Sleeps => Some(Happening::Sleeps),
            Self::ShutsDown => Some(Happening::ShutsDown),
        }
    }
}

/// In order of time. The week starts with the PC as the habit leaves it.
pub fn week(habit: Habit, random: &mut Rng) -> Vec<(Duration, Happening)> {
    let mut happenings = Vec::from_iter((habit == Habit::LeavesOn).then_some((Duration::ZERO, Happening::Recovers)));
    for day in 0..7 {
        let midnight = Duration::from_hours(24 * day);
        if day < 5 && random.u8(..10) > 0 {
            happenings.extend(working_day(habit, random).into_iter().map(|(time, what)| (midnight + time, what)));
        }
        if random.u8(..7) == 0 {
            let lost = midnight + minutes(random, 0, 24 * 60);
            happenings.extend([(lost, Happening::Vanishes), (lost + minutes(random, 5, 60), Happening::Recovers)]);
        }
    }
    happenings.sort_by_key(|(time, _)| *time);
    happenings
}

fn working_day(habit: Habit, random: &mut Rng) -> Vec<(Duration, Happening)> {
    let arrival = minutes(random, 7 * 60 + 30, 9 * 60 + 30);
    let departure = arrival + minutes(random, 8 * 60, 9 * 60 + 30);
    let mut absences = vec![(minutes(random, 11 * 60 + 30, 13 * 60 + 30), minutes(random, 30, 60))];
    // Meetings, and then breaks.
    for (count, shortest, longest) in [(random.u8(0..=3), 30, 60), (random.u8(2..=6), 2, 15)] {
        absences.extend((0..count).map(|_| (arrival + minutes(random, 5, 7 * 60), minutes(random, shortest, longest))));
    }
    absences.sort_unstable();
    let (mut happenings, mut back) = (vec![(arrival, Happening::Comes)], arrival);
    for (start, length) in absences {
        // Between two that overlap, they drop by for a minute.
        let start = start.max(back + Duration::from_mins(1));
        if start + length < departure {
            back = start + length;
            happenings.extend([(start, Happening::Goes), (back, Happening::Comes)]);
        }
    }
    let habit = if random.u8(..10) == 0 { Habit::draw(random) } else { habit };
    happenings.push((departure, Happening::Goes));
    happenings.extend(habit.happening().map(|happening| (departure, happening)));
    happenings
}

fn minutes(random: &mut Rng, least: u64, most: u64) -> Duration {
    Duration::from_secs(random.u64(60 * least..=60 * most))
}
