//! Retries of jobs that have lost blocks.

use super::grid::Grid;
use super::programs::sweep;
use crate::NewJob;
use crate::bags::{Builtin, Chunk, Flow, FlowJob, Layout, MapReducePlan, Start};
use fastrand::Rng;
use gleaner_core::{Block, BlockId, Codec, Encoded, JobId, JobState, MemberId, Outcome, Sequence};
use gleaner_flow::{File, Limits};
use gleaner_steps::Computation;

const MAP: u64 = 0;
const FIRST_REDUCE: u64 = 1;

/// One map and two reduces, of no data.
fn map_reduce(grid: &mut Grid) -> JobId {
    let file = File { name: "empty".into(), bytes: 0, is_executable: false, extents: Vec::new() };
    let chunks = vec![Chunk { data: file.clone(), sources: Vec::new(), codec: Codec::Plain }];
    let start = Start::MapReduce(MapReducePlan { chunks, sample: file, partitions: 2, fan_in: 2, part_files: None });
    let layout = Layout { chunk_bytes: 1, partitions: None, is_ordered: false, slots: 1 };
    let (program, needs, retries, timeout, shipments, actions) = Default::default();
    let jobs = vec![FlowJob { computation: Computation::WordCount, program, needs, retries, timeout, layout }];
    let limits = Limits { marking_bytes: 1 << 20, firings: 1000 };
    let bag = Encoded::new(&Builtin::Flow(Flow { start, limits, shipments, actions, jobs, timeout }));
    let (key, name, submitter_name, inputs, rules, output) = Default::default();
    let job =
        grid.scheduler.submit(NewJob { key, name, submitter: MemberId(0), submitter_name, bag, inputs, rules, output });
    plan(grid);
    job.unwrap()
}

fn plan(grid: &mut Grid) {
    while grid.scheduler.is_planning() {
        grid.scheduler.plan();
    }
    grid.settle();
}

/// Returns the task's number, which also names its block.
fn finish_step(grid: &mut Grid) -> u64 {
    let (worker, lease) = grid.running.remove(0);
    let task = lease.ticket.task.0;
    let block = Block { id: BlockId::in_process(task), section_bytes: vec![1; if task == MAP { 2 } else { 1 }].into() };
    let outcome = Outcome { answer: Some(Box::default()), ..Outcome::default() };
    assert!(grid.scheduler.attempt_finished(worker, lease.ticket, vec![block], outcome));
    plan(grid);
    task
}

fn lose(grid: &mut Grid, task: u64) {
    grid.scheduler.blocks_lost(&[BlockId::in_process(task)].into());
    grid.settle();
}

fn retry(grid: &mut Grid, job: JobId) {
    let bag = grid.scheduler.definition(job).unwrap().0.bag.clone();
    grid.scheduler.retry(job, [1; 16], bag, Vec::new()).unwrap();
    plan(grid);
}

#[test]
fn a_retry_makes_a_damaged_result_again() {
    let mut grid = Grid::new(1);
    let job = grid.submit_programs(&sweep(2), 0, |_| {});
    grid.end_program(0, Ok("first"));
    grid.scheduler.cancel(job);
    grid.lose_an_output(&mut Rng::with_seed(1));
    retry(&mut grid, job);
    (0..2).for_each(|_| grid.end_program(0, Ok("again")));
    let reports = grid.scheduler.reports(job, Sequence::SoFar, 0, |_| String::new());
    assert_eq!(reports.filter(|(_, report)| report.outcome.failure.is_none()).count(), 2);
    assert_eq!(grid.status(job).state, JobState::Finished);
}

#[test]
fn a_task_that_was_waiting_for_a_lost_block_runs_once_in_a_retry() {
    let mut grid = Grid::new(1);
    let job = map_reduce(&mut grid);
    finish_step(&mut grid);
    lose(&mut grid, MAP);
    grid.scheduler.cancel(job);
    retry(&mut grid, job);
    assert_eq!([(); 3].map(|()| finish_step(&mut grid)), [0, 1, 2]);
    assert_eq!(grid.status(job).state, JobState::Finished);
}

#[test]
fn a_retry_after_a_restart_knows_which_blocks_have_been_read() {
    let mut grid = Grid::new(1);
    let job = map_reduce(&mut grid);
    assert_eq!([(); 2].map(|()| finish_step(&mut grid)), [MAP, FIRST_REDUCE]);
    grid.scheduler.cancel(job);
    grid.settle();
    grid.commit();
    grid.restart();
    retry(&mut grid, job);
    lose(&mut grid, FIRST_REDUCE);
    assert_eq!([(); 2].map(|()| finish_step(&mut grid)), [2, FIRST_REDUCE]);
    assert_eq!((grid.status(job).state, grid.blocks_held()), (JobState::Finished, 2));
}
