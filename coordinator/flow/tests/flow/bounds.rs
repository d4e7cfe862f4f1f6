//! No net takes unbounded time or memory, and waiting tokens cost no time.

use gleaner_flow::{Limits, Run};

use crate::support::{LIMITS, Rig, assert_mentions, compile, compile_all, evaluate};

#[test]
fn waiting_tokens_are_not_looked_at_again() {
    let consumers = [
        "take = ['n', 'lock'], guard = 'n > 0'",
        "take = ['n', 'other', 'lock'], guard = 'n == other'",
        "take = { n = 'n', lock = 'lock', other.weight = 'n > 0 ? 1 : 5' }",
        "take = ['n', 'lock'], read = 'limit', guard = 'n > limit'",
    ];
    for consumer in consumers {
        // Each round waits for the one before it.
        let fuel = |waiting: u64, rounds: u64| {
            let mut rig = Rig::new(&format!(
                "[places]
                start.tokens = 1
                lock.tokens = 1
                limit = {{ type = 'int', tokens = [0] }}
                round = 'int'
                n = 'int'
                other = 'int'
                [transitions]
                fill = {{ take = 'start', give_each.n = 'range(-{waiting}, 0)', give.round = '1' }}
                make = {{ take = 'round', guard = 'round <= {rounds}', give = {{ n = 'round', other = 'round' }} }}
                use = {{ {consumer}, give = {{ lock = 1, round = 'n + 1' }} }}"
            ));
            let fuel = rig.settle().unwrap();
            assert_eq!(rig.run.firings(), 1 + 2 * rounds, "{consumer}");
            fuel
        };
        let [alone, crowded] = [0, 20_000].map(|waiting| fuel(waiting, 2000) - fuel(waiting, 1000));
        assert!(crowded <= alone + 200, "{consumer}: {crowded} against {alone}");
    }
}

#[test]
fn a_long_search_pauses_when_its_fuel_is_spent() {
    let mut rig = Rig::new(
        "places = { start = { tokens = 1 }, n = 'int' }
        transitions.fill = { take = 'start', give_each.n = 'range(10000)' }
        transitions.never = { take = { a = 'n', b = 'n', c = 'n' }, guard = 'a + b + c < 0' }",
    );
    (0..10).for_each(|_| rig.run.advance(2000).unwrap());
    assert!(rig.run.wants_advance() && !rig.run.is_done());
}

#[test]
fn a_net_that_never_ends_meets_a_limit() {
    let net = "places = { a = { tokens = 1 }, pile = 'token' }\ntransitions.t = { take = 'a', give = ['a', 'pile'] }";
    assert_mentions(Rig::new(net).settle().unwrap_err(), &["`pile`", "grows without bound", "--memory"]);
    let mut run = Run::start(compile(net), Vec::new(), Limits { firings: 10, ..LIMITS }).unwrap();
    assert_mentions(run.advance(1000).unwrap_err(), &["limit of 10 firings", "`t`"]);
    assert_eq!(run.firings(), 10);
}

#[test]
fn a_token_that_keeps_growing_meets_a_limit() {
    let cases = [("[x]", "[]", "nested"), ("[x, x]", "[]", "--memory"), ("x + x", "'a'", "--memory")];
    for (next, first, expected) in cases {
        let net = format!(
            "places.x = {{ type = 'any', tokens = [{first}] }}\ntransitions.t = {{ take = 'x', give.x = '{next}' }}"
        );
        assert_mentions(Rig::new(&net).settle().unwrap_err(), &[expected]);
    }
    let net =
        "places = { a = { tokens = 1 }, b = 'token' }\ntransitions.t = { take = 'a', give.b = 9223372036854775807 }";
    assert_mentions(Rig::new(net).settle().unwrap_err(), &["`b`", "--memory"]);
}

#[test]
fn one_evaluation_is_bounded() {
    let doubled = format!("[1]{}", ".map(x, [x, x])".repeat(28));
    let cases = [
        ("range(-9223372036854775807, 9223372036854775807)".to_owned(), "memory"),
        ("[range(9999)].all(r, r.all(a, r.all(b, r.all(c, m.x || true))))".to_owned(), "steps"),
        (format!("{doubled} == {doubled}"), "steps"),
        (doubled, "larger than"),
        (format!("{}1{}", "[".repeat(2000), "]".repeat(2000)), "not valid CEL"),
        (format!("1{}", "+1".repeat(2000)), "deep"),
        (format!("m{}", ".a".repeat(2000)), "deep"),
        (" ".repeat(5000), "longer than"),
    ];
    for (expression, expected) in cases {
        assert_mentions(evaluate(&expression).unwrap_err(), &[expected]);
    }
}

#[test]
fn copies_of_sub_nets_are_bounded() {
    let calls =
        |level: usize| (0..9).map(move |it| format!("transitions.t{it} = {{ take = 'a', net = '{}' }}\n", level + 1));
    let text = |level| "places.a.tokens = 1\n".to_owned() + &calls(level).filter(|_| level < 9).collect::<String>();
    let files: Vec<_> = (0..10).map(|level| (level.to_string(), text(level))).collect();
    let files: Vec<_> = files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
    assert_mentions(compile_all(&files).unwrap_err(), &["a copy of each sub-net"]);
}

#[test]
fn deeply_nested_toml_is_refused() {
    let key = ["a"; 70].join(".");
    let net = format!("places.a = 'int'\nparameters.p = {}1{}", format!("{{ {key} = ").repeat(70), "}".repeat(70));
    assert_mentions(compile_all(&[("net.toml", &net)]).unwrap_err(), &["net.toml:2:"]);
}
