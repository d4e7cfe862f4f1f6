//! PCs with no secret, cloned disks, and certificates that renew themselves.

use crate::members::{check_in, enrol, offer};
use gleaner_core::Hash;
use gleaner_net::enrolment::Membership;
use gleaner_net::protocol::Request;
use gleaner_net::upkeep::{self, Advice, CheckIn, Standing};
use gleaner_net::{Coordinator, Credentials, Invite, enrolment};
use gleaner_tests::{Desk, Grid, Process, Sample, wait_until};
use std::fs;

fn clone_of(original: &Desk) -> Desk {
    let clone = Desk::default();
    Credentials::load(&original.client_credentials()).unwrap().unwrap().save(&clone.client_credentials()).unwrap();
    clone
}

fn start(desk: &Desk) -> Process {
    desk.start("gleaner-client run --headless --always --cores 1")
}

fn wait_for_states(grid: &Grid, wanted: &[&str]) {
    wait_until(&format!("the workers are {wanted:?}"), || {
        let workers = grid.admin.run("gleaner workers --json").json();
        workers.as_array().unwrap().iter().map(|worker| &worker["state"]).eq(wanted.iter().copied()).then_some(())
    });
}

#[tokio::test(flavor = "multi_thread")]
async fn a_pc_with_no_secret_gets_nothing_until_it_is_approved() {
    let grid = Grid::start(0);
    grid.set_policy("# private");
    let printed = grid.admin.run("gleaner invite --data grid --no-secret").text();
    let values: Vec<_> = printed.split('"').collect();
    let coordinator = Coordinator::named(values[1], &values[3].to_uppercase()).unwrap();
    let (mut clients, mut last) = (Vec::new(), None);
    for name in ["desk-1", "desk-2", "stranger"] {
        let (desk, credentials) = (Desk::default(), enrolment::apply(&coordinator, name.into()).await.unwrap());
        last.insert(credentials).save(&desk.client_credentials()).unwrap();
        clients.push((start(&desk), desk));
        clients.last().unwrap().0.wait_for_message("has yet to approve");
    }
    grid.admin.pipe(b"b\na\n", "gleaner sort --detach").succeeds();
    let refusal = last.unwrap().connect().await.unwrap().ask::<()>(&Request::Work(offer())).await.unwrap_err();
    assert!(refusal.to_string().contains("awaiting an administrator's approval"), "{refusal}");
    assert_eq!(grid.job(1)["reason"], "no worker is available");
    assert_eq!(
        grid.wait_for_worker("stranger", |state| state == "unapproved")["reason"],
        "it asked to join from 127.0.0.1"
    );

    grid.submitter().run("gleaner worker approve --all").fails(1, "has the role submitter");
    grid.admin.run("gleaner worker approve dsek-*").fails(2, "no worker is named dsek-*");
    assert_eq!(grid.admin.run("gleaner worker reject stranger").line(), "stranger");
    assert_eq!(grid.admin.run("gleaner worker approve --all").text(), "desk-1\ndesk-2\n");
    assert_eq!(grid.admin.run("gleaner job fetch 1").succeeds(), b"a\nb\n");
    wait_for_states(&grid, &["idle", "idle", "revoked"]);
}

#[test]
fn clones_become_workers_of_their_own_as_far_as_the_invite_goes() {
    let (grid, image) = (Grid::start(0), Desk::default());
    image.run(&format!("gleaner-client join {}", grid.invite("--name image --uses 3"))).succeeds();
    let desks = [clone_of(&image), clone_of(&image), clone_of(&image), image];
    let clients = desks.each_ref().map(start);
    wait_for_states(&grid, &["idle", "idle", "idle", "unapproved"]);
    grid.admin.run("gleaner worker approve --all").succeeds();
    wait_for_states(&grid, &["idle"; 4]);

    drop(clients);
    let _clients =
        desks.each_ref().map(|desk| Some(start(desk)).inspect(|client| client.wait_for_message("connected")));
    grid.admin.run("gleaner run --array 1-8 --verify -- true").succeeds();
    wait_for_states(&grid, &["idle"; 4]);
    assert!(grid.admin.run("gleaner worker revoke image").stderr.contains("were cloned from it"));
}

#[test]
fn certificates_renew_in_mid_job_and_an_old_one_no_longer_works() {
    let (mut grid, sample) =
        (Grid::start_at(Desk::default(), "--local-cores 0 --renew-after 500ms", 1), Sample::new("lines", 3_000_000));
    let (pc, old_disk) = (&grid.clients[0].1, clone_of(&grid.clients[0].1));
    grid.admin.run("gleaner run --detach -- sleep 2").succeeds();
    for _ in 0..3 {
        let before = fs::read(pc.client_credentials()).unwrap();
        wait_until("it has a new key", || (fs::read(pc.client_credentials()).unwrap() != before).then_some(()));
    }
    assert!(grid.admin.pipe(&sample.input, "gleaner sort").succeeds() == sample.sorted);
    grid.admin.run("gleaner job wait 1").succeeds();

    grid.clients[0].0 = None;
    let _old = start(&old_disk);
    wait_for_states(&grid, &["offline", "unapproved"]);
    grid.restart_coordinator();
    grid.start_client(0, "");
    wait_for_states(&grid, &["idle", "unapproved"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn other_hardware_gives_a_clone_away_before_it_meets_its_original() -> anyhow::Result<()> {
    let grid = Grid::start(0);
    let credentials = enrol(&grid, "worker", "image").await;
    let connection = credentials.connect().await?;
    let boots = [(None, Standing::Good), (Some(1), Standing::Good), (Some(2), Standing::Copy), (None, Standing::Good)];
    for (run, (hardware, standing)) in (0..).zip(boots) {
        let check_in = CheckIn { run: [run; 16], hardware: hardware.map(|id| Hash([id; 32])), ..check_in() };
        let advice: Advice = connection.ask(&Request::Upkeep(upkeep::Request::CheckIn(check_in.clone()))).await?;
        // The second time stands for a client whose first answer was lost.
        for _ in 0..2 {
            let signature = credentials.sign(&gleaner_net::Statement::Rekeying([run; 32]))?;
            let request = Request::Upkeep(upkeep::Request::Rekey(check_in.clone(), [run; 32], signature));
            let name = connection.ask::<Membership>(&request).await.ok().map(|membership| membership.name);
            assert_eq!((advice.standing, name), (standing, (standing == Standing::Copy).then(|| "old".into())));
        }
    }
    wait_for_states(&grid, &["offline", "unapproved"]);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn strangers_can_hold_only_so_many_connections_and_members_are_unaffected() -> anyhow::Result<()> {
    let grid = Grid::start(1);
    let (coordinator, mut held) = (grid.invite("").parse::<Invite>()?.coordinator, Vec::new());
    for _ in 0..32 {
        let other = enrolment::apply(&coordinator, "other".into()).await?;
        for _ in 0..8 {
            held.push(other.connect().await?);
        }
    }
    let stranger = enrolment::apply(&coordinator, "stranger".into()).await?;
    assert!(stranger.connect().await.is_err());
    assert_eq!(grid.admin.pipe(b"b\na\n", "gleaner sort").succeeds(), b"a\nb\n");
    grid.admin.run("gleaner worker approve stranger").succeeds();
    stranger.connect().await.map(drop)
}
