//! Prints what this PC tells, what a reading costs, and then presence once a second: `senses [SECONDS]`.

use gleaner_desktop::{KeepAwake, PresenceProbe, WakeTimer, facts, hardware_id, time_asleep};
use std::time::{Duration, Instant};
use std::{env, thread};

const READINGS: u32 = 1000;

fn main() {
    println!("{:#?}", facts());
    let start = Instant::now();
    (0..READINGS).for_each(|_| drop(facts()));
    println!("one reading: {:?}", start.elapsed() / READINGS);
    println!("hardware id: {:?}", hardware_id());
    println!("time asleep: {:?}", time_asleep());
    println!("keep awake: {:?}", KeepAwake::start().map(drop));
    println!("wake timer: {:?}", WakeTimer::set(Duration::from_secs(60)).map(drop));
    let mut probe = PresenceProbe::new();
    for _ in 0..env::args().nth(1).and_then(|seconds| seconds.parse().ok()).unwrap_or(3) {
        println!("presence: {:?}", probe.read());
        thread::sleep(Duration::from_secs(1));
    }
}
