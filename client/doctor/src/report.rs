//! Printing the findings, and sending people here.

use anyhow::{Result, ensure};
use gleaner_channel::{Finding, Level};
use gleaner_core::without_controls;
use gleaner_net::Disconnected;
use std::io::{self, Write};

/// Prints them, and fails if any is a fault.
pub fn conclude(findings: &[Finding], as_json: bool) -> Result<()> {
    let faults = findings.iter().filter(|finding| finding.level == Level::Fault).count();
    let text = match as_json {
        true => serde_json::json!({ "faults": faults, "findings": findings }).to_string(),
        false => findings.iter().map(describe).collect::<Vec<_>>().join("\n"),
    };
    let printed = writeln!(io::stdout(), "{text}");
    ensure!(faults == 0, "found {faults} fault{}", if faults == 1 { "" } else { "s" });
    Ok(printed?)
}

/// Part of the text comes from an invite, or from whatever answered.
fn describe(Finding { step, level, found, advice }: &Finding) -> String {
    let level = match level {
        Level::Ok => "ok",
        Level::Warning => "warning",
        Level::Fault => "FAULT",
    };
    let advice = advice.as_deref().map(|advice| format!("\n{:20}-> {}", "", without_controls(advice)));
    format!("{level:8}{:12}{}{}", without_controls(step), without_controls(found), advice.unwrap_or_default())
}

/// Adds a pointer to an error that `PROGRAM doctor` can explain.
pub fn refer_to_doctor(program: &str, error: anyhow::Error) -> anyhow::Error {
    match error.is::<Disconnected>() {
        true => anyhow::anyhow!("{error:#}\n`{program} doctor [INVITE]` checks the connection step by step"),
        false => error,
    }
}
