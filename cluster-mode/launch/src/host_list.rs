//! Lists of hosts in Slurm's notation, such as `login,node[01-04,07]`.

use std::collections::HashSet;
use std::str::FromStr;

/// Keeps a mistyped range from filling the memory.
const HOSTS_MAX: usize = u16::MAX as usize;
/// It bounds the recursion too, since each range adds to the name.
const NAME_BYTES_MAX: usize = 512;

/// At least one host, each named once.
#[derive(Clone, Debug)]
pub struct HostList(pub(crate) Vec<String>);

impl FromStr for HostList {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut is_in_brackets = false;
        let patterns = text.split(|character| {
            is_in_brackets = (is_in_brackets || character == '[') && character != ']';
            character == ',' && !is_in_brackets
        });
        let mut hosts = Vec::new();
        for pattern in patterns {
            expand(pattern.trim(), &mut hosts)?;
        }
        let mut seen = HashSet::new();
        match hosts.iter().find(|host| !seen.insert(*host)) {
            Some(host) => Err(format!("{host} is named twice")),
            None => Ok(Self(hosts)),
        }
    }
}

fn expand(pattern: &str, hosts: &mut Vec<String>) -> Result<(), String> {
    let Some((before, rest)) = pattern.split_once('[') else { return add(pattern, hosts) };
    let malformed = || format!("{pattern} is not a range such as node[01-04,07]");
    let (ranges, after) = rest.split_once(']').ok_or_else(malformed)?;
    for range in ranges.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let width = first.len();
        if before.len() + width > NAME_BYTES_MAX {
            return Err(format!("a host's name has at most {NAME_BYTES_MAX} characters"));
        }
        let numbers = match (first.parse::<u32>(), last.parse::<u32>()) {
            (Ok(first), Ok(last)) if first <= last => first..=last,
            _ => return Err(malformed()),
        };
        for number in numbers {
            expand(&format!("{before}{number:0width$}{after}"), hosts)?;
        }
    }
    Ok(())
}

fn add(host: &str, hosts: &mut Vec<String>) -> Result<(), String> {
    // ssh would take a leading dash for an option, and may hand the name to a shell in a ProxyCommand.
    let is_plain = |part: &str| {
        !part.is_empty()
            && !part.starts_with('-')
            && part.chars().all(|character| character.is_ascii_alphanumeric() || "-_.:".contains(character))
    };
    if !host.split('@').all(is_plain) {
        return Err(format!("{host:?} is not a host name"));
    }
    if hosts.len() == HOSTS_MAX {
        return Err(format!("that is more than {HOSTS_MAX} hosts"));
    }
    hosts.push(host.into());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts(text: &str) -> Result<String, String> {
        Ok(text.parse::<HostList>()?.0.join(" "))
    }

    #[test]
    fn ranges_keep_their_order_and_their_zeros() {
        assert_eq!(hosts("ann@login, node[08-10,03],::1").unwrap(), "ann@login node08 node09 node10 node03 ::1");
        assert_eq!(hosts("r[1-2]n[9-10].ib").unwrap(), "r1n9.ib r1n10.ib r2n9.ib r2n10.ib");
    }

    #[test]
    fn options_typing_errors_and_repeats_are_refused() {
        for text in ["", "a,", "-v", "ann@-v", "a b", "a;b", "n[1-", "n]", "n[2-1]", "n[]", "n[1-99999]", "n1,n[1-2]"] {
            assert!(hosts(text).is_err(), "{text}");
        }
    }
}
