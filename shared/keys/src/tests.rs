//! The sorter against the standard library's, and keys by example. `gleaner-kernels` compares them with GNU sort.

use crate::{Key, Modifiers, Order, Separator, sort};
use fastrand::Rng;
use gleaner_vector::Kernel;

fn strings(count: usize, random: &mut Rng) -> Vec<Vec<u8>> {
    let string =
        |_| [vec![7; 9 * random.usize(..3)], (0..random.usize(..7)).map(|_| random.u8(..2)).collect()].concat();
    (0..count).map(string).collect()
}

#[test]
fn the_sort_is_stable_finds_equal_keys_and_breaks_their_ties() {
    let mut random = Rng::with_seed(1);
    for (kernel, count) in Kernel::available().into_iter().flat_map(|kernel| [0, 1, 2, 50, 3000].map(|n| (kernel, n))) {
        let (keys, others) = (strings(count, &mut random), strings(count, &mut random));
        let mut expected: Vec<usize> = (0..count).collect();
        expected.sort_by_key(|&number| &keys[number]);
        let mut words = vec![u64::MAX; count];
        let mut sorted = sort(&keys, &mut words, kernel);
        assert!(sorted.numbers().eq(expected.iter().copied()));

        let groups = expected.chunk_by(|&left, &right| keys[left] == keys[right]);
        assert!(sorted.groups(&keys).map(|group| group.len()).eq(groups.map(<[usize]>::len)));

        expected.sort_by_key(|&number| (&keys[number], &others[number]));
        sorted.break_ties(&keys, &others, false, kernel);
        assert!(sorted.numbers().eq(expected));
    }
}

#[test]
fn a_key_is_cut_from_its_fields() {
    for (separator, key, line, expected) in [
        (None, "2,2", "a  b c", "  b"),
        (None, "2b", "a  b c", "b c"),
        (None, "2.2b,2.3b", "a  bcde f", "cd"),
        (Some(","), "2,3", "a,,c,d", ",c"),
        (Some(","), "1.3,1.5", "ab,cdef", ",cd"),
        (Some(","), "3,2", "a,b,c", ""),
        (Some(","), "9", "a,b", ""),
        (Some("::"), "2,2", "a:b:::c::d", ":c"),
        (Some(""), "1,1", "a b", "a b"),
    ] {
        let separator = separator.map_or(Separator::Blanks, |bytes: &str| Separator::Bytes(bytes.into()));
        let key: Key = key.parse().unwrap();
        assert_eq!(key.extract(line.as_bytes(), &separator), expected.as_bytes(), "{key} of {line}");
        assert_eq!(key.to_string().parse(), Ok(key));
    }
}

#[test]
fn a_malformed_key_is_refused_with_its_cause() {
    for (key, cause) in
        [("0", "from 1"), ("1.0", "from 1"), ("1,", "expected"), ("1x", "expected"), ("1,1V", "version")]
    {
        assert!(key.parse::<Key>().unwrap_err().contains(cause), "{key}");
    }
}

#[test]
fn numbers_of_any_length_are_encoded_in_order() {
    let long = [125, 126, 127, 300].map(|digits| "1".repeat(digits));
    let mut positive = vec![".001", "0.1", ".11", "1", "1.05", "9", "10", "99999999.5", "123456789012345678901"];
    positive.extend(long.iter().map(String::as_str));
    let negative = positive.iter().rev().map(|number| format!("-{number}"));
    let rising: Vec<String> = negative.chain(["0"].iter().chain(&positive).map(|number| number.to_string())).collect();
    let order = Order::new(Separator::Blanks, Vec::new(), Modifiers { numeric: true, ..Modifiers::default() });
    let encode = |line: &str| {
        let mut encoded = Vec::new();
        order.encode(line.as_bytes(), &mut encoded);
        encoded
    };
    for pair in rising.windows(2) {
        assert!([encode(&pair[0]), vec![u8::MAX]].concat() < encode(&pair[1]), "{pair:?}");
    }
    for (left, right) in [
        ("-0.0", "0"),
        ("+1", ""),
        (" 007.50x", "7.5"),
        ("-7.5000000000000000", "-7.5"),
        ("-.0000000000000000", "0"),
        ("1e3", "1."),
        ("--1", "-"),
    ] {
        assert_eq!(encode(left), encode(right), "{left} and {right}");
    }
}
