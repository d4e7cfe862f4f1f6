//! What the menu says and does for a status.

use crate::text;
use gleaner_channel::{GridStatus, OwnerLimits, Pause, Request, Running, State, Status};

const HEADLINE_LENGTH_MAX: usize = 120;
const NAME_LENGTH_MAX: usize = 28;
const JOBS_MAX: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    Text(String),
    Button(&'static str, Action),
    Check { label: String, is_checked: bool, action: Action },
    Submenu(&'static str, Vec<Entry>),
    Separator,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Send(Request),
    Join,
}

pub fn headline(status: &Status) -> String {
    text::line(&format!("{}: {}", status.state, status.reason), HEADLINE_LENGTH_MAX)
}

pub fn entries(status: &Status, has_dialogs: bool) -> Vec<Entry> {
    let mut entries = vec![Entry::Text(headline(status))];
    // Only the tray's own status, for a client that it cannot reach, has no version.
    if status.state == State::Offline && status.version.is_empty() {
        return entries;
    }
    entries.extend(status.running.iter().take(JOBS_MAX).map(|running| job(running, status.state)));
    if status.running.len() > JOBS_MAX {
        entries.push(Entry::Text(format!("and {} more", status.running.len() - JOBS_MAX)));
    }
    entries.extend(status.grids.iter().filter(|_| status.grids.len() > 1).map(grid));
    entries.extend([
        Entry::Text(format!("This PC has contributed {}", status.contributed)),
        Entry::Separator,
        Entry::Button("Pause for an hour", Action::Send(Request::Pause(Pause::Seconds(3600)))),
        Entry::Button("Pause until tomorrow", Action::Send(Request::Pause(Pause::UntilTomorrow))),
    ]);
    if status.may_resume {
        entries.push(Entry::Button("Resume", Action::Send(Request::Resume)));
    }
    entries.extend([Entry::Separator, Entry::Submenu("My limits", limits(status.limits))]);
    if status.may_join && has_dialogs {
        entries.push(Entry::Button("Join...", Action::Join));
    } else if status.may_join {
        entries.push(Entry::Text("To join, run `gleaner-client join -` in a terminal, and paste the invite".into()));
    }
    entries
}

fn job(running: &Running, state: State) -> Entry {
    let [job, submitter] = [&running.job, &running.submitter].map(|name| text::line(name, NAME_LENGTH_MAX));
    let hold = if state == State::Working { "" } else { "On hold: " };
    Entry::Text(format!("{hold}{}", Running { job, submitter, tasks: running.tasks }))
}

fn grid(GridStatus { address, share, state, .. }: &GridStatus) -> Entry {
    Entry::Text(format!("{}, share {share}: {state}", text::line(address, NAME_LENGTH_MAX)))
}

fn limits(now: OwnerLimits) -> Vec<Entry> {
    let share = |percent| format!("At most {percent}%");
    let speed = |megabits| format!("At most {megabits} Mbit/s");
    let wait = |minutes| format!("At least {minutes} minutes");
    let toggled = OwnerLimits { spares_office_hours: !now.spares_office_hours, ..now };
    vec![
        Entry::Submenu("Cores", choices(now, |limits| &mut limits.cores_percent, [75, 50, 25], share)),
        Entry::Submenu("Memory", choices(now, |limits| &mut limits.memory_percent, [50, 25, 10], share)),
        Entry::Submenu("Network", choices(now, |limits| &mut limits.megabits_per_second, [100, 10, 1], speed)),
        Entry::Submenu("Wait after I leave", choices(now, |limits| &mut limits.idle_minutes, [10, 30, 60], wait)),
        Entry::Check {
            label: "No work on weekdays, 08:00 to 18:00".into(),
            is_checked: now.spares_office_hours,
            action: Action::Send(Request::Limit(toggled)),
        },
    ]
}

/// A value that was set some other way is listed too, so that one choice always has the mark.
fn choices<T: Copy + PartialEq>(
    mut now: OwnerLimits,
    field: fn(&mut OwnerLimits) -> &mut Option<T>,
    offered: [T; 3],
    label: impl Fn(T) -> String,
) -> Vec<Entry> {
    let chosen = *field(&mut now);
    let values = offered.into_iter().chain(chosen.filter(|value| !offered.contains(value))).map(Some);
    let choice = |value: Option<T>| {
        let mut limits = now;
        *field(&mut limits) = value;
        let label = value.map_or("As the administrator set it".into(), &label);
        Entry::Check { label, is_checked: value == chosen, action: Action::Send(Request::Limit(limits)) }
    };
    [None].into_iter().chain(values).map(choice).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_choice_keeps_the_other_limits_and_an_unusual_value_has_its_mark() {
        let now = OwnerLimits { cores_percent: Some(33), idle_minutes: Some(10), ..OwnerLimits::default() };
        let Entry::Submenu("Cores", cores) = &limits(now)[0] else { panic!("the cores come first") };
        let check = |label: &str, is_checked, cores_percent| {
            let action = Action::Send(Request::Limit(OwnerLimits { cores_percent, ..now }));
            Entry::Check { label: label.into(), is_checked, action }
        };
        assert_eq!(cores[0], check("As the administrator set it", false, None));
        assert_eq!(cores[3..], [check("At most 25%", false, Some(25)), check("At most 33%", true, Some(33))]);
    }

    #[test]
    fn grids_are_listed_only_if_there_are_several() {
        let grid = GridStatus { address: "lab:7390".into(), share: 25, state: State::Waiting, ..GridStatus::default() };
        let is_listed = |count| {
            let status = Status { state: State::Working, grids: vec![grid.clone(); count], ..Status::default() };
            entries(&status, true).contains(&Entry::Text("lab:7390, share 25: waiting".into()))
        };
        assert_eq!([1, 2].map(is_listed), [false, true]);
    }

    #[test]
    fn many_jobs_are_counted_and_without_dialogs_the_way_to_join_is_told() {
        let running = vec![Running::default(); JOBS_MAX + 2];
        let entries = entries(&Status { state: State::Working, running, may_join: true, ..Status::default() }, false);
        assert_eq!(entries[JOBS_MAX + 1], Entry::Text("and 2 more".into()));
        assert!(matches!(entries.last(), Some(Entry::Text(text)) if text.contains("gleaner-client join")));
    }
}
