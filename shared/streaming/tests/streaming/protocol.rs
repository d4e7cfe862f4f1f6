//! What programs are given, and what becomes of what they print.

use crate::rig::run;
use fastrand::Rng;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

const SUM: &str =
    r#"awk -F'\t' '$1 != k && NR > 1 { print k "\t" n; n = 0 } { k = $1; n += $2 } END { print k "\t" n }'"#;
const COMPARATOR: &str = "-Dmapred.output.key.comparator.class=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator";

/// Four inputs, each too large for a task's memory.
fn inputs(mut line: impl FnMut(&mut Rng) -> String) -> Vec<String> {
    let mut random = Rng::with_seed(1);
    (0..4).map(|_| (0..5000).map(|_| line(&mut random) + "\n").collect()).collect()
}

fn pairs(inputs: &[String]) -> impl Iterator<Item = (&str, &str)> {
    inputs.iter().flat_map(|input| input.lines()).map(|line| line.split_once('\t').unwrap())
}

#[test]
fn equal_keys_reach_the_reducer_in_the_order_of_the_input() {
    let inputs = inputs(|random| format!("{}\t{}", random.u8(..50), random.u32(..)));
    let mut expected: Vec<_> = pairs(&inputs).collect();
    expected.sort_by_key(|(key, _)| *key);
    let expected: String = expected.iter().map(|(key, value)| format!("{key}\t{value}\n")).collect();
    assert!(run(&["-mapper", "cat", "-reducer", "cat"], &inputs).unwrap().texts() == [expected]);
}

#[test]
fn a_combiner_runs_once_for_each_map_and_changes_nothing() {
    let inputs = inputs(|random| format!("w{}\t{}", random.u16(..300), random.u8(..)));
    let plain = run(&["-reducer", SUM, "-numReduceTasks", "3"], &inputs).unwrap();
    let combined = run(&["-reducer", SUM, "-numReduceTasks", "3", "-combiner", SUM], &inputs).unwrap();
    assert_eq!(plain.texts(), combined.texts());
    let counters = &combined.counters["Map-Reduce Framework"];
    assert_eq!([counters["Combine input records"], counters["Combine output records"]], [20_000, 4 * 300]);
    assert_eq!([counters["Reduce input groups"], counters["Reduce output records"]], [300, 300]);
}

#[test]
fn a_combiner_keeps_a_secondary_sort() {
    let inputs = inputs(|random| format!("{}\t{}\tv", random.u8(..9), random.i16(..)));
    let order =
        ["-Dstream.num.map.output.key.fields=2", COMPARATOR, "-Dmapred.text.key.comparator.options=-k1,1 -k2nr"];
    let plain = [&order[..], &["--reducers=2"]].concat();
    let combined = run(&[&plain[..], &["-combiner", "cat"]].concat(), &inputs).unwrap();
    assert!(combined.parts == run(&plain, &inputs).unwrap().parts);
}

#[test]
fn keys_that_compare_equal_each_stay_as_they_are() {
    let outcome = run(&[COMPARATOR, "-Dmapred.text.key.comparator.options=-n"], &["2\ta\n01\tb\n1\tc\n"]).unwrap();
    assert_eq!(outcome.texts(), ["01\tb\n1\tc\n2\ta\n"]);
}

#[test]
fn aggregate_counts_more_distinct_values_than_fit_in_memory() {
    let inputs = inputs(|random| format!("UniqValueCount:{}\t{}", random.u8(..3), random.u16(..)));
    let mut distinct: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    pairs(&inputs).for_each(|(key, value)| _ = distinct.entry(&key[15..]).or_default().insert(value));
    let expected: String = distinct.iter().map(|(name, values)| format!("{name}\t{}\n", values.len())).collect();
    assert_eq!(run(&["-reducer", "aggregate"], &inputs).unwrap().texts(), [expected]);
}

#[test]
fn a_programs_lines_end_as_hadoops_do_and_always_gain_a_separator() {
    let outcome = run(&["-mapper", r"printf 'b\r\na\tx\r\377\n\nc'", "-reducer", r"tr '\t' ="], &[""]).unwrap();
    assert_eq!(outcome.parts, [b"=\t\na=x\t\nb=\t\nc=\t\n\xff=\t\n"]);
}

#[test]
fn each_separator_applies_where_hadoop_applies_it() {
    let settings = [
        "-Dstream.map.output.field.separator=::",
        "-Dstream.reduce.input.field.separator=,",
        "-Dstream.reduce.output.field.separator=,",
        "-Dstream.num.reduce.output.key.fields=2",
        "-Dmapreduce.output.textoutputformat.separator=|",
    ];
    let outcome = run(&[&settings[..], &["-reducer", "cat"]].concat(), &["b::1,2,3\na::x::y\n"]).unwrap();
    assert_eq!(outcome.texts(), ["a,x::y|\nb,1|2,3\n"]);
}

#[test]
fn with_no_reducer_each_map_makes_an_unsorted_part() {
    let outcome = run(&["-mapper", "cat", "-combiner", "false", "-reducer", "NONE"], &["b\na\t1\n", "c"]).unwrap();
    assert_eq!(outcome.texts(), ["b\t\na\t1\n", "c\t\n"]);
}

#[test]
fn what_a_reducer_with_no_input_prints_is_dropped() {
    assert_eq!(
        run(&["-reducer", "grep -c a", "--reducers=2", "-Dstream.non.zero.exit.is.failure=false"], &["a\n"])
            .unwrap()
            .texts(),
        ["1\t\n", ""]
    );
}

#[test]
fn settings_are_exported_under_new_and_old_names() {
    let settings = ["-D", "my.own-setting=a b", "-cmdenv", "A=1 B=2", "-cmdenv", "C=x y", "-Dmapred.child.env=D=4,E=5"];
    let mapped = run(&[&settings[..], &["-mapper", "env", "-Dmapred.reduce.tasks=0"]].concat(), &["", "abc"]).unwrap();
    let reduced = run(&["-reducer", "env", "-numReduceTasks", "2"], &["b"]).unwrap();
    let of_map = "my_own_setting=a b;A=1;B=2;C=x y;E=5;mapreduce_map_input_file=in/1;map_input_file=in/1;\
        mapreduce_map_input_start=0;map_input_length=3;mapreduce_task_partition=1;mapreduce_job_id=job_0_0007;\
        mapreduce_task_id=task_0_0007_m_000001;mapreduce_job_reduces=0;mapreduce_task_ismap=true";
    let of_reduce = "mapred_task_id=attempt_0_0007_r_000001_0;mapred_reduce_tasks=2;mapred_task_is_map=false";
    for (outcome, expected) in [(mapped, of_map), (reduced, of_reduce)] {
        let printed = String::from_utf8_lossy(&outcome.parts[1]);
        expected.split(';').for_each(|pair| assert!(printed.lines().any(|line| line.trim_end() == pair), "{pair}"));
    }
}

#[test]
fn counters_add_up_and_malformed_ones_are_ignored() {
    let reports = r"reporter:counter:g,n,5\nreporter:counter:g,n,-2 \r\nreporter:counter:g,x,y\nreporter:counter:g,a,b,1\nlog\nreporter:counter:g,last,1";
    let outcome = run(&["-mapper", &format!("sh -c 'printf \"{reports}\" >&2'")], &["", ""]).unwrap();
    assert_eq!(outcome.counters["g"], [("last".into(), 2), ("n".into(), 6)].into());
}

#[test]
fn a_compressed_part_is_a_whole_file_even_when_empty_unless_it_is_lazy() {
    type Decoder = for<'a> fn(&'a [u8]) -> Box<dyn Read + 'a>;
    let codecs: [(&str, Decoder); 4] = [
        ("GzipCodec", |part| Box::new(flate2::read::GzDecoder::new(part))),
        ("DefaultCodec", |part| Box::new(flate2::read::ZlibDecoder::new(part))),
        ("BZip2Codec", |part| Box::new(bzip2::read::BzDecoder::new(part))),
        ("ZStandardCodec", |part| Box::new(zstd::Decoder::new(part).unwrap())),
    ];
    for (codec, decoder) in codecs {
        let codec = format!("-Dmapred.output.compression.codec=org.apache.hadoop.io.compress.{codec}");
        let arguments = ["-Dmapred.output.compress=true", &codec, "--reducers=2", "-lazyOutput"];
        let parts = run(&arguments[..3], &["a\t1\n"]).unwrap().parts;
        let texts: Vec<String> = parts.iter().map(|part| std::io::read_to_string(decoder(part)).unwrap()).collect();
        assert!(texts == ["a\t1\n", ""] && !parts[1].is_empty(), "{codec}");
        assert_eq!(run(&arguments, &["a\t1\n"]).unwrap().parts, [&parts[0][..], &[]], "{codec}");
    }
}

#[test]
fn the_manuals_example_counts_words() {
    let example = |name| format!("python3 {}/../../docs/examples/{name}", env!("CARGO_MANIFEST_DIR"));
    let (mapper, reducer) = (example("count_mapper.py"), example("count_reducer.py"));
    let outcome =
        run(&["--mapper", &mapper, "--combiner", &reducer, "--reducer", &reducer], &["b a b\n\n", "a b"]).unwrap();
    assert_eq!(outcome.texts(), ["a\t2\nb\t3\n"]);
    assert_eq!(outcome.counters["Text"]["Empty lines"], 1);
}
