//! Invites, roles, draining and revoking.

use gleaner_tests::{Desk, Grid};
use std::os::unix::fs::PermissionsExt;

#[test]
fn an_invite_works_only_as_it_was_made() {
    let (grid, other_grid) = (Grid::start(0), Grid::start(0));
    let join = |invite: &str| Desk::default().run(&format!("gleaner-client join {invite}"));
    join(&grid.invite("--expires 0s")).fails(2, "the invite has expired");
    join(&grid.invite("--role submitter")).fails(2, "a PC needs one made with --role worker");
    join("hello").fails(2, "not an invite");

    let (twice, foreign) = (grid.invite("--uses 2 --name desk"), other_grid.invite(""));
    let mix = |fields_from_foreign: usize| {
        let fields =
            twice.split('/').take(5 - fields_from_foreign).chain(foreign.split('/').skip(5 - fields_from_foreign));
        fields.collect::<Vec<_>>().join("/")
    };
    join(&twice[..twice.len() - 4]).fails(2, "cut short");
    join(&mix(1)).fails(2, "does not know this invite");
    join(&mix(2)).fails(1, "not the coordinator that made the invite");
    Desk::default().run(&format!("gleaner login {twice}")).fails(2, "this invite is for a worker");
    join(&twice).succeeds();
    join(&twice).succeeds();
    join(&twice).fails(2, "used up");
    let workers = grid.admin.run("gleaner workers --json").json();
    assert_eq!([&workers[0]["name"], &workers[1]["name"]], ["desk", "desk-2"]);
    assert!(grid.invite("--address grid.example").starts_with("gleaner://grid.example:"));
}

#[test]
fn a_submitter_sees_only_their_own_jobs_and_manages_nothing() {
    let grid = Grid::start(1);
    let (owner, stranger) = (grid.submitter(), grid.submitter());
    owner.pipe(b"b\na\n", "gleaner sort").succeeds();
    assert_eq!(stranger.run("gleaner jobs --json").line(), "[]");
    for verb in ["show", "wait", "fetch", "cancel", "forget"] {
        stranger.run(&format!("gleaner job {verb} 1")).fails(2, "you have no job 1");
    }
    for verb in ["drain", "resume", "revoke"] {
        owner.run(&format!("gleaner worker {verb} pc0")).fails(1, "has the role submitter");
    }
    assert_eq!(grid.admin.run("gleaner jobs --json").json()[0]["id"], 1);
}

#[test]
fn a_drained_worker_gets_nothing_even_after_a_restart() {
    let mut grid = Grid::start(1);
    grid.admin.run("gleaner worker drain nobody").fails(2, "nobody on this grid is named nobody");
    grid.admin.run("gleaner worker drain pc0").succeeds();
    grid.restart_coordinator();
    grid.wait_for_worker("pc0", |state| state == "drained");
    grid.admin.pipe(b"b\na\n", "gleaner sort --detach").succeeds();
    assert_eq!(grid.job(1)["reason"], "no worker is available");
    grid.admin.run("gleaner worker resume pc0").succeeds();
    assert_eq!(grid.admin.run("gleaner job fetch 1").succeeds(), b"a\nb\n");
}

#[test]
fn a_revoked_worker_is_cut_off_and_cannot_return() {
    let mut grid = Grid::start(1);
    grid.admin.run("gleaner worker revoke pc0").succeeds();
    for _ in 0..2 {
        grid.clients[0].0.take().unwrap().finish().fails(1, "pc0 has been revoked");
        grid.restart_coordinator();
        grid.start_client(0, "");
    }
    grid.wait_for_worker("pc0", |state| state == "revoked");
    grid.admin.run("gleaner worker resume pc0").fails(2, "has been revoked");
}

#[test]
fn joining_again_keeps_the_member_but_only_a_new_invite_undoes_a_revocation() {
    let (grid, pc) = (Grid::start(0), Desk::default());
    let join = format!("gleaner-client join {}", grid.invite("--name pc --uses 2"));
    (0..3).for_each(|_| drop(pc.run(&join).succeeds()));
    assert_eq!(grid.admin.run("gleaner workers --json").json().as_array().unwrap().len(), 1);
    grid.admin.run("gleaner worker revoke pc").succeeds();
    pc.run(&join).fails(2, "pc has been revoked");
    let _client = pc.start(&format!("gleaner-client run --always --join {}", grid.invite("--name pc")));
    grid.wait_for_worker("pc-2", |state| state == "idle");

    let person = grid.submitter();
    person.pipe(b"a\n", "gleaner sort").succeeds();
    person.run(&format!("gleaner login {}", grid.invite("--role submitter"))).succeeds();
    assert_eq!(person.run("gleaner job fetch 1").succeeds(), b"a\n");
}

#[test]
fn without_always_a_client_assumes_that_its_owner_is_there() {
    let (grid, desk) = (Grid::start(0), Desk::default());
    desk.run("gleaner-client run").fails(2, "has not joined");
    let _client = desk.start(&format!("gleaner-client run --join {}", grid.invite("--name shy")));
    let worker = grid.wait_for_worker("shy", |state| state == "waiting");
    assert!(worker["reason"].as_str().unwrap().contains("--always"));
    desk.run("gleaner-client run").fails(2, "another client is running");
}

#[test]
fn keys_and_blocks_are_private() {
    let grid = Grid::start(1);
    let (data, client) = (grid.admin.path("grid"), grid.clients[0].1.home().join("client"));
    let secrets = ["records", "blocks", "runtime"].map(|name| data.join(name));
    for path in
        secrets.into_iter().chain([grid.admin.home().join("login"), client.join("credentials"), client.join("cache")])
    {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
    }
}
