//! Workflows, from their files.

use crate::nets::{check, from_files, reach};
use gleaner_petri::{Net, Report, to_dot};
use std::path::Path;

fn example(name: &str) -> (Net, Vec<Net>) {
    gleaner_petri::load(&Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../docs/examples/{name}.toml")))
        .unwrap()
}

fn workflow(text: &str) -> Net {
    from_files(&[("net.toml", text.as_bytes())]).unwrap().0
}

fn assert_unknown(report: &Report, question: &str, cause: &str) {
    assert!(report.unknown.get(question).is_some_and(|reason| reason.contains(cause)), "{report}");
}

#[test]
fn a_workflow_that_ends_has_no_deadlock() {
    for name in ["pipeline", "mutex"] {
        let (net, subnets) = example(name);
        let report = check(&net);
        assert_eq!((report.states, report.deadlock, report.terminates), (Some(4), Some(false), Some(true)));
        assert!(report.unknown.is_empty() && subnets.is_empty());
    }
}

#[test]
fn a_guarded_loop_is_bounded_and_no_fault() {
    let report = check(&example("loop").0);
    assert_eq!((report.deadlock, report.bounded, report.max_tokens_in_place), (None, Some(true), Some(1)));
    assert_eq!(report.live, Some(false));
    assert_unknown(&report, "terminates", "the guard of collatz");
}

#[test]
fn a_fan_out_terminates_and_is_no_fault() {
    let net = example("fan").0;
    let report = reach(&net, "total=2");
    assert_eq!((report.deadlock, report.bounded, report.terminates), (None, None, Some(true)));
    assert_eq!((report.bounds["total"], report.reachable), (Some(1), Some(Some(false))));
    assert_unknown(&report, "bounded", "the fan-out from spread to number");
    assert!(to_dot(&net).contains(r#"label="n""#));
}

const TWO_LOCKS: &str = r#"
    [places]
    left = { input = true }
    right = { input = true }
    a = { tokens = 1 }
    b = { tokens = 1 }
    has_a = "token"
    has_b = "token"
    done = { output = true }
    [transitions]
    lock_a = { take = ["left", "a"], give = "has_a" }
    lock_b = { take = ["right", "b"], give = "has_b" }
    then_b = { take = ["has_a", "b"], give = ["a", "b", "done"] }
    then_a = { take = ["has_b", "a"], give = ["a", "b", "done"] }
"#;

#[test]
fn a_deadlock_behind_a_guard_is_only_possible() {
    assert_eq!(check(&workflow(TWO_LOCKS)).deadlock_at.unwrap().trace.len(), 2);
    let guarded = TWO_LOCKS.replace("lock_b = {", "lock_b = { guard = 'on',") + "[parameters]\non = true";
    let report = check(&workflow(&guarded));
    assert_unknown(&report, "deadlock", "the guard of lock_b");
    assert_eq!(report.possible_deadlock_at.unwrap().marking.into_keys().collect::<Vec<_>>(), ["has_a", "has_b"]);
}

#[test]
fn a_dropped_transition_is_reported() {
    let report = check(&workflow(&TWO_LOCKS.replace("right = { input = true }", "right = 'token'")));
    assert_eq!(report.dead_transitions, ["lock_b", "then_a"]);
    assert!(report.dropped_transitions["lock_b"].contains("right"));
    assert_eq!(report.deadlock, Some(false));
}

#[test]
fn a_sub_net_starts_with_what_its_caller_gives() {
    let pair = b"places = { x = { type = 'int', input = true }, y = { type = 'int', output = true } }
        transitions.add = { take.x.weight = 2, give.y = 'sum(x)' }";
    for (with, deadlock) in [("with.x = '1'", Some(true)), ("with_each.x = '[1, 2]'", None)] {
        let root = format!("places.go.tokens = 1\n[transitions.call]\ntake = 'go'\nnet = 'pair.toml'\n{with}");
        let (_, subnets) = from_files(&[("root.toml", root.as_bytes()), ("pair.toml", pair)]).unwrap();
        assert_eq!(check(&subnets[0]).deadlock, deadlock);
    }
}
