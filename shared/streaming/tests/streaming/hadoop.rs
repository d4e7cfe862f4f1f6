//! Answers that Hadoop 3.5.0 gave with its local runner.
//!
//! Its input formats, partitioners, comparator, `aggregate` and output format were the real ones. A Java mapper stood
//! in for Streaming's with `cat`.

use crate::rig::run;
use std::collections::BTreeMap;

#[derive(serde::Deserialize)]
struct Case {
    name: String,
    arguments: Vec<String>,
    input: String,
    parts: Vec<String>,
    /// Those above zero.
    counters: BTreeMap<String, i64>,
}

#[test]
fn parts_and_counters_are_those_of_hadoop() {
    for case in serde_json::from_str::<Vec<Case>>(include_str!("hadoop.json")).unwrap() {
        for mapper in [&[][..], &["-mapper", "cat"]] {
            let arguments: Vec<&str> = case.arguments.iter().map(String::as_str).chain(mapper.to_vec()).collect();
            let outcome = run(&arguments, &[&case.input]).unwrap();
            assert_eq!(outcome.texts(), case.parts, "{}", case.name);
            let mut counters = outcome.counters["Map-Reduce Framework"].clone();
            counters.retain(|_, amount| *amount > 0);
            assert_eq!(counters, case.counters, "{}", case.name);
        }
    }
}
