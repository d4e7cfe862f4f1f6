//! Finds out whether the network is closed to a token, by trying it on loopback.
//!
//! A thread makes the attempt, as the filters judge a socket by the token of the thread that made it. No program that
//! every Windows has would tell a filter's refusal from another failure.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::Duration;

use gleaner_core::windows::Token;

use super::token;
use crate::context;

const PATIENCE: Duration = Duration::from_secs(10);
const OPEN: &str = "a task can use the network, which only the filters of Gleaner's service can close; install the MSI \
                    (or repair it), or open the network on purpose with --allow-network (the service's AllowNetwork)";

pub fn require_closed_to(token: &Token) -> io::Result<()> {
    let attempt = || {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = listener.local_addr()?;
        let connect = || TcpStream::connect_timeout(&address, PATIENCE).map(drop);
        // If the client is refused too, the cause may be a rule for its program, which would not hold for a task's.
        connect()?;
        token::impersonate(token, connect)
    };
    judge(attempt().map_err(context("cannot try the network on loopback"))?)
}

/// Only a filter's refusal counts, since after any other failure the next attempt may succeed.
fn judge(connected: io::Result<()>) -> io::Result<()> {
    match connected {
        Ok(()) => Err(io::Error::other(OPEN)),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(()),
        Err(error) => Err(context("cannot tell whether a task can use the network")(error)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::windows::security::Descriptor;

    #[test]
    fn without_filters_the_network_is_found_open() {
        let token =
            token::restrict(&token::own().unwrap(), &[], &Descriptor::parse("D:(A;;GA;;;WD)").unwrap()).unwrap();
        assert_eq!(require_closed_to(&token).unwrap_err().to_string(), OPEN);
    }

    #[test]
    fn only_a_refusal_counts_as_closed() {
        let [forbidden, timed_out, no_buffers] =
            [10013, 10060, 10055].map(|winsock_code| judge(Err(io::Error::from_raw_os_error(winsock_code))));
        assert!(forbidden.is_ok() && timed_out.is_err() && no_buffers.is_err());
    }
}
