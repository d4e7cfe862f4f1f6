//! Every request, as every kind of member, against a real coordinator.

use crate::members::{assert_refused, check_in, connect, enrol, offer, release, submission};
use anyhow::Result;
use gleaner_core::{
    Block, BlockId, Encoded, Hash, JobId, JobStatus, Sequence, TaskId, Ticket, WorkerId, encode_behind_length,
};
use gleaner_net::enrolment::{self, NewKey};
use gleaner_net::protocol::{Request, Role, Steering, Submission, TokenStatus};
use gleaner_net::upkeep::{self, Advice, Standing};
use gleaner_net::{Connection, Credentials, Disconnected, Statement, relaying};
use gleaner_tests::{Desk, Grid};
use serde::de::DeserializeOwned;
use std::collections::BTreeSet;
use std::time::Duration;

const WORKER: &str = "worker";
const SUBMITTER: &str = "submitter";
const ADMIN: &str = "admin";
const RELAY: &str = "relay";
const UNAPPROVED: &str = "unapproved";
const REPLACED: &str = "replaced";

/// Each request, and everyone whom it must not turn away. A revoked member is always turned away.
fn table() -> Vec<(Request, &'static [&'static str])> {
    use Request::*;
    let (worker, bytes, time) = (WorkerId(99), 1, Duration::from_secs(60));
    let ticket = Ticket { job: JobId(99), task: TaskId(0), attempt: 0, digest: Hash([0; 32]) };
    let (outcome, timing) = Default::default();
    let block = BlockId(Hash([1; 32]));
    let nobody = || "nobody".to_owned();
    let (key, address) = (NewKey::generate().unwrap(), [127, 0, 0, 1].into());
    let (public_key, signature) = (key.public_key(), key.sign(&Statement::Rekeying(key.public_key())).unwrap());
    let mut rows: Vec<(Request, &[&str])> = vec![
        (Upkeep(upkeep::Request::CheckIn(check_in())), &[WORKER, UNAPPROVED, REPLACED]),
        (Upkeep(upkeep::Request::Rekey(check_in(), public_key, signature)), &[WORKER, UNAPPROVED, REPLACED]),
        (Upkeep(upkeep::Request::FetchRelease(release())), &[WORKER]),
        (Work(offer()), &[WORKER, RELAY]),
        (FetchInputs { worker, ticket, pieces: Vec::new(), cached: Vec::new() }, &[WORKER, RELAY]),
        (Deliver { worker, ticket, section_bytes: Vec::new(), outcome, timing }, &[WORKER, RELAY]),
        (Checkpoint { worker, ticket, bytes }, &[WORKER]),
        (Leave(worker), &[WORKER, RELAY]),
        (Relay(relaying::Request::Open(public_key)), &[RELAY]),
        (Relay(relaying::Request::Admit { address, pass: None, is_enrolling: true }), &[RELAY]),
        (Relay(relaying::Request::Carry(1)), &[RELAY]),
        (Relay(relaying::Request::Ended(vec![ticket.job])), &[RELAY]),
        (Relays, &[SUBMITTER, ADMIN]),
        (ReportDamage(block), &[WORKER, RELAY, SUBMITTER, ADMIN]),
        (Upload(Block { id: block, section_bytes: [bytes].into() }), &[SUBMITTER, ADMIN]),
        (Jobs, &[SUBMITTER, ADMIN]),
        (Workers, &[SUBMITTER, ADMIN]),
        (SignIn, &[SUBMITTER, ADMIN]),
        (CreateToken { name: nobody(), is_read_only: true, lifetime: Some(Duration::MAX) }, &[SUBMITTER, ADMIN]),
        (Tokens, &[SUBMITTER, ADMIN]),
        (RevokeToken(99), &[SUBMITTER, ADMIN]),
        (Drain { worker: nobody(), draining: true }, &[ADMIN]),
        (Revoke { member: nobody() }, &[ADMIN]),
        (Decide { workers: vec![nobody()], approves: true }, &[ADMIN]),
        (Label { workers: vec![nobody()], added: [nobody()].into(), removed: [].into() }, &[ADMIN]),
        (Policy, &[ADMIN]),
        (SetPolicy(String::new()), &[ADMIN]),
        (Publish { name: release(), bytes, stage_time: time, trial_time: time }, &[ADMIN]),
        (Releases, &[ADMIN]),
        (Audit(Default::default()), &[ADMIN]),
        (Snapshot, &[ADMIN]),
        (WithdrawInvites, &[ADMIN]),
        (Steer("9.9.9".into(), Steering::Halt), &[ADMIN]),
        (Invite { role: Role::Admin, uses: 1, lifetime: Duration::MAX, name: None }, &[ADMIN]),
    ];
    rows.extend(about_job(ticket.job).into_iter().map(|request| (request, &[SUBMITTER, ADMIN][..])));
    rows
}

/// Every request that names a job.
fn about_job(job: JobId) -> Vec<Request> {
    use Request::*;
    vec![
        Submit(Submission { retries_job: Some(job), ..submission(Encoded::new(&())) }),
        Watch(job),
        FetchResult { job, part: 0 },
        FetchTasks { job, sequence: Sequence::SoFar, from: 0, count: 9, with_files: true },
        LiveOutput(job),
        Describe { job, record: Some(0) },
        Report(job),
        Tell(job, Encoded::new(&())),
        Fetched { job, seconds: 0.0 },
        Cancel(job),
        Forget(job),
    ]
}

#[test]
fn every_request_has_a_row() {
    let shown: Vec<String> = table().iter().map(|(request, _)| format!("{request:?}")).collect();
    let name = |shown: &str| shown.split(|letter: char| !letter.is_alphanumeric()).next().unwrap().to_owned();
    assert_eq!(BTreeSet::from_iter(shown.iter().map(|shown| name(shown))), variants::<Request>());
    let upkeep = shown.iter().filter_map(|shown| shown.strip_prefix("Upkeep("));
    assert_eq!(BTreeSet::from_iter(upkeep.map(name)), variants::<upkeep::Request>());
    let relaying = shown.iter().filter_map(|shown| shown.strip_prefix("Relay("));
    assert_eq!(BTreeSet::from_iter(relaying.map(name)), variants::<relaying::Request>());
}

/// Serde lists them when it meets another.
fn variants<T: DeserializeOwned>() -> BTreeSet<String> {
    let error = serde_json::from_str::<T>("\"?\"").err().unwrap().to_string();
    error.split('`').skip(3).step_by(2).map(String::from).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn each_kind_of_member_can_make_its_own_requests_and_no_others() -> Result<()> {
    let grid = Grid::start_at(Desk::default(), "--local-cores 0 --web 127.0.0.1:0 --renew-after 1s", 0);
    let replaced = enrol(&grid, WORKER, REPLACED).await;
    renew(&replaced).await?;
    let members = [
        (WORKER, enrol(&grid, WORKER, WORKER).await, "has the role worker"),
        (RELAY, enrol(&grid, RELAY, RELAY).await, "has the role relay"),
        (SUBMITTER, enrol(&grid, SUBMITTER, SUBMITTER).await, "has the role submitter"),
        (ADMIN, enrol(&grid, ADMIN, ADMIN).await, "has the role admin"),
        (UNAPPROVED, enrolment::apply(&replaced.coordinator, UNAPPROVED.into()).await?, "awaiting an administrator"),
        (REPLACED, replaced, "has been replaced"),
    ];
    for (kind, credentials, cause) in members {
        let connection = credentials.connect_eventually().await?;
        for (request, allowed) in table() {
            let error = connection.ask::<()>(&request).await.err();
            assert!(!error.as_ref().is_some_and(|error| error.is::<Disconnected>()), "{kind}: {request:?}: {error:?}");
            let error = error.map(|error| error.to_string()).unwrap_or_default();
            let is_turned_away = error.contains(cause) || error.contains("has the role");
            assert_eq!(!is_turned_away, allowed.contains(&kind), "{kind}: {request:?}: {error}");
        }
    }
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_revoked_member_can_make_no_request_however_early_it_began() -> Result<()> {
    let grid = Grid::start(0);
    for role in [WORKER, RELAY, SUBMITTER, ADMIN] {
        let credentials = enrol(&grid, role, &format!("stolen-{role}")).await;
        let (rows, mut begun) = (table(), Vec::new());
        // One connection carries 32 streams at once.
        for rows in rows.chunks(20) {
            let connection = credentials.connect_eventually().await?;
            for (request, _) in rows {
                let (mut stream, mut start) = (connection.open_stream().await?, encode_behind_length(request));
                let last_byte = start.split_off(start.len() - 1);
                stream.sender.send_raw(start).await?;
                begun.push((request, connection.clone(), stream, last_byte));
            }
            // Streams are accepted in order, so the coordinator now has all of those.
            connection.ask::<()>(&Request::ReportDamage(BlockId(Hash([0; 32])))).await?;
        }
        grid.admin.run(&format!("gleaner worker revoke {}", credentials.name)).succeeds();

        let assert_cut_off = |request: &Request, outcome: Result<()>| {
            let error = outcome.err().unwrap_or_else(|| panic!("a revoked {role} could ask {request:?}"));
            assert!(error.is::<Disconnected>() || error.to_string().contains("revoked"), "{request:?}: {error}");
        };
        for (request, connection, mut stream, last_byte) in begun {
            let sent = stream.sender.send_raw(last_byte).await;
            assert_cut_off(request, stream.answer_after(sent).await);
            assert_cut_off(request, connection.ask(request).await);
            connection.closed().await;
        }
        assert_refused(credentials.connect_eventually().await, "has been revoked");
    }
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn anothers_job_looks_like_one_that_does_not_exist() -> Result<()> {
    let mut grid = Grid::start(0);
    let (owner, stranger) = (grid.submitter(), connect(&grid, SUBMITTER, "stranger").await);
    let api = grid.api(&owner);
    grid.add_client("");
    owner.run("gleaner run -- echo secret").succeeds();
    owner.run("gleaner run --detach --gpus 9 -- echo secret").succeeds();
    let refusals = async |connection: &Connection, job: u64| {
        let mut refusals = Vec::new();
        for request in about_job(JobId(job)) {
            let error = connection.ask::<()>(&request).await.err();
            refusals.push(error.unwrap_or_else(|| panic!("{request:?}")).to_string().replace(&job.to_string(), "N"));
        }
        refusals
    };
    let absent = refusals(&stranger, 7).await;
    assert!(absent.iter().all(|refusal| refusal.contains("you have no job N")), "{absent:?}");
    assert_eq!(refusals(&stranger, 1).await, absent);
    assert_eq!(refusals(&stranger, 2).await, absent);
    assert!(stranger.ask::<Vec<JobStatus>>(&Request::Jobs).await?.is_empty());
    assert!(stranger.ask::<Vec<TokenStatus>>(&Request::Tokens).await?.is_empty());
    let token = owner.run("gleaner token list --json").json()[0]["id"].as_u64().unwrap();
    assert_refused(stranger.ask::<()>(&Request::RevokeToken(token)).await, "you have no token");
    let workers: Vec<gleaner_net::protocol::WorkerStatus> = stranger.ask(&Request::Workers).await?;
    assert!(!format!("{workers:?}").contains("echo") && !format!("{workers:?}").contains(&api.token));
    assert_eq!([&grid.job(1)["state"], &grid.job(2)["state"]], ["finished", "running"]);
    Ok(())
}

#[test]
fn a_withdrawn_invite_lets_nobody_in_and_puts_nobody_out() {
    let mut grid = Grid::start(0);
    let (login, early) = (format!("gleaner login {}", grid.invite("--role submitter --uses 9")), Desk::default());
    early.run(&login).succeeds();
    grid.admin.run("gleaner invite --data grid --withdraw-all").succeeds();
    grid.restart_coordinator();
    Desk::default().run(&login).fails(2, "does not know this invite");
    early.run("gleaner jobs").succeeds();
}

/// Replaces its certificate, by getting another and using that.
async fn renew(old: &Credentials) -> Result<()> {
    let (connection, key) = (old.connect_eventually().await?, NewKey::generate()?);
    let mut advice = connection.start(&Request::Upkeep(upkeep::Request::CheckIn(check_in()))).await?;
    while advice.receiver.answer::<Advice>().await?.standing != Standing::DueForRenewal {}
    let rekey = upkeep::Request::Rekey(check_in(), key.public_key(), old.sign(&Statement::Rekeying(key.public_key()))?);
    let membership = connection.ask(&Request::Upkeep(rekey)).await?;
    key.into_credentials(old.coordinator.clone(), membership).connect_eventually().await.map(drop)
}
