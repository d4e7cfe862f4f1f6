//! Where the offered CPU time has gone.

use super::owner::Habit;
use std::fmt;
use std::time::Duration;

const TARGET_PERCENT: f64 = 95.0;

#[derive(Clone, Copy)]
pub enum Use {
    Accepted,
    HandedBack,
    Lost,
    Outrun,
    Starting,
    Unfinished,
}

const USES: [(Use, &str); 6] = [
    (Use::Accepted, "accepted results"),
    (Use::HandedBack, "handed back to an owner who stayed"),
    (Use::Lost, "lost with a PC that slept, shut down or vanished"),
    (Use::Outrun, "copies that another copy outran"),
    (Use::Starting, "starting tasks and delivering results"),
    (Use::Unfinished, "still running when the week ends"),
];

/// All in cores times time, for each habit.
#[derive(Default)]
pub struct Tally {
    offered: [Duration; Habit::ALL.len()],
    used: [[Duration; USES.len()]; Habit::ALL.len()],
    pub results: u64,
    pub failed_tasks: u64,
}

impl Tally {
    pub fn offer(&mut self, habit: Habit, time: Duration) {
        self.offered[habit as usize] += time;
    }

    pub fn spend(&mut self, habit: Habit, usage: Use, time: Duration) {
        self.used[habit as usize][usage as usize] += time;
    }

    pub fn meets_target(&self) -> bool {
        self.percent(&Habit::ALL, Use::Accepted) >= TARGET_PERCENT
    }

    fn percent(&self, habits: &[Habit], usage: Use) -> f64 {
        let used: Duration = habits.iter().map(|habit| self.used[*habit as usize][usage as usize]).sum();
        let offered: Duration = habits.iter().map(|habit| self.offered[*habit as usize]).sum();
        if offered.is_zero() { 0.0 } else { 100.0 * used.div_duration_f64(offered) }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (hours, Self { results, failed_tasks, .. }) =
            (self.offered.iter().sum::<Duration>().as_secs() / 3600, self);
        writeln!(formatter, "simulated: {hours} core-hours offered, {results} results, {failed_tasks} failed tasks")?;
        for (usage, name) in USES {
            writeln!(formatter, "{:6.2}%  {name}", self.percent(&Habit::ALL, usage))?;
        }
        let busy: f64 = USES.iter().map(|(usage, _)| self.percent(&Habit::ALL, *usage)).sum();
        writeln!(formatter, "{:6.2}%  offered, but given no task", (100.0 - busy).abs())?;
        let [on, asleep, off] = Habit::ALL.map(|habit| self.percent(&[habit], Use::Accepted));
        write!(
            formatter,
            "accepted, on PCs that at night usually stay on {on:.2}%, sleep {asleep:.2}%, shut down {off:.2}%"
        )
    }
}
