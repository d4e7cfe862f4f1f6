//! The one line that lets someone join a grid.

use anyhow::Result;
use data_encoding::BASE32_DNSSEC as BASE32;
use gleaner_core::{Hash, bad_input};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

pub const DEFAULT_PORT: u16 = 7390;
const SCHEME: &str = "gleaner://";

/// How to find a coordinator and recognise it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coordinator {
    /// Each is `HOST:PORT`. The first to answer is used.
    pub addresses: Vec<String>,
    /// The hash of its authority's certificate.
    pub fingerprint: Hash,
}

impl fmt::Display for Coordinator {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.addresses.join(","))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invite {
    pub coordinator: Coordinator,
    pub secret: [u8; 16],
}

impl fmt::Display for Invite {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (fingerprint, secret) = (BASE32.encode(&self.coordinator.fingerprint.0), BASE32.encode(&self.secret));
        write!(formatter, "{SCHEME}{}/{fingerprint}/{secret}", self.coordinator)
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
            let [addresses, fingerprint, secret] = rest.split('/').collect::<Vec<_>>().try_into().ok()?;
            let fingerprint = Hash(BASE32.decode(fingerprint.as_bytes()).ok()?.try_into().ok()?);
            let secret = BASE32.decode(secret.as_bytes()).ok()?.try_into().ok()?;
            let addresses = addresses.split(',').map(str::to_owned).collect();
            Some(Self { coordinator: Coordinator { addresses, fingerprint }, secret })
        };
        parse().ok_or_else(|| bad_input!("the invite is cut short or altered; copy the whole line again"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn invite() -> Invite {
        let addresses = vec!["grid.example:7390".into(), "[::1]:7390".into()];
        Invite { coordinator: Coordinator { addresses, fingerprint: Hash::of(b"authority") }, secret: [7; 16] }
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
    fn every_truncation_is_refused() {
        let line = invite().to_string();
        assert!((0..line.len()).all(|length| line[..length].parse::<Invite>().is_err()));
    }
}
