//! Random SIGKILLs of the coordinator, a relay, clients and submitters during mixed jobs.
//!
//! `GLEANER_KILLS=200:7` asks for 200 kills from seed 7. A seed fixes the victims and the jobs, but not the timing.

use fastrand::Rng;
use gleaner_tests::{Desk, Grid, Process, Relay, Workload, wait_until};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

const KILLS_AND_SEED: &str = "15:1";
const CLIENTS: usize = 2;
const USERS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Victim {
    Coordinator,
    Relay,
    Client,
    Submitter(Phase),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Uploading,
    Waiting,
    Downloading,
}

/// Runs one job after another.
struct User {
    desk: Desk,
    workloads: Vec<Workload>,
    jobs_done: usize,
    command: Option<Process>,
    /// Known once a command has said that it is safe to disconnect.
    job: Option<u64>,
}

impl User {
    fn new(grid: &Grid, random: &mut Rng) -> Self {
        let desk = grid.submitter();
        let mut workloads = Workload::all(&desk);
        random.shuffle(&mut workloads);
        Self { desk, workloads, jobs_done: 0, command: None, job: None }
    }

    fn workload(&self) -> &Workload {
        &self.workloads[self.jobs_done % self.workloads.len()]
    }

    /// Takes a finished job's output, and with `goes_on` starts the next job.
    fn attend(&mut self, goes_on: bool) {
        let has_output = self.desk.path("out").exists();
        if let Some(command) = self.command.take_if(|command| has_output || command.has_ended()) {
            // At first sight, since a half-written output might be whole by the command's end.
            let fault = self.workload().fault(&self.desk);
            let outcome = command.finish();
            self.note_job(&outcome.stderr);
            self.conclude(fault.or((outcome.code != Some(0)).then_some(outcome.stderr)));
        }
        if self.command.is_none() && goes_on {
            self.command = Some(self.desk.start(&self.workload().line));
        }
    }

    fn conclude(&mut self, fault: Option<String>) {
        assert_eq!(fault, None);
        self.workload().take_output(&self.desk);
        // A command that was killed just as it submitted has left a second job.
        for job in self.desk.run("gleaner jobs --json").json().as_array().unwrap() {
            assert_ne!(job["state"], "failed", "{job}");
            if job["state"] == "running" {
                self.desk.run(&format!("gleaner job cancel {}", job["id"])).succeeds();
            }
            self.desk.run(&format!("gleaner job forget {}", job["id"])).succeeds();
        }
        (self.jobs_done, self.job) = (self.jobs_done + 1, None);
    }

    fn note_job(&mut self, messages: &str) {
        let before = messages.split_once(" is uploaded").map(|(before, _)| before);
        self.job = self.job.or(before.map(|before| before.rsplit(' ').next().unwrap().parse().unwrap()));
    }

    /// `None` until the command has dialled, and once it has published.
    fn phase(&mut self) -> Option<Phase> {
        let (messages, pid) = self.command.as_ref().map(|command| (command.stderr(), command.id()))?;
        self.note_job(&messages);
        let handles = fs::read_dir(format!("/proc/{pid}/fd")).ok()?.flatten();
        let open: Vec<_> =
            handles.filter_map(|handle| Some((fs::read_link(handle.path()).ok()?, handle.path()))).collect();
        let has_dialled = open.iter().any(|(target, _)| target.to_string_lossy().starts_with("socket:"));
        let is_nameless_output = |(target, handle): &(std::path::PathBuf, std::path::PathBuf)| {
            target.starts_with(self.desk.path(""))
                && target.to_string_lossy().ends_with("(deleted)")
                && fs::metadata(handle).is_ok_and(|file| file.len() > 0)
        };
        let has_staged_files =
            |name: &String| self.desk.path(name).join("new").read_dir().is_ok_and(|mut staged| staged.next().is_some());
        let has_written = open.iter().any(is_nameless_output) || self.hidden_folders().iter().any(has_staged_files);
        (has_dialled && !self.desk.path("out").exists()).then_some(match self.job {
            None => Phase::Uploading,
            Some(_) if has_written => Phase::Downloading,
            Some(_) => Phase::Waiting,
        })
    }

    fn hidden_folders(&self) -> Vec<String> {
        self.desk.listing().into_iter().filter(|name| name.starts_with(".gleaner-")).collect()
    }

    /// Returns whether the command was still at work. Then it does what its user would.
    fn kill(&mut self) -> bool {
        let command = self.command.take().unwrap();
        command.signal(rustix::process::Signal::KILL);
        let outcome = command.finish();
        self.note_job(&outcome.stderr);
        if self.desk.path("out").exists() {
            self.conclude(self.workload().fault(&self.desk));
            return false;
        }
        assert_eq!(outcome.code, None, "{}", outcome.stderr);
        let fetch = self.job.map(|job| format!("gleaner job fetch {job} --wait"));
        self.command = Some(self.desk.start(fetch.as_ref().unwrap_or(&self.workload().line)));
        true
    }
}

/// The tasks that each job has finished, and whether any is running.
fn progress(grid: &Grid) -> (BTreeMap<u64, u64>, bool) {
    let jobs = grid.admin.run("gleaner jobs --json").json();
    let (jobs, count) = (jobs.as_array().unwrap(), |job: &Value, kind| job["tasks"][kind].as_u64().unwrap());
    let finished = jobs.iter().map(|job| (job["id"].as_u64().unwrap(), count(job, "finished")));
    (finished.collect(), jobs.iter().any(|job| count(job, "running") > 0))
}

fn wait_amid<T>(users: &mut [User], what: &str, mut condition: impl FnMut(&mut [User]) -> Option<T>) -> T {
    wait_until(what, || {
        users.iter_mut().for_each(|user| user.attend(true));
        condition(users)
    })
}

/// Returns the tasks that each job has then finished.
fn wait_for_progress(grid: &Grid, users: &mut [User]) -> BTreeMap<u64, u64> {
    let (earlier, _) = progress(grid);
    wait_amid(users, "more tasks finish", |_| {
        let (finished, is_busy) = progress(grid);
        (is_busy && finished.iter().any(|(job, count)| count > earlier.get(job).unwrap_or(&0))).then_some(finished)
    })
}

/// Returns whether the kill landed in work under way.
fn strike(victim: Victim, grid: &mut Grid, relay: &mut Relay, users: &mut [User], random: &mut Rng) -> bool {
    let (first, delay) = (random.usize(..USERS * CLIENTS), Duration::from_millis(random.u64(..20)));
    match victim {
        Victim::Submitter(phase) => {
            let user = wait_amid(users, &format!("a submitter is {phase:?}"), |users| {
                (first..first + USERS).map(|user| user % USERS).find(|&user| users[user].phase() == Some(phase))
            });
            std::thread::sleep(delay);
            let user = &mut users[user];
            user.phase() == Some(phase) && !user.command.as_mut().unwrap().has_ended() && user.kill()
        }
        Victim::Client => {
            let client = first % CLIENTS;
            wait_for_progress(grid, users);
            wait_amid(users, "the client works", |_| {
                let workers = grid.admin.run("gleaner workers --json").json();
                let is_it = |worker: &Value| worker["name"] == format!("pc{client}") && worker["state"] == "working";
                workers.as_array().unwrap().iter().any(is_it).then_some(())
            });
            grid.restart_client(client, "");
            // Until then the coordinator would still call it working.
            grid.client(client).wait_for_message("connected to");
            true
        }
        Victim::Relay => {
            wait_amid(users, "a PC works through the relay", |_| {
                let workers = grid.admin.run("gleaner workers --json").json();
                let is_it = |worker: &Value| worker["relay"] == "branch" && worker["state"] == "working";
                workers.as_array().unwrap().iter().any(is_it).then_some(())
            });
            relay.restart();
            true
        }
        Victim::Coordinator => {
            let before = wait_for_progress(grid, users);
            grid.restart_coordinator();
            let (after, _) = progress(grid);
            assert!(before.iter().all(|(job, count)| after.get(job) >= Some(count)), "{before:?} became {after:?}");
            true
        }
    }
}

#[test]
fn every_output_is_right_and_nothing_is_left_after_random_kills() {
    let setting = std::env::var("GLEANER_KILLS").unwrap_or(KILLS_AND_SEED.into());
    let (kills, seed) = setting.split_once(':').expect("GLEANER_KILLS is COUNT:SEED");
    let (kills, mut random): (usize, _) = (kills.parse().unwrap(), Rng::with_seed(seed.parse().unwrap()));
    println!("GLEANER_KILLS={setting}");
    let mut grid = Grid::start(CLIENTS - 1);
    let mut relay = grid.add_relay("branch", &[], "");
    grid.add_client_via(&[&relay], "");
    let mut users: Vec<User> = (0..USERS).map(|_| User::new(&grid, &mut random)).collect();

    let [uploading, waiting, downloading] =
        [Phase::Uploading, Phase::Waiting, Phase::Downloading].map(Victim::Submitter);
    let (coordinator, client) = (Victim::Coordinator, Victim::Client);
    let kinds = [coordinator, client, uploading, waiting, downloading, Victim::Relay, client, coordinator];
    let mut victims: Vec<Victim> = kinds.into_iter().cycle().take(kills).collect();
    random.shuffle(&mut victims);
    let mut landed = BTreeMap::<Victim, u32>::new();
    for (victim, number) in victims.into_iter().zip(1..) {
        let mut random = random.fork();
        wait_until("a kill lands", || strike(victim, &mut grid, &mut relay, &mut users, &mut random).then_some(()));
        *landed.entry(victim).or_default() += 1;
        println!("kill {number}: {victim:?}");
    }

    wait_until("the last jobs end", || {
        users.iter_mut().for_each(|user| user.attend(false));
        users.iter().all(|user| user.command.is_none()).then_some(())
    });
    println!("{landed:?} during {} jobs", users.iter().map(|user| user.jobs_done).sum::<usize>());
    users.iter().for_each(|user| assert_eq!(user.hidden_folders(), [""; 0]));
    wait_until("no block is left on the coordinator", || grid.block_files().is_empty().then_some(()));
    wait_until("no file is left in a cache", || {
        (grid.cached_files().is_empty() && relay.cached_files().is_empty()).then_some(())
    });
}
