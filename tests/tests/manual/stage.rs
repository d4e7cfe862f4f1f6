//! A reader's terminal, on a machine of their own.

use crate::inputs;
use gleaner_tests::{Desk, Grid, Process, isolate, program, wait_until};
use std::process::Command;

const MACHINE: &str =
    "mount -t tmpfs none /srv; mount -t tmpfs none /mnt; mkdir /mnt/backups; ln -s $PWD/grid /srv/grid
    printf '127.0.0.1 localhost %s\n127.0.0.4 lab.example\n' $(uname -n) > ../hosts; mount --bind ../hosts /etc/hosts";
/// A word in capitals that stands for what an earlier command printed, as its comment says.
const PLACEHOLDERS: [&str; 3] = ["INVITE", "KEY", "RELEASE"];
/// Each with what it says once it is ready.
const SERVERS: [(&str, &str); 3] =
    [("gleaner serve ", "listening on"), ("gleaner relay ", "listening on"), ("gleaner-client run", "connected to")];

pub struct Stage {
    servers: Vec<Process>,
    /// The one on the default port.
    coordinator: Option<Process>,
    _clients: Vec<(Option<Process>, Desk)>,
    _namespaces: Process,
    desk: Desk,
}

impl Stage {
    pub fn new(has_grid: bool) -> Self {
        let mut desk = Desk::default();
        let _namespaces = isolate(&mut desk, MACHINE);
        inputs::write(&desk);
        desk.write("../variables", "");
        if !has_grid {
            return Self { servers: Vec::new(), coordinator: None, _clients: Vec::new(), _namespaces, desk };
        }
        let grid = Grid::start_on("127.0.0.1:7390", desk, "--local-cores 0", 1);
        Self {
            servers: Vec::new(),
            coordinator: grid.coordinator,
            _clients: grid.clients,
            _namespaces,
            desk: grid.admin,
        }
    }

    /// It must succeed, and write what its `-o` names. A server is left running.
    pub fn run(&mut self, line: &str) {
        let (command, comment) = line.split_once(" # ").unwrap_or((line, ""));
        let words = command.trim().split(' ');
        let words: Vec<_> =
            words.map(|word| if PLACEHOLDERS.contains(&word) { format!("\"${word}\"") } else { word.into() }).collect();
        let mut command = words.join(" ");
        if let Some((_, ready)) = SERVERS.iter().find(|(start, _)| command.starts_with(start)) {
            return self.serve(command.trim_end_matches('&'), ready);
        }
        if let Some(name) = PLACEHOLDERS.iter().find(|name| comment.contains(&format!("prints {name}"))) {
            command = format!("{name}=$({command})");
        }
        if let Some(pair) =
            words.windows(2).find(|pair| pair[0] == "-o" || pair[0] == "--output" || pair[0] == "-output")
        {
            command += &format!("\ntest -s {}", pair[1]);
        }
        let outcome = self.start(&format!("{command}\nexport -p > \"$HOME/variables\"")).finish();
        let stdout = String::from_utf8_lossy(&outcome.stdout);
        assert!(outcome.code == Some(0), "`{line}` ended with {:?}:\n{stdout}{}", outcome.code, outcome.stderr);
    }

    pub fn assert_servers_live(&mut self) {
        for server in self.servers.iter_mut().chain(&mut self.coordinator) {
            assert!(!server.has_ended(), "a server ended: {}", server.stderr());
        }
    }

    fn serve(&mut self, command: &str, ready: &str) {
        let takes_default_port = command.starts_with("gleaner serve ") && !command.contains("--listen");
        if takes_default_port {
            self.coordinator = None;
        }
        let mut server = self.start(&format!("exec {command}"));
        wait_until(&format!("`{command}` is ready"), || {
            assert!(!server.has_ended(), "`{command}` ended");
            server.stderr().contains(ready).then_some(())
        });
        if takes_default_port { self.coordinator = Some(server) } else { self.servers.push(server) }
    }

    fn start(&self, script: &str) -> Process {
        let (home, programs) = (self.desk.path(".."), program(""));
        let mut shell = Command::new(&self.desk.launcher[0]);
        shell.args(&self.desk.launcher[1..]).args(["bash", "-eu", "-o", "pipefail", "-c"]);
        // Without the caller's desktop or proxy.
        shell.arg(format!("source \"$HOME/variables\"; set -a\n{script}")).env_clear();
        shell.env("PATH", format!("{}:/usr/bin:/bin", programs.display())).env("USER", "ann");
        shell.env("TMPDIR", home.join("tmp")).env("GLEANER_HOME", self.desk.home()).env("HOME", home);
        Process::start(shell)
    }
}
