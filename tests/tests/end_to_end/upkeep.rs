//! Backups, checks and expiry.

use gleaner_net::protocol::Request;
use gleaner_net::{Credentials, Link};
use gleaner_tests::{Desk, Grid, Sample, flip, wait_until};
use serde_json::json;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// In the middle of the file, or of what has been written to a pack.
fn flip_a_bit(path: &Path) {
    let end = fs::read(path).unwrap().iter().rposition(|byte| *byte != 0).unwrap();
    flip(path, |_| end as u64 / 2).unwrap();
}

fn check(desk: &Desk, options: &str, code: i32) -> String {
    let outcome = desk.run(&format!("gleaner check --data grid {options}"));
    let printed = String::from_utf8(outcome.stdout).unwrap();
    assert_eq!(outcome.code, Some(code), "{printed}{}", outcome.stderr);
    printed
}

#[test]
fn a_backup_made_amid_a_sort_goes_on_and_reuses_no_number() {
    let (mut grid, sample) = (Grid::start(1), Sample::new("lines", 2_000_000));
    let user = grid.submitter();
    user.write("in", &sample.input);
    user.run("gleaner sort in --plan tournament --blocks 12 --detach").succeeds();
    wait_until("the sort has begun", || (grid.finished(1) != 0).then_some(()));
    grid.admin.run("gleaner backup --data grid -o saved").succeeds();
    assert_eq!(fs::metadata(grid.admin.path("saved")).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(user.run("gleaner run --detach -- true").line(), "2");
    let latecomer = grid.submitter();
    grid.admin.run("gleaner worker revoke pc0").succeeds();
    (grid.coordinator, grid.clients[0].0) = (None, None);

    let mut later_ids = vec![2];
    for _ in 0..2 {
        grid.coordinator = None;
        grid.admin.run("gleaner restore saved --data grid").fails(2, "is not empty");
        fs::remove_dir_all(grid.admin.path("grid")).unwrap();
        grid.admin.run("gleaner restore saved --data grid").fails(0, "revocations are undone");
        check(&grid.admin, "--dry-run", 0);
        grid.start_coordinator();
        let id: u64 = user.run("gleaner run --detach -- true").line().parse().unwrap();
        assert!(id > *later_ids.last().unwrap());
        later_ids.push(id);
        // Restores differ by the backup's age, in tenths of a second.
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    grid.start_client(0, "");
    assert!(user.run("gleaner job fetch 1").succeeds() == sample.sorted);
    user.run("gleaner job show 2").fails(2, "no job 2");
    assert!(latecomer.run("gleaner jobs").stderr.contains("new invite"));
    assert!(grid.admin.run("gleaner audit").text().contains("job 1"));
}

#[test]
fn a_pc_that_has_renewed_its_key_since_the_backup_reconnects() {
    let mut grid = Grid::start(1);
    (grid.clients[0].0, grid.coordinator) = (None, None);
    grid.admin.run("gleaner backup --data grid -o saved").succeeds();
    let address = grid.admin.text("grid/runtime/addresses");
    // Long enough that the test sees the first renewal before there is a second.
    let path = grid.clients[0].1.client_credentials();
    let (old, age) = (fs::read(&path).unwrap(), path.metadata().unwrap().modified().unwrap().elapsed().unwrap());
    let due = format!("--renew-after {}ms", age.as_millis() + 3000);
    let renewing =
        grid.admin.start(&format!("gleaner serve --data grid --listen {address} --no-web --local-cores 0 {due}"));
    grid.start_client(0, "");
    wait_until("it has a new key", || (fs::read(&path).unwrap() != old).then_some(()));
    grid.clients[0].0 = None;
    drop(renewing);
    fs::remove_dir_all(grid.admin.path("grid")).unwrap();
    grid.admin.run("gleaner restore saved --data grid").succeeds();
    grid.start_coordinator();
    grid.start_client(0, "");
    grid.wait_for_worker("pc0", |state| state == "idle");
    assert!(fs::read(&path).unwrap() == old);
}

#[test]
fn blocks_stay_while_a_backup_reads_them() {
    let grid = Grid::start(0);
    grid.admin.write("in", "b\na\n");
    grid.admin.run("gleaner sort in --detach").succeeds();
    let files = grid.block_files();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let open = async |path: &Path| Link::open(Credentials::load(path).unwrap().unwrap()).await.unwrap();
        assert!(open(&grid.admin.home().join("login")).await.ask::<String>(&Request::Snapshot).await.is_err());
        let link = open(&grid.admin.path("grid/runtime/admin")).await;
        let connection = link.persist(|connection| async { Ok(connection) }).await.unwrap();
        let mut stream = connection.start(&Request::Snapshot).await.unwrap();
        stream.receiver.answer::<String>().await.unwrap();
        for verb in ["cancel 1", "forget 1"] {
            grid.admin.run(&format!("gleaner job {verb}")).succeeds();
        }
        assert!(!files.is_empty() && grid.block_files() == files);
        link.close().await;
    });
    let is_tidy =
        || grid.block_files().is_empty() && grid.admin.path("grid/runtime/snapshots").read_dir().unwrap().count() == 0;
    wait_until("what the abandoned backup kept is gone", || is_tidy().then_some(()));
}

#[test]
fn a_stopped_grid_is_backed_up_and_a_bad_backup_restores_nothing() {
    let mut grid = Grid::start(0);
    grid.admin.write("in", Sample::new("lines", 100_000).input);
    grid.admin.run("gleaner sort in --detach").succeeds();
    grid.coordinator = None;
    let desk = &grid.admin;
    desk.run("gleaner backup --data nowhere -o saved").fails(2, "holds no grid");
    desk.run("gleaner backup --data grid -o grid/saved").fails(2, "inside the folder");
    desk.run("gleaner backup --data grid -o saved").succeeds();
    desk.write("short", &desk.read("saved")[..5000]);
    desk.write("flipped", desk.read("saved"));
    flip_a_bit(&desk.path("flipped"));
    desk.run("gleaner restore in --data new").fails(2, "is not a backup");
    for name in ["short", "flipped"] {
        desk.run(&format!("gleaner restore {name} --data new")).fails(1, "checksum");
    }
    assert_eq!(desk.listing(), ["flipped", "grid", "in", "saved", "short"]);
    desk.run("gleaner restore saved --data new").succeeds();
    assert_eq!(desk.run("gleaner check --data new --json").json()["faults"], json!([]));
    flip_a_bit(&grid.block_files()[0]);
    desk.run("gleaner backup --data grid -o saved").fails(1, "1 blocks were damaged");
}

#[test]
fn check_makes_a_lost_block_again_or_fails_its_job() {
    let mut grid = Grid::start(1);
    // Its second task is slow, so the job is still running when the first one's output is lost.
    grid.admin.script("slow", r#"[ "$1" = 1 ] || sleep 600; seq 100000"#);
    grid.admin.run("gleaner run --array 1-2 --file slow --detach -- ./slow {}").succeeds();
    wait_until("a task has finished", || (grid.finished(1) == 1).then_some(()));
    grid.clients[0].0 = None;
    let output = grid.block_files().into_iter().find(|path| fs::read(path).unwrap().starts_with(b"1\n2\n")).unwrap();
    grid.admin.write("in", "b\na\n");
    grid.admin.run("gleaner sort in --detach").succeeds();
    grid.admin.run("gleaner check --data grid").fails(2, "stop it first");
    grid.coordinator = None;
    fs::remove_file(grid.block_files().last().unwrap()).unwrap();
    flip_a_bit(&output);
    grid.admin.write("grid/blocks/999", "leaked");

    let (files, found) = (grid.block_files(), check(&grid.admin, "--dry-run", 1));
    for fault in ["is damaged", "is missing", "leaked", "1 of its tasks run again", "it fails: an input was damaged"] {
        assert!(found.contains(fault) && grid.block_files() == files, "{found}");
    }
    assert_eq!(check(&grid.admin, "", 0), found.replace("remedy:", "repaired:"));
    assert!(check(&grid.admin, "--dry-run", 0).contains("found 0 faults"));
    grid.start_coordinator();
    assert_eq!(grid.job(2)["state"], "failed");
    grid.admin.run("gleaner job cancel 1").succeeds();
}

#[test]
fn check_sets_aside_a_job_that_does_not_load_and_says_when_it_cannot_help() {
    let mut grid = Grid::start(0);
    grid.admin.run("gleaner run --detach -- echo sound").succeeds();
    grid.admin.run(&format!("gleaner run --detach -- echo {}", "z".repeat(9000))).succeeds();
    grid.coordinator = None;
    let values = grid.admin.path("grid/records/0/values");
    let damaged: Vec<u8> = fs::read(&values).unwrap().iter().map(|byte| byte ^ u8::from(*byte == b'z')).collect();
    fs::write(values, damaged).unwrap();
    let serve = "gleaner serve --data grid --listen 127.0.0.1:0 --no-web --local-cores 0";
    grid.admin.run(serve).fails(1, "`gleaner check --data grid`");
    assert!(check(&grid.admin, "", 0).contains("the records of job 2 do not load"));
    assert!(grid.admin.path("grid/set-aside").read_dir().unwrap().count() > 0);
    grid.start_coordinator();
    assert_eq!(grid.admin.run("gleaner jobs --json").json().as_array().unwrap().len(), 1);
    assert!(grid.admin.run("gleaner run --detach -- true").line().parse::<u64>().unwrap() > 2);

    grid.coordinator = None;
    flip_a_bit(&grid.admin.path("grid/records/0/conf"));
    grid.admin.run(serve).fails(1, "`gleaner check --data grid`");
    assert!(check(&grid.admin, "", 0).contains("read again from sled's log"));
    grid.start_coordinator();
    assert_eq!(grid.admin.run("gleaner jobs --json").json().as_array().unwrap().len(), 2);

    grid.coordinator = None;
    grid.admin.write("grid/records/1/db", "");
    grid.admin.run(serve).fails(1, "`gleaner check --data grid`");
    assert!(check(&grid.admin, "", 1).contains("gleaner restore"));
}

#[test]
fn check_sets_aside_a_job_whose_records_are_intact_but_make_no_sense() {
    let mut grid = Grid::start(0);
    for _ in 0..2 {
        grid.admin.run("gleaner run --detach -- true").succeeds();
    }
    grid.coordinator = None;
    grid.admin.run("gleaner backup --data grid -o saved").succeeds();
    let (mut saved, progress_key) = (grid.admin.read("saved"), b"j\0\0\0\0\0\0\0\x01p");
    saved.truncate(saved.len() - 32);
    let start = saved.windows(progress_key.len()).position(|key| key == progress_key).unwrap();
    saved[start + progress_key.len() - 1] = b'?';
    grid.admin.write("saved", [&saved[..], &gleaner_core::Hash::of(&saved).0].concat());
    fs::remove_dir_all(grid.admin.path("grid")).unwrap();
    grid.admin.run("gleaner restore saved --data grid").succeeds();
    assert!(check(&grid.admin, "", 0).contains("the records of job 1 do not load"));
    grid.start_coordinator();
    assert_eq!(grid.admin.run("gleaner jobs --json").json()[0]["id"], 2);
}

#[test]
fn a_job_expires_only_after_its_submitter_has_fetched_all_of_it() {
    let mut grid = Grid::start(1);
    let user = grid.submitter();
    let awaits_fetch = |grid: &Grid, id| grid.job(id)["awaits_fetch"] == true;
    user.script("write", r#"echo "$1" > file; [ "$1" = 1 ]"#);
    user.write("in", "b\na\n");
    user.run("gleaner run --array 1-2 --file write -- ./write {}").fails(1, "tasks wrote files");
    for partial in ["job wait 1", "job logs 1", "job fetch 1"] {
        drop(user.run(&format!("gleaner {partial}")));
    }
    grid.admin.run("gleaner job fetch 1 -o theirs").fails(1, "failed");
    let api = grid.api(&user);
    api.get("/api/jobs/1/results.csv").succeeds();
    api.call("HEAD", "/api/jobs/1/result", &[], &json!(null)).succeeds();
    assert!(awaits_fetch(&grid, 1) && user.run("gleaner job show 1").text().contains("not until its submitter"));
    user.run("gleaner job fetch 1 -o out").fails(1, "failed");
    assert!(!awaits_fetch(&grid, 1) && grid.job(1)["expires_unix_ms"].is_u64());
    api.post("/api/jobs/1/retry", json!({})).succeeds();
    user.run("gleaner job wait 1").fails(1, "failed");
    assert!(awaits_fetch(&grid, 1));

    user.run("gleaner sort in -o sorted").succeeds();
    for (id, job) in [(3, "sort in --detach"), (4, "run --detach -- true")] {
        user.run(&format!("gleaner {job}")).succeeds();
        user.run(&format!("gleaner job wait {id}")).succeeds();
        assert!(awaits_fetch(&grid, id));
        api.get(&format!("/api/jobs/{id}/result")).succeeds();
        wait_until("the download counts", || (!awaits_fetch(&grid, id)).then_some(()));
    }

    grid.coordinator = None;
    let address = grid.admin.text("grid/runtime/addresses");
    let serve = format!("gleaner serve --data grid --listen {address} --no-web --local-cores 0 --expire-after 1s");
    let coordinator = grid.admin.start(&serve);
    coordinator.wait_for_message("listening on");
    let ids = || {
        Vec::from_iter(user.run("gleaner jobs --json").json().as_array().unwrap().iter().map(|job| job["id"].clone()))
    };
    wait_until("only the job that waits to be fetched is left", || (ids() == [1]).then_some(()));
    user.run("gleaner job fetch 1 -o again").fails(1, "failed");
    wait_until("no block is left", || grid.block_files().is_empty().then_some(()));
    assert_eq!(user.run("gleaner jobs --json").json(), json!([]));
}

#[test]
fn wasteful_records_are_compacted_while_a_job_runs() {
    // Expiry and compaction are looked at together, at least as often as jobs expire.
    let mut grid = Grid::start_at(Desk::default(), "--local-cores 0 --no-web --expire-after 1s", 1);
    grid.admin.run("gleaner run --array 1-300 --detach -- echo {}").succeeds();
    grid.coordinator = None;
    let values = fs::File::options().write(true).open(grid.admin.path("grid/records/0/values")).unwrap();
    values.set_len(100 << 20).unwrap();
    grid.start_coordinator();
    grid.coordinator.as_ref().unwrap().wait_for_message("compacted the records");
    grid.admin.run("gleaner job wait 1").succeeds();
    grid.coordinator = None;
    assert!(!grid.admin.path("grid/records/0").exists());
    grid.start_coordinator();
    assert_eq!(grid.admin.run("gleaner job fetch 1").text().lines().count(), 300);
}
