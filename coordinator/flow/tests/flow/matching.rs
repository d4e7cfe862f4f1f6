//! Random nets, tasks and restarts, against a search of every combination.

use fastrand::Rng;
use std::collections::BTreeMap;

use crate::support::{Rig, arguments, compile};

/// Each guard over `x`, `y`, `z` and the list `w`, with its meaning.
type Guard = (&'static str, fn(&[i64], &[i64]) -> bool);
const GUARDS: [Guard; 8] = [
    ("true", |_, _| true),
    ("x % 2 == 0 && y % 3 > 0", |v, _| v[0] % 2 == 0 && v[1] % 3 > 0),
    ("x % 3 == y % 3", |v, _| v[0] % 3 == v[1] % 3),
    ("x % 3 == y % 3 && z % 2 == y % 2 && z % 5 > 0", |v, _| {
        v[0] % 3 == v[1] % 3 && v[2] % 2 == v[1] % 2 && v[2] % 5 > 0
    }),
    ("x % 2 == float(z % 2) && x % 3 == z % 3", |v, _| v[0] % 6 == v[2] % 6),
    ("x % 7 > y % 7 + z % 3", |v, _| v[0] % 7 > v[1] % 7 + v[2] % 3),
    ("x % 2 == y % 2 && z > x", |v, _| v[0] % 2 == v[1] % 2 && v[2] > v[0]),
    ("sum(w) % 3 == x % 3", |v, w| w.iter().sum::<i64>() % 3 == v[0] % 3),
];
type Weight = (&'static str, fn(&[i64]) -> i64);
const WEIGHTS: [Weight; 4] =
    [("0", |_| 0), ("2", |_| 2), ("x % 4", |v| v[0] % 4), ("(y + z) % 3", |v| (v[1] + v[2]) % 3)];
/// The last is for lists alone. A token is a number that rises with its age, and its place is that modulo this.
const PLACES: i64 = 4;

struct Rule {
    /// For `x`, `y` and `z`: the place, and whether it is read.
    arcs: [(i64, bool); 3],
    guard: Guard,
    weight: Weight,
}

impl Rule {
    fn random(rng: &mut Rng) -> Self {
        let arcs = [false, rng.bool(), rng.bool()].map(|is_read| (rng.i64(0..PLACES - 1), is_read));
        Self { arcs, guard: rng.choice(GUARDS).unwrap(), weight: rng.choice(WEIGHTS).unwrap() }
    }

    fn text(&self, number: usize) -> String {
        let arcs = self.arcs.iter().zip(["x", "y", "z"]);
        let arcs = arcs
            .map(|((place, is_read), name)| format!("{}.{name} = 'p{place}'\n", ["take", "read"][*is_read as usize]));
        let gives =
            (0..PLACES).map(|place| format!("give_each.p{place} = 'json.filter(n, n % {PLACES} == {place})'\n"));
        let (guard, weight, rest) = (self.guard.0, self.weight.0, arcs.chain(gives).collect::<String>());
        format!(
            "[transitions.t{number}]\nguard = '{guard}'\nrun = 'a {{x}} {{y}} {{z}} {{w}}'
            take.w = {{ place = 'p3', weight = '{weight}' }}\n{rest}"
        )
    }

    fn is_enabled(&self, readers: &BTreeMap<i64, usize>) -> bool {
        let tokens = |(place, is_read): (i64, bool)| {
            readers
                .iter()
                .filter(move |(token, count)| *token % PLACES == place && (is_read || **count == 0))
                .map(|it| *it.0)
        };
        let [xs, ys, zs] = self.arcs.map(|arc| tokens(arc).collect::<Vec<_>>());
        let mut all = xs.iter().flat_map(|x| ys.iter().flat_map(|y| zs.iter().map(|z| [*x, *y, *z])));
        all.any(|v| {
            let w: Vec<_> = tokens((PLACES - 1, false)).take(self.weight.1(&v) as usize).collect();
            self.allows(&v, &w)
        })
    }

    fn allows(&self, v: &[i64], w: &[i64]) -> bool {
        v[0] != v[1] && v[0] != v[2] && v[1] != v[2] && w.len() as i64 == self.weight.1(v) && self.guard.1(v, w)
    }
}

fn simulate(seed: u64) -> usize {
    let mut rng = Rng::with_seed(seed);
    let rules: Vec<_> = (0..rng.usize(1..4)).map(|_| Rule::random(&mut rng)).collect();
    let mut newest = 0;
    let mut fresh = |rng: &mut Rng, count| {
        let next = || {
            newest += rng.i64(1..6);
            newest
        };
        std::iter::repeat_with(next).take(count).collect::<Vec<_>>()
    };
    // The tokens that no task has taken, with their readers.
    let mut readers: BTreeMap<_, _> = fresh(&mut rng, 24).into_iter().map(|token| (token, 0)).collect();
    let places = (0..PLACES).map(|place| {
        let tokens: Vec<_> = readers.keys().filter(|token| *token % PLACES == place).collect();
        format!("places.p{place} = {{ type = 'int', input = true, tokens = {tokens:?} }}\n")
    });
    let net: String = places.chain(rules.iter().enumerate().map(|(number, rule)| rule.text(number))).collect();
    let mut rig = Rig::with(compile(&net), []);
    let mut running = Vec::new();
    for round in 0..60 {
        for (task, launch) in rig.launch_all() {
            let rule = &rules[rig.run.action_of(task)];
            let tokens: Vec<i64> = arguments(&launch)[1..].iter().map(|word| word.parse().unwrap()).collect();
            assert!(rule.allows(&tokens[..3], &tokens[3..]), "seed {seed}");
            let held: Vec<_> = tokens.into_iter().zip(rule.arcs.iter().map(|arc| arc.1).chain([false; 3])).collect();
            for (token, is_read) in &held {
                match is_read {
                    true => *readers.get_mut(token).unwrap() += 1,
                    false => assert_eq!(readers.remove(token), Some(0), "seed {seed}"),
                }
            }
            running.push((task, held));
        }
        assert!(!rules.iter().any(|rule| rule.is_enabled(&readers)), "seed {seed}: a binding was missed in\n{net}");
        let marking = (0..PLACES).flat_map(|place| rig.tokens(&format!("p{place}"))).filter_map(|token| token.as_int());
        assert!(marking.collect::<std::collections::BTreeSet<_>>().iter().eq(readers.keys()), "seed {seed}");
        assert_eq!(rig.run.is_done(), running.is_empty(), "seed {seed}");
        if running.is_empty() {
            return round;
        }
        for _ in 0..rng.usize(1..=running.len().min(3)) {
            let (task, held) = running.swap_remove(rng.usize(..running.len()));
            let fails = rng.u8(..4) == 0;
            for (token, is_read) in held {
                match is_read {
                    true => *readers.get_mut(&token).unwrap() -= 1,
                    false => readers.extend(fails.then_some((token, 0))),
                }
            }
            if fails {
                rig.run.abort(task);
            } else {
                let given = fresh(&mut rng, if readers.len() < 30 { 4 } else { 1 });
                readers.extend(given.iter().map(|token| (*token, 0)));
                rig.finish(task, &format!("{given:?}")).unwrap();
            }
            rig.run.advance(rng.u32(..8)).unwrap();
            match rng.u8(..20) {
                0 => rig.restart(),
                1..5 => rig.save(),
                _ => {}
            }
        }
    }
    60
}

#[test]
fn exactly_the_enabled_bindings_are_launched() {
    let rounds: usize = (0..400).map(simulate).sum();
    assert!(rounds > 4000, "the nets end too soon to test much: {rounds}");
}
