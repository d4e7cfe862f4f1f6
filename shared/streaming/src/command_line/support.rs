//! Which settings are refused, and which deserve a word. Any other is either honoured or leaves the result alone.

use crate::key_fields::KeyFields;
use crate::names::*;
use crate::settings::{Settings, new_name};
use anyhow::Result;
use gleaner_core::bad_input;

/// Hadoop ignores any other `stream.` setting, but here one is likelier to be a typing mistake that spoils the result.
const KNOWN_TO_STREAMING: [&str; 15] = [
    MAP_INPUT_SEPARATOR,
    MAP_OUTPUT_SEPARATOR,
    MAP_KEY_FIELDS,
    REDUCE_INPUT_SEPARATOR,
    REDUCE_OUTPUT_SEPARATOR,
    REDUCE_KEY_FIELDS,
    IGNORE_KEY,
    EXIT_IS_FAILURE,
    REPORTER_PREFIX,
    EXPORT_LIMIT,
    "stream.joindelay.milli",
    "stream.memory.limit",
    "stream.minRecWrittenToEnableSkip_",
    "stream.shipped.hadoopstreaming",
    "stream.tmpdir",
];

/// Classes that are checked where they are used, or that only change how Hadoop gets to the result.
const KNOWN_CLASSES: [&str; 5] = [
    PARTITIONER,
    COMPARATOR,
    "mapreduce.job.map.output.collector.class",
    "mapreduce.job.reduce.shuffle.consumer.plugin.class",
    "mapreduce.outputcommitter.factory.class",
];

/// Refuses a setting under the name that the user gave it, or returns a note if there is anything to say.
pub fn check(name: &str, value: &str) -> Result<Option<String>> {
    if let Some(cause) = refusal(new_name(name), value.trim()) {
        return Err(bad_input!("the setting {name}={value} is not supported: {cause}"));
    }
    Ok(note(name, value)?.map(|note| format!("{name}: {note}")))
}

fn refusal(name: &str, value: &str) -> Option<&'static str> {
    let is_hadoops = name.starts_with("mapred.") || name.starts_with("mapreduce.");
    let is_environment = [MAP_ENVIRONMENT, REDUCE_ENVIRONMENT, TASK_ENVIRONMENT]
        .iter()
        .any(|list| name.strip_prefix(list).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')));
    let (is_refused, cause) = match name {
        "stream.map.input" | "stream.map.output" | "stream.reduce.input" | "stream.reduce.output" => {
            (!value.eq_ignore_ascii_case("text"), "programs read and print only text, which is `-io text`")
        }
        "mapreduce.map.output.key.class"
        | "mapreduce.map.output.value.class"
        | "mapreduce.job.output.key.class"
        | "mapreduce.job.output.value.class" => (short_class(value) != "Text", "keys and values are always Text"),
        INPUT_FORMAT => (short_class(value) != "TextInputFormat", "Hadoop Streaming overwrites it; use -inputformat"),
        "mapred.output.format.class" => (short_class(value) != "TextOutputFormat", "the output is always text"),
        "mapred.output.committer.class" => (!short_class(value).ends_with("FileOutputCommitter"), NO_JAVA),
        "mapred.output.value.groupfn.class" | "mapreduce.job.output.group.comparator.class" => {
            (true, "a reducer is given every line with its own key, and finds the groups itself")
        }
        "textinputformat.record.delimiter" => (true, "a record is always a line"),
        "mapreduce.input.linerecordreader.line.maxlength" => (true, "no line is skipped; let the mapper do that"),
        "mapreduce.input.multipleinputs.dir.formats" | "mapreduce.input.multipleinputs.dir.mappers" => {
            (true, "a job has one mapper, which can tell its inputs apart by $mapreduce_map_input_file")
        }
        INPUTS => (true, "use -input"),
        "mapreduce.job.working.dir" => (true, "paths are relative to the current folder"),
        "fs.defaultFS" => (value != "local" && !value.starts_with("file:"), "only this machine's files can be read"),
        "mapreduce.fileoutputcommitter.marksuccessfuljobs" => {
            (value.eq_ignore_ascii_case("false"), "_SUCCESS is always written")
        }
        "mapred.textoutputformat.ignoreseparator" => {
            (value.eq_ignore_ascii_case("true"), "the separator is always written, as in Apache's Hadoop")
        }
        _ if is_environment => (value.contains('$'), "variables in it are not expanded; spell the value out"),
        _ if name.starts_with("stream.") => {
            (!KNOWN_TO_STREAMING.contains(&name), "it is not among the `stream.` settings of docs/mapreduce.md")
        }
        _ if name.starts_with("aggregator.descriptor") => (true, NO_JAVA),
        _ => (is_hadoops && name.ends_with(".class") && !KNOWN_CLASSES.contains(&name), NO_JAVA),
    };
    is_refused.then_some(cause)
}

pub const NO_JAVA: &str = "Gleaner runs programs, and no Java classes";

fn note(name: &str, value: &str) -> Result<Option<String>> {
    Ok(match new_name(name) {
        COMPARATOR_OPTIONS | PARTITIONER_OPTIONS => {
            let ignored = KeyFields::parse(name, value)?.ignored.join(" ");
            (!ignored.is_empty()).then(|| format!("`{ignored}` has no effect, as in Hadoop; -k, -n, -r and -nr do"))
        }
        "mapreduce.map.failures.maxpercent"
        | "mapreduce.reduce.failures.maxpercent"
        | "mapreduce.map.skip.maxrecords"
        | "mapreduce.reduce.skip.maxgroups" => (value.trim() != "0")
            .then(|| "nothing is left out here; a task that keeps failing fails the job".to_owned()),
        _ if name.ends_with(".separator") && value == r"\t" => {
            Some(r"\t is a backslash and a t, as in Hadoop; a shell writes a tab as $'\t'".to_owned())
        }
        _ => None,
    })
}

/// Hadoop would put the value of `${name}` in its place, if it has one.
pub fn refuse_references(settings: &Settings) -> Result<()> {
    let has_value = |name: &str| {
        settings.get(new_name(name)).is_some()
            || ["env.", "user.", "mapred"].iter().any(|known| name.starts_with(known))
    };
    let is_for_java = |name: &str| name.starts_with("yarn.") || name.ends_with("opts") || name == JOB_NAME;
    for (name, value) in settings.iter().filter(|(name, _)| !is_for_java(name)) {
        let mut references = value.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
        if let Some(other) = references.find(|other| has_value(other)) {
            return Err(bad_input!("the setting {name}={value} is not supported: ${{{other}}} is not expanded"));
        }
    }
    Ok(())
}
