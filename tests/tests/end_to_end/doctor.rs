//! `doctor` names each cause, and changes nothing. Those that need namespaces are in `tests/doctor.rs`.

use crate::tray::Tray;
use gleaner_channel::Presence;
use gleaner_net::enrolment::{self, Verdict};
use gleaner_net::protocol::VERSION;
use gleaner_net::{Authority, Coordinator, Credentials, Invite, Listener};
use gleaner_tests::{Desk, Diagnosis, Grid, wait_until};
use std::fs;
use std::path::PathBuf;

fn of_login(desk: &Desk, arguments: &str) -> Diagnosis {
    Diagnosis::of(desk, &format!("gleaner doctor {arguments}"))
}

fn of_pc(desk: &Desk, arguments: &str) -> Diagnosis {
    Diagnosis::of(desk, &format!("gleaner-client doctor {arguments}"))
}

fn wait_for_finding(pc: &Desk, step: &str, level: &str, words: &str) -> Diagnosis {
    wait_until(&format!("doctor finds `{words}`"), || Some(of_pc(pc, "")).filter(|it| it.has(step, level, words)))
}

fn copy_credentials(from: PathBuf, to: PathBuf) {
    Credentials::load(&from).unwrap().unwrap().save(&to).unwrap();
}

#[test]
fn a_sound_grid_passes_and_is_left_as_it_was() {
    let (grid, newcomer) = (Grid::start(1), Desk::default());
    let (invite, (client, pc)) = (grid.invite("--name new"), &grid.clients[0]);
    let (audit, twin) = (grid.admin.run("gleaner audit --json").json(), Desk::default());
    copy_credentials(pc.client_credentials(), twin.client_credentials());

    of_login(&grid.admin, "")
        .is_sound()
        .finds("udp", "ok", "answers")
        .finds("tcp", "ok", "answers")
        .finds("role", "ok", "admin");
    of_login(&grid.admin, "--data grid").is_sound().finds("listening", "warning", "only on loopback");
    of_pc(pc, "").is_sound().finds("session", "ok", "connected").finds("sandbox", "ok", "self-test");
    of_pc(&twin, "").finds("client", "fault", "no client is running").finds("membership", "ok", "pc0");
    of_pc(&newcomer, &invite).is_sound().finds("role", "ok", "worker");
    of_login(&newcomer, &invite).finds("role", "warning", "for a PC");
    assert!(pc.run("gleaner-client doctor").text().contains("ok      membership  pc0 is a member in good standing\n"));

    assert!(!newcomer.home().exists());
    assert_eq!(grid.admin.run("gleaner audit --json").json(), audit);
    assert_eq!(client.as_ref().unwrap().stderr().matches("connected to").count(), 1);
    assert_eq!(grid.coordinator.as_ref().unwrap().stderr().matches("pc0 connected").count(), 1);
    newcomer.run(&format!("gleaner-client join {invite}")).succeeds();
    of_pc(&newcomer, &invite).is_sound();
    of_pc(&Desk::default(), &invite).finds("invite", "fault", "used up");
}

#[test]
fn bad_invites_and_credentials_are_told_apart() {
    let (grid, desk) = (Grid::start(0), Desk::default());
    of_login(&desk, "").finds("credentials", "fault", "not logged in");
    of_pc(&desk, "").finds("credentials", "fault", "has not joined");
    let line = grid.invite("--role submitter");
    of_login(&desk, &line[..line.len() - 3]).finds("invite", "fault", "cut short");
    of_pc(&desk, &line).finds("role", "fault", "takes no tasks");
    let invite: Invite = line.parse().unwrap();
    of_login(&desk, &Invite { secret: [1; 16], ..invite.clone() }.to_string()).finds(
        "invite",
        "fault",
        "does not know",
    );
    let coordinator =
        Coordinator { fingerprint: Authority::generate().unwrap().fingerprint(), ..invite.coordinator.clone() };
    of_login(&desk, &Invite { coordinator, ..invite }.to_string()).finds("udp", "fault", "another grid");
    of_login(&desk, &grid.invite("--role submitter --expires 1ms")).finds("invite", "fault", "expired");

    desk.run(&format!("gleaner login {line}")).succeeds();
    let (path, whole) = (desk.home().join("login"), fs::read(desk.home().join("login")).unwrap());
    let mut bad_signature = whole.clone();
    *bad_signature.last_mut().unwrap() ^= 1;
    for damaged in [&whole[..whole.len() / 2], &bad_signature] {
        fs::write(&path, damaged).unwrap();
        of_login(&desk, "").finds("credentials", "fault", "damaged");
    }
    of_login(&desk, &grid.invite("--role submitter")).is_sound();
    copy_credentials(grid.admin.home().join("login"), desk.client_credentials());
    of_pc(&desk, "").finds("role", "fault", "the role admin");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_pc_learns_that_it_is_unapproved_replaced_or_revoked() {
    let (grid, pc, snapshot) =
        (Grid::start_at(Desk::default(), "--local-cores 0 --renew-after 500ms", 0), Desk::default(), Desk::default());
    let coordinator = grid.invite("").parse::<Invite>().unwrap().coordinator;
    enrolment::apply(&coordinator, "desk".into()).await.unwrap().save(&pc.client_credentials()).unwrap();
    copy_credentials(pc.client_credentials(), snapshot.client_credentials());
    of_pc(&pc, "").finds("membership", "fault", "gleaner worker approve desk");
    grid.admin.run("gleaner worker approve desk").succeeds();
    let _client = pc.start("gleaner-client run --headless --always --cores 1");
    wait_for_finding(&snapshot, "membership", "fault", "has been replaced");
    grid.admin.run("gleaner worker revoke desk").succeeds();
    of_pc(&snapshot, "").finds("membership", "fault", "revoked");
}

#[test]
fn a_pc_that_connects_says_why_it_does_not_work() {
    let grid = Grid::start(1);
    let pc = &grid.clients[0].1;
    pc.run("gleaner-client pause").succeeds();
    of_pc(pc, "").is_sound().finds("pause", "warning", "gleaner-client resume");
    pc.run("gleaner-client resume").succeeds();
    grid.set_policy("cores = 0");
    wait_for_finding(pc, "policy", "warning", "no cores").is_sound();

    grid.set_policy("idle_after = '1h'");
    let finds_owner = || of_pc(pc, "").has("owner", "warning", "using this PC");
    Tray::of(pc).report_until(Presence::Watching, "doctor finds the owner", finds_owner);
    grid.admin.run("gleaner worker drain pc0").succeeds();
    of_pc(pc, "").finds("drain", "fault", "gleaner worker resume pc0");
}

#[test]
fn a_stopped_coordinator_is_found_from_both_ends() {
    let mut grid = Grid::start(1);
    let (invite, newcomer) = (grid.invite(""), Desk::default());
    grid.coordinator = None;
    let (jobs, join) = (grid.admin.start("gleaner jobs"), newcomer.start(&format!("gleaner-client join {invite}")));
    of_login(&grid.admin, "--data grid").finds("serving", "fault", "no coordinator is serving");
    of_login(&grid.admin, "--data gird").finds("serving", "fault", "cannot read gird");
    of_pc(&grid.clients[0].1, "").finds("udp", "fault", "no answer").finds(
        "tcp",
        "fault",
        "`gleaner serve` is running",
    );
    jobs.finish().fails(1, "`gleaner doctor");
    join.finish().fails(1, "`gleaner-client doctor");
    let status = || grid.clients[0].1.run("gleaner-client status").text();
    wait_until("the status points to doctor", || status().contains("`gleaner-client doctor`").then_some(()));
}

#[tokio::test(flavor = "multi_thread")]
async fn another_version_says_which_end_to_upgrade() {
    for (protocol_version, advice) in [(VERSION + 1, "upgrade this program"), (VERSION - 1, "upgrade the coordinator")]
    {
        let authority = Authority::generate().unwrap();
        let listener = Listener::bind("127.0.0.1:0".parse().unwrap(), &authority).unwrap();
        let coordinator = Coordinator {
            relays: Vec::new(),
            addresses: vec![listener.address().unwrap().to_string()],
            fingerprint: authority.fingerprint(),
        };
        tokio::spawn(async move {
            while let Some(handshake) = listener.accept().await {
                tokio::spawn(async move {
                    let connection = handshake.await?.0;
                    let mut stream = connection.next_stream().await?;
                    stream.receiver.receive::<enrolment::Request>().await?;
                    stream.sender.answer(&Verdict { protocol_version, invite: None, member: None }).await?;
                    connection.closed().await;
                    anyhow::Ok(())
                });
            }
        });
        let invite = Invite { coordinator, release_key: None, secret: [0; 16] };
        of_login(&Desk::default(), &invite.to_string()).finds("version", "fault", advice);
    }
}
