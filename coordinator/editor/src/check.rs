//! `gleaner flow check`, within the time and memory that a coordinator can spare.

mod findings;
mod problem;

pub use findings::{Step, Trace};
pub use problem::Problem;

use crate::arcs::{PLACES, TRANSITIONS};
use crate::draft::Draft;
use crate::folder::{Folder, plain};
use anyhow::Result;
use gleaner_flow::{JobCommand, Mistake, Net, Runs};
use gleaner_petri::{Limits, Report, verify, without_values};
use serde::Serialize;
use std::time::{Duration, Instant};
use utoipa::ToSchema;

const SEARCH_BYTES_MAX: u64 = 64 << 20;
const SEARCH_TIME_MAX: Duration = Duration::from_secs(3);
const MISTAKES_MAX: usize = 20;
const PROBLEMS_MAX: usize = 100;

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = NetCheck)]
pub struct Check {
    pub verdict: Verdict,
    /// Errors come first.
    pub problems: Vec<Problem>,
    /// What `flow check` prints. Empty for a malformed net.
    pub report: String,
}

/// For these, `flow check` exits with 0, 1 and 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = NetVerdict)]
pub enum Verdict {
    Passed,
    Faulty,
    Malformed,
}

/// `check_job` knows the options of the built-in jobs.
pub fn check(folder: &Folder, check_job: impl Fn(&JobCommand) -> Result<()>) -> Check {
    let (verdict, mut problems, report) = match compile(folder, check_job) {
        Ok(net) => search(&net),
        Err(mistakes) => {
            let problem = |Mistake { error, transition }| Problem {
                transition,
                ..Problem::located(&format!("{error:#}"), folder.files().map(|(name, _)| name))
            };
            (Verdict::Malformed, mistakes.into_iter().map(problem).collect(), String::new())
        }
    };
    problems.sort_by_key(|problem| !problem.is_error);
    problems.truncate(PROBLEMS_MAX);
    if let Ok(draft) = Draft::parse(folder.net_text().into()) {
        problems.iter_mut().for_each(|problem| tie(problem, folder.net_name(), &draft));
    }
    Check { verdict, problems, report }
}

fn compile(folder: &Folder, check_job: impl Fn(&JobCommand) -> Result<()>) -> Result<Net, Vec<Mistake>> {
    let mistake = |error| Mistake { error, transition: None };
    let net = Net::compile_finding(&folder.sources().map_err(|error| vec![mistake(error)])?, MISTAKES_MAX)?;
    let mistakes =
        Vec::from_iter(net.jobs.iter().filter_map(|job| check_job(job).err()).take(MISTAKES_MAX).map(mistake));
    if mistakes.is_empty() { Ok(net) } else { Err(mistakes) }
}

fn search(net: &Net) -> (Verdict, Vec<Problem>, String) {
    let deadline = Some(Instant::now() + SEARCH_TIME_MAX);
    let limits = Limits { states: None, memory_bytes: SEARCH_BYTES_MAX, deadline };
    let (root, subnets) = without_values(net);
    let mut report = verify(&root, None, limits);
    let (mut problems, mut text, mut is_faulty) =
        (findings::of(&report), report.to_string(), !report.faults().is_empty());
    // One report at a time, since a trace can be long.
    for subnet in &subnets {
        report = verify(subnet, None, limits);
        problems.extend(findings::of(&report).into_iter().map(|problem| of_subnet(problem, &report, net)));
        text += &format!("\nSub-net {report}");
        is_faulty |= !report.faults().is_empty();
    }
    (if is_faulty { Verdict::Faulty } else { Verdict::Passed }, problems, text)
}

/// The picture shows the root, so there is no trace to draw.
fn of_subnet(problem: Problem, report: &Report, net: &Net) -> Problem {
    let caller = net.graphs[0].transitions.iter().find(|transition| reaches(net, transition.runs, &report.net));
    Problem {
        is_error: problem.is_error,
        message: problem.message,
        file: plain(report.net.as_ref()),
        transition: caller.map(|caller| caller.name.clone()),
        ..Problem::default()
    }
}

fn reaches(net: &Net, runs: Runs, file: &str) -> bool {
    let Runs::Net(graph) = runs else { return false };
    net.graphs[graph].name == file || net.graphs[graph].transitions.iter().any(|inner| reaches(net, inner.runs, file))
}

/// Gives a problem with a line its node, and one with a node its line.
fn tie(problem: &mut Problem, root: &str, draft: &Draft) {
    let place = problem.place.as_deref().map(|name| [PLACES, name]);
    let node = place.or(problem.transition.as_deref().map(|name| [TRANSITIONS, name]));
    match (problem.file.as_deref(), node) {
        (Some(file), _) if file == root => problem.attach(draft),
        (None, Some(node)) => {
            let first = draft.syntax.mentions(&node).first().map(|it| it.entry.start);
            problem.line = first.map(|offset| draft.text[..offset].matches('\n').count() + 1);
            problem.file = Some(root.into());
        }
        _ => {}
    }
}
