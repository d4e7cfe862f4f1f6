//! `gleaner sort` with GNU sort's options, against GNU sort.

use crate::embedded::system_sort;
use gleaner_tests::{Desk, Grid, Sample, awkward_lines};

const ORDERS: [&str; 10] = [
    "-r",
    "-u",
    "-ru",
    "-t, -k2,2n",
    "-t , -rnk2",
    "-t, -k3,3 -k2,2nr -r",
    "-t, -k3,3 -s",
    "-t, -k3,3f -u",
    "--field-separator=, --key 2.1,2.3 --numeric-sort --reverse --unique",
    "-bf -k2 --stable",
];

/// Two files, whose lines have an id, a number, one of three words, and a note.
fn write_tables(desk: &Desk) {
    let mut random = fastrand::Rng::with_seed(1);
    for name in ["first", "second"] {
        let row = |_| {
            let (id, number) = (random.u16(..), f64::from(random.i16(..)) / 8.0);
            let word = ["red", "red", "red", "RED", "blue"][random.usize(..5)];
            format!("{id},{number},{word}, {}\n", random.alphanumeric())
        };
        desk.write(name, (0..25_000).map(row).collect::<String>() + "\n,\n1,-0\n1,+1,\r\nno newline");
    }
}

fn assert_agrees_with_gnu_sort(desk: &Desk, arguments: &str, plans: &[&str]) {
    let expected = system_sort(desk, arguments);
    for plan in plans {
        let job = desk.run(&format!("gleaner sort {arguments} {plan} -o out --json")).json();
        assert!(desk.read("out") == expected, "{arguments} {plan}");
        assert_eq!(job["tasks"]["retried"], 0, "{arguments} {plan}");
    }
}

#[test]
fn every_order_is_that_of_gnu_sort_within_any_memory() {
    let desk = Desk::default();
    write_tables(&desk);
    for order in ORDERS {
        let plans = ["", "--blocks 40", "--memory 1M", "--blocks 1 --memory 1M"];
        assert_agrees_with_gnu_sort(&desk, &format!("{order} first second"), &plans);
    }
    for order in ["-r", "-t, -k2,2n", "-t, -k3,3 -r"] {
        assert_agrees_with_gnu_sort(&desk, &format!("{order} first second"), &["--plan tournament --memory 1M"]);
    }
}

/// Such input is dealt by naming stretches of its file.
#[test]
fn input_that_is_in_order_or_has_long_lines_sorts_as_gnu_sort_has_it() {
    let (desk, mut random) = (Desk::default(), fastrand::Rng::with_seed(2));
    let row = |number: usize| format!("{:07},{},red, a note\n", number / 3, number / 5);
    desk.write("rising", (0..60_000).map(row).collect::<String>());
    desk.write("falling", (0..60_000).rev().map(row).collect::<String>());
    // Some differ only far beyond what a first sample keeps.
    let long = |_| {
        let (start, filler) = (random.u8(..4).saturating_sub(1), "x".repeat(random.usize(1..4) * 30_000));
        format!("{start}{filler},{},blue\n", random.u8(..9))
    };
    desk.write("long", (0..60).map(long).collect::<String>());
    for (order, input) in ORDERS.into_iter().flat_map(|order| ["rising", "falling", "long"].map(|input| (order, input)))
    {
        assert_agrees_with_gnu_sort(&desk, &format!("{order} {input}"), &["", "--blocks 3"]);
    }
    assert_agrees_with_gnu_sort(&desk, "falling long rising", &["", "--memory 4M"]);
}

#[test]
fn every_order_is_that_of_gnu_sort_on_a_grid() {
    let grid = Grid::start(2);
    write_tables(&grid.admin);
    for order in ORDERS {
        assert_agrees_with_gnu_sort(&grid.admin, &format!("{order} first second"), &["--blocks 9 --memory 4M"]);
    }
    assert_agrees_with_gnu_sort(&grid.admin, "-t, -k2,2nr first second", &["--plan tournament --blocks 3"]);
}

#[test]
fn keys_are_found_in_lines_larger_than_memory() {
    let desk = Desk::default();
    desk.write("in", awkward_lines());
    for order in ["-k1.5000001 -r", "-fu"] {
        assert_agrees_with_gnu_sort(&desk, &format!("{order} in"), &["--memory 1M"]);
    }
}

#[test]
fn separators_are_read_as_they_are_typed() {
    for (flag, byte) in [(r"-t \t", "\t"), (r"-t\0", "\0"), ("-t=", "="), ("-t =", "="), ("-t-", "-"), ("-t -", "-")] {
        let sorted =
            Desk::default().pipe(format!("a{byte}2\nb{byte}1\n").as_bytes(), &format!("gleaner sort {flag} -k2"));
        assert_eq!(sorted.text(), format!("b{byte}1\na{byte}2\n"), "{flag}");
    }
}

#[test]
fn numbers_can_be_reversed() {
    let sample = Sample::new("i64", 1_000_000);
    let desk = Desk::default();
    desk.write("in", &sample.input);
    for plan in ["auto", "tournament"] {
        let falling = desk.run(&format!("gleaner sort in -r --format i64 --plan {plan}")).succeeds();
        assert!(falling.chunks(8).eq(sample.sorted.chunks(8).rev()), "{plan}");
    }
}

#[test]
fn what_cannot_give_the_same_bytes_is_refused_by_name() {
    let desk = Desk::default();
    desk.write("in", "");
    for (options, message) in [
        ("-k2,2g", "general-numeric-sort"),
        ("-rh", "human-numeric-sort"),
        ("-V", "version-sort"),
        ("-k0", "counted from 1"),
        ("-t ab", "one byte"),
        ("-u --format u64", "-u is for lines"),
        ("-u --plan tournament", "cannot sort with -u"),
        ("-sn --plan tournament", "cannot sort with -s"),
    ] {
        desk.run(&format!("gleaner sort in {options}")).fails(2, message);
    }
}
