//! Seeded inputs, and what the standard library makes of them.

use fastrand::Rng;
use std::collections::BTreeMap;

pub const FORMATS: [&str; 5] = ["lines", "u64", "i64", "f64", "record:100:10"];

pub struct Sample {
    pub input: Vec<u8>,
    pub sorted: Vec<u8>,
}

impl Sample {
    /// A third of the records are repeats of a few.
    pub fn new(format: &str, bytes: usize) -> Self {
        let mut random = Rng::with_seed(bytes as u64);
        let (mut records, mut total): (Vec<Vec<u8>>, usize) = (Vec::new(), 0);
        while total < bytes {
            let record = match format {
                _ if records.len() > 3 && random.u8(..3) == 0 => records[random.usize(..3)].clone(),
                "lines" => (0..random.usize(..60)).map(|_| random.u8(b'a'..=b'd')).chain([b'\n']).collect(),
                "record:100:10" => (0..100).map(|_| random.u8(..)).collect(),
                _ => random.u64(..).to_le_bytes().into(),
            };
            total += record.len();
            records.push(record);
        }
        let input = records.concat();
        let word = |record: &[u8]| <[u8; 8]>::try_from(record).unwrap();
        match format {
            "u64" => records.sort_unstable_by_key(|record| u64::from_le_bytes(word(record))),
            "i64" => records.sort_unstable_by_key(|record| i64::from_le_bytes(word(record))),
            "f64" => {
                records.sort_unstable_by(|a, b| f64::from_le_bytes(word(a)).total_cmp(&f64::from_le_bytes(word(b))))
            }
            _ => records.sort_unstable(),
        }
        Self { input, sorted: records.concat() }
    }
}

/// CRLF, NUL, invalid UTF-8, empty lines, a line of megabytes, and no final newline.
pub fn awkward_lines() -> Vec<u8> {
    let long = |last: u8| [vec![b'm'; 5_000_000], vec![last, b'\n']].concat();
    let short: &[u8] = b"b\r\na\r\n\n\xff\xfe\na\0b\na\0\na\n\ta\na\tb\n\xef\xbb\xbfz\n\xc3\x28\n\n";
    [short, &long(b'b'), &Sample::new("lines", 300_000).input, &long(b'a'), short, b"last"].concat()
}

/// Lines of common and of rare words.
pub fn words(bytes: usize) -> String {
    let (mut random, mut text) = (Rng::with_seed(bytes as u64), String::new());
    while text.len() < bytes {
        let rarity = [10, 1000, 1_000_000][random.usize(..3)];
        text += &format!("w{}{}", random.u32(..rarity), [" ", " ", "\t", "  ", "\n", "\r\n"][random.usize(..6)]);
    }
    text
}

/// As `gleaner wordcount` writes them.
pub fn counts(text: &str) -> String {
    let mut counts = BTreeMap::<&str, u64>::new();
    text.split_whitespace().for_each(|word| *counts.entry(word).or_default() += 1);
    counts.iter().map(|(word, count)| format!("{word}\t{count}\n")).collect()
}

/// It gives a `number` from 1 to its input `count`. The transitions turn each into a `term`, and it puts out their `total`.
pub fn fan_out_net(more_places: &str, transitions: &str) -> String {
    format!(
        r#"
[places]
count = {{ type = "int", input = true }}
number = "int"
expected = "int"
term = "int"
total = {{ type = "int", output = true }}
{more_places}

[transitions.list]
take = "count"
run = "seq {{count}}"
give_each.number = "lines.map(line, int(line))"
give.expected = "size(lines)"
{transitions}
[transitions.add]
take = {{ expected = "expected", all = {{ place = "term", weight = "expected" }} }}
give.total = "sum(all)"
"#
    )
}
