//! Starts itself on every node, and prints what each one found there.
//!
//! Try `roll_call --nodes 3`, `tests/rigs/with-slurm salloc -N3 roll_call` or
//! `tests/rigs/with-sshd roll_call --hosts host1,host2`.

use anyhow::{Context, Result, bail};
use clap::Parser;
use gleaner_launch::{Allocation, Placement};
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, ExitCode};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

#[derive(Parser)]
struct Options {
    #[command(flatten)]
    placement: Placement,
    /// A shell script that each node runs before it answers
    #[arg(long, default_value = "")]
    script: String,
    /// Keep the nodes until standard input ends
    #[arg(long)]
    hold: bool,
    #[arg(long, hide = true)]
    node: bool,
}

fn main() -> ExitCode {
    let options = Options::parse();
    gleaner_core::exit_status("roll_call", if options.node { answer(&options.script) } else { call(&options) })
}

fn call(options: &Options) -> Result<()> {
    let allocation = Allocation::find(&options.placement)?;
    println!("{}, time left {:?}", allocation.describe(), allocation.time_left()?);
    let listener = TcpListener::bind((if allocation.is_one_machine() { "127.0.0.1" } else { "0.0.0.0" }, 0))?;
    let message = format!("{} {}", listener.local_addr()?.port(), allocation.head_addresses()?.join(" "));
    let launched = allocation.start(&["--node".into(), format!("--script={}", options.script)], &message)?;

    let (sender, arrivals) = mpsc::channel();
    thread::spawn(move || listener.incoming().try_for_each(|connection| sender.send(connection)));
    let mut connections = Vec::new();
    while connections.len() < allocation.nodes() {
        if let Ok(connection) = arrivals.recv_timeout(Duration::from_millis(50)) {
            let connection = connection?;
            println!("{}", BufReader::new(&connection).lines().next().context("a node hung up")??);
            connections.push(connection);
        } else if let Some(failure) = launched.failure() {
            bail!(failure);
        }
    }
    launched.all_have_started();
    if options.hold {
        io::copy(&mut io::stdin(), &mut io::sink())?;
    }
    drop(connections);
    drop(launched);
    Ok(())
}

fn answer(script: &str) -> Result<()> {
    let arrival = gleaner_launch::arrive()?;
    let output = Command::new("/bin/sh").args(["-c", script]).output()?;
    if !output.status.success() {
        bail!("the script failed: {}", String::from_utf8_lossy(&output.stderr));
    }
    let mut words = arrival.message.split(' ');
    let port = words.next().unwrap_or_default().parse()?;
    let mut head = words.find_map(|host| TcpStream::connect((host, port)).ok()).context("cannot reach the head")?;
    writeln!(
        head,
        "{} cores={} memory={} own={} machine={} scratch={} says={}",
        arrival.name,
        arrival.cores,
        gleaner_core::units::show_size(arrival.memory_bytes),
        arrival.is_share_own,
        arrival.machine,
        arrival.scratch?.display(),
        String::from_utf8_lossy(&output.stdout).trim().replace('\n', " ")
    )?;
    io::copy(&mut head, &mut io::sink())?;
    Ok(())
}
