//! `gleaner`: runs jobs, and coordinates a grid.

fn main() -> std::process::ExitCode {
    gleaner::command_line()
}
