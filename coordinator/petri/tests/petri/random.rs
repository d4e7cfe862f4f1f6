//! Seeded random nets, against the naive explorer.

use crate::naive::{Marking, Naive, initial, replay};
use crate::nets::{self, LIMITS};
use gleaner_petri::{ArcKind, Goal, Limits, Net, Report, Weight, verify};

const SEEDS: u64 = 1500;

#[test]
fn plain_nets_get_the_naive_answers() {
    let (mut complete, mut live, mut unbounded) = (0, 0, 0);
    for seed in 0..SEEDS {
        let net = nets::random(&mut fastrand::Rng::with_seed(seed));
        let (naive, report) = (Naive::explore(&net, 0), check(&net, 400));
        assert_sound(&net, &naive, &report, seed);
        // What a limit leaves decided must be right too.
        assert_sound(&net, &naive, &check(&net, 1 + seed as usize % 9), seed);
        if naive.is_complete() {
            assert!(report.unknown.is_empty(), "seed {seed}: {report}");
            for (place, bound) in report.bounds.values().enumerate() {
                assert_eq!(*bound, naive.markings.iter().map(|marking| marking[place]).max(), "seed {seed}");
            }
            let nearest = naive.dead_states().next().map(|state| naive.depths[state]);
            assert_eq!(report.deadlock_at.as_ref().map(|at| at.trace.len()), nearest, "seed {seed}");
            complete += 1;
        }
        live += usize::from(report.live == Some(true));
        unbounded += usize::from(report.pump.is_some());
    }
    assert!(complete > 500 && live > 50 && unbounded > 50, "{complete} complete, {live} live, {unbounded} unbounded");
}

#[test]
fn what_is_said_of_a_workflow_holds_whatever_the_data() {
    for seed in 0..SEEDS {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut net = Net { is_workflow: true, ..nets::random(&mut rng) };
        for place in &mut net.places {
            (place.is_input, place.is_output) = (rng.u8(..4) == 0, rng.u8(..3) == 0);
        }
        for transition in &mut net.transitions {
            transition.guard = (rng.u8(..5) == 0).then(|| "data".into());
            transition.arcs.retain(|arc| arc.kind != ArcKind::Inhibit);
            transition.arcs.iter_mut().filter(|_| rng.u8(..16) == 0).for_each(|arc| arc.weight = Weight::Computed);
        }
        let report = check(&net, 400);
        (0..4).for_each(|data| assert_sound(&net, &Naive::explore(&net, data), &report, seed));
    }
}

fn check(net: &Net, states: usize) -> Report {
    verify(net, Some(&Goal::parse("p0=2", net).unwrap()), Limits { states: Some(states), ..LIMITS })
}

fn assert_sound(net: &Net, naive: &Naive, report: &Report, seed: u64) {
    let context = format!("seed {seed}: {report}");
    assert!(report.unknown.values().all(|reason| reason.len() > "it depends on ".len()), "{context}");
    // An incomplete search can only show that something happens.
    let agrees = |claim: Option<bool>, happens: bool| claim != Some(!happens) || !(happens || naive.is_complete());
    let deadlocks = naive.dead_states().any(|state| !is_proper_end(net, &naive.markings[state]));
    assert!(agrees(report.deadlock, deadlocks), "{context}");
    assert!(agrees(report.terminates.map(|ends| !ends), naive.has_cycle()), "{context}");
    assert!(agrees(report.reachable.flatten(), naive.markings.iter().any(|marking| marking[0] == 2)), "{context}");

    for (place, bound) in report.bounds.values().enumerate() {
        assert!(naive.markings.iter().all(|marking| bound.is_none_or(|bound| marking[place] <= bound)), "{context}");
    }
    let fired = naive.transitions_after(0);
    assert!(fired.iter().all(|&it| !report.dead_transitions.contains(&net.transitions[it].name)), "{context}");
    if naive.is_complete() {
        let states = naive.markings.len();
        let is_live = (0..states).all(|state| naive.transitions_after(state).len() == net.transitions.len());
        let most = naive.markings.iter().flatten().max();
        assert!(agrees(report.live, is_live) && agrees(report.bounded, true), "{context}");
        assert!(report.states.is_none_or(|count| count == states), "{context}");
        assert!(report.edges.is_none_or(|count| count == naive.edges.iter().flatten().count()), "{context}");
        assert!(report.max_tokens_in_place.is_none_or(|count| Some(&count) == most), "{context}");
        let all_listed = fired.len() + report.dead_transitions.len() == net.transitions.len();
        assert!(all_listed || report.unknown.contains_key("dead_transitions"), "{context}");
    }

    if let Some(at) = &report.deadlock_at {
        let marking = replay(net, initial(net), &at.trace);
        let is_listed = |(place, &tokens)| at.marking.get(&format!("p{place}")).map_or(0, |it| it.unwrap()) == tokens;
        assert!(marking.iter().enumerate().all(is_listed), "{context}");
    }
    if let Some(at) = &report.reached_at {
        assert_eq!(replay(net, initial(net), &at.trace)[0], 2, "{context}");
    }
    if let Some(pump) = &report.pump {
        let before = replay(net, initial(net), &pump.prefix);
        let after = replay(net, before.clone(), &[&pump.cycle[..]; 20].concat());
        assert!(after != before && after.iter().zip(before).all(|(&after, before)| after >= before), "{context}");
    }
}

fn is_proper_end(net: &Net, marking: &Marking) -> bool {
    let arcs = || net.transitions.iter().flat_map(|transition| &transition.arcs);
    let may_stay = net.places.iter().zip(marking).enumerate().all(|(number, (place, &tokens))| {
        let is_taken = arcs().any(|arc| arc.place == number && arc.kind == ArcKind::Take);
        tokens == 0 || place.is_output || !is_taken || (!place.is_input && tokens <= place.tokens)
    });
    let outputs: Vec<_> = net.places.iter().zip(marking).filter(|(place, _)| place.is_output).collect();
    net.is_workflow && may_stay && (outputs.is_empty() || outputs.iter().any(|(_, tokens)| **tokens > 0))
}
