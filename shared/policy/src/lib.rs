//! When a PC may work, and how much: the administrator's policy, its weekly schedules, and what an owner adds.

mod parse;
mod rules;
#[cfg(test)]
mod tests;
mod week;

pub use parse::percent as parse_percent;
pub use rules::{Amount, Rules};
pub use week::{WeekTime, Window};

use semver::Version;
use std::collections::{BTreeMap, BTreeSet};

/// The administrator's policy for a whole grid.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Policy {
    everyone: Section,
    by_label: BTreeMap<String, Section>,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Section {
    rules: Rules,
    /// Where windows overlap, the later one wins.
    schedule: Vec<(Window, Rules)>,
    self_update: Option<bool>,
    pin_version: Option<Version>,
}

/// How far a PC may update itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Updates {
    Off,
    UpTo(Version),
    Any,
}

impl Policy {
    pub const BYTES_MAX: usize = 64 << 10;
    /// Sets nothing, and explains everything.
    pub const TEMPLATE: &str = include_str!("template.toml");

    /// Each label's section overrides the rules for everyone, and a PC with several gets the strictest of each rule.
    /// `defaults` has no gaps, and so neither has the result.
    pub fn rules_at(&self, time: WeekTime, labels: &BTreeSet<String>, defaults: Rules) -> Rules {
        let everyone = self.everyone.rules_at(time).or(defaults);
        let labelled = self.sections(labels).map(|section| section.rules_at(time)).reduce(Rules::and);
        labelled.unwrap_or_default().or(everyone)
    }

    pub fn updates(&self, labels: &BTreeSet<String>) -> Updates {
        let is_on = self.sections(labels).filter_map(|section| section.self_update).min();
        let pin = self.sections(labels).filter_map(|section| section.pin_version.as_ref()).min();
        match (is_on.or(self.everyone.self_update), pin.or(self.everyone.pin_version.as_ref())) {
            (Some(false), _) => Updates::Off,
            (_, Some(version)) => Updates::UpTo(version.clone()),
            (_, None) => Updates::Any,
        }
    }

    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.by_label.keys().map(String::as_str)
    }

    fn sections(&self, labels: &BTreeSet<String>) -> impl Iterator<Item = &Section> {
        labels.iter().filter_map(|label| self.by_label.get(label))
    }
}

impl Section {
    fn rules_at(&self, time: WeekTime) -> Rules {
        let open = self.schedule.iter().filter(|(window, _)| window.contains(time));
        open.fold(self.rules, |earlier, (_, rules)| rules.or(earlier))
    }
}
