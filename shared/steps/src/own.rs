//! A step of a user's own job on a grid, where a copy of their program performs it in the sandbox.
//!
//! Each way, the data is followed by its description and the length of that, so that nothing printed earlier matters.

use crate::CoreMemory;
use anyhow::{Context, Result, ensure};
use gleaner_core::{Data, Encoded, Pager, Sink, Urgency, decode, encode, machine};
use gleaner_mapreduce::{Made, Scratch, Step};
use gleaner_streaming::{ProgramFailed, Programs};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io::{self, Write};

#[derive(Serialize, Deserialize)]
struct Request {
    job: Encoded,
    step: Step,
    input_bytes: Vec<u64>,
    memory_bytes: u64,
}

/// The worker's side.
pub(crate) fn delegate(
    job: &Encoded,
    step: &Step,
    inputs: &[Data],
    output: &mut dyn Sink,
    memory: &CoreMemory,
    programs: &mut dyn Programs,
    command: &[String],
) -> Result<Made> {
    let input_bytes = inputs.iter().map(Data::len).collect();
    // The other half of the task's share is for the user's own code.
    let request = Request { job: job.clone(), step: step.clone(), input_bytes, memory_bytes: memory.bytes / 2 };
    let mut stdin = |stdin: &mut dyn Write| Ok(send(&inputs.iter().cloned().collect(), &request, stdin)?);
    let mut printed = memory.pager.writer(0, Urgency::Soon);
    let exit = programs.run(command, &[], &mut stdin, &mut printed, &mut io::sink())?;
    let failed = |cause: String| ProgramFailed { cause, status: exit.status };
    exit.failure.clone().map_or(Ok(()), |cause| Err(failed(cause)))?;
    let (data, made) = receive(&printed.finish(), |made: &Made| &made.section_bytes)
        .map_err(|_| failed("the program ended without reaching gleaner::map_reduce".into()))?;
    data.write_to(output)?;
    Ok(made)
}

/// The program's side. `stdin` is all that the worker gave it.
pub fn serve(
    stdin: &Data,
    perform: impl FnOnce(&Encoded, &Step, &[Data], &mut dyn Sink, &mut Scratch) -> Result<Made>,
) -> Result<()> {
    let (inputs, request) = receive(stdin, |request: &Request| &request.input_bytes)?;
    let pager = Pager::new(request.memory_bytes / 2, machine::scratch_folder());
    let mut output = pager.writer(0, Urgency::Soon);
    let mut scratch = Scratch::new(request.memory_bytes / 2, pager);
    let made = perform(&request.job, &request.step, &inputs.split(&request.input_bytes), &mut output, &mut scratch)?;
    Ok(send(&output.finish(), &made, &mut io::stdout().lock())?)
}

fn send(data: &Data, description: &impl Serialize, target: &mut dyn Write) -> io::Result<()> {
    let description = encode(description);
    data.write_to(target)?;
    target.write_all(&description)?;
    target.write_all(&(description.len() as u32).to_le_bytes())?;
    target.flush()
}

fn receive<T: DeserializeOwned>(stream: &Data, lengths: impl Fn(&T) -> &Vec<u64>) -> Result<(Data, T)> {
    let mut end = stream.len();
    let mut take_last = |bytes: u64| {
        let start = end.checked_sub(bytes).context("it is cut short")?;
        anyhow::Ok(stream.slice(start..std::mem::replace(&mut end, start)))
    };
    let mut length = [0; 4];
    take_last(4)?.read_at(0, &mut length)?;
    let length = u32::from_le_bytes(length).into();
    ensure!(length <= gleaner_core::units::GIB / 16, "its description is too long");
    let description = decode(&take_last(length)?.read(0..length)?)?;
    Ok((take_last(lengths(&description).iter().fold(0, |sum, bytes| bytes.saturating_add(sum)))?, description))
}
