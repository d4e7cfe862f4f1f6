//! What a job runs. It is read from the job itself, so a submitter cannot tell the log one thing and run another.

use gleaner_core::Encoded;
use gleaner_parameters::shell_line;
use gleaner_scheduler::bags::{Builtin, Flow, Start};
use gleaner_steps::Computation;

/// Variables and parameters are left out, since secrets travel in them. Empty for a bag that will be refused.
pub fn describe_command(bag: &Encoded) -> String {
    match bag.decode() {
        Ok(Builtin::SampleSort(_) | Builtin::Tournament(_)) => "the built-in sort".into(),
        Ok(Builtin::Flow(flow)) => describe_flow(&flow),
        Ok(bag) => bag.launch().map(|launch| shell_line(&launch.command.spelled(&bag.columns()))).unwrap_or_default(),
        Err(_) => String::new(),
    }
}

fn describe_flow(flow: &Flow) -> String {
    let jobs = flow.jobs.iter().flat_map(|job| match &job.computation {
        Computation::WordCount => vec!["the built-in word count".into()],
        Computation::Sort(_) => vec!["the built-in sort".into()],
        Computation::Streaming(streaming) => streaming.commands().map(shell_line).collect(),
        Computation::Own(_) => job.program.iter().map(|program| shell_line(&program.arguments)).collect(),
    });
    let written = match &flow.start {
        Start::Net { sources, .. } | Start::SubNet { sources, .. } => sources.commands(),
        Start::MapReduce(_) => Vec::new(),
    };
    let line = |words: &Vec<String>| if let [whole] = &words[..] { whole.clone() } else { shell_line(words) };
    written.iter().map(line).chain(jobs).collect::<Vec<String>>().join("; ")
}
