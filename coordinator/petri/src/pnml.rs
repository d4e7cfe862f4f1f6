//! Reads a place/transition net from PNML (ISO/IEC 15909-2) and from the dialects of common editors.
//!
//! Elements are matched by their local names, since editors disagree on namespaces.

mod decode;
mod labels;
mod objects;
mod unsupported;

pub use decode::is_xml;

use crate::net::{Arc, ArcKind, Net, Place, Transition, Weight};
use crate::wording::one_line;
use anyhow::Result;
use gleaner_core::bad_input;
use labels::{count, label, names};
use objects::{End, Objects};
use roxmltree::{Document, Node, ParsingOptions};

/// Bounds the memory for the document's tree, at about 80 bytes each.
const XML_NODES_MAX: u32 = 20_000_000;

/// What is wrong, and the byte at which its element starts.
struct Flaw {
    offset: usize,
    problem: String,
}

fn flaw(element: Node, problem: impl Into<String>) -> Flaw {
    Flaw { offset: element.range().start, problem: problem.into() }
}

pub fn read(file: &str, bytes: &[u8]) -> Result<Net> {
    let error = |line: usize, problem: &str| bad_input!("{file}, line {line}: {}", one_line(problem));
    let text = decode::decode(bytes)
        .map_err(|line| error(line, "this is not text in the file's encoding: save it as UTF-8"))?;
    // XML allows nothing before its declaration, but a pasted document often has a blank line there.
    let xml = text.trim_start();
    let line_at = |offset: usize| decode::line_after(&text[..text.len() - xml.len() + offset]);
    let options = ParsingOptions { allow_dtd: true, nodes_limit: XML_NODES_MAX, ..ParsingOptions::default() };
    let document = Document::parse_with_options(xml, options).map_err(|cause| {
        use roxmltree::Error::{NodesLimitReached, UnclosedRootNode, UnexpectedEndOfStream};
        match cause {
            NodesLimitReached => bad_input!("{file} has more than 20 million XML nodes, which is the limit for a net"),
            UnclosedRootNode | UnexpectedEndOfStream => error(line_at(xml.len()), "the XML ends too soon"),
            _ => error(line_at(0) + cause.pos().row as usize - 1, &format!("this is not well-formed XML: {cause}")),
        }
    })?;
    build(file, &document).map_err(|flaw| error(line_at(flaw.offset), &flaw.problem))
}

fn build(file: &str, document: &Document) -> Result<Net, Flaw> {
    let objects = Objects::collect(only_net(document.root_element())?)?;
    unsupported::refuse_extensions(&objects)?;
    let mut net = Net { name: file.into(), ..Net::default() };
    for (&place, name) in objects.places.iter().zip(names(&objects.places)) {
        let tokens = count(place, "initialMarking")?.unwrap_or(0);
        net.places.push(Place { name, id: place.attribute("id").map(Into::into), tokens, ..Place::default() });
    }
    let transitions = names(&objects.transitions).into_iter();
    net.transitions = transitions.map(|name| Transition { name, ..Transition::default() }).collect();
    for &element in &objects.arcs {
        let (transition, arc) = read_arc(element, &objects)?;
        net.transitions[transition].arcs.push(arc);
    }
    Ok(net)
}

fn only_net<'a>(root: Node<'a, 'a>) -> Result<Node<'a, 'a>, Flaw> {
    if !root.has_tag_name("pnml") {
        return Err(flaw(root, format!("this is not PNML: it starts with <{}>, not <pnml>", root.tag_name().name())));
    }
    let mut nets = root.children().filter(|child| child.has_tag_name("net"));
    match (nets.next(), nets.next()) {
        (None, _) => Err(flaw(root, "there is no <net> in <pnml>")),
        (Some(net), None) => unsupported::refuse_net_type(net).map(|()| net),
        (_, Some(second)) => Err(flaw(second, "a second <net> starts here: save each net in a file of its own")),
    }
}

fn read_arc(arc: Node, objects: &Objects) -> Result<(usize, Arc), Flaw> {
    let type_name = label(arc, "type").or_else(|| label(arc, "arctype")).unwrap_or_default().to_lowercase();
    let inward = match &*type_name {
        "" | "normal" | "regular" => ArcKind::Take,
        "read" | "test" => ArcKind::Read,
        "inhibitor" => ArcKind::Inhibit,
        _ => {
            return Err(flaw(arc, format!("{type_name} arcs are not supported, only normal, read and inhibitor arcs")));
        }
    };
    let (place, transition, kind) = match (objects.end(arc, "source")?, objects.end(arc, "target")?) {
        (End::Place(place), End::Transition(transition)) => (place, transition, inward),
        (End::Transition(transition), End::Place(place)) if inward == ArcKind::Take => {
            (place, transition, ArcKind::Give)
        }
        (End::Transition(_), End::Place(_)) => {
            return Err(flaw(arc, format!("this {type_name} arc must go from its place to its transition")));
        }
        (End::Place(_), End::Place(_)) => return Err(flaw(arc, "this arc joins two places")),
        (End::Transition(_), End::Transition(_)) => return Err(flaw(arc, "this arc joins two transitions")),
    };
    match count(arc, "inscription")?.or(count(arc, "weight")?).unwrap_or(1) {
        0 => Err(flaw(arc, "this arc has the weight 0: give it 1 or more, or remove it")),
        weight => Ok((transition, Arc { place, kind, weight: Weight::Fixed(weight) })),
    }
}
