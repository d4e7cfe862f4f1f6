//! Phrases that several messages share.

/// A name or an expression that cannot drive a terminal, break a line or spoil XML.
pub fn one_line(text: &str) -> String {
    let is_gap = |it: char| it.is_whitespace() || it.is_control() || matches!(it, '\u{fffe}' | '\u{ffff}');
    text.split(is_gap).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `a, b, c and 4 more`.
pub fn listed(items: impl IntoIterator<Item = impl ToString>, shown_max: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(shown_max).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

pub fn unknown_name<'a>(noun: &str, typed: &str, names: impl Iterator<Item = &'a str>) -> String {
    let folded = typed.to_lowercase();
    let nearest = names.map(|name| (strsim::osa_distance(&folded, &name.to_lowercase()), name)).min();
    let problem = format!("there is no {noun} `{}`", one_line(typed));
    match nearest.filter(|&(typos, _)| typos <= typed.len().div_ceil(3)) {
        Some((_, name)) => format!("{problem}; did you mean `{}`?", one_line(name)),
        None => problem,
    }
}
