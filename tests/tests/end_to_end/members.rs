//! Members whose part a test plays, speaking real QUIC to a real coordinator.

use anyhow::Result;
use gleaner_core::{Capacity, Encoded, Lease, Piece, ReleaseName, WorkerId, machine};
use gleaner_net::enrolment::Joiner;
use gleaner_net::protocol::{Offer, Order, Request, Submission, Welcome};
use gleaner_net::upkeep::CheckIn;
use gleaner_net::{Connection, Credentials, Stream, enrolment};
use gleaner_tests::Grid;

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

/// Of an old client.
pub fn check_in() -> CheckIn {
    CheckIn {
        run: [1; 16],
        hardware: None,
        host_name: "old".into(),
        labels: Default::default(),
        release: ReleaseName::new("0.0.1", &machine::platform()).unwrap(),
        trusted_key: None,
        faults: Vec::new(),
    }
}

pub fn release() -> ReleaseName {
    ReleaseName::new("9.9.9", "linux-x86_64").unwrap()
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

    pub async fn deliver(&self, output: Vec<u8>) -> Result<()> {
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
