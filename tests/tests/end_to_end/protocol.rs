//! Members that do not follow the rules, speaking real QUIC to a real coordinator.

use anyhow::Result;
use gleaner_core::{Block, Capacity, Encoded, JobId, Lease, Piece, WorkerId};
use gleaner_net::enrolment::Joiner;
use gleaner_net::protocol::{Offer, Order, Request, Submission, Submitted, VERSION, Welcome};
use gleaner_net::{Connection, Credentials, Stream, enrolment};
use gleaner_tests::{Grid, Sample};

pub async fn enrol(grid: &Grid, role: &str, name: &str) -> Credentials {
    let invite = grid.invite(&format!("--role {role}")).parse().unwrap();
    let joiner = match role {
        "worker" => Joiner::Worker,
        "relay" => Joiner::Relay,
        _ => Joiner::Person,
    };
    enrolment::enrol(invite, name.into(), joiner, None).await.unwrap()
}

pub async fn connect(grid: &Grid, role: &str, name: &str) -> Connection {
    enrol(grid, role, name).await.connect_eventually().await.unwrap()
}

pub fn submission(bag: Encoded) -> Submission {
    let (inputs, rules, retries_job, output) = Default::default();
    Submission { key: [1; 16], name: "x".into(), bag, inputs, rules, retries_job, output }
}

pub fn offer() -> Offer {
    let platform = format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH);
    let capacity = Capacity {
        cores: 1,
        memory_bytes: 1 << 30,
        disk_bytes: 1 << 30,
        platform,
        runs_programs: true,
        ..Capacity::default()
    };
    Offer { capacity, withheld: Default::default(), has_restarted: true, running: Vec::new(), cached: Vec::new() }
}

/// A worker that has been given its first task.
pub struct Rogue {
    pub connection: Connection,
    pub worker: WorkerId,
    pub lease: Lease,
    _session: Stream,
}

impl Rogue {
    pub async fn join(grid: &Grid, name: &str) -> Result<Self> {
        Self::start(&enrol(grid, "worker", name).await).await
    }

    pub async fn start(credentials: &Credentials) -> Result<Self> {
        let connection = credentials.connect_eventually().await?;
        let mut session = connection.start(&Request::Work(offer())).await?;
        let Welcome { worker, .. } = session.receiver.answer().await?;
        let lease = loop {
            if let Some(Order::Run(_, lease)) = session.receiver.receive::<Vec<Order>>().await?.pop() {
                break lease;
            }
        };
        Ok(Self { connection, worker, lease, _session: session })
    }

    pub async fn fetch(&self, worker: WorkerId, lease: &Lease, pieces: Vec<Piece>) -> Result<Vec<u8>> {
        let request = Request::FetchInputs { worker, ticket: lease.ticket, pieces: pieces.clone(), cached: Vec::new() };
        let (mut stream, mut bytes) = (self.connection.start(&request).await?, Vec::new());
        stream.receiver.answer::<()>().await?;
        for piece in pieces {
            stream.receiver.receive_section(piece.bytes, &mut bytes).await?;
        }
        Ok(bytes)
    }

    async fn deliver(&self, output: Vec<u8>) -> Result<()> {
        let section_bytes = vec![vec![output.len() as u64]];
        let request = Request::Deliver {
            worker: self.worker,
            ticket: self.lease.ticket,
            section_bytes,
            outcome: Default::default(),
            timing: Default::default(),
        };
        let mut stream = self.connection.start(&request).await?;
        stream.receiver.answer::<()>().await?;
        let sent = stream.sender.send_section(&output.into(), None).await;
        stream.answer_after(sent.map(drop)).await
    }
}

#[track_caller]
pub fn assert_refused<T>(outcome: Result<T>, message: &str) {
    let error = outcome.err().expect("the request was carried out").to_string();
    assert!(error.contains(message), "{error}");
}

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
