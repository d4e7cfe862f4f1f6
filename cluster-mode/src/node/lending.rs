//! A node that is lent to a grid. Its key is never stored, and its cache goes when it does.

use crate::protocol::{Lending, send};
use anyhow::Result;
use gleaner_core::private_temporary_folder;
use gleaner_net::enrolment::enrol;
use gleaner_worker::{remove_all, run_async, stop_requested, work};
use std::io::Read;
use std::net::TcpStream;
use std::path::Path;
use std::time::Duration;

pub fn lend(
    head: TcpStream,
    Lending { invite, worker, cores, time_left }: Lending,
    name: String,
    scratch: &Path,
) -> Result<()> {
    let (cache, mut watched) = (private_temporary_folder(scratch)?, head.try_clone()?);
    let settings = worker.into_settings(cache.path().into(), cores)?;
    let outcome = run_async(true, 1, async {
        let stop = async move {
            tokio::select! {
                _ = tokio::task::spawn_blocking(move || watched.read(&mut [0])) => {}
                () = tokio::time::sleep(time_left.unwrap_or(Duration::MAX)) => {}
                () = stop_requested() => {}
            }
        };
        let mut stop = Box::pin(stop);
        let credentials = tokio::select! {
            credentials = enrol(invite.parse()?, name, gleaner_net::enrolment::Joiner::Worker, None) => credentials?,
            () = &mut stop => return Ok(()),
        };
        tokio::spawn(work(credentials, settings, stop)).await?
    });
    remove_all(cache.path());
    let _ = send(&head, &outcome.map_err(|error| format!("{error:#}")));
    Ok(())
}
