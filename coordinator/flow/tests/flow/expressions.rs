//! What expressions yield, and how they fail.

use crate::support::{assert_mentions, evaluate};

#[test]
fn expressions_have_their_values() {
    let cases = [
        ("1 + 2 * n - 7 / 2 + -7 % 3", "3"),
        ("n / 2.0 + 1", "2.5"),
        (
            "[1 == 1.0, 9007199254740993 > 9007199254740992.0, 'a' < 'b', m == m, [1] != [2]]",
            "[true, true, true, true, true]",
        ),
        ("m.nothing == 1 || n == 3", "true"),
        ("m.nothing == 1 && n == 4", "false"),
        ("has(m.a) && !has(m.c) && 'b' in m && 2 in [1, 2] ? m['a'][1] + 'y' : 'no'", "\"xy\""),
        ("range(5).filter(i, i % 2 == 0).map(i, i * i)", "[0, 4, 16]"),
        ("range(2, 5).map(i, i > 2, range(i).map(j, i + j)[1])", "[4, 5]"),
        (
            "[range(3).all(i, i < 3), range(3).exists(i, 1 / i == 1), range(3).exists_one(i, i > 0)]",
            "[true, true, false]",
        ),
        ("m.map(key, key) + keys(m) + [size(values(m))]", "[\"a\", \"b\", \"a\", \"b\", 2]"),
        ("sort_by([{'k': 2, 'v': 0}, {'k': 1, 'v': 1}, {'k': 2, 'v': 2}], 'k').map(x, x.v)", "[1, 0, 2]"),
        ("[sum([]), sum([1, 2.5]), min([3, 1]), max(2, 7), abs(-n)] + sort([2, 1.5])", "[0, 3.5, 1, 7, 3, 1.5, 2]"),
        ("' a,b '.trim().split(',').join('-').replace('-', '+')", "\"a+b\""),
        ("[int('12'), int(-2.7), float('1e3'), double(n), string(n), size('né')]", "[12, -2, 1000.0, 3.0, \"3\", 2]"),
        ("f.name.endsWith('.csv') && f.name.startsWith('a') && f.name.matches('^[a-z]\\\\.c')", "true"),
        ("[concat([f, f]).bytes, rename(f, 'b/c.txt'), concat([]).bytes]", "[20, <file b/c.txt>, 0]"),
        ("flatten([[1], [], 2, [[3]]]) + range(3, 1)", "[1, 2, [3]]"),
    ];
    for (expression, expected) in cases {
        assert_eq!(evaluate(expression).as_deref(), Ok(expected), "{expression}");
    }
}

#[test]
fn mistakes_that_can_be_inferred_do_not_compile() {
    let cases = [
        ("n + 'a'", "`+` does not apply to int and string"),
        ("n == 'a'", "`==` does not apply"),
        ("n ? 1 : 2", "must be bool"),
        ("f.nmae", "did you mean `name`?"),
        ("rnage(3)", "did you mean `range`?"),
        ("range('a')", "expected range(end) or range(start, end), but got (string)"),
        ("range(3).map(i, i.x)", "int has no field `x`"),
        ("{1: 2}", "keys are strings"),
        ("out", "is a place"),
        ("text", "only the gives of a transition with `run`"),
        ("n > 1 and n < 4", "write &&"),
        ("1u", "no unsigned"),
    ];
    for (expression, expected) in cases {
        assert_mentions(evaluate(expression).unwrap_err(), &["compiling: net.toml:3:", expected]);
    }
}

#[test]
fn a_failure_names_the_line_the_transition_and_its_variables() {
    let cases = [
        ("9223372036854775807 + n", "overflows"),
        ("abs(-9223372036854775807 - 1)", "overflows"),
        ("n / (n - 3)", "division by zero"),
        ("m.c", "unknown key `c`: use one of a, b"),
        ("m.a[2]", "outside a list of 2"),
        ("m.b + m.a[1]", "int and string"),
        ("sort(m.a)", "in order"),
        ("sort([0.0 / 0.0, 1.0])", "NaN"),
        ("int(1e30)", "cannot convert"),
        ("min([])", "empty"),
        ("rename(f, '../x')", "cannot be the name"),
        ("'a'.matches('(')", "not a valid pattern"),
    ];
    for (expression, expected) in cases {
        let parts = ["running: net.toml:3:", expected, "transition `t`", "f = <file a.csv>"];
        assert_mentions(evaluate(expression).unwrap_err(), &parts);
    }
}
