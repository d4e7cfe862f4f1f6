//! The one line that lets someone join a grid.

use crate::protocol::Role;
use anyhow::{Result, ensure};
use gleaner_core::{Hash, ReleaseKey, bad_input, parse_code, show_code};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

pub const DEFAULT_PORT: u16 = 7390;
/// Follows each relay in a list of addresses.
const RELAY_MARK: char = '+';
const SCHEME: &str = "gleaner://";
/// No code has these letters, so an invite that is cut short cannot pass its key off as its secret.
const KEY_MARK: &str = "zz";

/// How to find a coordinator and recognise it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coordinator {
    /// Each is `HOST:PORT`. They are tried in order, before the coordinator itself.
    pub relays: Vec<String>,
    /// Each is `HOST:PORT`. The first to answer is used.
    pub addresses: Vec<String>,
    /// The hash of its authority's certificate.
    pub fingerprint: Hash,
}

impl Coordinator {
    pub fn at(addresses: Vec<String>, fingerprint: Hash) -> Self {
        Self { relays: Vec::new(), addresses, fingerprint }
    }

    /// From an administrator's settings: `HOST[:PORT]`, or several with commas between, and the fingerprint's text.
    /// Relays come first, each with a `+` after it.
    pub fn named(addresses: &str, fingerprint: &str) -> Result<Self> {
        let list = |text: &str| -> Result<Vec<String>> {
            let hosts = text.split([',', ';', ' ', RELAY_MARK]).filter(|text| !text.is_empty());
            hosts.map(|text| parse_host(text).map(|host| with_port(&host, DEFAULT_PORT))).collect()
        };
        let (relays, direct) = addresses.rsplit_once(RELAY_MARK).unwrap_or(("", addresses));
        let (relays, direct) = (list(relays)?, list(direct)?);
        ensure!(!direct.is_empty(), bad_input!("the address `{addresses}` does not end with the coordinator's own"));
        let fingerprint = parse_code(fingerprint).ok_or_else(|| {
            bad_input!("the fingerprint is cut short or altered; `gleaner invite --no-secret` prints it")
        })?;
        Ok(Self { relays, addresses: direct, fingerprint: Hash(fingerprint) })
    }

    pub fn via(self, relays: &[(String, Option<u16>)]) -> Self {
        Self { relays: relays.iter().map(|relay| with_port(relay, DEFAULT_PORT)).collect(), ..self }
    }

    /// A relay is trusted only with what its PCs are.
    pub fn require_use_by(&self, role: Role) -> Result<()> {
        ensure!(self.relays.is_empty() || !role.is_person(), bad_input!("only PCs and relays connect through a relay"));
        Ok(())
    }

    /// The same coordinator under these names, if any are given. By default they have its own port.
    pub fn reached_at(self, hosts: &[(String, Option<u16>)]) -> Self {
        let Some(own) = self.addresses.first().filter(|_| !hosts.is_empty()) else { return self };
        let own_port = own.rsplit(':').next().and_then(|port| port.parse().ok()).unwrap_or(DEFAULT_PORT);
        Self { addresses: hosts.iter().map(|host| with_port(host, own_port)).collect(), ..self }
    }

    /// The lines of a PC's settings that [`Self::named`] reads.
    pub fn settings(&self) -> String {
        format!("address = \"{self}\"\nfingerprint = \"{}\"", show_code(&self.fingerprint.0))
    }
}

fn with_port((host, port): &(String, Option<u16>), default: u16) -> String {
    format!("{host}:{}", port.unwrap_or(default))
}

/// Reads `HOST[:PORT]`.
pub fn parse_host(text: &str) -> Result<(String, Option<u16>)> {
    let error = || bad_input!("{text} is not a host name or an IP address, with or without a port");
    let (host, port) = match text.rsplit_once(':') {
        _ if text.parse().is_ok_and(|ip: IpAddr| ip.is_ipv6()) => (format!("[{text}]"), None),
        Some((host, port)) if !text.ends_with(']') => (host.into(), Some(port.parse().map_err(|_| error())?)),
        _ => (text.into(), None),
    };
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "-_.:[]".contains(character);
    if !host.is_empty() && host.chars().all(is_plain) { Ok((host, port)) } else { Err(error()) }
}

impl fmt::Display for Coordinator {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.relays.iter().try_for_each(|relay| write!(formatter, "{relay}{RELAY_MARK}"))?;
        formatter.write_str(&self.addresses.join(","))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invite {
    pub coordinator: Coordinator,
    /// It comes from the administrator and not from the coordinator, so that a stolen coordinator cannot sign.
    pub release_key: Option<ReleaseKey>,
    pub secret: [u8; 16],
}

impl fmt::Display for Invite {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (fingerprint, secret) = (show_code(&self.coordinator.fingerprint.0), show_code(&self.secret));
        let key = self.release_key.map(|key| format!("{KEY_MARK}{key}/")).unwrap_or_default();
        write!(formatter, "{SCHEME}{}/{fingerprint}/{key}{secret}", self.coordinator)
    }
}

impl FromStr for Invite {
    type Err = anyhow::Error;

    /// Mail and chat programs wrap, quote and capitalise a pasted line, so all of that is undone.
    fn from_str(text: &str) -> Result<Self> {
        let text = text.split_whitespace().collect::<String>().to_lowercase();
        let text = text.trim_matches(|character: char| !character.is_ascii_alphanumeric());
        let rest = text.strip_prefix(SCHEME).ok_or_else(|| {
            bad_input!("that is not an invite: one starts with {SCHEME}, and `gleaner invite` prints it")
        })?;
        let parse = || {
            let (addresses, fingerprint, release_key, secret) = match rest.split('/').collect::<Vec<_>>()[..] {
                [addresses, fingerprint, secret] => (addresses, fingerprint, None, secret),
                [addresses, fingerprint, key, secret] => {
                    (addresses, fingerprint, Some(key.strip_prefix(KEY_MARK)?.parse().ok()?), secret)
                }
                _ => return None,
            };
            let (fingerprint, secret) = (Hash(parse_code(fingerprint)?), parse_code(secret)?);
            let mut relays: Vec<String> = addresses.split(RELAY_MARK).map(str::to_owned).collect();
            let addresses = relays.pop()?.split(',').map(str::to_owned).collect();
            Some(Self { coordinator: Coordinator { relays, addresses, fingerprint }, release_key, secret })
        };
        parse().ok_or_else(|| bad_input!("the invite is cut short or altered; copy the whole line again"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn invite() -> Invite {
        let addresses = vec!["grid.example:7390".into(), "[::1]:7390".into()];
        let coordinator = Coordinator::at(addresses, Hash::of(b"authority"))
            .via(&[("rack".into(), None), ("branch".into(), Some(1))]);
        Invite { coordinator, release_key: Some(ReleaseKey([9; 32])), secret: [7; 16] }
    }

    #[test]
    fn an_invite_survives_being_pasted() {
        let line = invite().to_string();
        let wrapped = format!("{}\r\n  {}", &line[..50], &line[50..]);
        for pasted in [line.clone(), format!(" \"{line}\"\r\n"), format!("<{line}>."), line.to_uppercase(), wrapped] {
            assert_eq!(pasted.parse::<Invite>().unwrap(), invite(), "{pasted}");
        }
    }

    #[test]
    fn settings_name_relays_as_an_invite_does() {
        let coordinator = invite().coordinator;
        let named = |addresses: &str| Coordinator::named(addresses, &show_code(&coordinator.fingerprint.0));
        for typed in [&coordinator.to_string(), "rack + branch:1 + grid.example; ::1", "rack,branch:1+grid.example ::1"]
        {
            assert_eq!(named(typed).unwrap(), coordinator, "{typed}");
        }
        assert!(named("rack+").is_err());
    }

    #[test]
    fn every_truncation_is_refused() {
        let line = invite().to_string();
        assert!((0..line.len()).all(|length| line[..length].parse::<Invite>().is_err()));
    }
}
