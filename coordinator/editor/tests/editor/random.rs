//! Seeded runs of edits on nets in every spelling.

use crate::support::{attempt, checked, on_arc};
use fastrand::Rng;
use gleaner_editor::{ArcKey, Outline, Verdict};
use serde_json::{Value, json};
use std::collections::BTreeSet;

const NETS: [&str; 4] = [
    "# c1\n\n[places] # c2\n# c3\npa = { type = 'int', tokens = [1] } # c4\npb = 'int' # c5\n# c6\npc.tokens = 1 # c7\n
# c8\n[transitions.ta] # c9\ntake = [ # c10\n  'pa', # c11\n  # c12\n  'pc' # c13\n]\ngive.pb = 'pa + 1' # c14\nguard = 'pa > 0'
give.pc = 1 # c15\n# c16\n\n[transitions.tb]\ntake = 'pb' # c17\nrun = 'echo {pb} #' # c18\ngive = ['pb', 'pc', 'pc']\n# c19",
    "places = { pa = { type = 'int', tokens = [1] }, pb = 'int', pc.tokens = 1 } # c1\n# c2\ntransitions = { # c3
  ta = { take = 'pa', give = { pb = 'pa' } }, # c4\n  # c5\n  tb.take.pb.weight = 2 # c6\n  , tb.read = ['pc'] # c7\n} # c8\n",
    "# c1\n[transitions.ta.take.x] # c2\nplace = 'pa' # c3\n\n# c4\n[places.pa] # c5\n\ttype = 'int'\n\ttokens = [1, 2]\n# c6
[transitions.tb.give_each]\npb = '''\n[pa,\n pa]''' # c7\n[places.pb]\ntype = 'int'\n[transitions.tb]\ntake = { pa = {} } # c8\n",
    "places.pa = 'token' # c1\ntransitions.ta.take = 'pa' # c2\n# c3\nplaces . 'pb' = { tokens = 2 }\ntransitions.tb.take=['pb','pa',]
transitions.ta.give = 'pb'",
];

#[test]
fn edits_do_what_they_say_and_lose_only_the_comments_of_what_they_remove() {
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let mut text = NETS[seed as usize % NETS.len()].to_owned();
        for step in 0..25 {
            let before = Outline::of(&text).unwrap();
            let Some(edit) = random_edit(&mut random, &before, step) else { continue };
            let changed = match attempt(&text, edit.clone()) {
                Err(refusal) if refusal.contains("already has") => continue,
                outcome => outcome.unwrap_or_else(|refusal| panic!("seed {seed}: {edit}: {refusal}\n{text}")),
            };
            let context = format!("seed {seed}: {edit}\n{text}\n-----\n{changed}");
            assert_eq!(shape(&Outline::of(&changed).unwrap()), expected_shape(&before, &edit), "{context}");
            for lost in comments(&text).difference(&comments(&changed)) {
                assert!(may_lose(&text, lost, &edit), "{lost} is lost: {context}");
            }
            if edit["op"].as_str().unwrap().starts_with("rename") && checked(&text, &[]).verdict != Verdict::Malformed {
                assert_eq!(checked(&changed, &[]).verdict, checked(&text, &[]).verdict, "{context}");
            }
            text = changed;
        }
    }
}

/// A panic would end the coordinator.
#[test]
fn a_damaged_net_is_refused_or_edited_but_never_panics() {
    let pieces =
        ["[", "]", "[[", "]]", "{", "}", "'", "\"", ",", ".", "=", "\n", "#", "é", "1", "pa", "take", "{pa}", " "];
    for seed in 0..1000 {
        let mut random = Rng::with_seed(seed);
        let mut text = NETS[seed as usize % NETS.len()].to_owned();
        let start = random.usize(..text.len());
        text.replace_range(start..text.len().min(start + random.usize(..6)), random.choice(pieces).unwrap());
        if seed % 10 == 0 {
            text = text
                .lines()
                .map(
                    |it| if it.starts_with("[t") { it.replace('[', "[[").replace(']', "]]") } else { it.into() } + "\n",
                )
                .collect();
        }
        checked(&text, &[]);
        let Ok(outline) = Outline::of(&text) else { continue };
        for edit in (0..10).filter_map(|step| random_edit(&mut random, &outline, step)) {
            match attempt(&text, edit.clone()) {
                Ok(changed) => assert!(Outline::of(&changed).is_ok()),
                Err(refusal) => assert!(!refusal.contains("would take more"), "seed {seed}: {edit}\n{text}"),
            }
        }
    }
}

#[test]
fn the_deepest_toml_fits_the_stack() {
    let keys = ["k"; 78].join(".");
    let text = format!("[parameters]\nn = {}1{}", format!("{{ {keys} = ").repeat(78), " }".repeat(78));
    assert_eq!(checked(&text, &[]).verdict, Verdict::Malformed);
    assert!(Outline::of(&text).unwrap_err().message.contains("nested more than 160 deep"));
    assert!(attempt("", json!({"op": "set", "path": ["n"], "value": text[17..]})).unwrap_err().contains("nested"));
    let allowed = format!("[parameters.{keys}]\nn = {}{{ {keys} = 1 }}{}", "{ k.k = ".repeat(78), " }".repeat(78));
    assert_eq!(Outline::of(&allowed).unwrap().settings.len(), 1);
}

fn random_edit(random: &mut Rng, net: &Outline, step: usize) -> Option<Value> {
    let (place, transition) = (random.choice(&net.places), random.choice(&net.transitions));
    let (place, transition) = (place.map(|it| &it.name), transition.map(|it| &it.name));
    let (arc, key) = (random.choice(&net.arcs), random.choice(ArcKey::ALL)?.name());
    let expression = random.choice([None, None, Some("2"), Some("1 + 1")])?;
    Some(match random.u8(..16) {
        0 => json!({"op": "add_place", "name": format!("p{step}")}),
        1 => json!({"op": "add_transition", "name": format!("t{step}")}),
        2..=4 => json!({"op": "rename_place", "name": place?, "to": format!("p{step}")}),
        5 => json!({"op": "rename_transition", "name": transition?, "to": format!("t{step}")}),
        6 => json!({"op": "remove_place", "name": place?}),
        7 => json!({"op": "remove_transition", "name": transition?}),
        8..=10 => on_arc("connect", &format!("{key} {} {}", place?, transition?), expression),
        11 => json!({"op": "disconnect", "arc": arc?}),
        12 => {
            let mut edit = json!({"op": "set_expression", "arc": arc?});
            edit["arc"]["expression"] = json!(expression.unwrap_or("3"));
            edit
        }
        13 => json!({"op": "set", "path": ["places", place?, "output"], "value": "true"}),
        14 => json!({"op": "set_string", "path": ["transitions", transition?, "guard"], "value": "'\"' != ''"}),
        _ => json!({"op": "set", "path": ["parameters", format!("n{step}")], "value": "[1]"}),
    })
}

/// Each node's name, and each arc's key, place and transition.
fn shape(net: &Outline) -> BTreeSet<Vec<String>> {
    let nodes = net.places.iter().chain(&net.transitions).map(|node| vec![node.name.clone()]);
    nodes
        .chain(net.arcs.iter().map(|arc| vec![arc.key.name().into(), arc.place.clone(), arc.transition.clone()]))
        .collect()
}

fn expected_shape(before: &Outline, edit: &Value) -> BTreeSet<Vec<String>> {
    let word = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let (name, arc) = (word(&edit["name"]), ["key", "place", "transition"].map(|part| word(&edit["arc"][part])));
    let mut shape = shape(before);
    match word(&edit["op"]).split('_').next().unwrap() {
        "add" => _ = shape.insert(vec![name]),
        "connect" => _ = shape.insert(arc.into()),
        "disconnect" => _ = shape.remove(&arc[..]),
        "remove" => shape.retain(|names| !names.contains(&name)),
        "rename" => {
            let renamed = |old: String| if old == name { word(&edit["to"]) } else { old };
            return shape.into_iter().map(|names| names.into_iter().map(renamed).collect()).collect();
        }
        _ => {}
    }
    shape
}

fn comments(text: &str) -> BTreeSet<&str> {
    text.lines().filter_map(|line| line.find("# c").map(|start| &line[start..])).collect()
}

/// A comment belongs to its line, and to the header or the brackets that it stands in.
fn may_lose(text: &str, comment: &str, edit: &Value) -> bool {
    let lines: Vec<&str> = text.lines().collect();
    let at = lines.iter().position(|line| line.ends_with(comment)).unwrap();
    let header = lines[..=at].iter().rfind(|line| line.starts_with("[pl") || line.starts_with("[tr")).unwrap_or(&"");
    let rest_of_section = lines[at..].iter().take_while(|line| !line.starts_with('['));
    let is_inside = !lines[at].starts_with('#') || rest_of_section.into_iter().any(|it| it.contains(['=', ']', '}']));
    let name = edit["name"].as_str().or(edit["arc"]["place"].as_str()).unwrap_or_default();
    let is_own = lines[at].contains(name) || is_inside && header.contains(name);
    let is_of_arc =
        !lines[at].trim_start().starts_with('#') && (header.contains(".take.") || lines[at].contains("'''"));
    match edit["op"].as_str().unwrap() {
        "remove_transition" => is_own,
        "remove_place" | "disconnect" => is_own || is_of_arc,
        _ => false,
    }
}
