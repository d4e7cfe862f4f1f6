//! Names and numbers, in each of the ways that editors write them.

use super::{Flaw, flaw};
use crate::net::TOKENS_MAX;
use crate::wording::one_line;
use roxmltree::Node;
use std::collections::{HashMap, HashSet};

pub fn child<'a>(element: Node<'a, 'a>, name: &str) -> Option<Node<'a, 'a>> {
    element.children().find(|child| child.has_tag_name(name))
}

/// The standard has `<name><text>`, PIPE `<name><value>`, and others `<name value="">` or an attribute.
pub fn label(element: Node, name: &str) -> Option<String> {
    let text = match child(element, name) {
        None => element.attribute(name)?.to_owned(),
        Some(label) => label.attribute("value").map(str::to_owned).unwrap_or_else(|| {
            let holder = child(label, "text").or_else(|| child(label, "value")).unwrap_or(label);
            holder.children().filter(Node::is_text).filter_map(|part| part.text()).collect()
        }),
    };
    Some(one_line(&text)).filter(|text| !text.is_empty())
}

pub fn count(element: Node, name: &str) -> Result<Option<u64>, Flaw> {
    let Some(text) = label(element, name) else { return Ok(None) };
    let refuse = |problem| flaw(child(element, name).unwrap_or(element), format!("the {name} `{text}` {problem}"));
    // PIPE lists each colour with its count, as in `Default,1,Red,0`.
    let parts: Vec<_> = text.split(',').map(str::trim).collect();
    let number = match parts[..] {
        [colour, number, ref others @ ..] if colour.starts_with(char::is_alphabetic) => {
            if !others.chunks(2).all(|other| other.get(1) == Some(&"0")) {
                return Err(refuse("has tokens of several colours, and coloured nets are not supported"));
            }
            number
        }
        _ => &text,
    };
    let count = number.parse().ok().filter(|&count| count <= TOKENS_MAX);
    count.map(Some).ok_or_else(|| refuse("is not a whole number from 0 to 10^15"))
}

/// A different name for each element: its own, or its id if it has none, or both if others share the name.
pub fn names(elements: &[Node]) -> Vec<String> {
    let id = |element: &Node| one_line(element.attribute("id").unwrap_or_default());
    let wanted: Vec<_> = elements.iter().map(|it| label(*it, "name").unwrap_or_else(|| id(it))).collect();
    let mut uses = HashMap::<_, usize>::new();
    wanted.iter().for_each(|name| *uses.entry(name).or_default() += 1);
    let mut given = HashSet::new();
    let distinct = |(name, element): (&String, &Node)| {
        let mut name = if uses[name] == 1 { name.clone() } else { format!("{name} ({})", id(element)) };
        while !given.insert(name.clone()) {
            name.push('\'');
        }
        name
    };
    wanted.iter().zip(elements).map(distinct).collect()
}
