//! How a program has ended, in words that say what to do about it.

use super::ProgramRun;
use gleaner_core::FileOnDemand;
use gleaner_sandbox::Ending;
use gleaner_streaming::Exit;
use std::fs;
use std::path::Path;

/// The system blames the script for what is wrong with its first line.
pub fn explain_start(cause: String, program: &Path) -> String {
    let start = FileOnDemand::data(program.into(), 0..fs::metadata(program).map_or(0, |file| file.len().min(200)));
    let start = start.read(0..start.len()).unwrap_or_default();
    match str::from_utf8(start.split(|byte| *byte == b'\n').next().unwrap_or_default()) {
        _ if cfg!(windows) && cause.contains("os error 193)") => {
            "it is not a Windows program; if it is a script, name its interpreter first".into()
        }
        _ if cfg!(windows) => cause,
        Ok(line) if line.starts_with("#!") && cause.contains("os error 2)") => {
            format!("its interpreter is missing ({line})")
        }
        Ok(_) if cause.contains("os error 8)") => "it has no #! line; add one, or name its interpreter first".into(),
        _ => cause,
    }
}

pub fn describe(ending: Ending, run: &ProgramRun) -> Exit {
    let failure = match ending {
        Ending::Exited(status) => {
            let is_ok = run.program.firing.as_ref().map_or(status == 0, |firing| firing.ok.contains(&status));
            let failure = || match status as u32 {
                0xC000_0135 => "exit status 0xc0000135: a DLL that it needs is missing".into(),
                // Windows' own codes, such as those of crashes, are known by their hexadecimal form.
                code @ 0x8000_0000..0xF000_0000 => format!("exit status {code:#x}"),
                _ => format!("exit status {status}"),
            };
            return Exit { failure: (!is_ok).then(failure), status: Some(status) };
        }
        Ending::Signalled(signal) => format!("killed by signal {signal}"),
        Ending::TimedOut => {
            format!("timed out after {}", humantime::format_duration(run.program.timeout.unwrap_or_default()))
        }
        Ending::OverMemory => "over its memory limit, which --task-memory sets".into(),
        Ending::OverDisk => "over its disk limit, which is its cores' share of the client's --cache".into(),
        Ending::OverOutput => "over the limit on what a task prints".into(),
        Ending::OverProcesses => "over the limit on a task's processes".into(),
        Ending::NotStarted(cause) => format!("the program cannot start: {cause}"),
    };
    Exit { failure: Some(failure), status: None }
}
