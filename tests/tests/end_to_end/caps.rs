//! The fixed caps on what one request holds, and on what strangers can open. `limits.rs` has those on what a member has under way.

use crate::members::{assert_refused, check_in, connect, enrol, release, submission};
use anyhow::Result;
use gleaner_core::{Block, BlockId, Encoded, Hash, JobId};
use gleaner_net::protocol::{Request, Submission, Submitted};
use gleaner_net::{enrolment, upkeep};
use gleaner_tests::{Grid, wait_until};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

#[tokio::test(flavor = "multi_thread")]
async fn a_block_a_job_and_a_message_to_a_bag_have_only_so_many_parts() -> Result<()> {
    let grid = Grid::start(0);
    let (person, id) = (connect(&grid, "submitter", "ada").await, BlockId(Hash([1; 32])));
    let upload = |sections| Request::Upload(Block { id, section_bytes: vec![0; sections].into() });
    assert!(person.ask::<bool>(&upload(16_384)).await?);
    assert_refused(person.ask::<bool>(&upload(16_385)).await, "too many sections");

    let many_inputs = Submission { inputs: vec![id; 1_000_001], ..submission(Encoded::new(&())) };
    assert_refused(person.ask::<Submitted>(&Request::Submit(many_inputs)).await, "at most 1000000 blocks of input");

    let columns = Vec::from_iter((0..100_001).map(|number| format!("c{number}"))).join(",");
    grid.admin.write("wide.csv", format!("{columns}\n{}\n", columns.replace('c', "")));
    grid.admin.run("gleaner run --detach --table wide.csv -- echo {c1}").fails(2, "at most 100000 columns");
    grid.admin.write("long", "x".repeat(100_000));
    let line = format!("gleaner run --detach --each-line long -- echo{}", " {}".repeat(90));
    grid.admin.run(&line).fails(2, "more than 8 MiB");

    grid.admin.run("gleaner run --detach -- true").succeeds();
    let admin = gleaner_net::Credentials::load(&grid.admin.home().join("login"))?.unwrap().connect_eventually().await?;
    // A message starts with its number, and with how many tasks follow.
    let many_tasks = Request::Tell(JobId(1), Encoded::new(&(0u64, 1_000_001usize)));
    assert_refused(admin.ask::<()>(&many_tasks).await, "at most 1000000 tasks");
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn an_admins_labels_policy_and_releases_are_capped() -> Result<()> {
    let grid = Grid::start(0);
    let (admin, _pc) = (connect(&grid, "admin", "boss").await, enrol(&grid, "worker", "pc").await);
    let label = |added| Request::Label { workers: vec!["pc".into()], added, removed: [].into() };
    assert_refused(admin.ask::<()>(&label(["x".repeat(65)].into())).await, "up to 64 letters");
    admin.ask::<()>(&label((0..256).map(|number| format!("{number:x>64}")).collect())).await?;
    assert_refused(admin.ask::<()>(&label(["more".into()].into())).await, "at most 256 labels");

    admin.ask::<()>(&Request::SetPolicy("#".repeat(64 << 10))).await?;
    assert_refused(admin.ask::<()>(&Request::SetPolicy("#".repeat((64 << 10) + 1))).await, "larger than 64 KiB");

    let (bytes, time) = ((512 << 20) + 1, Duration::from_secs(60));
    let publish = Request::Publish { name: release(), bytes, stage_time: time, trial_time: time };
    assert_refused(admin.ask::<()>(&publish).await, "larger than 512 MiB");
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_name_is_cut_and_a_long_application_or_check_in_is_refused() -> Result<()> {
    let grid = Grid::start(0);
    let worker = enrol(&grid, "worker", &"n".repeat(200)).await;
    assert_eq!(worker.name, "n".repeat(64));
    assert!(enrolment::apply(&worker.coordinator, "n".repeat(5000)).await.is_err());

    let check_in = upkeep::CheckIn { host_name: "n".repeat(16 << 10), ..check_in() };
    let answer =
        worker.connect_eventually().await?.ask::<()>(&Request::Upkeep(upkeep::Request::CheckIn(check_in))).await;
    assert_refused(answer, "past the limit of 16384");
    Ok(())
}

#[test]
fn web_connections_past_the_cap_are_closed_and_their_places_come_back() {
    let descriptors = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: descriptors.maximum, ..descriptors }).unwrap();
    let grid = Grid::start(0);
    let api = grid.api(&grid.admin);
    let open = || TcpStream::connect(api.origin.trim_start_matches("http://")).unwrap();
    let is_closed = |mut socket: &TcpStream| socket.read(&mut [0]).is_ok_and(|bytes| bytes == 0);
    let silent = Vec::from_iter((0..512).map(|_| open()));
    assert!(is_closed(&open()));
    // Had it merely run out of time, so would the one before it.
    silent[511].set_nonblocking(true).unwrap();
    assert!(!is_closed(&silent[511]));
    drop(silent);

    wait_until("there is room again", || {
        let (mut socket, mut answer) = (open(), String::new());
        socket.write_all(b"GET /healthz HTTP/1.0\r\n\r\n").ok()?;
        socket.read_to_string(&mut answer).ok().filter(|_| answer.contains("200 OK"))
    });
}
