//! Past each limit the refusal is quick, and the grid goes on.

use crate::members::{Rogue, assert_refused, check_in, connect, enrol, offer, submission};
use anyhow::Result;
use gleaner_core::{Block, BlockId, Capacity, Encoded, Hash, JobId, TaskId, Ticket};
use gleaner_net::protocol::{Offer, Report, Request, Submission, Welcome};
use gleaner_net::{Connection, Disconnected, MESSAGE_BYTES_MAX, Stream, enrolment, upkeep};
use gleaner_tests::{Desk, Grid};
use serde_json::json;

const LARGE_NET: &str = r#"
[places]
size = { type = "int", tokens = [900000] }
made = { type = "file", output = true }

[transitions.make]
take = "size"
run = "head -c {size} /dev/urandom"
give.made = "stdout"
"#;

fn grid_with(options: &str) -> Grid {
    Grid::start_at(Desk::default(), &format!("--local-cores 0 --no-web {options}"), 0)
}

/// Sends a message's length, and none of the message.
async fn announce(connection: &Connection, length: u32) -> Result<Stream> {
    let mut stream = connection.open_stream().await?;
    stream.sender.send_raw(length.to_le_bytes().into()).await?;
    Ok(stream)
}

/// The answer that comes first.
async fn first_answer(streams: &mut [Stream]) -> Result<()> {
    futures_util::future::select_all(streams.iter_mut().map(|stream| Box::pin(stream.receiver.answer()))).await.0
}

#[tokio::test(flavor = "multi_thread")]
async fn a_message_is_judged_by_its_length_and_by_who_sends_it() -> Result<()> {
    let grid = grid_with("");
    let worker = enrol(&grid, "worker", "pc").await;
    let applicant = enrolment::apply(&worker.coordinator, "applicant".into()).await?.connect_eventually().await?;
    let (worker, person) = (worker.connect_eventually().await?, connect(&grid, "submitter", "ada").await);
    for (connection, limit) in [(&applicant, 16 << 10), (&worker, 32 << 20), (&person, MESSAGE_BYTES_MAX)] {
        let refusal = announce(connection, limit + 1).await?.receiver.answer::<()>().await;
        assert_refused(refusal, &format!("past the limit of {limit}"));
    }
    let token = Request::CreateToken { name: "x".repeat(1 << 20), is_read_only: true, lifetime: None };
    assert_refused(person.ask::<()>(&token).await, "past the limit of 1048576");
    let long_path = Submission { output: Some("x".repeat(64 << 10)), ..submission(Encoded::new(&())) };
    assert_refused(person.ask::<()>(&Request::Submit(long_path)).await, "larger than 64 KiB");

    let mut streams = Vec::new();
    for _ in 0..3 {
        streams.push(announce(&person, MESSAGE_BYTES_MAX).await?);
    }
    assert_refused(first_answer(&mut streams).await, "more than 256M of requests at once");
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_member_has_only_so_many_connections_and_requests() -> Result<()> {
    let grid = grid_with("");
    let (worker, mut connections) = (enrol(&grid, "worker", "pc").await, Vec::new());
    for _ in 0..16 {
        connections.push(worker.connect_eventually().await?);
    }
    assert!(worker.connect().await.err().is_some_and(|error| error.is::<Disconnected>()));
    connections.pop().unwrap().close_and_wait().await;
    worker.connect_eventually().await?;

    let applicant = enrolment::apply(&worker.coordinator, "applicant".into()).await?.connect_eventually().await?;
    let (request, mut streams) = (Request::Upkeep(upkeep::Request::CheckIn(check_in())), Vec::new());
    for _ in 0..16 {
        streams.push_mut(applicant.start(&request).await?).receiver.answer::<()>().await?;
    }
    assert_refused(applicant.ask::<()>(&request).await, "has 16 requests open");

    let (person, mut streams) = (enrol(&grid, "submitter", "ada").await, Vec::new());
    // One connection carries 32 streams at once.
    for _ in 0..2048 / 30 + 1 {
        let connection = person.connect_eventually().await?;
        for _ in 0..30 {
            streams.push(announce(&connection, 1).await?);
        }
    }
    assert_refused(first_answer(&mut streams).await, "has 2048 requests open");
    grid.admin.run("gleaner jobs").succeeds();
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn what_a_worker_claims_is_cut_to_size() -> Result<()> {
    let grid = grid_with("");
    let connection = connect(&grid, "worker", "boaster").await;
    let long_list = Offer { cached: vec![JobId(1); 50_001], ..offer() };
    assert_refused(connection.ask::<()>(&Request::Work(long_list)).await, "lists at most 50000");

    let (labels, platform) = ((0..1000).map(|number| format!("l{number}")).collect(), "\x1b[2J".repeat(1000));
    let capacity = Capacity { cores: u16::MAX, memory_bytes: u64::MAX, labels, platform, ..offer().capacity };
    let mut session = connection.start(&Request::Work(Offer { capacity, ..offer() })).await?;
    let Welcome { worker, .. } = session.receiver.answer().await?;
    let shown = grid.wait_for_worker("boaster", |_| true);
    let platform = shown["platform"].as_str().unwrap();
    assert_eq!((&shown["cores"], shown["labels"].as_array().unwrap().len()), (&1024.into(), 256));
    assert!(platform.len() == 500 && !platform.contains('\x1b'));

    let heartbeats = Vec::from_iter((0..4097).map(|_| Report::Heartbeat { worker, disk_bytes: u64::MAX }));
    session.sender.send(&heartbeats).await?;
    assert_refused(session.receiver.answer::<()>().await, "at most 4096 reports");
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_worker_that_reads_no_orders_is_cut_off() -> Result<()> {
    let grid = grid_with("");
    let connection = connect(&grid, "worker", "deaf").await;
    let mut session = connection.start(&Request::Work(offer())).await?;
    let Welcome { worker, .. } = session.receiver.answer().await?;
    // Each is answered by an order to stop.
    let ticket = Ticket { job: JobId(1), task: TaskId(0), attempt: 0, digest: Hash([0; 32]) };
    let report = |_| Report::Finished(worker, ticket, Default::default(), Default::default(), Vec::new());
    let reports = Vec::from_iter((0..4096).map(report));
    for _ in 0..100 {
        let _ = session.sender.send(&reports).await;
    }
    tokio::time::timeout(std::time::Duration::from_secs(120), connection.closed()).await?;
    grid.wait_for_worker("deaf", |state| state == "offline");
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_result_or_checkpoint_past_the_limit_is_refused_before_it_is_sent() -> Result<()> {
    let mut grid = grid_with("--task-result 1M");
    grid.admin.run("gleaner run --detach -- head -c 2000000 /dev/zero").succeeds();
    let rogue = Rogue::join(&grid, "rogue").await?;
    let checkpoint = Request::Checkpoint { worker: rogue.worker, ticket: rogue.lease.ticket, bytes: u64::MAX };
    assert_refused(rogue.connection.ask::<()>(&checkpoint).await, "larger than 1M");
    rogue.connection.ask::<()>(&Request::Leave(rogue.worker)).await?;
    grid.add_client("");
    grid.admin.run("gleaner job fetch 1 --wait").fails(1, "gleaner serve --task-result");
    Ok(())
}

#[test]
fn a_persons_jobs_are_limited_across_a_restart_and_nobody_elses_count() {
    let mut grid = grid_with("--user-running-jobs 2 --user-jobs 3");
    let (ada, submit) = (grid.submitter(), "gleaner run --detach -- true");
    (0..2).for_each(|_| drop(ada.run(submit).succeeds()));
    ada.run(submit).fails(1, "you have 2 jobs running");
    ada.run("gleaner job cancel 1").succeeds();
    ada.run(submit).succeeds();
    ada.run("gleaner job retry 1 --detach").fails(1, "you have 2 jobs running");
    ada.run("gleaner job cancel 2").succeeds();
    grid.restart_coordinator();
    ada.run(submit).fails(1, "you have 3 jobs;");
    grid.admin.run(submit).succeeds();
    ada.run("gleaner job forget 1").succeeds();
    ada.run(submit).succeeds();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_persons_uploads_are_limited_whether_arriving_or_in_a_job() -> Result<()> {
    let mut grid = grid_with("--user-uploads 1M");
    let (ada, lines) = (grid.submitter(), |word: &str| format!("{word}\n").repeat(150_000));
    ada.pipe(lines("one").as_bytes(), "gleaner sort --detach").succeeds();
    grid.restart_coordinator();
    ada.pipe(lines("two").as_bytes(), "gleaner sort --detach").fails(1, "gleaner serve --user-uploads");
    ada.run("gleaner job cancel 1").succeeds();
    ada.pipe(lines("two").as_bytes(), "gleaner sort --detach").succeeds();

    let bob = connect(&grid, "submitter", "bob").await;
    let upload =
        |sections: &[u64]| Request::Upload(Block { id: BlockId(Hash([1; 32])), section_bytes: sections.into() });
    assert_refused(bob.ask::<bool>(&upload(&[u64::MAX, 2])).await, "more than 1M");
    let mut arriving = bob.start(&upload(&[600_000])).await?;
    assert!(arriving.receiver.answer::<bool>().await?);
    assert_refused(bob.ask::<bool>(&upload(&[600_000])).await, "more than 1M");
    Ok(())
}

#[test]
fn a_persons_results_are_limited_and_none_is_lost() {
    let mut grid = grid_with("--user-results 1M");
    grid.add_client("--cores 1");
    let ada = grid.submitter();
    // A net's outputs are kept in another way than a sweep's.
    ada.write("net.toml", LARGE_NET);
    ada.run("gleaner flow run net.toml -o made").succeeds();
    // Quicker tasks would be leased ahead.
    ada.script("make.sh", "sleep 0.03; head -c 300000 /dev/urandom");
    let run = ada.start("gleaner run --array 1-3 -o out -- ./make.sh");
    run.wait_for_message("safe to disconnect");
    grid.wait_for_reason(2, "--user-results");

    grid.restart_coordinator();
    ada.run("gleaner run --detach -- true").fails(1, "their limit of 1M; `gleaner job forget`");
    ada.pipe(b"b\na\n", "gleaner sort --detach").fails(1, "gleaner serve --user-results");
    grid.admin.run("gleaner run -- true").succeeds();
    grid.wait_for_reason(2, "--user-results");
    assert_eq!(grid.finished(2), 1);

    ada.run("gleaner job forget 1").succeeds();
    run.finish().succeeds();
    (1..=3).for_each(|task| assert_eq!(ada.path(&format!("out/{task}/stdout")).metadata().unwrap().len(), 300_000));
}

#[test]
fn a_retry_from_the_web_counts_as_a_running_job() {
    let grid = Grid::start_at(Desk::default(), "--local-cores 0 --user-running-jobs 1", 0);
    let (api, submit) = (grid.api(&grid.admin), "gleaner run --detach -- true");
    for line in [submit, "gleaner job cancel 1", submit] {
        grid.admin.run(line).succeeds();
    }
    api.post("/api/jobs/1/retry", json!({})).fails(403, "--user-running-jobs");
    grid.admin.run("gleaner job cancel 2").succeeds();
    api.post("/api/jobs/1/retry", json!({})).succeeds();
    grid.admin.run(submit).fails(1, "--user-running-jobs");
}
