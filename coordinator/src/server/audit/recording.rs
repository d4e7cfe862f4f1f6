//! Making entries: whose they are, their text, and how often the repetitive ones are made.

use super::{Action, Audit};
use crate::server::storage::records::Table;
use gleaner_core::JobId;
use gleaner_net::audit::{AuditEntry, Via};
use gleaner_net::protocol::{Request, Role};
use gleaner_scheduler::Moment;
use std::collections::HashMap;
use std::fmt::{self, Write};
use std::hash::Hash;
use std::net::IpAddr;
use std::time::Duration;

pub const TEXT_CHARACTERS_MAX: usize = 4000;
/// So many of the longest names fit.
const NAMES_PER_ENTRY_MAX: usize = 50;
pub const REFUSALS_PER_PERIOD_MAX: u32 = 10;
pub const REFUSAL_PERIOD: Duration = Duration::from_mins(1);
/// One download is many requests.
const DOWNLOAD_PERIOD: Duration = Duration::from_mins(10);

/// Who acts, from where, and when.
#[derive(Clone)]
pub struct Actor {
    pub name: String,
    pub role: Option<Role>,
    pub address: Option<IpAddr>,
    pub via: Via,
    pub now: Moment,
}

/// How often each thing has happened in the present period.
pub struct Tally<K> {
    started: Duration,
    counts: HashMap<K, u32>,
}

impl Actor {
    /// For a request by QUIC.
    pub fn dialling(name: &str, role: Role, address: IpAddr, now: Moment) -> Self {
        Self { name: name.into(), role: Some(role), address: Some(address), via: Self::via_quic(role), now }
    }

    /// For what nobody has asked for.
    pub fn coordinator(now: Moment) -> Self {
        Self { name: "coordinator".into(), role: None, address: None, via: Via::Coordinator, now }
    }

    pub fn via_quic(role: Role) -> Via {
        if role.is_person() { Via::CommandLine } else { Via::Client }
    }
}

impl Audit {
    /// The text must hold no secret.
    pub fn record(&mut self, actor: &Actor, action: Action, subject: &str, detail: &str) {
        let entry = AuditEntry {
            id: self.next_id(),
            time_unix_ms: actor.now.unix_ms,
            member: actor.name.clone(),
            role: actor.role,
            address: actor.address.map(|address| address.to_canonical().to_string()),
            via: actor.via,
            action: action.name().into(),
            subject: inert(subject),
            detail: inert(detail),
        };
        let colon = if detail.is_empty() { "" } else { ": " };
        tracing::info!("{}: {} {}{colon}{}", entry.member, entry.action, entry.subject, entry.detail);
        self.unsaved.push(Table::Audit.put(&entry.id, &entry));
        self.shelve(entry);
    }

    /// In as many entries as it takes to name them all.
    pub fn record_for_all(&mut self, actor: &Actor, action: Action, names: &[String], detail: &str) {
        names.chunks(NAMES_PER_ENTRY_MAX).for_each(|names| self.record(actor, action, &names.join(", "), detail));
    }

    pub fn record_download(&mut self, actor: &Actor, job: JobId) {
        let (subject, source) = (format!("job {job}"), format!("{job} {:?}", actor.address));
        if self.downloads.count((actor.name.clone(), actor.via, source), actor.now, DOWNLOAD_PERIOD) == 1 {
            self.record(actor, Action::Download, &subject, "");
        }
    }

    pub fn record_refusal(&mut self, actor: &Actor, request: &str, cause: &str) {
        match self.refusals.count(actor.name.clone(), actor.now, REFUSAL_PERIOD) {
            ..REFUSALS_PER_PERIOD_MAX => self.record(actor, Action::Refused, request, cause),
            REFUSALS_PER_PERIOD_MAX => {
                self.record(actor, Action::Refused, request, &format!("(any more in this minute are left out) {cause}"))
            }
            _ => {}
        }
    }
}

impl<K> Default for Tally<K> {
    fn default() -> Self {
        Self { started: Duration::ZERO, counts: HashMap::new() }
    }
}

impl<K: Eq + Hash> Tally<K> {
    fn count(&mut self, key: K, now: Moment, period: Duration) -> u32 {
        if self.counts.is_empty() || now.uptime >= self.started + period {
            *self = Self { started: now.uptime, counts: HashMap::new() };
        }
        let count = self.counts.entry(key).or_default();
        *count = count.saturating_add(1);
        *count
    }
}

/// Ties an enrolment to its invite by the start of the secret's hash.
pub fn invite_title(secret: &[u8; 16]) -> String {
    data_encoding::HEXLOWER.encode(&gleaner_core::Hash::of(secret).0[..4])
}

/// The request's name and none of its content, which may be huge or secret.
pub fn request_name(request: &Request) -> String {
    struct FirstWord(String);
    impl Write for FirstWord {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0 = text.into();
            Err(fmt::Error)
        }
    }
    match request {
        Request::Drain { draining: false, .. } => "Resume".into(),
        Request::Decide { approves: true, .. } => "Approve".into(),
        Request::Decide { approves: false, .. } => "Reject".into(),
        _ => {
            let mut word = FirstWord(String::new());
            let _ = write!(word, "{request:?}");
            word.0
        }
    }
}

/// What could drive a terminal, start a line or reorder one is spelled out, so that nothing is hidden either.
fn inert(text: &str) -> String {
    let is_active = |it: char| {
        it.is_control() || matches!(it, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let mut characters = text.chars().flat_map(|character| {
        let (plain, escaped) =
            if is_active(character) { (None, Some(character.escape_default())) } else { (Some(character), None) };
        plain.into_iter().chain(escaped.into_iter().flatten())
    });
    let mut shown: String = characters.by_ref().take(TEXT_CHARACTERS_MAX).collect();
    if characters.next().is_some() {
        shown.push_str(" (cut short)");
    }
    shown
}
