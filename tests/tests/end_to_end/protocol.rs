//! Members that do not follow the rules, speaking real QUIC to a real coordinator.

use crate::members::{Rogue, assert_refused, enrol, submission};
use anyhow::Result;
use gleaner_core::{Block, Encoded, JobId, Piece};
use gleaner_net::protocol::{Request, Submission, Submitted, VERSION};
use gleaner_tests::{Grid, Sample};

#[tokio::test(flavor = "multi_thread")]
async fn a_lying_worker_is_caught_and_the_task_runs_elsewhere() -> Result<()> {
    let (mut grid, sample) = (Grid::start(0), Sample::new("u64", 80_000));
    grid.admin.pipe(&sample.input, "gleaner sort --format u64 --detach").succeeds();
    let one_altered = [&[0; 8], &sample.sorted[8..]].concat();
    let lies = [
        (sample.input, "not sorted"),
        (one_altered, "not a permutation"),
        (sample.sorted[8..].into(), "not a permutation"),
    ];
    for (number, (lie, verdict)) in lies.into_iter().enumerate() {
        let name = format!("liar{number}");
        assert_refused(Rogue::join(&grid, &name).await?.deliver(lie).await, verdict);
        grid.coordinator.as_ref().unwrap().wait_for_message(&format!("{name} returned a wrong result"));
    }
    grid.add_client("");
    assert!(grid.admin.run("gleaner job fetch 1").succeeds() == sample.sorted);
    assert_eq!(grid.job(1)["tasks"]["retried"], 3);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn only_a_lease_or_an_upload_gives_access_to_a_block() -> Result<()> {
    let grid = Grid::start(0);
    grid.admin.pipe(b"first\n", "gleaner sort --detach").succeeds();
    let first = Rogue::join(&grid, "first").await?;
    grid.admin.pipe(b"second\n", "gleaner sort --detach").succeeds();
    let second = Rogue::join(&grid, "second").await?;
    let pieces: Vec<Piece> = first.lease.pieces().copied().collect();
    assert_eq!(first.fetch(first.worker, &first.lease, pieces.clone()).await?, b"first\n");
    assert_refused(second.fetch(second.worker, &second.lease, pieces.clone()).await, "only the inputs of its task");
    assert_refused(second.fetch(second.worker, &first.lease, pieces.clone()).await, "not leased");
    assert_refused(second.fetch(first.worker, &first.lease, pieces.clone()).await, "not leased");

    let thief = enrol(&grid, "submitter", "thief").await.connect_eventually().await?;
    let block = Block { id: pieces[0].block, section_bytes: [pieces[0].bytes].into() };
    let submission = Submission { inputs: vec![block.id], ..submission(Encoded::new(&())) };
    assert!(matches!(thief.ask(&Request::Submit(submission)).await?, Submitted::Missing(_)));
    assert_refused(thief.ask::<()>(&Request::FetchResult { job: JobId(1), part: 0 }).await, "you have no job 1");
    let mut upload = thief.start(&Request::Upload(block)).await?;
    assert!(upload.receiver.answer::<bool>().await?, "the content must be shown");
    let sent = upload.sender.send_section(&b"guess\n".to_vec().into(), None).await;
    assert_refused(upload.answer_after::<()>(sent.map(drop)).await, "does not match its hash");

    grid.admin.run("gleaner job cancel 1").succeeds();
    assert_refused(first.fetch(first.worker, &first.lease, pieces).await, "not leased");
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn another_version_of_the_protocol_is_told_what_to_upgrade() {
    let grid = Grid::start(0);
    let credentials = enrol(&grid, "worker", "other").await;
    assert_refused(credentials.connect_as_version(VERSION + 1).await, "upgrade the coordinator");
    assert_refused(credentials.connect_as_version(VERSION - 1).await, "upgrade this program");
}
