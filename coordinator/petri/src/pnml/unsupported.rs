//! Extensions that change how a net behaves. Ignoring one would give answers about some other net.

use super::labels::{child, count, label};
use super::objects::Objects;
use super::{Flaw, flaw};
use roxmltree::Node;

const COLOURED_TYPES: [&str; 5] = ["symmetricnet", "highlevelnet", "hlpng", "hlcore", "pt-hlpng"];
const COLOURED: &str = "coloured nets are not supported: unfold it into a place/transition net";

pub fn refuse_net_type(net: Node) -> Result<(), Flaw> {
    let net_type = net.attribute("type").unwrap_or_default().to_lowercase();
    match COLOURED_TYPES.iter().find(|name| net_type.contains(*name)) {
        Some(name) => Err(flaw(net, format!("this is a {name}, and {COLOURED}"))),
        None => Ok(()),
    }
}

pub fn refuse_extensions(objects: &Objects) -> Result<(), Flaw> {
    for &element in objects.places.iter().chain(&objects.transitions).chain(&objects.arcs) {
        let mut coloured = ["hlinitialMarking", "hlinscription", "condition"].into_iter();
        if let Some(found) = coloured.find_map(|name| child(element, name)) {
            return Err(flaw(
                found,
                format!("<{}> belongs to a coloured net, and {COLOURED}", found.tag_name().name()),
            ));
        }
        if let Some(delay) = child(element, "delay") {
            return Err(flaw(
                delay,
                "time intervals (<delay>) are not supported: remove them to check the untimed net",
            ));
        }
    }
    for &place in &objects.places {
        // PIPE writes 0 for no capacity.
        if count(place, "capacity")?.is_some_and(|capacity| capacity > 0) {
            return Err(flaw(place, "a place's capacity is not supported: add a place that holds its free room"));
        }
    }
    // In PIPE, an immediate transition has priority over a timed one.
    let priority = |transition: Node| (label(transition, "priority"), label(transition, "timed"));
    match objects.transitions.windows(2).find(|pair| priority(pair[0]) != priority(pair[1])) {
        Some(pair) => Err(flaw(pair[1], "priorities, and mixing timed with immediate transitions, are not supported")),
        None => Ok(()),
    }
}
