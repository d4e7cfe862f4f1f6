//! What the text says, read without compiling it, so that a net can be drawn while it is being built.

use crate::arcs::{ArcKey, PLACES, TRANSITIONS, WrittenArc};
use crate::check::Problem;
use crate::draft::{Draft, spelling};
use gleaner_document::shortened;
use gleaner_views::graph::{ArcKind, ArcPicture, NetPicture, PlacePicture, TransitionPicture};
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};
use toml_edit::Item;
use utoipa::ToSchema;

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = NetOutline)]
pub struct Outline {
    pub picture: NetPicture,
    pub places: Vec<Node>,
    pub transitions: Vec<Node>,
    pub arcs: Vec<WrittenArc>,
    /// `ship`, `python` and the parameters.
    pub settings: Vec<Setting>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = WrittenNode)]
pub struct Node {
    pub name: String,
    pub line: usize,
    /// All but the arcs.
    pub settings: Vec<Setting>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = WrittenSetting)]
pub struct Setting {
    /// One key, or a table's and its member's.
    pub keys: Vec<String>,
    pub toml: String,
    /// The value, if it is a string.
    pub string: Option<String>,
}

impl Outline {
    /// The problem is that the text is not TOML.
    pub fn of(text: &str) -> Result<Self, Box<Problem>> {
        let draft = Draft::parse(text.into()).map_err(|(offset, fault)| {
            let before = &text[..text.floor_char_boundary(offset)];
            let (line, column) =
                (before.split('\n').count(), before.chars().rev().take_while(|c| *c != '\n').count() + 1);
            let message = format!("this is not valid TOML: {fault}");
            Problem { is_error: true, message, line: Some(line), column: Some(column), ..Problem::default() }
        })?;
        let line_starts: Vec<usize> = text.match_indices('\n').map(|(end, _)| end + 1).collect();
        let mut offsets = HashMap::new();
        draft.syntax.visit_second_keys(None, &mut |keys, offset| _ = offsets.entry(keys).or_insert(offset));
        let nodes = |table: &'static str| -> Vec<Node> {
            let node = |(name, item): (&str, &Item)| Node {
                name: name.into(),
                line: offsets.get(&[table, name]).map_or(0, |at| line_starts.partition_point(|it| it <= at)) + 1,
                settings: match item.is_str() {
                    true => Vec::from_iter(setting(&["type"], item)),
                    false => settings(&draft, &[table, name], &ArcKey::ALL.map(ArcKey::name)),
                },
            };
            draft.members(&[table]).map(node).collect()
        };
        let arcs = draft.members(&[TRANSITIONS]).flat_map(|(name, _)| draft.arcs(name)).map(|(arc, _)| arc);
        let arcs: Vec<_> = arcs.filter(|arc| draft.get(&[PLACES, &arc.place]).is_some()).collect();
        let (places, transitions) = (nodes(PLACES), nodes(TRANSITIONS));
        let settings = settings(&draft, &[], &[PLACES, TRANSITIONS]);
        Ok(Self { picture: picture(&draft, &arcs), places, transitions, arcs, settings })
    }
}

fn settings(draft: &Draft, path: &[&str], others: &[&str]) -> Vec<Setting> {
    let mut settings = Vec::new();
    for (key, item) in draft.members(path).filter(|(key, _)| !others.contains(key)) {
        // Each member repeats the key.
        match item.as_table_like().filter(|_| gleaner_flow::check_name(key).is_ok()) {
            Some(table) => settings.extend(table.iter().filter_map(|(name, item)| setting(&[key, name], item))),
            None => settings.extend(setting(&[key], item)),
        }
    }
    settings
}

fn setting(keys: &[&str], item: &Item) -> Option<Setting> {
    let toml = spelling(&item.clone().into_value().ok()?);
    Some(Setting { keys: keys.iter().copied().map(Into::into).collect(), toml, string: item.as_str().map(Into::into) })
}

fn picture(draft: &Draft, arcs: &[WrittenArc]) -> NetPicture {
    let place = |(name, item): (&str, &Item)| {
        let flag = |key| item.get(key).and_then(Item::as_bool).unwrap_or_default();
        let count = |tokens: &Item| tokens.as_integer()?.try_into().ok();
        let listed = item.get("tokens").and_then(Item::as_array).map(|tokens| tokens.len() as u64);
        PlacePicture {
            name: name.into(),
            token_type: draft.place_type(name).into(),
            is_input: flag("input"),
            is_output: flag("output"),
            tokens: listed.or(item.get("tokens").and_then(count)).unwrap_or(0),
        }
    };
    let transition = |(name, item): (&str, &Item)| TransitionPicture {
        name: name.into(),
        label: ["run", "job", "net"].into_iter().find_map(|action| item.get(action)).map(in_words).unwrap_or_default(),
        guard: item.get("guard").map(in_words),
        why_dropped: None,
    };
    let mut weights = BTreeMap::new();
    for arc in arcs {
        let weight = weights.entry((&arc.transition, arc.key.kind(), &arc.place)).or_insert(Some(0_u64));
        *weight = weight.zip(weight_of(draft, arc)).map(|(sum, count)| sum.saturating_add(count));
    }
    let arc = |((transition, kind, place), weight): ((&String, ArcKind, &String), _)| ArcPicture {
        place: place.clone(),
        transition: transition.clone(),
        kind,
        weight,
    };
    NetPicture {
        places: draft.members(&[PLACES]).map(place).collect(),
        transitions: draft.members(&[TRANSITIONS]).map(transition).collect(),
        arcs: weights.into_iter().map(arc).collect(),
    }
}

fn weight_of(draft: &Draft, arc: &WrittenArc) -> Option<u64> {
    match arc.key {
        ArcKey::GiveEach => None,
        ArcKey::Give => {
            Some(draft.get(&arc.path_of(&[&arc.place])).and_then(Item::as_integer).unwrap_or(1).max(0) as u64)
        }
        ArcKey::Take | ArcKey::Read => arc.expression.as_ref().map_or(Some(1), |weight| weight.trim().parse().ok()),
    }
}

fn in_words(item: &Item) -> String {
    let words =
        item.as_array().map(|words| words.iter().filter_map(|word| word.as_str()).collect::<Vec<_>>().join(" "));
    shortened(item.as_str().map(Into::into).or(words).or(item.as_value().map(spelling)).unwrap_or_default().trim())
}
