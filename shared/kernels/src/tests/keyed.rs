//! Keys and the other options of the order, against GNU sort.

use super::{FORMATS, Shape, records, run, sorted, workspace};
use crate::{Check, Checker, Collation, Format, OrderOptions, Procedure, Splitters, WrongOutput};
use fastrand::Rng;
use gleaner_keys::{Modifiers, Separator};
use gleaner_vector::Kernel;
use std::io::Write;
use std::process::{Command, Stdio};

const PIECES: &[u8] =
    b" | |  |\t|,|,|,|-|-0|+1|0|00|1|2|9|10|007|.|.5|.50|-.5|-1|-12.25|1e3|a|A|b|Z|_|\r|\0|\x01|\x02|\xff|\
    \xc3\xa9|0000000|1234567|12345678|99999999|123456789012345678901234567890|the same long start of a field";

fn lines(count: usize, random: &mut Rng) -> Vec<u8> {
    let pieces: Vec<&[u8]> = PIECES.split(|&byte| byte == b'|').collect();
    let line = |random: &mut Rng| {
        let mut line: Vec<u8> =
            (0..random.usize(..12)).flat_map(|_| random.choice(&pieces).unwrap().to_vec()).collect();
        if random.u8(..60) == 0 {
            line.splice(..0, vec![b'7'; random.usize(120..135)]);
        }
        [line, vec![b'\n']].concat()
    };
    let (common, share) = ((0..3).map(|_| line(random)).collect::<Vec<_>>(), random.u8(..4));
    (0..count)
        .flat_map(|_| if random.u8(..4) < share { common[random.usize(..3)].clone() } else { line(random) })
        .collect()
}

fn random_flags(random: &mut Rng) -> Vec<String> {
    let mut flags: Vec<String> =
        "bfnrsu".chars().filter(|_| random.u8(..4) == 0).map(|flag| format!("-{flag}")).collect();
    flags.extend(random.choice([None, None, Some("-t,"), Some("-t "), Some("-t.")]).unwrap().map(String::from));
    let position = |character_min: u8, random: &mut Rng| {
        let character = if random.u8(..3) == 0 { format!(".{}", random.u8(character_min..5)) } else { String::new() };
        let letters: String = "bfnr".chars().filter(|_| random.u8(..7) == 0).collect();
        format!("{}{character}{letters}", random.u8(1..4))
    };
    for _ in 0..random.u8(..4) {
        let end = if random.u8(..4) > 0 { format!(",{}", position(0, random)) } else { String::new() };
        flags.push(format!("-k{}{end}", position(1, random)));
    }
    flags
}

/// As a worker receives it.
fn collation(format: Format, flags: &[impl AsRef<str>]) -> Collation {
    let values = |name: &'static str| flags.iter().filter_map(move |flag| flag.as_ref().strip_prefix(name));
    let [blanks, fold_case, numeric, reverse, stable, unique] =
        ["-b", "-f", "-n", "-r", "-s", "-u"].map(|name| values(name).count() > 0);
    let options = OrderOptions {
        separator: values("-t").next().map_or(Separator::Blanks, |byte| Separator::Bytes(byte.into())),
        keys: values("-k").map(|key| key.parse().unwrap()).collect(),
        global: Modifiers { skip_start_blanks: blanks, skip_end_blanks: blanks, fold_case, numeric, reverse },
        stable,
        unique,
    };
    String::from(Collation::new(format, options).unwrap()).try_into().unwrap()
}

fn gnu_sort(flags: &[String], input: &[u8]) -> Vec<u8> {
    let mut command = Command::new("sort");
    let mut child =
        command.args(flags).env("LC_ALL", "C").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{flags:?}");
    output.stdout
}

fn check(collation: &Collation, input: &[u8], output: &[u8], keys_max: usize) -> Result<(), WrongOutput> {
    let check = Check::SortedPermutation(collation.clone());
    let mut checker =
        Checker::with_keys_max(check, &[input.to_vec().into()], [0x1234_5678_9abc, 99], keys_max).unwrap();
    checker.admit(&[vec![output.len() as u64]])?;
    output.chunks(1 + output.len() / 5).for_each(|bytes| checker.update(bytes));
    checker.end_output()?;
    checker.finish()
}

/// Sorts whole, and in buckets, in little memory. Returns the size of the largest bucket.
fn assert_sorts(collation: &Collation, input: &[u8], expected: &[u8], case: &str) -> usize {
    let workspace = &mut workspace(Kernel::available()[0], 0);
    let sort = Procedure::Sort(collation.clone());
    assert!(run(&sort, &[input], workspace) == [expected], "{case}");
    assert_eq!(check(collation, input, expected, 500), Ok(()), "{case}");
    let splitters = Splitters::choose(collation, &input.to_vec().into(), 13, 0).unwrap();
    let buckets = run(&Procedure::Partition(collation.clone(), splitters), &[input], workspace);
    let output: Vec<_> = buckets.iter().flat_map(|bucket| run(&sort, &[bucket], workspace)).collect();
    assert!(output.concat() == expected, "{case}, in buckets");
    buckets.iter().map(Vec::len).max().unwrap()
}

#[test]
fn any_flags_give_the_bytes_of_gnu_sort() {
    for seed in 0..600 {
        let random = &mut Rng::with_seed(seed);
        // The larger input is sorted in runs.
        let (flags, input) = (random_flags(random), lines(if seed % 10 == 0 { 12_000 } else { 300 }, random));
        let case = format!("{flags:?} with seed {seed}");
        assert_sorts(&collation(Format::Lines, &flags), &input, &gnu_sort(&flags, &input), &case);
    }
}

#[test]
fn a_key_with_two_values_does_not_swell_a_bucket() {
    let random = &mut Rng::with_seed(1);
    let input: Vec<u8> =
        (0..9000).flat_map(|_| format!("{} {}\n", random.u32(..), random.bool()).into_bytes()).collect();
    for flags in [&["-k2"][..], &["-k2", "-r"], &["-k2", "-u"]] {
        let flags: Vec<String> = flags.iter().map(|flag| flag.to_string()).collect();
        let largest = assert_sorts(&collation(Format::Lines, &flags), &input, &gnu_sort(&flags, &input), "skew");
        assert!(largest < input.len() / 13 * 3 / 2, "{flags:?}");
    }
}

#[test]
fn every_format_can_be_reversed() {
    let random = &mut Rng::with_seed(2);
    for format in FORMATS {
        let records = records(format, Shape::OneCommon, 400_000 / format.record_bytes().unwrap_or(20).max(8), random);
        let expected: Vec<u8> = sorted(format, records.clone()).into_iter().rev().flatten().collect();
        assert_sorts(&collation(format, &["-r"]), &records.concat(), &expected, &format.to_string());
    }
}

#[test]
fn the_check_knows_which_of_equal_lines_must_come_first() {
    let input = b"2 b\n1 z\n2 a\n1 y\n3 c\n";
    for (flag, right, wrong) in [
        ("-n", "1 y\n1 z\n2 a\n2 b\n3 c\n", "1 z\n1 y\n2 a\n2 b\n3 c\n"),
        ("-s", "1 z\n1 y\n2 b\n2 a\n3 c\n", "1 z\n1 y\n2 a\n2 b\n3 c\n"),
        ("-s", "1 z\n1 y\n2 b\n2 a\n3 c\n", "2 b\n2 a\n1 z\n1 y\n3 c\n"),
        ("-u", "1 z\n2 b\n3 c\n", "1 y\n2 b\n3 c\n"),
        ("-u", "1 z\n2 b\n3 c\n", "1 z\n2 b\n"),
        ("-u", "1 z\n2 b\n3 c\n", "1 z\n2 b\n2 a\n"),
        ("-u", "1 z\n2 b\n3 c\n", "2 b\n1 z\n3 c\n"),
    ] {
        for keys_max in [1, 100] {
            let collation = collation(Format::Lines, &["-n", flag]);
            assert_eq!(check(&collation, input, right.as_bytes(), keys_max), Ok(()), "{flag}");
            assert!(check(&collation, input, wrong.as_bytes(), keys_max).is_err(), "{flag} {wrong:?}");
        }
    }
}
