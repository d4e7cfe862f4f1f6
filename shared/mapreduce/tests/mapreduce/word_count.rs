use crate::rig::{AMPLE_MEMORY_BYTES, cases, map, run, scratch, step, words};
use gleaner_mapreduce::{Step, WordCount};
use std::collections::BTreeMap;

fn counted<'a>(words: impl Iterator<Item = &'a str>) -> Vec<u8> {
    let mut counts = BTreeMap::<_, u64>::new();
    words.for_each(|word| *counts.entry(word).or_default() += 1);
    counts.iter().map(|(word, count)| format!("{word}\t{count}\n")).collect::<String>().into_bytes()
}

#[test]
fn words_are_counted_in_order() {
    for (seed, text, chunk_lines, partitions) in cases() {
        let expected = counted(words(&text).map(|(word, _)| word));
        assert!(run(&WordCount, text.as_bytes(), chunk_lines, partitions).concat() == expected, "{seed}");
    }
}

#[test]
fn one_long_line_of_many_distinct_words_is_counted() {
    let mut random = fastrand::Rng::with_seed(1);
    let text: String = (0..400_000).map(|_| format!("{0:01$} ", random.u32(..200_000), random.usize(15..17))).collect();
    let scratch = &mut scratch(AMPLE_MEMORY_BYTES);
    let (run, _) = map(&WordCount, text.as_bytes(), 1, scratch).unwrap();
    let (output, _) = step(&WordCount, Step::Reduce { partition: 0 }, &[run.into()], scratch).unwrap();
    assert!(output == counted(text.split_whitespace()));
}

#[test]
fn odd_bytes_count_as_they_do_in_hadoop() {
    let cases: [(&[u8], &[&str]); _] = [
        (b"a\tb\rc\x0cd\r\n", &["a", "b", "c", "d"]),
        (b"a\x0bb a\0b \xc2\xa0\x1c", &["a\x0bb", "a\0b", "\u{a0}\x1c"]),
        (b"\xef\xbb\xbfa\n\xef\xbb\xbfb", &["a", "\u{feff}b"]),
        (b"\xff \x80 \xe1\x80 \xf0\x90\x80 \xef\xbf\xbd", &["\u{fffd}"; 5]),
        (b"\xed\xa0\x80 \xed\xbf \xed\xa0z", &["\u{fffd}", "\u{fffd}", "\u{fffd}z"]),
        (b"\xc0\x80 \xe0\x80 \xf4\x90 \xed\xa0\x80\x80", &["\u{fffd}\u{fffd}"; 4]),
    ];
    for (text, words) in cases {
        assert_eq!(run(&WordCount, text, 1, 1).concat(), counted(words.iter().copied()), "{text:x?}");
    }
}
