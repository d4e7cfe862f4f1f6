//! Nets to test with.

use anyhow::Result;
use gleaner_petri::{Arc, ArcKind, Goal, Limits, Net, Place, Report, Transition, Weight, load, verify};
use std::collections::HashMap;
use std::fs;

pub const LIMITS: Limits = Limits { states: None, memory_bytes: 1 << 30, deadline: None };

pub fn check(net: &Net) -> Report {
    verify(net, None, LIMITS)
}

pub fn reach(net: &Net, goal: &str) -> Report {
    verify(net, Some(&Goal::parse(goal, net).unwrap()), LIMITS)
}

/// Loads the first of these files.
pub fn from_files(files: &[(&str, &[u8])]) -> Result<(Net, Vec<Net>)> {
    let folder = tempfile::tempdir()?;
    files.iter().try_for_each(|(name, content)| fs::write(folder.path().join(name), content))?;
    load(&folder.path().join(files[0].0))
}

/// From a marking such as `a=1 b=2`, and transitions such as `t: a a ?read !inhibitor -> b`.
pub fn net(marking: &str, transitions: impl IntoIterator<Item = impl AsRef<str>>) -> Net {
    let (mut net, mut numbers) = (Net { name: "test".into(), ..Net::default() }, HashMap::new());
    let mut place = |net: &mut Net, name: &str, tokens| {
        *numbers.entry(name.to_owned()).or_insert_with(|| {
            net.places.push(Place { name: name.into(), tokens, ..Place::default() });
            net.places.len() - 1
        })
    };
    for (name, tokens) in marking.split_whitespace().map(|word| word.split_once('=').unwrap()) {
        place(&mut net, name, tokens.parse().unwrap());
    }
    for line in transitions {
        let (name, words) = line.as_ref().split_once(':').unwrap();
        let (mut arcs, mut side) = (Vec::new(), ArcKind::Take);
        for word in words.split_whitespace() {
            let (kind, name) = match word.split_at(1) {
                ("-", ">") => {
                    side = ArcKind::Give;
                    continue;
                }
                ("?", name) => (ArcKind::Read, name),
                ("!", name) => (ArcKind::Inhibit, name),
                _ => (side, word),
            };
            arcs.push(Arc { place: place(&mut net, name, 0), kind, weight: Weight::Fixed(1) });
        }
        net.transitions.push(Transition { name: name.into(), arcs, ..Transition::default() });
    }
    net
}

/// Each takes either fork first.
pub fn philosophers(count: usize) -> Net {
    let marking: String = (0..count).map(|i| format!("think{i}=1 fork{i}=1 ")).collect();
    let moves = (0..count).map(|i| (i, (i + 1) % count)).flat_map(|(i, j)| {
        [
            format!("left{i}: think{i} fork{i} -> has_left{i}"),
            format!("right{i}: think{i} fork{j} -> has_right{i}"),
            format!("then_right{i}: has_left{i} fork{j} -> eat{i}"),
            format!("then_left{i}: has_right{i} fork{i} -> eat{i}"),
            format!("end{i}: eat{i} -> think{i} fork{i} fork{j}"),
        ]
    });
    net(&marking, moves)
}

/// Four cells, of which the second and third work side by side.
pub fn kanban(cards: u64) -> Net {
    let marking: String = (1..=4).map(|i| format!("card{i}={cards} ")).collect();
    let cells = (1..=4).flat_map(|i| {
        [
            format!("ok{i}: work{i} -> out{i}"),
            format!("redo{i}: work{i} -> bad{i}"),
            format!("back{i}: bad{i} -> work{i}"),
        ]
    });
    let links = [
        "enter: card1 -> work1",
        "fork: out1 card2 card3 -> card1 work2 work3",
        "join: out2 out3 card4 -> card2 card3 work4",
        "leave: out4 -> card4",
    ];
    net(&marking, cells.chain(links.map(String::from)))
}

pub fn random(rng: &mut fastrand::Rng) -> Net {
    let places = rng.usize(1..7);
    let mut net = Net::default();
    for place in 0..places {
        net.places.push(Place { name: format!("p{place}"), tokens: rng.u64(0..4), ..Place::default() });
    }
    for transition in 0..rng.usize(1..7) {
        let mut kinds = [ArcKind::Take, ArcKind::Give].repeat(rng.usize(1..3));
        match rng.u8(0..12) {
            0 => kinds.push(ArcKind::Read),
            1 => kinds.push(ArcKind::Inhibit),
            2 => kinds.push(ArcKind::Give),
            3 => kinds.push(ArcKind::Take),
            _ => {}
        }
        let arc = |kind| Arc { place: rng.usize(..places), kind, weight: Weight::Fixed(1 + rng.u64(0..8) / 7) };
        let arcs = kinds.into_iter().map(arc).collect();
        net.transitions.push(Transition { name: format!("t{transition}"), arcs, ..Transition::default() });
    }
    net
}
