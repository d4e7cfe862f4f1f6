//! Gleaner's scheduler, bags and recovery code in simulated time. See `docs/simulation.md`.

mod agenda;
mod faulty;
mod office;
mod records;

use clap::Parser;
use faulty::Workshop;
use gleaner_core::Capacity;
use gleaner_parameters::Template;
use gleaner_scheduler::bags::{self, Launch};
use gleaner_scheduler::{BlockStore, Settings};
use std::cell::Cell;
use std::time::{Duration, Instant};

/// Runs Gleaner's scheduler, bags and recovery code in simulated time
#[derive(Parser)]
enum Command {
    /// Runs one small grid under faults for each seed, until one fails
    Seeds {
        /// The first seed
        #[arg(long, default_value_t = 0)]
        from: u64,
        /// Stop after this many
        #[arg(long, required_unless_present = "time")]
        count: Option<u64>,
        /// Stop after this long, such as 60s
        #[arg(long, value_parser = humantime::parse_duration)]
        time: Option<Duration>,
    },
    /// Runs one seed, and prints every event
    Replay { seed: u64 },
    /// Simulates a week of an office, and fails if under 95% of the offered CPU time ends in accepted results
    Week {
        #[arg(value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
        pcs: u32,
        #[arg(long, default_value_t = 0)]
        seed: u64,
    },
    /// Simulates a day of PCs behind relays, and reports the coordinator's load
    Day(office::Day),
}

thread_local! {
    static SEED: Cell<Option<u64>> = const { Cell::new(None) };
}

fn main() {
    match Command::parse() {
        Command::Seeds { from, count, time } => {
            run_seeds(from, count.unwrap_or(u64::MAX), time.unwrap_or(Duration::MAX))
        }
        Command::Replay { seed } => drop(faulty::run(seed, &mut Workshop::new(), Some(&mut |line| println!("{line}")))),
        Command::Week { pcs, seed } => {
            let tally = office::week(pcs, seed);
            println!("{tally}");
            std::process::exit((!tally.meets_target()).into());
        }
        Command::Day(day) => println!("{}", day.run()),
    }
}

fn run_seeds(from: u64, count: u64, time: Duration) {
    // A hook, since a release build does not unwind.
    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        print_panic(panic);
        if let Some(seed) = SEED.get() {
            eprintln!("seed {seed} failed; replay it with: cargo run -p gleaner-simulation -- replay {seed}");
        }
    }));
    let (started, mut workshop, mut passed, mut events) = (Instant::now(), Workshop::new(), 0, 0);
    for seed in (from..from.saturating_add(count)).take_while(|_| started.elapsed() < time) {
        SEED.set(Some(seed));
        events += faulty::run(seed, &mut workshop, None);
        passed += 1;
    }
    SEED.set(None);
    println!("{passed} seeds from {from} passed, with {events} events, in {:.1?}", started.elapsed());
}

/// Those of `gleaner serve`.
fn settings(lease: Duration) -> Settings {
    Settings { open_bag: bags::open, lease, errors_max: 4, blocks: BlockStore::Durable }
}

fn capacity(cores: u16, disk_bytes: u64) -> Capacity {
    let platform = "linux-x86_64".into();
    Capacity { cores, memory_bytes: 8 << 30, disk_bytes, platform, runs_programs: true, ..Capacity::default() }
}

fn launch(program: &str) -> Launch {
    let (environment, shipments) = Default::default();
    Launch {
        command: Template::literal(program.into()),
        environment,
        shipments,
        timeout: None,
        collects_answers: false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_seeds_keep_every_promise() {
        run_seeds(0, 200, Duration::MAX);
    }

    #[test]
    fn a_seed_replays_alike_whatever_ran_before_it() {
        let mut used = Workshop::new();
        for seed in 0..30 {
            let traces = [&mut used, &mut Workshop::new()].map(|workshop| {
                let mut trace = Vec::new();
                faulty::run(seed, workshop, Some(&mut |line| trace.push(line)));
                trace
            });
            assert!(traces[0].len() > 20 && traces[0] == traces[1], "seed {seed}");
        }
    }

    #[test]
    fn a_small_office_turns_its_offered_time_into_results() {
        let tally = office::week(20, 0);
        assert!(tally.meets_target(), "{tally}");
    }

    #[test]
    fn a_restart_stops_tasks_only_if_their_pcs_take_longer_than_a_lease_to_return() {
        let stopped = ["1000", "10"].map(|admissions| {
            let line = ["", "day", "1000", "--task", "1m", "--from", "1h", "--for", "5m", "--admissions", admissions];
            let Command::Day(day) = Command::parse_from(line) else { unreachable!() };
            let findings = day.run();
            assert_eq!(findings.failed_tasks, 0);
            findings.periods.last().unwrap().load.stopped
        });
        assert!(stopped[0] == 0 && stopped[1] > 0, "{stopped:?}");
    }
}
