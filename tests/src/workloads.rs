//! One small job of each kind, with its right output, for the tests that disturb a grid.

use crate::{Desk, Sample, counts, fan_out_net, words};
use std::collections::BTreeMap;
use std::fs;
use std::sync::LazyLock;

const SWEEP_TASKS: usize = 24;
const PAIRED_FILES: usize = 7;
const FLOW_TASKS: usize = 12;

static LINES: LazyLock<Sample> = LazyLock::new(|| Sample::new("lines", 3_000_000));
static WORDS: LazyLock<String> = LazyLock::new(|| words(1_000_000));
static COUNTS: LazyLock<String> = LazyLock::new(|| counts(&[WORDS.as_str(); 3].join("\n")));

const MEASURING: &str = r#"
[transitions.write]
take = "number"
run = "seq {number} 9999"
give.listing = "stdout"

[transitions.measure]
take = "listing"
run = "wc -l"
input = "listing"
give.term = "int(lines[0])"
"#;

/// Its command writes `out`.
pub struct Workload {
    pub name: &'static str,
    pub line: String,
    /// By their paths. A folder may hold other files too, such as a table of times.
    expected: BTreeMap<String, Vec<u8>>,
}

impl Workload {
    /// Writes the inputs of all, and returns both plans of sort, word count, Streaming, a sweep, pairs and a workflow.
    pub fn all(desk: &Desk) -> Vec<Self> {
        let (sample, text, short_text) = (&*LINES, &*WORDS, words(200_000));
        desk.write("lines", &sample.input);
        desk.write("words", text);
        let lines: Vec<&str> = short_text.split_inclusive('\n').collect();
        for (number, lines) in lines.chunks(lines.len().div_ceil(8)).enumerate() {
            desk.write(&format!("texts/{number}"), lines.concat());
        }
        desk.script("split.sh", r#"tr -s ' \t\r' '\n' | sed -n '/./s/$/\t1/p'"#);
        desk.script("sum.sh", r#"awk -F'\t' '$1 != key { if (NR > 1) print key "\t" sum; key = $1; sum = 0 } { sum += $2 } END { if (NR) print key "\t" sum }'"#);
        // Some results travel inside messages, and some are too large to.
        desk.script("head.sh", "echo $1; head -c $(($1 * 4000)) words > start; sleep 0.02");
        let paired = |number: usize| format!("file {number}\n").repeat(1 + number * 500);
        (0..PAIRED_FILES).for_each(|number| desk.write(&format!("paired/{number}"), paired(number)));
        desk.write("net.toml", fan_out_net(r#"listing = "file""#, MEASURING));

        let heads = (1..=SWEEP_TASKS).flat_map(|number| {
            [
                (format!("out/{number}/stdout"), format!("{number}\n").into()),
                (format!("out/{number}/start"), text.as_bytes()[..number * 4000].into()),
            ]
        });
        let pairs = (0..PAIRED_FILES).flat_map(|a| (a + 1..PAIRED_FILES).map(move |b| paired(a) + &paired(b)));
        let pairs = pairs.zip(1..).map(|(both, number)| (format!("out/{number}/stdout"), both.into()));
        let total: usize = (1..=FLOW_TASKS).map(|first| 10_000 - first).sum();
        let one = |path: &str, content: &[u8]| BTreeMap::from([(path.to_owned(), content.to_vec())]);
        let new = |name, line: &str, expected| Self { name, line: format!("gleaner {line}"), expected };
        vec![
            new("sort", "sort lines --blocks 24 --memory 8M -o out", one("out", &sample.sorted)),
            new("tournament", "sort lines --plan tournament --blocks 7 -o out", one("out", &sample.sorted)),
            new("word count", "wordcount words words words -o out", one("out", COUNTS.as_bytes())),
            new(
                "Streaming",
                "mapreduce --input texts --output out --mapper ./split.sh --reducer ./sum.sh --reducers 1",
                one("out/part-00000", counts(&short_text).as_bytes()),
            ),
            new(
                "sweep",
                &format!("run --array 1-{SWEEP_TASKS} --file words -o out -- ./head.sh {{}}"),
                heads.collect(),
            ),
            new("pairs", "pairs paired -o out -- cat {a} {b}", pairs.collect()),
            new("workflow", &format!("flow run net.toml --input count={FLOW_TASKS} -o out"), {
                one("out/outputs.json", format!(r#"{{"total":[{total}]}}"#).as_bytes())
            }),
        ]
    }

    pub fn named(desk: &Desk, name: &str) -> Self {
        Self::all(desk).into_iter().find(|workload| workload.name == name).unwrap()
    }

    /// What is wrong with the output, if anything.
    pub fn fault(&self, desk: &Desk) -> Option<String> {
        self.expected.iter().find_map(|(path, expected)| {
            let Ok(mut found) = fs::read(desk.path(path)) else { return Some(format!("{}: no {path}", self.name)) };
            if path.ends_with(".json") {
                found.retain(|byte| !byte.is_ascii_whitespace());
            }
            (found != *expected).then(|| format!("{}: {path} is wrong, with {} bytes", self.name, found.len()))
        })
    }

    /// Checks the output, and removes it.
    #[track_caller]
    pub fn take_output(&self, desk: &Desk) {
        assert_eq!(self.fault(desk), None);
        Self::remove_output(desk);
    }

    pub fn remove_output(desk: &Desk) {
        let _ = fs::remove_file(desk.path("out")).or_else(|_| fs::remove_dir_all(desk.path("out")));
    }
}
