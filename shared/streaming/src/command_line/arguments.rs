//! The flags in Gleaner's spelling.

#[derive(clap::Args, Debug)]
#[command(after_help = "Hadoop's spelling works too: -input, -numReduceTasks, -files, -cmdenv, -D and the rest.

Examples:
  gleaner mapreduce --input books/ --output counts --mapper ./map.py --reducer ./reduce.py --reducers 4
  gleaner mapreduce -files map.py -input 'logs/2026-*' -output totals -mapper 'python3 map.py' -reducer aggregate")]
pub struct StreamingArgs {
    /// Files, folders and globs. Names that start with _ or . are skipped
    #[arg(long = "input", value_name = "IN", num_args = 1.., required = true)]
    pub(super) inputs: Vec<String>,
    /// A new folder, for part-00000 and the rest
    #[arg(short, long, value_name = "DIR")]
    pub(super) output: String,
    /// Reads lines, and prints a key, a tab and a value on each of its own [default: the lines as they are]
    #[arg(long, value_name = "CMD")]
    pub(super) mapper: Option<String>,
    /// Reads the mappers' lines, sorted by key. Or `aggregate`, or `NONE` [default: the lines as they are]
    #[arg(long, value_name = "CMD")]
    pub(super) reducer: Option<String>,
    /// Reduces each mapper's lines before they travel
    #[arg(long, value_name = "CMD")]
    pub(super) combiner: Option<String>,
    /// How many parts to write. With 0, each mapper's output is a part [default: 1]
    #[arg(long, value_name = "N")]
    pub(super) reducers: Option<u32>,
    /// Put this file or folder in each task's folder
    #[arg(long = "file", value_name = "PATH[#NAME]")]
    pub(super) files: Vec<String>,
    /// Unpack this zip, jar or tar into a folder in each task's folder
    #[arg(long = "archive", value_name = "PATH[#NAME]")]
    pub(super) archives: Vec<String>,
    /// Set a variable for the programs
    #[arg(long = "env", value_name = "NAME=VALUE")]
    pub(super) environment: Vec<String>,
    /// One of Hadoop's settings, or one of your own for the programs to read
    #[arg(short = 'D', long = "set", value_name = "NAME=VALUE")]
    pub(super) settings: Vec<String>,
    /// HashPartitioner or KeyFieldBasedPartitioner
    #[arg(long, value_name = "CLASS")]
    pub(super) partitioner: Option<String>,
    /// TextInputFormat, KeyValueTextInputFormat or NLineInputFormat
    #[arg(long, value_name = "CLASS")]
    pub(super) input_format: Option<String>,
    /// Only TextOutputFormat
    #[arg(long, value_name = "CLASS")]
    pub(super) output_format: Option<String>,
    /// Write no file for an empty part
    #[arg(long)]
    pub(super) lazy_output: bool,
}
