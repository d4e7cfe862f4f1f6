//! Nets whose answers are known, and shapes that could be slow.

use crate::nets::{LIMITS, check, kanban, net, philosophers, reach};
use gleaner_petri::{Goal, Limits, Weight, verify};

#[test]
fn philosophers_deadlock_when_each_holds_one_fork() {
    for count in 2..=8 {
        let report = check(&philosophers(count));
        assert_eq!(report.states, Some(3_usize.pow(count as u32)));
        assert_eq!((report.live, report.terminates, report.max_tokens_in_place), (Some(false), Some(false), Some(1)));
        assert_eq!(report.deadlock_at.unwrap().trace.len(), count);
    }
}

#[test]
fn kanban_is_live() {
    for (cards, states, edges) in [(1, 160, 616), (2, 4600, 28_120), (3, 58_400, 446_400)] {
        let report = check(&kanban(cards));
        assert_eq!((report.states, report.edges, report.max_tokens_in_place), (Some(states), Some(edges), Some(cards)));
        assert_eq!((report.deadlock, report.live), (Some(false), Some(true)));
    }
}

#[test]
fn a_net_can_be_live_without_returning_to_its_start() {
    assert_eq!(check(&net("a=2", ["there: a -> b", "back: b b -> a b"])).live, Some(true));
    assert_eq!(check(&net("a=1", ["once: a -> b", "spin: b -> b"])).live, Some(false));
}

#[test]
fn growth_is_shown_with_the_firings_that_pump() {
    let report = check(&net("off=1", ["start: off -> a", "make: a -> b item", "rest: b -> a", "use: item -> used"]));
    let pump = report.pump.unwrap();
    assert_eq!((pump.prefix.join(" "), pump.cycle.join(" ")), ("start".into(), "make rest".into()));
    assert_eq!(report.unbounded_places, ["item", "used"]);
    assert_eq!((report.states, report.bounds["a"], report.deadlock), (None, Some(1), Some(false)));
}

#[test]
fn growth_is_found_behind_a_long_count() {
    let report = check(&net("a=100000", ["count: a -> b", "grow: !a -> c"]));
    assert_eq!(report.unbounded_places, ["c"]);
}

#[test]
fn an_inhibitor_can_bound_a_place() {
    let report = check(&net("", ["make: !a -> a"]));
    assert_eq!((report.states, report.bounded), (Some(2), Some(true)));
}

#[test]
fn long_chains_and_large_counts_are_explored_whole() {
    let chain = check(&net("p0=1", (0..5000).map(|i| format!("t{i}: p{i} -> p{}", i + 1))));
    assert_eq!((chain.states, chain.terminates), (Some(5001), Some(true)));
    let counter = check(&net("a=300000", ["up: a -> b", "down: b -> a"]));
    assert_eq!((counter.states, counter.live, counter.bounds["b"]), (Some(300_001), Some(true), Some(300_000)));
}

#[test]
fn a_count_beyond_64_bits_is_unknown() {
    let mut net = net("a=100000", ["t: a -> b"]);
    net.transitions[0].arcs[1].weight = Weight::Fixed(10_u64.pow(15));
    assert!(check(&net).unknown["states"].contains("2^63"));
}

#[test]
fn a_limit_makes_answers_unknown_and_names_its_option() {
    let limited = |limits| verify(&kanban(3), None, limits);
    assert_eq!(limited(Limits { states: Some(58_400), ..LIMITS }).states, Some(58_400));
    for (limits, option) in [
        (Limits { states: Some(58_399), ..LIMITS }, "--max-states"),
        (Limits { memory_bytes: 1 << 20, ..LIMITS }, "--memory"),
    ] {
        let report = limited(limits);
        assert_eq!((report.states, report.deadlock, report.live, report.terminates), (None, None, None, Some(false)));
        assert!(report.unknown.values().all(|reason| reason.contains(option)), "{report}");
    }
}

#[test]
fn reach_gives_a_shortest_sequence_or_rules_the_marking_out() {
    let table = philosophers(4);
    assert_eq!(reach(&table, "eat0=1, eat2 >= 1, think1>0, fork0<1").reached_at.unwrap().trace.len(), 4);
    for impossible in ["eat0=1,eat1=1", "eat0<0", "eat0=0,eat0=1"] {
        assert_eq!(reach(&table, impossible).reachable, Some(Some(false)));
    }
    for malformed in ["", "eat0", "eat0=", "eat0=-1", "eat0!=1", "eat0=1,", "eat0=99999999999999999999"] {
        assert!(Goal::parse(malformed, &table).is_err(), "{malformed}");
    }
    assert!(Goal::parse("Eat0=1", &table).err().unwrap().to_string().contains("did you mean `eat0`?"));
}
