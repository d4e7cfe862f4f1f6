use crate::support::checked;
use gleaner_editor::{Problem, Verdict};
use gleaner_views::graph::ArcKind;
use serde_json::json;
use std::time::{Duration, Instant};

fn site(problem: &Problem) -> (Option<&str>, Option<usize>, Option<&str>, Option<&str>) {
    (problem.file.as_deref(), problem.line, problem.place.as_deref(), problem.transition.as_deref())
}

#[test]
fn each_mistake_has_its_line_and_its_node_or_arc() {
    let places = checked("[places]\na = 'innt'\nb = 'int'\nc = { tokens = [1] }\n", &[]);
    let root = Some("net.toml");
    assert_eq!(places.verdict, Verdict::Malformed);
    assert_eq!(
        Vec::from_iter(places.problems.iter().map(site)),
        [(root, Some(2), Some("a"), None), (root, Some(4), Some("c"), None)]
    );
    assert_eq!(places.problems[0].message, "unknown type `innt`: did you mean `int`?");

    let text = "[places]\na = 'int'\n[transitions.t]\ntake = 'a'\ngive.a = 'b'\n[transitions.u]\ntake = 'nil'
[transitions.v]\ntake = 'a'\nnet = './sub/inner.toml'\n";
    let problems = checked(text, &[("sub/inner.toml", "[places]\n\nx = 1")]).problems;
    let expected = [
        (root, Some(5), Some("a"), Some("t")),
        (root, Some(7), None, Some("u")),
        (Some("sub/inner.toml"), Some(3), None, Some("v")),
    ];
    assert_eq!(Vec::from_iter(problems.iter().map(site)), expected);
    assert_eq!(problems[0].arc, Some(ArcKind::Give));
    assert_eq!(site(&checked(text, &[]).problems[0]), (root, Some(10), None, Some("v")));
}

#[test]
fn a_deadlock_has_the_marking_at_each_step_and_a_sub_nets_is_its_callers() {
    let text = "[places]\na.tokens = 1\nb = 'token'\nout.output = true\n[transitions]
t = { take = 'a', give = 'b' }\nu = { take.b.weight = 2, give = 'out' }\n";
    let check = checked(text, &[]);
    let steps = json!([{"fired": null, "marking": {"a": 1}}, {"fired": "t", "marking": {"b": 1}}]);
    assert_eq!(check.verdict, Verdict::Faulty);
    assert_eq!(json!(check.problems[0].trace), json!({"earlier_firings": 0, "steps": steps}));
    assert_eq!(site(&check.problems[1]), (Some("net.toml"), Some(7), None, Some("u")));

    let caller =
        checked("places.a.tokens = 1\ntransitions.call = { take = 'a', net = 'in.toml' }", &[("in.toml", text)]);
    assert_eq!(
        (caller.verdict, site(&caller.problems[0])),
        (Verdict::Faulty, (Some("in.toml"), None, None, Some("call")))
    );
}

#[test]
fn a_possible_deadlock_is_a_warning_with_a_trace() {
    let check = checked(crate::support::EXAMPLES[0], &[]);
    let Problem { is_error, trace: Some(trace), .. } = &check.problems[0] else { panic!("{check:?}") };
    assert_eq!((check.verdict, *is_error), (Verdict::Passed, false));
    assert_eq!(json!(trace.steps[1]), json!({"fired": "spread", "marking": {"expected": 1, "number": null}}));
}

#[test]
fn a_long_trace_keeps_its_end_and_a_growing_place_is_named() {
    let long = checked("places = { a.tokens = 2000, out.output = true }\ntransitions.t.take = 'a'", &[]);
    let trace = long.problems[0].trace.as_ref().unwrap();
    assert_eq!((trace.earlier_firings, trace.steps.len(), trace.steps[0].marking["a"]), (1500, 501, Some(500)));

    let growing =
        checked("places = { a.tokens = 1, b = 'token' }\ntransitions.t = { take = 'a', give = ['a', 'b'] }", &[]);
    assert_eq!(
        (growing.verdict, &*growing.problems[0].message),
        (Verdict::Faulty, "`b` grows without bound, by repeating t")
    );
}

#[test]
fn a_vast_net_ends_soon_with_an_unknown_answer() {
    let switch = |n| format!("places.a{n}.tokens = 1\ntransitions.t{n}.take = 'a{n}'\n");
    let (start, check) = (Instant::now(), checked(&String::from_iter((0..60).map(switch)), &[]));
    assert!(start.elapsed() < Duration::from_secs(20));
    assert_eq!(check.verdict, Verdict::Passed);
    assert!(check.problems[0].message.starts_with("Whether it can deadlock is unknown"), "{check:?}");
}
