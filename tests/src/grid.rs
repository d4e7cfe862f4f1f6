//! A coordinator, its clients and an admin, as real processes on loopback.

use crate::{Api, Desk, Gate, Process, Relay, wait_until};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

pub struct Grid {
    pub clients: Vec<(Option<Process>, Desk)>,
    pub coordinator: Option<Process>,
    /// Logged in. The coordinator runs here too, with its data in `grid`.
    pub admin: Desk,
    pub address: String,
    serve_options: String,
}

impl Grid {
    /// The clients are named `pc0`, `pc1` and so on.
    pub fn start(clients: usize) -> Self {
        Self::start_at(Desk::default(), "--local-cores 0 --web 127.0.0.1:0", clients)
    }

    /// Its one client's tasks can reach the gate.
    pub fn with_gate() -> (Self, Gate) {
        let (mut grid, gate) = (Self::start(0), Gate::default());
        grid.add_client(&gate.option());
        (grid, gate)
    }

    pub fn start_at(admin: Desk, serve_options: &str, clients: usize) -> Self {
        // In its own namespaces a grid is alone, and tests count on its address.
        let address = if admin.launcher.is_empty() { own_address() } else { "127.0.0.2:0".into() };
        Self::start_on(&address, admin, serve_options, clients)
    }

    pub fn start_on(address: &str, admin: Desk, serve_options: &str, clients: usize) -> Self {
        let address = address.into();
        let mut grid =
            Self { clients: Vec::new(), coordinator: None, admin, address, serve_options: serve_options.into() };
        grid.start_coordinator();
        let invite = grid.invite("--role admin");
        grid.address = invite.split('/').nth(2).unwrap().into();
        grid.admin.run(&format!("gleaner login {invite}")).succeeds();
        (0..clients).for_each(|_| grid.add_client(""));
        grid
    }

    pub fn start_coordinator(&mut self) {
        let line = format!("gleaner serve --data grid --listen {} {}", self.address, self.serve_options);
        self.coordinator.insert(self.admin.start(&line)).wait_for_message("listening on");
    }

    /// Kills it first.
    pub fn restart_coordinator(&mut self) {
        self.coordinator = None;
        self.start_coordinator();
    }

    pub fn add_client(&mut self, options: &str) {
        self.add_client_via(&[], options);
    }

    /// It connects through the first of these relays that answers.
    pub fn add_relay(&self, name: &str, via: &[&Relay], options: &str) -> Relay {
        let invite = self.invite(&format!("--role relay --name {name} {}", Relay::option_for(via)));
        Relay::start(self.new_desk(), &format!("{invite} {options}"))
    }

    pub fn add_client_via(&mut self, via: &[&Relay], options: &str) {
        let (desk, number) = (self.new_desk(), self.clients.len());
        let invite = self.invite(&format!("--name pc{number} {}", Relay::option_for(via)));
        desk.run(&format!("gleaner-client join {invite}")).succeeds();
        self.clients.push((None, desk));
        self.start_client(number, options);
        self.wait_for_worker(&format!("pc{number}"), |state| state != "offline");
    }

    pub fn start_client(&mut self, number: usize, options: &str) {
        let cores = if options.contains("--cores") { "" } else { "--cores 1" };
        let (process, desk) = &mut self.clients[number];
        *process = Some(desk.start(&format!("gleaner-client run --headless --always {cores} {options}")));
    }

    /// Kills it first.
    pub fn restart_client(&mut self, number: usize, options: &str) {
        self.clients[number].0 = None;
        self.start_client(number, options);
    }

    pub fn client(&self, number: usize) -> &Process {
        self.clients[number].0.as_ref().unwrap()
    }

    pub fn invite(&self, options: &str) -> String {
        self.admin.run(&format!("gleaner invite --data grid {options}")).line()
    }

    pub fn set_policy(&self, policy: &str) {
        self.admin.pipe(policy.as_bytes(), "gleaner policy set -").succeeds();
    }

    pub fn submitter(&self) -> Desk {
        let desk = self.new_desk();
        desk.run(&format!("gleaner login {}", self.invite("--role submitter"))).succeeds();
        desk
    }

    /// The JSON API as this desk's user. After a restart of the coordinator, ask for it again.
    pub fn api(&self, desk: &Desk) -> Api {
        let link = desk.run("gleaner dashboard --no-open").line();
        Api { origin: link.split("/#").next().unwrap().into(), token: desk.run("gleaner token create test").line() }
    }

    pub fn job(&self, id: u64) -> Value {
        self.admin.run(&format!("gleaner job show {id} --json")).json()
    }

    pub fn finished(&self, job: u64) -> u64 {
        self.job(job)["tasks"]["finished"].as_u64().unwrap()
    }

    #[track_caller]
    pub fn wait_for_reason(&self, job: u64, words: &str) {
        wait_until(&format!("job {job} says `{words}`"), || {
            self.job(job)["reason"].as_str()?.contains(words).then_some(())
        });
    }

    #[track_caller]
    pub fn wait_for_worker(&self, name: &str, wanted: impl Fn(&str) -> bool) -> Value {
        self.wait_for_worker_with(name, |worker| wanted(worker["state"].as_str().unwrap()))
    }

    #[track_caller]
    pub fn wait_for_worker_with(&self, name: &str, mut wanted: impl FnMut(&Value) -> bool) -> Value {
        wait_until(&format!("{name} is in the wanted state"), || {
            let workers = self.admin.run("gleaner workers --json").json();
            let worker = workers.as_array().unwrap().iter().find(|worker| worker["name"] == name)?;
            wanted(worker).then(|| worker.clone())
        })
    }

    /// Oldest first.
    pub fn block_files(&self) -> Vec<PathBuf> {
        let mut files = files_below(&self.admin.path("grid/blocks"));
        files.sort_by_key(|path| path.file_name().unwrap().to_str().unwrap().parse::<u64>().unwrap());
        files
    }

    pub fn cached_files(&self) -> Vec<PathBuf> {
        self.clients.iter().flat_map(|(_, desk)| files_below(&desk.home().join("client/cache"))).collect()
    }

    fn new_desk(&self) -> Desk {
        Desk::with_launcher(&self.admin.launcher)
    }
}

/// Embedded, and as a submitter to a grid of two PCs.
pub fn in_both_modes(test: impl Fn(&Desk)) {
    test(&Desk::default());
    test(&Grid::start(2).submitter());
}

/// Any port on a loopback address that nothing else uses, so that nothing can take the port during a restart.
pub(crate) fn own_address() -> String {
    static GIVEN: AtomicUsize = AtomicUsize::new(0);
    let host = if cfg!(target_os = "linux") { 20 + GIVEN.fetch_add(1, Ordering::Relaxed) % 230 } else { 1 };
    format!("127.0.0.{host}:0")
}

pub(crate) fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}
