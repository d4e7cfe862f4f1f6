//! The places, transitions and arcs on all of a net's pages, and what each id stands for.

use super::{Flaw, flaw};
use crate::wording::unknown_name;
use roxmltree::Node;
use std::collections::HashMap;

#[derive(Default)]
pub struct Objects<'a> {
    pub places: Vec<Node<'a, 'a>>,
    pub transitions: Vec<Node<'a, 'a>>,
    pub arcs: Vec<Node<'a, 'a>>,
    ends: HashMap<&'a str, End>,
    references: HashMap<&'a str, Node<'a, 'a>>,
}

#[derive(Clone, Copy)]
pub enum End {
    Place(usize),
    Transition(usize),
}

impl<'a> Objects<'a> {
    pub fn collect(net: Node<'a, 'a>) -> Result<Self, Flaw> {
        let (mut objects, mut references) = (Self::default(), Vec::new());
        let mut pending: Vec<_> = net.children().rev().collect();
        while let Some(element) = pending.pop() {
            match element.tag_name().name() {
                "page" => pending.extend(element.children().rev()),
                "place" => {
                    objects.ends.insert(objects.new_id(element)?, End::Place(objects.places.len()));
                    objects.places.push(element);
                }
                "transition" => {
                    objects.ends.insert(objects.new_id(element)?, End::Transition(objects.transitions.len()));
                    objects.transitions.push(element);
                }
                "referencePlace" | "referenceTransition" => {
                    objects.references.insert(objects.new_id(element)?, element);
                    references.push(element);
                }
                "arc" => objects.arcs.push(element),
                "net" => {
                    return Err(flaw(element, "a net within a net (a WoPeD subprocess) is not supported: flatten it"));
                }
                // Skipping another editor's kind of arc, or a module, would verify some other net.
                other if element.has_attribute("source") || other == "instance" => {
                    return Err(flaw(element, format!("<{other}> is not supported: export the net as standard PNML")));
                }
                _ => {}
            }
        }
        references.into_iter().try_for_each(|reference| objects.resolve(reference))?;
        Ok(objects)
    }

    /// The node that an attribute of the element names.
    pub fn end(&self, element: Node, attribute: &str) -> Result<End, Flaw> {
        let id = required(element, attribute)?;
        let unknown = || flaw(element, unknown_name("place or transition with the id", id, self.ends.keys().copied()));
        self.ends.get(id).copied().ok_or_else(unknown)
    }

    fn new_id(&self, element: Node<'a, 'a>) -> Result<&'a str, Flaw> {
        let id = required(element, "id")?;
        if self.ends.contains_key(id) || self.references.contains_key(id) {
            return Err(flaw(element, format!("the id `{id}` is used twice")));
        }
        Ok(id)
    }

    /// A reference may name another reference.
    fn resolve(&mut self, first: Node<'a, 'a>) -> Result<(), Flaw> {
        let (mut chain, mut last) = (vec![first], first);
        while let Some(next) = self.references.remove(required(last, "ref")?) {
            chain.push(next);
            last = next;
        }
        if chain.iter().any(|link| link.attribute("id") == last.attribute("ref")) {
            return Err(flaw(first, "this reference leads round in a circle"));
        }
        let end = self.end(last, "ref")?;
        for link in chain {
            if link.has_tag_name("referencePlace") != matches!(end, End::Place(_)) {
                return Err(flaw(link, format!("this <{}> names the other kind of node", link.tag_name().name())));
            }
            let id = required(link, "id")?;
            self.references.remove(id);
            self.ends.insert(id, end);
        }
        Ok(())
    }
}

fn required<'a>(element: Node<'a, '_>, attribute: &str) -> Result<&'a str, Flaw> {
    let missing = || flaw(element, format!("this <{}> has no `{attribute}`", element.tag_name().name()));
    element.attribute(attribute).filter(|value| !value.is_empty()).ok_or_else(missing)
}
