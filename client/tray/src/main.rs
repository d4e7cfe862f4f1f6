//! `gleaner-tray`: started at each login, it shows the client and tells it whether somebody is there.
#![windows_subsystem = "windows"]

use gleaner_channel::Place;
use gleaner_core::{exit_status, machine};
use std::process::ExitCode;

fn main() -> ExitCode {
    if std::env::args_os().len() > 1 {
        eprintln!("gleaner-tray shows the Gleaner client's icon, and takes no arguments; see `gleaner-client --help`");
        return ExitCode::from(2);
    }
    if !gleaner_tray::belong_to_login() {
        eprintln!("gleaner-tray: this login has a tray icon already");
        return ExitCode::SUCCESS;
    }
    let own = machine::client_folder().map(Place::Home);
    exit_status("gleaner-tray", gleaner_tray::run(own.into_iter().chain([Place::Service]).collect()))
}
