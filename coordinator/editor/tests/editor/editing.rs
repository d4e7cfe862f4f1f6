use crate::support::{attempt, checked, edited, on_arc};
use gleaner_editor::{Outline, Verdict};
use gleaner_flow::{Net, Sources};
use gleaner_views::graph::NetPicture;
use serde_json::json;

#[test]
fn a_net_is_built_from_nothing_as_a_person_would_write_it() {
    let text = edited(
        "",
        [
            json!({"op": "add_transition", "name": "count"}),
            json!({"op": "add_place", "name": "raw"}),
            json!({"op": "add_place", "name": "lock"}),
            json!({"op": "add_place", "name": "total"}),
            json!({"op": "set_string", "path": ["places", "raw", "type"], "value": "file"}),
            json!({"op": "set", "path": ["places", "raw", "input"], "value": "true"}),
            json!({"op": "set", "path": ["places", "lock", "tokens"], "value": "2"}),
            json!({"op": "set_string", "path": ["places", "total", "type"], "value": "int"}),
            on_arc("connect", "take raw count", None),
            on_arc("connect", "take lock count", None),
            json!({"op": "set_string", "path": ["transitions", "count", "run"], "value": "grep -c x {raw}"}),
            on_arc("connect", "give lock count", None),
            on_arc("connect", "give total count", None),
            json!({"op": "set", "path": ["transitions", "count", "needs", "cores"], "value": "2"}),
            json!({"op": "set", "path": ["parameters", "limit"], "value": "0x10"}),
            json!({"op": "set", "path": ["ship"], "value": "['data']"}),
        ],
    );
    let expected = r#"ship = ['data']

[parameters]
limit = 0x10

[places]
raw = { type = "file", input = true }
lock = { tokens = 2 }
total = "int"

[transitions.count]
take = ["raw", "lock"]
run = "grep -c x {raw}"
give = { lock = 1, total = "int(text)" }
needs.cores = 2
"#;
    assert_eq!(text, expected);
    assert_eq!(checked(&text, &[]).verdict, Verdict::Passed);
}

#[test]
fn each_form_of_arc_grows_and_shrinks_in_its_own_style() {
    let net = |arcs: &str| format!("[places]\na = 'token'\nb = 'token'\n\n[transitions.t]\n{arcs}\n");
    for (before, after) in [
        ("take = ['a']", "take = ['a', \"b\"]"),
        ("take = [\n  'a', # first\n]", "take = [\n  'a', # first\n  \"b\",\n]"),
        ("take = [\n  'a' # first\n]", "take = [\n  'a', # first\n  \"b\"\n]"),
        ("take = { x = 'a' } # why", "take = { x = 'a', b = \"b\" } # why"),
        ("take.x = 'a' # why\nguard = true", "take.x = 'a' # why\ntake.b = \"b\"\nguard = true"),
        ("[transitions.t.take]\n  x = 'a'", "[transitions.t.take]\n  x = 'a'\n  b = \"b\""),
        ("take.x.place = 'a'", "take.x.place = 'a'\ntake.b = \"b\""),
    ] {
        assert_eq!(edited(&net(before), [on_arc("connect", "take b t", None)]), net(after));
        assert_eq!(edited(&net(after), [on_arc("disconnect", "take b t", None)]), net(before));
    }
}

#[test]
fn a_weight_turns_names_into_a_table() {
    let net = |arcs: &str| format!("[places]\na = 'token'\nb = 'token'\n\n[transitions.t]\n{arcs}\n");
    let weighed = |arcs, arc, weight| edited(&net(arcs), [on_arc("set_expression", arc, weight)]);
    assert_eq!(weighed("take = 'a'", "take a t", Some("2")), net("take = { a = { place = \"a\", weight = 2 } }"));
    assert_eq!(weighed("read.a.weight = 'n'", "read a t", Some("n + 1")), net("read.a.weight = 'n + 1'"));
    assert_eq!(weighed("take.a.weight = 2", "take a t", None), net("take.a.place = \"a\""));
    assert_eq!(weighed("give = ['a', 'b', 'a']", "give b t", Some("3")), net("give = { a = 2, b = 3 }"));
    let commented = weighed("give = [\n  'a', # one\n  'b', # two\n]", "give b t", Some("3"));
    assert_eq!(commented, net("give = {\n  a = 1, # one\n  b = 3, # two\n}"));
}

#[test]
fn removing_leaves_the_comments_of_neighbours_and_of_the_file() {
    let text = "# The file.\n[places]\n# Inputs.\na = 'int' # Of a.\nb = 'int' # Of b.\n\n# Stage 1.\n[transitions.t] # Of t.
# Within t.\ntake = 'b'\n\n# Stage 2.\n[transitions.u]\ntake = [\n  'a', # From a.\n  # Next.\n  'b', # From b.\n]\n# The end.";
    let removed =
        edited(text, [json!({"op": "remove_place", "name": "a"}), json!({"op": "remove_transition", "name": "t"})]);
    let expected = "# The file.\n[places]\n# Inputs.\nb = 'int' # Of b.\n\n# Stage 1.\n\n# Stage 2.\n[transitions.u]
take = [\n  # Next.\n  'b', # From b.\n]\n# The end.";
    assert_eq!(removed, expected);
}

#[test]
fn a_node_outlives_the_only_key_that_mentions_it() {
    let text = "places.a.tokens = 1\ntransitions.t.take = 'a'\n";
    let emptied = [on_arc("disconnect", "take a t", None), json!({"op": "unset", "path": ["places", "a", "tokens"]})];
    let outline = Outline::of(&edited(text, emptied)).unwrap();
    assert_eq!((outline.places.len(), outline.transitions.len(), outline.arcs.len()), (1, 1, 0));
}

#[test]
fn a_refused_edit_names_its_cause() {
    let text = "[parameters]\nn = 1\n[places]\na = 'int'\n[transitions.t]\ntake = 'a'\nguard = true\n";
    for (edit, cause) in [
        (json!({"op": "add_place", "name": "n"}), "already a `n` in [parameters]"),
        (json!({"op": "add_place", "name": "2 b"}), "use letters, digits and `_`"),
        (json!({"op": "rename_transition", "name": "u", "to": "v"}), "no `u` in [transitions]"),
        (json!({"op": "set", "path": ["ship"], "value": "1\n[places.z]"}), "is not TOML"),
        (json!({"op": "set", "path": ["transitions", "t", "guard", "x"], "value": "1"}), "is not a table"),
        (json!({"op": "unset", "path": []}), "from 1 to 8 keys"),
        (on_arc("connect", "take a t", None), "already has `a` in its `take`"),
        (on_arc("disconnect", "read a t", None), "has no `a` in its `read`"),
    ] {
        let refusal = attempt(text, edit).unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert!(attempt("[places", json!({"op": "add_place", "name": "b"})).unwrap_err().contains("not valid TOML"));
    assert_eq!(Outline::of("a = 1\nb = ]").unwrap_err().line, Some(2));
}

#[test]
fn the_picture_has_the_compilers_places_and_arcs_even_before_the_net_compiles() {
    for text in crate::support::EXAMPLES {
        let sources = Sources::from_texts(&[("net.toml", text), ("fan.toml", crate::support::EXAMPLES[0])]).unwrap();
        let compiled = NetPicture::of(&Net::compile(&sources).unwrap().graphs[0]);
        let drawn = Outline::of(&format!("{text}misspelt = 1\n")).unwrap().picture;
        assert_eq!((&drawn.places, &drawn.transitions), (&compiled.places, &compiled.transitions));
        assert!(drawn.arcs.len() == compiled.arcs.len() && drawn.arcs.iter().all(|arc| compiled.arcs.contains(arc)));
    }
}
