//! What to say about a name that is not known.

use crate::value::shortened;

const NAMES_LISTED_MAX: usize = 24;

/// `what` is a noun such as "place".
pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    let advice = match closest(name, &known) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None if known.is_empty() => "there are none here".to_owned(),
        None => format!("use one of {}", listed(&known)),
    };
    format!("unknown {what} `{}`: {advice}", shortened(name))
}

pub fn listed(names: &[&str]) -> String {
    let more = if names.len() > NAMES_LISTED_MAX { ", ..." } else { "" };
    names[..names.len().min(NAMES_LISTED_MAX)].join(", ") + more
}

fn closest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let typed = name.to_lowercase();
    let close = known.iter().filter(|known| known.len().abs_diff(name.len()) <= 2).filter_map(|&known| {
        let typos = strsim::osa_distance(&typed, &known.to_lowercase());
        (typos <= (known.len() / 3).min(2)).then_some((typos, known))
    });
    close.min().map(|(_, known)| known)
}
