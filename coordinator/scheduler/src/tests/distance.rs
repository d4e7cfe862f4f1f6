//! Which built-in tasks leave a coordinator that has cores of its own.

use super::programs::sweep;
use crate::bags::{self, Builtin, SampleSort};
use crate::{BlockStore, Effect, Moment, NewJob, Scheduler, Settings};
use gleaner_core::*;
use gleaner_kernels::Format;
use std::collections::BTreeMap;
use std::time::Duration;

const OWN: WorkerId = WorkerId(0);
const TASK_BYTES: u64 = 32 << 20;
const OWN_TASK_TIME: Duration = Duration::from_millis(150);

/// The seconds that a sort of so many buckets takes, beside PCs whose links carry these megabits a second.
fn sort_seconds(buckets: u32, megabits: &[u64], is_own_core_taken: bool) -> f64 {
    let settings = Settings { open_bag: bags::open, lease: Duration::MAX, errors_max: 1, blocks: BlockStore::Durable };
    let mut scheduler = Scheduler::new(settings, Moment::default());
    let capacity = Capacity { cores: 1, prefetch: 1, disk_bytes: u64::MAX, runs_programs: true, ..Capacity::default() };
    scheduler.set_own_worker(OWN);
    scheduler.worker_connected(OWN, capacity.clone(), &[], false);
    let block =
        |number, sections| Block { id: BlockId::in_process(number), section_bytes: vec![TASK_BYTES; sections].into() };
    let submit = |scheduler: &mut Scheduler, bag: Builtin, inputs, runs_programs| {
        let (name, submitter_name, key, output) = Default::default();
        let rules = Rules { needs: Needs { runs_programs, ..Needs::default() }, ..Rules::default() };
        let (bag, submitter) = (Encoded::new(&bag), MemberId(0));
        scheduler.submit(NewJob { key, name, submitter, submitter_name, bag, inputs, rules, output }).unwrap()
    };
    if is_own_core_taken {
        submit(&mut scheduler, sweep(1), Vec::new(), true);
        scheduler.assign();
        scheduler.take_effects();
    }
    (1..=megabits.len() as u64).for_each(|pc| scheduler.worker_connected(WorkerId(pc), capacity.clone(), &[], false));
    let sort = SampleSort { collation: Format::U64.into(), buckets, partition: None, buckets_of_one_key: Vec::new() };
    let job = submit(&mut scheduler, Builtin::SampleSort(sort), vec![block(0, buckets as usize)], false);

    let (mut now, mut ends, mut free_at) = (Duration::ZERO, BTreeMap::new(), vec![Duration::ZERO; megabits.len() + 1]);
    while scheduler.is_running(job) {
        scheduler.assign();
        for effect in scheduler.take_effects() {
            let Effect::Run(worker, lease) = effect else { continue };
            let time = match worker.0.checked_sub(1) {
                Some(pc) => OWN_TASK_TIME + Duration::from_micros(16 * TASK_BYTES / megabits[pc as usize]),
                None if is_own_core_taken => Duration::from_hours(1),
                None => OWN_TASK_TIME,
            };
            let end = &mut free_at[worker.0 as usize];
            *end = now.max(*end) + time;
            ends.insert((*end, lease.ticket), worker);
        }
        now += Duration::from_millis(10);
        scheduler.advance(Moment { uptime: now, unix_ms: 0 });
        for ((_, ticket), worker) in ends.extract_if(.., |(end, _), _| *end <= now) {
            scheduler.attempt_finished(worker, ticket, vec![block(1 + ticket.task.0, 1)], Outcome::default());
        }
    }
    now.as_secs_f64()
}

#[test]
fn slow_pcs_never_make_a_sort_slower() {
    for buckets in [1, 8, 30, 120, 500] {
        let alone = sort_seconds(buckets, &[], false);
        for megabits in [&[100; 4][..], &[100; 40], &[1, 10, 100, 1000]] {
            assert!(sort_seconds(buckets, megabits, false) <= alone * 1.05, "{buckets} buckets, {megabits:?}");
        }
    }
}

#[test]
fn pcs_still_speed_up_a_long_sort_or_one_whose_own_core_is_taken() {
    assert!(sort_seconds(1000, &[1000; 8], false) < sort_seconds(1000, &[], false) / 2.0);
    assert!(sort_seconds(8, &[100; 4], true) < 60.0);
}
