use crate::support::{EXAMPLES, attempt, checked, edited};
use gleaner_editor::{Outline, Verdict};
use serde_json::json;

fn net(place: &str, transition: &str) -> String {
    format!("[places]\n{place} = {{ type = 'int', input = true }}\nb = 'any'\n\n[transitions.t]\n{transition}\n")
}

#[track_caller]
fn renames(new: &str, before: &str, after: &str) {
    let renamed = edited(&net("a", before), [json!({"op": "rename_place", "name": "a", "to": new})]);
    assert_eq!(renamed, net(new, after));
    assert_ne!(checked(&renamed, &[]).verdict, Verdict::Malformed);
}

#[test]
fn a_variable_follows_its_place_but_strings_fields_and_other_braces_do_not() {
    renames("z", "take = 'a'\ngive = ['a']", "take = 'z'\ngive = ['z']");
    renames(
        "z",
        "take = 'a'\ngive.b = \"{'a': a}.a + size('\\\\'a') // a\"\nguard = 'a>1'\ngive.a = '[a].map(a, a)[0]'",
        "take = 'z'\ngive.b = \"{'a': z}.a + size('\\\\'a') // a\"\nguard = 'z>1'\ngive.z = '[z].map(z, z)[0]'",
    );
    renames(
        "z",
        "take = 'a'\nrun = ['awk', '{print a}', 'a', '{a + 1}']\nenv.A = '{a}'",
        "take = 'z'\nrun = ['awk', '{print a}', 'a', '{z + 1}']\nenv.A = '{z}'",
    );
    renames(
        "z",
        "take = { a = 'a', c = { place = 'b', weight = 'a' } }",
        "take = { z = 'z', c = { place = 'b', weight = 'z' } }",
    );
    renames("z", "take.a.weight = 2\ngive.b = 'sum(a)'", "take.z.weight = 2\ngive.b = 'sum(z)'");
    renames("z", "take.x = 'a'\ngive.b = 'x'", "take.x = 'z'\ngive.b = 'x'");
}

#[test]
fn a_variable_keeps_its_name_where_the_new_one_would_mean_something_else() {
    renames("x", "take = 'a'\ngive.b = '[1].map(x, x + a)'", "take = { a = \"x\" }\ngive.b = '[1].map(x, x + a)'");
    renames(
        "text",
        "take = 'a'\nrun = 'echo {a}'\ngive = 'a'",
        "take = { a = \"text\" }\nrun = 'echo {a}'\ngive = { text = \"a\" }",
    );
    renames("z", "take = 'a'\nrun = 'echo {{a}} {a}'", "take = { a = \"z\" }\nrun = 'echo {{a}} {a}'");
    renames("in", "take.a.weight = 2\ngive.b = 'a'", "take.a.weight = 2\ntake.a.place = \"in\"\ngive.b = 'a'");
}

#[test]
fn a_variable_is_renamed_by_itself() {
    let rename =
        |to| json!({"op": "rename_variable", "arc": {"key": "take", "place": "a", "transition": "t"}, "to": to});
    let text = net("a", "take = 'a'\nrun = 'echo {a}'\ngive = 'a'");
    assert_eq!(edited(&text, [rename("x")]), net("a", "take = { x = \"a\" }\nrun = 'echo {x}'\ngive = { a = \"x\" }"));
    assert!(attempt(&text, rename("status")).unwrap_err().contains("choose another name"));
}

#[test]
fn every_mention_of_a_transition_is_renamed_and_nothing_moves() {
    let text = "[transitions]\nt.take = 'a'\nu.take = 'a'\n't' . guard = true\n[ transitions.\"t\".give ]\na = 1\n";
    let renamed = edited(text, [json!({"op": "rename_transition", "name": "t", "to": "v w"})]);
    let expected = "[transitions]\n\"v w\".take = 'a'\nu.take = 'a'\n\"v w\" . guard = true\n[ transitions.\"v w\".give ]\na = 1\n";
    assert_eq!(renamed, expected);
}

#[test]
fn the_examples_come_back_byte_for_byte() {
    for text in EXAMPLES {
        let outline = Outline::of(text).unwrap();
        let nodes = [("rename_place", outline.places), ("rename_transition", outline.transitions)];
        for (op, name) in nodes.iter().flat_map(|(op, nodes)| nodes.iter().map(move |node| (op, &node.name))) {
            let renamed = edited(text, [json!({"op": op, "name": name, "to": "other"})]);
            assert_eq!(checked(&renamed, &[]).verdict, checked(text, &[]).verdict, "{renamed}");
            assert_eq!(edited(&renamed, [json!({"op": op, "name": "other", "to": name})]), text);
        }
        for (add, remove) in [("add_place", "remove_place"), ("add_transition", "remove_transition")] {
            assert_eq!(
                edited(text, [json!({"op": add, "name": "other"}), json!({"op": remove, "name": "other"})]),
                text
            );
        }
    }
}
