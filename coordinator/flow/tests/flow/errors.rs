//! A malformed net is refused with its location and a suggestion.

use gleaner_core::BadInput;
use gleaner_flow::{Edge, Kind, Run, Value};

use crate::support::{LIMITS, assert_mentions, compile, compile_all};

const PLACES: &str = "parameters.limit = 3
[places]
count = { type = 'int', input = true }
lock = { tokens = 1 }
data = { type = 'file', input = true }
text = 'string'
[transitions.t]
";

#[test]
fn a_faulty_transition_is_refused() {
    let sub = "places = { given = { type = 'int', input = true }, total = { type = 'int', output = true } }";
    let cases = [
        ("tkae = 'count'", "8:1", "did you mean `take`?"),
        ("take = 'cuont'", "8:8", "did you mean `count`?"),
        ("take = 'count", "8:14", "not valid TOML"),
        ("give = 'lock'", "7:14", "takes nothing"),
        ("take.x = { place = 'count', weight = 0 }", "7:14", "takes nothing"),
        ("take.count.weight = -1", "8:21", "from 0 up"),
        ("take.count.weight = 'size(count)'", "8:21", "variables that have no weight"),
        ("take = ['count', 'count']", "8:18", "already a variable"),
        ("take.limit = 'count'", "8:14", "already a variable or a parameter"),
        ("take = 'count'\nguard = 'count > > 1'", "9:18", "not valid CEL"),
        ("take = 'count'\nguard = 'count + 1'", "9:9", "a guard needs bool, but this is int"),
        ("take = 'count'\nguard = 'count < limt'", "9:9", "did you mean `limit`?"),
        ("take = 'count'\ngive.count = 'string(count)'", "9:14", "`count` needs int, but this is string"),
        ("take = 'count'\ngive.count = 2", "9:14", "in quotes"),
        ("take = 'count'\ngive.count = 'range(2)'", "9:14", "give_each"),
        ("take = 'count'\ngive_each.count = 'count'", "9:19", "needs list<int>"),
        ("take = 'count'\nrun = 'a'\ngive = 'data'", "10:8", "give.data = \"stdout\""),
        ("take = 'text'\nrun = 'a'", "7:14", "also a result"),
        ("take = 'count'\nrun = 'a'\njob = 'sort'", "10:1", "one action"),
        ("take = 'count'\nenv.A = 'b'", "9:1", "goes only with `run`"),
        ("take = 'count'\nstep = 'map'", "9:1", "unknown key `step`"),
        ("take = 'count'\nrun = ''", "9:7", "is empty"),
        ("take = 'count'\nrun = 'a \"b'", "9:7", "quote is not closed"),
        ("take = 'count'\nrun = 'a > b'", "9:7", "no shell runs"),
        ("take = 'count'\nrun = 'a {cuont + 1}'", "9:7", "did you mean {count + 1}?"),
        ("take = 'count'\nrun = 'a {count.x}'", "9:7", "int has no field"),
        ("take = 'count'\nrun = \"sh -c 'echo {count}'\"", "9:7", "sh -c 'echo \"$1\"' sh {count}"),
        ("take = 'count'\nrun = 'a'\ninput = 'count'", "10:9", "a file or a string"),
        ("take = 'count'\nrun = 'a'\nneeds.memory = 'lots'", "10:16", "512M"),
        ("take = 'count'\njob = 'sort'", "9:7", "add input"),
        ("take = 'count'\nnet = 'none.toml'", "9:7", "none.toml"),
        ("take = 'count'\nnet = 'net.toml'", "9:7", "includes itself"),
        ("take = 'count'\nnet = 'sub.toml'", "9:7", "add with.given"),
        ("take = 'count'\nnet = 'sub.toml'\nwith.total = '1'", "10:6", "not an input"),
        ("take = 'count'\nnet = 'sub.toml'\nwith.given = 1\ngive.count = 'result.totl'", "11:14", "`result.total`?"),
    ];
    for (transition, location, expected) in cases {
        let error = compile_all(&[("net.toml", &format!("{PLACES}{transition}")), ("sub.toml", sub)]).unwrap_err();
        assert!(error.is::<BadInput>(), "{error}");
        assert_mentions(error, &[&format!("net.toml:{location}: "), expected]);
    }
}

#[test]
fn a_faulty_place_is_refused() {
    let cases = [
        ("", "no places"),
        ("place.a = 'int'", "did you mean `places`?"),
        ("places.a = 'list<strnig>'", "did you mean `string`?"),
        ("places.a = 1", "a table such as"),
        ("places.a-b = 'int'", "letters, digits and `_`"),
        ("places.a = { type = 'int', tokens = 3 }", "tokens = [...]"),
        ("places.a = { type = 'int', tokens = [1, 'x'] }", "1:41: expected int, but got the string \"x\""),
        ("places.a.tokens = 99999999999", "must be from 0 to"),
        ("parameters.a = 1\nplaces.a = 'int'", "both a place and a parameter"),
    ];
    for (net, expected) in cases {
        assert_mentions(compile_all(&[("net.toml", net)]).unwrap_err(), &["net.toml:", expected]);
    }
}

#[test]
fn inputs_are_read_by_their_type() {
    let net = compile(
        "parameters = { rate = 0.5, name = 'x' }
        places = { sizes = { type = 'list<float>', input = true }, any = { type = 'any', input = true, tokens = [] } }",
    );
    assert_eq!(net.parse_input("rate", "2").unwrap(), Value::Float(2.0));
    assert_eq!(net.parse_input("name", "12").unwrap(), "12".into());
    assert_eq!(net.parse_input("sizes", "[1]").unwrap(), Value::list([1.0]));
    assert_eq!(net.parse_input("any", "12").unwrap(), Value::Int(12));
    assert_eq!(net.input_kind("sizes").unwrap(), &Kind::list_of(Kind::Float));
    assert_mentions(net.parse_input("sizes", "[1,").unwrap_err(), &["--input sizes=[1,", "JSON"]);
    assert_mentions(net.parse_input("size", "[]").unwrap_err(), &["did you mean `sizes`?"]);
    assert_mentions(Run::start(net, Vec::new(), LIMITS).err().unwrap(), &["--input sizes=..."]);
}

#[test]
fn what_can_never_fire_is_dropped() {
    let net = compile(
        "places = { a = { tokens = 1 }, b = 'token', c = 'token', d = 'int' }
        [transitions]
        late = { take = 'd', give.a = 2 }
        never = { take = 'a', guard = '1 > 2', give = 'b' }
        starved = { take = 'a', read = 'b', give = 'c' }
        early = { take = 'a', give_each.d = 'range(3)' }",
    );
    let root = &net.graphs[0];
    assert_eq!(root.dropped, [1, 2]);
    assert_mentions(root.transitions[2].why_dropped.as_ref().unwrap(), &["`b`"]);
    assert_eq!(root.transitions[3].gives, [Edge { place: 3, count: Some(3) }]);
}
