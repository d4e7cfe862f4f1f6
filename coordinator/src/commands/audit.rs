//! `gleaner audit`.

use super::report::{JsonFlag, date};
use crate::server::AUDIT_PAGE_ENTRIES_MAX;
use anyhow::Result;
use clap::Args;
use gleaner_net::Link;
use gleaner_net::audit::{AuditEntry, AuditPage, AuditQuery};
use gleaner_net::protocol::Request;
use std::time::{SystemTime, UNIX_EPOCH};

#[derive(Args)]
#[command(after_help = "Example:\n  gleaner audit --since 2h --member ann")]
pub struct AuditArgs {
    /// Only since this long ago, such as 2h, or since a time in UTC, such as 2027-01-31 or "2027-01-31 08:00"
    #[arg(long, value_name = "TIME", value_parser = parse_since)]
    since: Option<u64>,
    /// Only what this member did
    #[arg(long, value_name = "NAME")]
    member: Option<String>,
    #[command(flatten)]
    json: JsonFlag,
}

impl AuditArgs {
    pub async fn run(self, link: &Link) -> Result<()> {
        let (since_unix_ms, limit) = (self.since.unwrap_or(0), Some(AUDIT_PAGE_ENTRIES_MAX));
        let (mut entries, mut next) = (Vec::new(), Some(0));
        while let Some(after) = next {
            let query = AuditQuery { after, since_unix_ms, member: self.member.clone(), limit };
            let page: AuditPage = link.ask(&Request::Audit(query)).await?;
            entries.extend(page.entries);
            next = page.next;
        }
        let heading = "TIME\tMEMBER\tROLE\tADDRESS\tVIA\tACTION\tWHAT";
        self.json.print(&entries, [heading.into()].into_iter().chain(entries.iter().map(|entry| row(entry))))
    }
}

fn row(entry: &AuditEntry) -> String {
    let AuditEntry { member, action, subject, detail, .. } = entry;
    let time = date(entry.time_unix_ms);
    let role = entry.role.map_or("-".into(), |role| role.to_string());
    let (address, via) = (entry.address.as_deref().unwrap_or("-"), entry.via.name());
    let colon = if subject.is_empty() || detail.is_empty() { "" } else { ": " };
    format!("{time}\t{member}\t{role}\t{address}\t{via}\t{action}\t{subject}{colon}{detail}")
}

/// In Unix milliseconds.
fn parse_since(text: &str) -> Result<u64, &'static str> {
    let completed = |rest| humantime::parse_rfc3339_weak(&format!("{text}{rest}")).ok();
    let time = match humantime::parse_duration(text) {
        Ok(age) => SystemTime::now().checked_sub(age).unwrap_or(UNIX_EPOCH),
        Err(_) => (["", ":00", " 00:00:00"].into_iter().find_map(completed))
            .ok_or("expected an age such as 2h or 7d, or a time in UTC such as 2027-01-31 or \"2027-01-31 08:00\"")?,
    };
    Ok(time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64))
}
