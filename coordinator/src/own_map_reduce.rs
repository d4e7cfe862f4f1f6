//! A user's own MapReduce job. On a grid, their program is also the tasks' program.

use crate::budget::Budget;
use crate::commands::{JobOptions, Target, require_finished};
use crate::cores::OwnCode;
use crate::delivery::Delivery;
use crate::files::Output;
use crate::map_reduce_plan::LinesJob;
use crate::planned::Venue;
use crate::programs::Shipper;
use anyhow::Result;
use gleaner_core::{Counters, Data, Encoded, Needs, Program, Sink, machine};
use gleaner_mapreduce::{MapReduce, Scratch, Step, combines, is_ordered, perform};
use gleaner_steps::{Computation, own};
use std::any::type_name;
use std::env;
use std::path::{Path, PathBuf};

/// Set, to the job's type, for the copy of the program that performs one step.
const STEP_VARIABLE: &str = "GLEANER_MAP_REDUCE_STEP";

/// Runs a job over the lines of files and folders, and writes its result to `output`, or with `-` to standard output.
/// It runs on the grid that `gleaner login` chose, or else on this machine, and returns the job's counters.
///
/// On a grid, workers start this same program with the same arguments, in a sandbox without your files. There, the call
/// for the step's type of job does not return, and any before it do nothing. So read no files before the last call.
///
/// `GLEANER_LOCAL=1` keeps the job on this machine. `GLEANER_MEMORY=512M` does what `--memory` does for a command.
pub fn map_reduce<J: MapReduce>(job: J, inputs: &[impl AsRef<Path>], output: impl AsRef<Path>) -> Result<Counters> {
    match env::var(STEP_VARIABLE) {
        Ok(wanted) if wanted == type_name::<J>() => {
            own::serve(&crate::files::standard_input_file()?, |job, step, inputs, output, scratch| {
                perform(&job.decode::<J>()?, step, inputs, output, scratch)
            })?;
            std::process::exit(0)
        }
        Ok(_) => return Ok(Counters::new()),
        Err(_) => {}
    }
    let inputs: Vec<PathBuf> = inputs.iter().map(|path| path.as_ref().into()).collect();
    let steps = |step: &Step, inputs: &[Data], output: &mut dyn Sink, scratch: &mut Scratch| {
        perform(&job, step, inputs, output, scratch)
    };
    let plan = |venue: Venue, budget: &Budget| {
        let (program, mut shipper) = (env::current_exe()?, Shipper::new(venue, 0));
        let mut lines =
            LinesJob::new(Computation::Own(Encoded::new(&job)), is_ordered(&job), combines(&job), venue, budget);
        if venue == Venue::Grid {
            shipper.ship_as(vec!["program".into()], &program, None, false)?;
            let arguments = env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned());
            let environment = vec![(STEP_VARIABLE.into(), type_name::<J>().into())];
            let arguments = ["./program".into()].into_iter().chain(arguments).collect();
            lines.job.program = Some(Program { arguments, environment, ..Program::default() });
            lines.job.needs = Needs { platforms: vec![machine::platform()], ..Needs::default() };
        }
        lines.plan(program.file_name().unwrap_or_default().display().to_string(), &inputs, shipper, budget)
    };
    let status = JobOptions::for_library()?.run_with(
        OwnCode::Steps(&steps),
        output.as_ref(),
        |path| Ok(Target::Parts(Delivery::Joined(Output::create(path)?))),
        |link, budget| plan(Venue::of(link), budget),
    )?;
    require_finished(&status).map(|()| status.counters)
}
