//! Firings that run programs: their tasks, their results, and their failures.

use super::{FlowBag, FlowJob, files, handing};
use crate::bags::Launch;
use crate::{Ended, Input, Task};
use anyhow::{Context, Result, ensure};
use gleaner_core::{Firing, Mount, Origin, OutputUse, Program, Stdin, TaskId, Work};
use gleaner_flow::{Action, File, Results, Value};
use std::sync::Arc;

const LOG_LINES_MAX: usize = 20;

impl FlowBag {
    pub(super) fn program_task(
        &self,
        kind: u16,
        mut arguments: Vec<String>,
        environment: Vec<(String, String)>,
        stdin: Option<Value>,
        mounts: Vec<(String, Arc<File>)>,
    ) -> Task {
        let mut inputs = Vec::new();
        let mut read = |file: &File| {
            inputs.push(Input { selections: files::select(file.extents.iter().copied()), last_use: false });
            inputs.len() as u32 - 1
        };
        let stdin = match stdin {
            Some(Value::File(file)) => Stdin::Input(read(&file)),
            Some(Value::Text(text)) => Stdin::Bytes(text.as_bytes().into()),
            _ => Stdin::Empty,
        };
        let mount = |(name, file): (String, Arc<File>)| Mount {
            names: vec![name],
            origin: Origin::Content { input: read(&file), is_executable: file.is_executable },
            platform: None,
            is_environment: false,
        };
        let mounts = mounts.into_iter().map(mount).collect();
        let renamed = self.plan.actions.get(usize::from(kind)).and_then(|placed| placed.program.clone());
        arguments.iter_mut().zip(renamed).for_each(|(first, name)| *first = name);
        let Action { ok, reads_text, reads_stdout, .. } = &self.net.actions[usize::from(kind)];
        let firing = Some(Firing { ok: ok.clone(), answers_with_text: *reads_text, keeps_stdout: *reads_stdout });
        let program = Program { arguments, environment, stdin, mounts, timeout: None, firing };
        let outputs = vec![OutputUse::Intermediate, OutputUse::Log];
        Task { work: Work::Program(program.into()), inputs, outputs, check: None, kind }
    }

    /// Gives a task's programs what a retry may change: the shipped files, which come last, and the time limit.
    pub(super) fn equip(&self, id: TaskId, task: &mut Task) {
        self.equip_sub_net(task);
        let (Work::Program(program) | Work::Step(_, Some(program))) = &mut task.work else { return };
        let program = Arc::make_mut(program);
        let tars = program.mounts.iter().filter(|mount| matches!(mount.origin, Origin::Input(_))).count();
        task.inputs.truncate(task.inputs.len() - tars);
        program.mounts.retain(|mount| matches!(mount.origin, Origin::Content { .. }));
        let withheld = self.plan.actions.get(usize::from(task.kind)).map_or(&[][..], |placed| &placed.withheld);
        let shipments = self.plan.shipments.iter().enumerate().filter(|(place, _)| !withheld.contains(place));
        program.mounts.extend(shipments.map(|(_, shipment)| shipment.mount(false, &mut task.inputs)));
        let jobs_timeout = self.job_with_programs(task.kind.into()).and_then(|job| job.timeout);
        program.timeout = self.plan.timeout.or(self.net.actions[usize::from(task.kind)].needs.timeout).or(jobs_timeout);
        if !program.environment.contains(&Launch::number_variable(id)) {
            program.environment.push(Launch::number_variable(id));
        }
    }

    pub(super) fn job_with_programs(&self, action: usize) -> Option<&FlowJob> {
        let Action { job, step, .. } = &self.net.actions[action];
        Some(&self.plan.jobs[(*job)?]).filter(|job| job.program.is_some() && step.as_deref() != Some("split"))
    }

    pub(super) fn describe_failure(&self, Ended { task, description, outcome, .. }: &Ended) -> String {
        if let (Work::SubNet(_), Some(answer)) = (&description.work, &outcome.answer) {
            return handing::describe_failure(&self.run.describe(task.0), &answer.text);
        }
        let what = match &description.work {
            Work::Step(operation, _) => self.describe_step(description.kind, operation),
            _ => self.run.describe(task.0),
        };
        let mut lines = vec![format!("{what}: {}", outcome.failure.as_deref().unwrap_or_default())];
        let log = String::from_utf8_lossy(outcome.answer.as_ref().map_or(&[], |answer| &answer.text));
        let log: Vec<&str> = log.lines().filter(|line| !line.starts_with("reporter:")).collect();
        let shown = &log[log.len().saturating_sub(LOG_LINES_MAX)..];
        lines.extend(shown.iter().map(|line| format!("  | {}", line.replace(char::is_control, " "))));
        lines.join("\n")
    }
}

pub fn results(action: &Action, Ended { task, outputs, outcome, .. }: &Ended) -> Result<Results> {
    let (block, answer) = outputs.first().zip(outcome.answer.as_ref()).context("a task gave no answer")?;
    ensure!(block.section_bytes.len() == answer.files.len() + 1, "the output of task {task} is not divided as it says");
    let written = (1..).zip(&answer.files).map(|(section, (name, is_executable))| File {
        is_executable: *is_executable,
        ..files::output(*task, block, section, name)
    });
    Ok(Results::Program {
        stdout: files::output(*task, block, 0, "stdout"),
        text: action.reads_text.then(|| answer.text.clone()),
        files: written.collect(),
        status: outcome.exit_status.unwrap_or_default(),
    })
}
