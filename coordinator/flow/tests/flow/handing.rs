//! Sub-nets that are handed to relays.

use crate::support::{LIMITS, Rig, assert_mentions, compile_all};
use gleaner_core::{decode, encode};
use gleaner_flow::{Launch, Net, Results, Run, Sources, Value};
use std::sync::Arc;

const TOP: &str = "
    places = { n = { type = 'int', input = true }, out = 'list' }
    transitions.call = { take = 'n', net = 'middle', relay = true, with.step = 'n', with_each.x = 'range(n)', \
                         give.out = 'sort(results.y)' }";
const MIDDLE: &str = "
    parameters.step = 1
    places = { x = { type = 'int', input = true, tokens = [50] }, y = { type = 'float', output = true } }
    transitions.inner = { take = 'x', net = 'leaf', relay = 'other', with.x = 'x + step', give.y = 'result.y' }";
const LEAF: &str = "
    places = { x = { type = 'int', input = true }, y = { type = 'int', output = true } }
    transitions.double = { take = 'x', give.y = '2 * x' }";
const TEXTS: [(&str, &str); 3] = [("top", TOP), ("middle", MIDDLE), ("leaf", LEAF)];

fn handing(counts: &[i64]) -> Rig {
    let mut net = Net::compile(&Sources::from_texts(&TEXTS).unwrap()).unwrap();
    net.hand_to_relays();
    Rig::with(Arc::new(net), counts.iter().map(|count| ("n", Value::Int(*count))))
}

#[test]
fn a_handed_sub_net_gives_what_it_would_inline_even_after_a_restart() {
    let (plain, mut top) = (compile_all(&TEXTS).unwrap(), handing(&[0, 3]));
    assert_eq!(Vec::from_iter(top.net.actions.iter().map(|action| &*action.name)), ["call"]);
    let launches = top.launch_all();
    top.restart();
    for (task, launch) in launches {
        let Launch::SubNet(call) = launch else { panic!("{launch:?} is not a sub-net") };
        let mut run = Run::answer(plain.clone(), decode(&encode(&call)).unwrap(), LIMITS).unwrap();
        run.advance(1000).unwrap();
        assert!(run.is_done());
        top.run.complete(task, Results::SubNet(run.outputs())).unwrap();
    }
    let mut inline = Rig::with(plain, [("n", Value::Int(0)), ("n", Value::Int(3))]);
    inline.settle().unwrap();
    assert_eq!(top.shown("out"), "[[], [6.0, 8.0, 10.0]]");
    assert_eq!(top.tokens("out"), inline.tokens("out"));
}

#[test]
fn too_many_tokens_and_a_misplaced_relay_are_refused() {
    let large = "places = { go = { tokens = 1 }, out = 'any' }
        transitions.t = { take = 'go', net = 'any', relay = true, with_each.x = \"range(5000).map(i, 'TEXT')\" }";
    let texts =
        [("top", &*large.replace("TEXT", &"x".repeat(1000))), ("any", "places.x = { type = 'any', input = true }")];
    let mut net = Net::compile(&Sources::from_texts(&texts).unwrap()).unwrap();
    net.hand_to_relays();
    let error = Rig::with(Arc::new(net), []).settle().unwrap_err();
    assert_mentions(error, &["top:2:", "the inputs of a sub-net on a relay take more than 4"]);

    for (action, complaint) in
        [("run = 'x', relay = true", "goes only with"), ("net = 'leaf', with.x = '1', relay = 2", "name of a relay")]
    {
        let text = format!("places.go = {{ tokens = 1 }}\ntransitions.t = {{ take = 'go', {action} }}");
        assert_mentions(compile_all(&[("top", &text), ("leaf", LEAF)]).unwrap_err(), &["`relay`", complaint]);
    }
}
