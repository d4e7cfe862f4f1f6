//! Times `/bin/true` started bare, unconfined and confined.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{io, slice};

use gleaner_sandbox::{Ending, Launch, Launcher, Limits, Openings};

const ROUNDS: usize = 15;
const TASKS_PER_ROUND: u32 = 200;

fn main() -> io::Result<()> {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path().to_owned();
    let gibibyte = Some(1 << 30);
    let launch = Launch {
        program: Path::new("/bin/true"),
        arguments: &["true".into()],
        environment: &[],
        stdin: None,
        folder: &folder,
        writable: slice::from_ref(&folder),
        readable: &[],
        limits: Limits {
            time: Some(Duration::from_secs(60)),
            memory_bytes: gibibyte,
            disk_bytes: gibibyte,
            output_bytes: gibibyte,
            processes: Some(256),
        },
    };
    let run =
        |launcher: &mut Launcher| launcher.run(&launch, &mut |_| Ok(())).map(|ending| ending == Ending::Exited(0));
    let mut unconfined = Launcher::unconfined()?;
    let mut confined = Launcher::confined(&Openings::default())?;
    let started = Instant::now();
    confined.self_test(&folder)?;
    println!("self-test: {:.1?}", started.elapsed());

    // Rounds take turns, so that all three meet the same background load.
    let mut times = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        times[0].push(time(|| Ok(Command::new(launch.program).env_clear().status()?.success()))?);
        times[1].push(time(|| run(&mut unconfined))?);
        times[2].push(time(|| run(&mut confined))?);
    }
    for (name, mut times) in ["bare", "unconfined", "confined"].into_iter().zip(times) {
        times.sort();
        println!("{name}: median {:.0?}, best {:.0?}", times[ROUNDS / 2], times[0]);
    }
    Ok(())
}

fn time(mut task: impl FnMut() -> io::Result<bool>) -> io::Result<Duration> {
    let started = Instant::now();
    for _ in 0..TASKS_PER_ROUND {
        assert!(task()?);
    }
    Ok(started.elapsed() / TASKS_PER_ROUND)
}
