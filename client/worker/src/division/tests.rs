//! Coordinators with queues of tasks share one PC, in virtual time.

use super::amounts::{fits, plus};
use super::*;
use std::collections::HashMap;

const LATENCY: Duration = Duration::from_millis(10);
const HOUR: Duration = Duration::from_hours(1);
const MINUTE: Duration = Duration::from_mins(1);
const SECOND: Duration = Duration::from_secs(1);

fn cores(cores: u16) -> Share {
    Share { cores, memory_bytes: u64::from(cores) << 30, gpus: 0 }
}

#[derive(Clone, Default)]
struct Coordinator {
    terms: Terms,
    tasks: u64,
    share: Share,
    task_time: Duration,
    fetch_time: Duration,
    leased: Share,
    cores_elsewhere: u16,
    running: u16,
    core_seconds: f64,
    handed_back: u64,
    offers: u64,
}

enum Event {
    Lease(usize),
    Ready(usize, TurnId),
    End(usize, TurnId),
    Offer(usize, u16),
    Freed(usize, u64),
}

#[derive(Default)]
struct Pc {
    division: Division,
    total: Share,
    grids: Vec<Coordinator>,
    now: Duration,
    events: BTreeMap<(Duration, u64), Event>,
    events_made: u64,
    /// Each one's grid, since when it has had its inputs, and whether it runs.
    turns: HashMap<TurnId, (usize, Option<Duration>, bool)>,
    longest_wait: Duration,
    killed: u64,
}

impl Pc {
    fn new(total: Share, grids: &[(u16, Duration)]) -> Self {
        let mut pc = Self { total, ..Self::default() };
        pc.division.set_total(total, false);
        for (grid, &(weight, task_time)) in grids.iter().enumerate() {
            let terms = Terms { grid: grid as u64, weight, limit: total };
            pc.grids.push(Coordinator { tasks: u64::MAX / 2, share: cores(1), task_time, ..Coordinator::default() });
            pc.set_terms(grid, terms);
            pc.division.member(MemberId(grid as u64)).is_connected = true;
        }
        pc
    }

    fn set_terms(&mut self, grid: usize, terms: Terms) {
        self.grids[grid].terms = terms;
        self.division.set_terms(MemberId(grid as u64), terms);
    }

    /// Returns the cores that each had on average.
    fn run(&mut self, time: Duration) -> Vec<f64> {
        let end = self.now + time;
        self.grids.iter_mut().for_each(|grid| grid.core_seconds = 0.0);
        loop {
            self.settle();
            let first = self.events.first_key_value().map(|(key, _)| key.0);
            let next = first.into_iter().chain(self.division.next_due()).fold(end, Ord::min);
            assert!(next > self.now || first == Some(next) || next == end, "it is due again at once");
            for grid in &mut self.grids {
                grid.core_seconds += f64::from(grid.running * grid.share.cores) * (next - self.now).as_secs_f64();
            }
            self.now = next;
            self.division.advance(next);
            if first == Some(next) {
                let (_, event) = self.events.pop_first().unwrap();
                self.happen(event);
            } else if next == end {
                return self.grids.iter().map(|grid| grid.core_seconds / time.as_secs_f64()).collect();
            }
        }
    }

    fn happen(&mut self, event: Event) {
        match event {
            Event::Lease(grid) => {
                let turn = TurnId(self.events_made);
                self.turns.insert(turn, (grid, None, false));
                self.division.lease(MemberId(grid as u64), turn, self.grids[grid].share);
                self.after(self.grids[grid].fetch_time, Event::Ready(grid, turn));
            }
            Event::Ready(grid, turn) => {
                self.turns.entry(turn).and_modify(|held| held.1 = Some(self.now));
                self.division.member(MemberId(grid as u64)).ready(turn);
            }
            Event::End(grid, turn) if self.turns.remove(&turn).is_some() => {
                self.grids[grid].running -= 1;
                self.division.end(MemberId(grid as u64), turn);
                self.after(2 * LATENCY, Event::Freed(grid, 0));
            }
            Event::End(..) => {}
            Event::Offer(grid, cores) => self.grids[grid].cores_elsewhere = cores,
            Event::Freed(grid, returned) => {
                let grid = &mut self.grids[grid];
                (grid.leased, grid.tasks) = (less(grid.leased, grid.share), grid.tasks + returned);
            }
        }
    }

    fn settle(&mut self) {
        let mut verdicts = self.division.settle();
        while !verdicts.is_empty() {
            verdicts.into_iter().for_each(|verdict| self.obey(verdict));
            verdicts = self.division.settle();
        }
        let used = self.turns.values().filter(|held| held.2).map(|held| self.grids[held.0].share);
        assert!(fits(used.fold(Share::default(), plus), self.total));
        let waits = self.turns.values().filter(|held| !held.2).filter_map(|held| Some(self.now - held.1?));
        self.longest_wait = waits.fold(self.longest_wait, Ord::max);
        for number in 0..self.grids.len() {
            while let grid = &mut self.grids[number]
                && grid.tasks > 0
                && fits(plus(grid.leased, grid.share), grid.terms.limit)
                && grid.leased.cores + grid.share.cores + grid.cores_elsewhere <= grid.terms.limit.cores
            {
                (grid.leased, grid.tasks) = (plus(grid.leased, grid.share), grid.tasks - 1);
                self.after(LATENCY, Event::Lease(number));
            }
        }
    }

    fn obey(&mut self, verdict: Verdict) {
        match verdict {
            Verdict::Start(turn) => {
                let (grid, _, runs) = self.turns.get_mut(&turn).unwrap();
                let grid = *grid;
                *runs = true;
                self.grids[grid].running += 1;
                self.after(self.grids[grid].task_time, Event::End(grid, turn));
            }
            Verdict::HandBack(turn) => {
                let Some((grid, _, runs)) = self.turns.remove(&turn) else { return };
                self.killed += u64::from(runs);
                self.grids[grid].running -= u16::from(runs);
                self.grids[grid].handed_back += 1;
                self.division.end(MemberId(grid as u64), turn);
                self.after(2 * LATENCY, Event::Freed(grid, 1));
            }
            Verdict::Offer(MemberId(grid), cores) => {
                self.grids[grid as usize].offers += 1;
                self.after(LATENCY, Event::Offer(grid as usize, cores));
            }
        }
    }

    fn after(&mut self, time: Duration, event: Event) {
        self.events_made += 1;
        self.events.insert((self.now + time, self.events_made), event);
    }
}

#[track_caller]
fn assert_near(found: &[f64], wanted: &[f64]) {
    let slack = 0.04 * wanted.iter().sum::<f64>();
    assert!(found.iter().zip(wanted).all(|(found, wanted)| (found - wanted).abs() <= slack), "{found:?} {wanted:?}");
}

#[test]
fn core_time_divides_by_the_shares_whatever_the_cores_and_the_tasks() {
    for count in [1, 2, 7] {
        for (first, second) in [(1, 1), (1, 30), (30, 1), (600, 600), (47, 600)] {
            let mut pc = Pc::new(cores(count), &[(300, first * SECOND), (100, second * SECOND)]);
            let had = pc.run(200 * first.max(second) * SECOND);
            assert_near(&had, &[0.75, 0.25].map(|part| part * f64::from(count)));
            assert!(pc.killed == 0 && pc.longest_wait <= PARKING_TIME);
        }
    }
    let mut pc = Pc::new(cores(2), &[(1, 7 * SECOND), (2, MINUTE), (5, 20 * SECOND)]);
    assert_near(&pc.run(3 * HOUR), &[0.25, 0.5, 1.25]);
}

#[test]
fn an_idle_grid_costs_nothing_saves_nothing_up_and_gets_its_part_as_tasks_end() {
    let mut pc = Pc::new(cores(4), &[(100, 10 * MINUTE), (100, 10 * MINUTE)]);
    pc.grids[1].tasks = 0;
    assert_near(&pc.run(5 * HOUR + 9 * MINUTE), &[4.0, 0.0]);
    assert_eq!(pc.grids.iter().map(|grid| grid.offers + grid.handed_back).sum::<u64>(), 0);

    pc.grids[1].tasks = 1000;
    pc.run(SECOND);
    assert_eq!((pc.grids[1].handed_back, pc.grids[1].cores_elsewhere, pc.longest_wait), (4, 4, Duration::ZERO));
    pc.run(2 * MINUTE);
    assert_eq!([pc.grids[0].running, pc.grids[1].running], [2, 2]);
    assert_near(&pc.run(10 * HOUR), &[2.0, 2.0]);
    assert!(pc.killed == 0 && pc.grids.iter().all(|grid| grid.handed_back <= 8));

    pc.grids[0].tasks = 0;
    pc.run(21 * MINUTE);
    assert_near(&pc.run(HOUR), &[0.0, 4.0]);
    assert_eq!((pc.grids[0].cores_elsewhere, pc.grids[1].cores_elsewhere), (0, 0));
}

#[test]
fn large_tasks_and_slow_fetches_are_not_starved() {
    for (weight, wanted) in [(100, [2.0, 2.0]), (300, [3.0, 1.0])] {
        let mut pc = Pc::new(cores(4), &[(weight, 7 * SECOND), (100, MINUTE)]);
        pc.grids[1].share = cores(4);
        assert_near(&pc.run(3 * HOUR), &wanted);
    }

    // The time for which a core is kept counts as had.
    let mut pc = Pc::new(cores(1), &[(100, 5 * SECOND), (100, 30 * SECOND)]);
    pc.grids[1].fetch_time = 30 * SECOND;
    assert_near(&pc.run(3 * HOUR), &[0.5, 0.25]);
}

#[test]
fn no_mix_of_grids_starves_one_or_overfills_the_pc() {
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (count, grids) = (random.u16(1..=8), random.usize(2..=4));
        let grids = Vec::from_iter((0..grids).map(|_| (random.u16(50..=200), random.u32(5..120) * SECOND)));
        let mut pc = Pc::new(Share { gpus: 1, ..cores(count) }, &grids);
        for grid in &mut pc.grids {
            let (cores_wanted, gpus) = (if random.bool() { 1 } else { random.u16(1..=count) }, random.u16(0..4) / 3);
            grid.share = Share { gpus, cores: cores_wanted, ..cores(random.u16(1..=cores_wanted.max(count / 2))) };
            grid.fetch_time = random.u32(0..3) * SECOND;
        }
        pc.run(HOUR);
        let had = pc.run(HOUR);
        assert!(had.iter().all(|cores| *cores > 0.02), "seed {seed}: {had:?}");
        assert!(pc.killed == 0 && pc.longest_wait <= PARKING_TIME, "seed {seed}: {:?}", pc.longest_wait);
    }
}

#[test]
fn memory_and_gpus_are_never_given_twice() {
    for share in [Share { gpus: 1, ..cores(1) }, Share { memory_bytes: 3 << 30, ..cores(1) }] {
        let mut pc = Pc::new(Share { gpus: 1, ..cores(4) }, &[(300, MINUTE), (100, MINUTE)]);
        pc.grids.iter_mut().for_each(|grid| grid.share = share);
        assert_near(&pc.run(5 * HOUR), &[0.75, 0.25]);
    }
}

#[test]
fn cores_do_not_stand_idle_for_a_task_that_has_gone_elsewhere() {
    let mut pc = Pc::new(cores(4), &[(100, 10 * HOUR), (100, MINUTE)]);
    (pc.grids[0].tasks, pc.grids[1].tasks, pc.grids[1].share) = (1, 0, cores(4));
    pc.run(MINUTE);
    pc.grids[1].tasks = 1;
    pc.run(5 * SECOND);
    (pc.grids[0].tasks, pc.grids[1].tasks) = (3, 0);
    pc.run(CLAIM_TIME + 2 * ANSWER_TIME);
    assert_eq!(pc.grids[0].running, 4);
}

#[test]
fn a_relays_grid_divides_its_parents_share_and_limit() {
    let mut pc = Pc::new(cores(4), &[(100, MINUTE), (100, 40 * SECOND), (100, 50 * SECOND)]);
    pc.set_terms(2, pc.grids[1].terms);
    assert_near(&pc.run(5 * HOUR), &[2.0, 1.0, 1.0]);
    let terms = Terms { limit: cores(1), ..pc.grids[1].terms };
    (1..3).for_each(|grid| pc.set_terms(grid, terms));
    pc.run(10 * MINUTE);
    let had = pc.run(5 * HOUR);
    assert_near(&[had[0], had[1] + had[2]], &[3.0, 1.0]);
    assert!(had[1].min(had[2]) > 0.3, "{had:?}");
}

#[test]
fn a_grid_that_is_cut_off_in_mid_fetch_holds_no_core() {
    let mut pc = Pc::new(cores(1), &[(100, 10 * HOUR), (100, MINUTE)]);
    pc.grids[0].fetch_time = 10 * HOUR;
    pc.run(MINUTE);
    pc.division.member(MemberId(0)).is_connected = false;
    assert_near(&pc.run(HOUR), &[0.0, 1.0]);
}

#[test]
fn a_lower_allowance_holds_for_all_grids_together() {
    let mut pc = Pc::new(cores(4), &[(100, HOUR), (100, HOUR)]);
    pc.grids.iter_mut().for_each(|grid| grid.tasks = 2);
    pc.run(MINUTE);
    pc.total = cores(2);
    pc.division.set_total(pc.total, false);
    pc.run(MINUTE);
    assert_eq!((pc.killed, pc.grids[0].running + pc.grids[1].running), (2, 2));
}
