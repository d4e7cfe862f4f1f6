//! `gleaner sort`.

use super::launch::{JobOptions, Target, job_name};
use crate::files::{Output, read_inputs};
use crate::planned::{PlannedJob, Venue};
use crate::sort_plan;
use anyhow::Result;
use clap::builder::{OsStringValueParser, TypedValueParser, UnknownArgumentValueParser};
use clap::{Arg, ArgAction, Args, ValueEnum};
use gleaner_core::bad_input;
use gleaner_kernels::{Collation, Format, OrderOptions, Splitters};
use gleaner_keys::{Key, Modifiers, Separator};
use gleaner_scheduler::bags::Tournament;
use std::ffi::OsString;
use std::path::PathBuf;

/// The paper's choice.
const TOURNAMENT_BLOCKS: u32 = 8;

#[derive(Args)]
#[command(after_help = "Examples:
  gleaner sort names.txt -o sorted.txt
  gleaner sort sales.csv -t, -k3,3nr -k1,1 -o largest.csv
  gleaner sort logs/ old.log.gz -o all.log.zst --memory 2G
  gleaner sort keys.bin -o keys.bin --format u64")]
// To GNU sort, -h is an order.
#[command(disable_help_flag = true, args = unsupported_orders())]
pub struct SortArgs {
    /// Files and folders, or - for standard input. Names that end in .gz, .zst or .bz2 are decompressed
    #[arg(value_name = "IN", default_value = "-")]
    inputs: Vec<PathBuf>,
    /// The file to write, or - for standard output. It may be one of the inputs, and may end in .gz, .zst or .bz2
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// lines (in byte order), u64, i64, f64 (little-endian) or record:LENGTH:KEYLENGTH
    #[arg(long, default_value = "lines")]
    format: Format,
    #[command(flatten)]
    order: OrderArgs,
    /// How the sort is divided into tasks
    #[arg(long, value_enum, ignore_case = true, default_value = "auto")]
    plan: Plan,
    /// How many blocks to sort apart [default: 8 for a tournament, otherwise by size]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(Splitters::BUCKETS_MAX)))]
    blocks: Option<u32>,
    /// Print help
    #[arg(long, action = ArgAction::Help)]
    help: (),
    #[command(flatten)]
    job: JobOptions,
}

// As in GNU sort, a flag may be repeated.
#[derive(Args)]
pub(super) struct OrderArgs {
    /// The byte between fields, or \t or \0 [default: a field starts where blanks do]
    #[arg(short = 't', long, value_name = "SEP", allow_hyphen_values = true)]
    #[arg(value_parser = OsStringValueParser::new().try_map(parse_separator))]
    field_separator: Option<Separator>,
    /// Sort by FIELD[.CHARACTER][bfnr][,FIELD[.CHARACTER][bfnr]], such as 2,2n. Later keys break ties
    #[arg(short, long = "key", value_name = "KEY")]
    keys: Vec<Key>,
    /// Compare the decimal numbers that keys start with
    #[arg(short, long, overrides_with = "numeric_sort")]
    numeric_sort: bool,
    /// Put the highest first
    #[arg(short, long, overrides_with = "reverse")]
    reverse: bool,
    /// Keep only the first of the lines with equal keys
    #[arg(short, long, overrides_with = "unique")]
    unique: bool,
    /// Keep lines with equal keys in the order of the input
    #[arg(short, long, overrides_with = "stable")]
    stable: bool,
    /// Skip the blanks that a field starts with
    #[arg(short = 'b', long, overrides_with = "ignore_leading_blanks")]
    ignore_leading_blanks: bool,
    /// Compare a to z as A to Z
    #[arg(short = 'f', long, overrides_with = "ignore_case")]
    ignore_case: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Plan {
    /// Sample, partition, and sort each part
    Auto,
    /// Sort each block, then merge every pair of blocks
    Tournament,
}

impl SortArgs {
    pub fn run(self) -> Result<()> {
        let Self { inputs, output, format, order, plan, blocks, job, help: () } = self;
        let collation = order.collation(format)?;
        if plan == Plan::Tournament && collation.heeds_input_order() {
            let cause = match collation.is_unique() {
                true => "-u, because each of its blocks must keep its number of lines",
                false => "-s, because its merges lose the order of the input",
            };
            return Err(bad_input!("a tournament cannot sort with {cause}; use --plan auto"));
        }
        if plan == Plan::Tournament && blocks > Some(Tournament::BLOCKS_MAX) {
            let limit = Tournament::BLOCKS_MAX;
            return Err(bad_input!(
                "a tournament takes at most {limit} blocks, because it merges every pair; use --plan auto"
            ));
        }
        let name = job_name("sort", &inputs);
        job.run(
            &output,
            |path| Output::create(path).map(Target::Joined),
            |link, budget| {
                let venue = Venue::of(link);
                let (input, files) = read_inputs(&inputs, format, budget)?;
                let planned = match plan {
                    Plan::Auto => sort_plan::sample_sort(collation, input, blocks, venue, budget),
                    Plan::Tournament => sort_plan::tournament(collation, input, blocks.unwrap_or(TOURNAMENT_BLOCKS)),
                };
                Ok((PlannedJob { name, ..planned? }, files))
            },
        )
    }
}

impl OrderArgs {
    pub(super) fn collation(self, format: Format) -> Result<Collation> {
        let global = Modifiers {
            skip_start_blanks: self.ignore_leading_blanks,
            skip_end_blanks: self.ignore_leading_blanks,
            fold_case: self.ignore_case,
            numeric: self.numeric_sort,
            reverse: self.reverse,
        };
        let separator = self.field_separator.unwrap_or_default();
        let options = OrderOptions { separator, keys: self.keys, global, stable: self.stable, unique: self.unique };
        Collation::new(format, options).map_err(|cause| bad_input!("{cause}"))
    }
}

fn parse_separator(text: OsString) -> Result<Separator, &'static str> {
    let byte = match text.as_encoded_bytes() {
        [byte] => *byte,
        br"\t" => b'\t',
        br"\0" => 0,
        // clap takes the sign in `-t=` for the start of the value.
        [] if std::env::args_os().any(|argument| argument.as_encoded_bytes().ends_with(b"t=")) => b'=',
        _ => return Err(r"expected one byte, \t or \0"),
    };
    Ok(Separator::Bytes(vec![byte]))
}

fn unsupported_orders() -> [Arg; Modifiers::UNSUPPORTED.len()] {
    Modifiers::UNSUPPORTED.map(|(letter, name)| {
        let refusal = UnknownArgumentValueParser::suggest(format!("-{letter} (--{name}) is not supported"));
        Arg::new(name).short(letter).long(name).hide(true).action(ArgAction::SetTrue).value_parser(refusal)
    })
}
