//! Generated junk ends in a value or an error, never in a panic.

use fastrand::Rng;
use gleaner_flow::{Limits, Run};

use crate::support::{compile_all, evaluate};

const ATOMS: &str = r#"n m f x m.a m.b f.name 0 1 -1 2.5 1e308 9223372036854775807 -9223372036854775808 0x7f '' 'a' 'é,'
    '(a{9,}){9}' true false null [] {} [f] [1,2] {'a':1}"#;
const SCRAPS: &str = r#"( ) [ ] { } . , : ? ! - + * / % < == && || in ' " ''' \ \u \x \0 \U0011 b' r" ` // é 😀 0x 1e 1u .5
    has map( .? @result as"#;
const FUNCTIONS: &str =
    "size int float string abs sum min max range sort sort_by flatten keys values concat rename split
    join trim replace contains startsWith endsWith matches has";

fn pick<'a>(rng: &mut Rng, words: &'a str) -> &'a str {
    rng.choice(words.split_whitespace().collect::<Vec<_>>()).unwrap()
}

fn expression(rng: &mut Rng, depth: u32) -> String {
    if depth == 0 {
        // The second form hides the type until it runs.
        return if rng.bool() { pick(rng, ATOMS).to_owned() } else { format!("{{'v': {}}}.v", pick(rng, ATOMS)) };
    }
    let [a, b, c] = [depth - 1, rng.u32(..depth), 0].map(|depth| expression(rng, depth));
    match rng.u8(..9) {
        0 | 1 => format!("({a} {} {b})", pick(rng, "+ - * / % < <= == != in && ||")),
        2 => format!("{}({a})", pick(rng, FUNCTIONS)),
        3 => format!("{a}.{}({b})", pick(rng, FUNCTIONS)),
        4 => format!("{}({a}, {b}, {c})", pick(rng, FUNCTIONS)),
        5 => format!("{a}.{}(x, {b})", pick(rng, "map filter all exists exists_one")),
        6 => format!("({a} ? {b} : {}{c})", pick(rng, "- !")),
        7 => format!("{a}[{b}]"),
        _ => format!("[{a}, {b}]"),
    }
}

fn damage(rng: &mut Rng, text: &mut String) {
    let start = text.floor_char_boundary(rng.usize(..=text.len()));
    let end = text.floor_char_boundary(start + rng.usize(..4));
    text.replace_range(start..end, if rng.bool() { pick(rng, SCRAPS) } else { "" });
}

#[test]
fn junk_expressions_never_panic() {
    let mut values = 0;
    for seed in 0..20_000 {
        let mut rng = Rng::with_seed(seed);
        let depth = rng.u32(1..4);
        let mut text = expression(&mut rng, depth);
        (0..rng.usize(..6).saturating_sub(2)).for_each(|_| damage(&mut rng, &mut text));
        values += usize::from(evaluate(&text).is_ok());
    }
    assert!(values > 500, "too few were valid to test much: {values}");
}

#[test]
fn damaged_nets_never_panic() {
    let nets = [
        include_str!("../../../../docs/examples/loop.toml"),
        include_str!("../../../../docs/examples/fan.toml"),
        include_str!("../../../../docs/examples/mutex.toml"),
        include_str!("../../../../docs/examples/pipeline.toml"),
    ];
    for seed in 0..5000 {
        let mut rng = Rng::with_seed(seed);
        let mut text = rng.choice(nets).unwrap().to_owned();
        (0..rng.usize(1..3)).for_each(|_| damage(&mut rng, &mut text));
        let limits = Limits { marking_bytes: 1 << 20, firings: 1000 };
        let run = compile_all(&[("net.toml", &text)]).and_then(|net| Run::start(net, Vec::new(), limits));
        run.and_then(|mut run| run.advance(1000)).ok();
    }
}
