//! The names of Hadoop's settings and classes.

pub const JOB_ID: &str = "mapreduce.job.id";
pub const JOB_NAME: &str = "mapreduce.job.name";
pub const REDUCERS: &str = "mapreduce.job.reduces";
pub const MAPS: &str = "mapreduce.job.maps";
pub const MAP_ATTEMPTS: &str = "mapreduce.map.maxattempts";
pub const REDUCE_ATTEMPTS: &str = "mapreduce.reduce.maxattempts";
pub const FILES: &str = "mapreduce.job.cache.files";
pub const ARCHIVES: &str = "mapreduce.job.cache.archives";
pub const MAP_ENVIRONMENT: &str = "mapreduce.map.env";
pub const REDUCE_ENVIRONMENT: &str = "mapreduce.reduce.env";
pub const TASK_ENVIRONMENT: &str = "mapred.child.env";

pub const TASK_ID: &str = "mapreduce.task.id";
pub const ATTEMPT_ID: &str = "mapreduce.task.attempt.id";
pub const TASK_NUMBER: &str = "mapreduce.task.partition";
pub const IS_MAP: &str = "mapreduce.task.ismap";
pub const INPUT_FILE: &str = "mapreduce.map.input.file";
pub const INPUT_START: &str = "mapreduce.map.input.start";
pub const INPUT_LENGTH: &str = "mapreduce.map.input.length";

pub const INPUTS: &str = "mapreduce.input.fileinputformat.inputdir";
pub const INPUT_FORMAT: &str = "mapred.input.format.class";
pub const RECURSIVE: &str = "mapreduce.input.fileinputformat.input.dir.recursive";
pub const SPLIT_MIN: &str = "mapreduce.input.fileinputformat.split.minsize";
pub const SPLIT_MAX: &str = "mapreduce.input.fileinputformat.split.maxsize";
pub const LINES_PER_MAP: &str = "mapreduce.input.lineinputformat.linespermap";
pub const INPUT_KEY_SEPARATOR: &str = "mapreduce.input.keyvaluelinerecordreader.key.value.separator";

pub const PARTITIONER: &str = "mapred.partitioner.class";
pub const PARTITIONER_OPTIONS: &str = "mapreduce.partition.keypartitioner.options";
pub const COMPARATOR: &str = "mapreduce.job.output.key.comparator.class";
pub const COMPARATOR_OPTIONS: &str = "mapreduce.partition.keycomparator.options";
pub const KEY_FIELD_SEPARATOR: &str = "mapreduce.map.output.key.field.separator";

pub const OUTPUT: &str = "mapreduce.output.fileoutputformat.outputdir";
pub const OUTPUT_SEPARATOR: &str = "mapreduce.output.textoutputformat.separator";
pub const COMPRESS: &str = "mapreduce.output.fileoutputformat.compress";
pub const CODEC: &str = "mapreduce.output.fileoutputformat.compress.codec";

pub const MAP_INPUT_SEPARATOR: &str = "stream.map.input.field.separator";
pub const MAP_OUTPUT_SEPARATOR: &str = "stream.map.output.field.separator";
pub const MAP_KEY_FIELDS: &str = "stream.num.map.output.key.fields";
pub const REDUCE_INPUT_SEPARATOR: &str = "stream.reduce.input.field.separator";
pub const REDUCE_OUTPUT_SEPARATOR: &str = "stream.reduce.output.field.separator";
pub const REDUCE_KEY_FIELDS: &str = "stream.num.reduce.output.key.fields";
pub const IGNORE_KEY: &str = "stream.map.input.ignoreKey";
pub const EXIT_IS_FAILURE: &str = "stream.non.zero.exit.is.failure";
pub const REPORTER_PREFIX: &str = "stream.stderr.reporter.prefix";
pub const EXPORT_LIMIT: &str = "stream.jobconf.truncate.limit";

/// Old names, and what they are now.
pub const RENAMED: &[(&str, &str)] = &[
    ("fs.default.name", "fs.defaultFS"),
    ("key.value.separator.in.input.line", INPUT_KEY_SEPARATOR),
    ("map.input.file", INPUT_FILE),
    ("map.input.length", INPUT_LENGTH),
    ("map.input.start", INPUT_START),
    ("map.output.key.field.separator", KEY_FIELD_SEPARATOR),
    ("mapred.cache.archives", ARCHIVES),
    ("mapred.cache.files", FILES),
    ("mapred.input.dir", INPUTS),
    ("mapred.input.dir.formats", "mapreduce.input.multipleinputs.dir.formats"),
    ("mapred.input.dir.mappers", "mapreduce.input.multipleinputs.dir.mappers"),
    ("mapred.input.dir.recursive", RECURSIVE),
    ("mapred.job.id", JOB_ID),
    ("mapred.job.map.memory.mb", "mapreduce.map.memory.mb"),
    ("mapred.job.name", JOB_NAME),
    ("mapred.job.queue.name", "mapreduce.job.queuename"),
    ("mapred.job.reduce.memory.mb", "mapreduce.reduce.memory.mb"),
    ("mapred.line.input.format.linespermap", LINES_PER_MAP),
    ("mapred.linerecordreader.maxlength", "mapreduce.input.linerecordreader.line.maxlength"),
    ("mapred.map.child.env", MAP_ENVIRONMENT),
    ("mapred.map.max.attempts", MAP_ATTEMPTS),
    ("mapred.map.tasks", MAPS),
    ("mapred.mapoutput.key.class", "mapreduce.map.output.key.class"),
    ("mapred.mapoutput.value.class", "mapreduce.map.output.value.class"),
    ("mapred.max.map.failures.percent", "mapreduce.map.failures.maxpercent"),
    ("mapred.max.reduce.failures.percent", "mapreduce.reduce.failures.maxpercent"),
    ("mapred.max.split.size", SPLIT_MAX),
    ("mapred.min.split.size", SPLIT_MIN),
    ("mapred.output.compress", COMPRESS),
    ("mapred.output.compression.codec", CODEC),
    ("mapred.output.dir", OUTPUT),
    ("mapred.output.key.class", "mapreduce.job.output.key.class"),
    ("mapred.output.key.comparator.class", COMPARATOR),
    ("mapred.output.value.class", "mapreduce.job.output.value.class"),
    ("mapred.reduce.child.env", REDUCE_ENVIRONMENT),
    ("mapred.reduce.max.attempts", REDUCE_ATTEMPTS),
    ("mapred.reduce.tasks", REDUCERS),
    ("mapred.skip.map.max.skip.records", "mapreduce.map.skip.maxrecords"),
    ("mapred.skip.reduce.max.skip.groups", "mapreduce.reduce.skip.maxgroups"),
    ("mapred.task.id", ATTEMPT_ID),
    ("mapred.task.is.map", IS_MAP),
    ("mapred.task.partition", TASK_NUMBER),
    ("mapred.task.timeout", "mapreduce.task.timeout"),
    ("mapred.text.key.comparator.options", COMPARATOR_OPTIONS),
    ("mapred.text.key.partitioner.options", PARTITIONER_OPTIONS),
    ("mapred.textoutputformat.separator", OUTPUT_SEPARATOR),
    ("mapred.tip.id", TASK_ID),
    ("mapred.working.dir", "mapreduce.job.working.dir"),
];

/// One of Hadoop's own classes without its package, since each has several. Any other class keeps its package.
pub fn short_class(class: &str) -> &str {
    let class = class.trim();
    class.strip_prefix("org.apache.hadoop.").and_then(|rest| rest.rsplit('.').next()).unwrap_or(class)
}
