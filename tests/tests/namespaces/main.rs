//! Full disks, unreadable files and slow links, in namespaces that each test makes for itself.
//! It needs `unshare`, `nsenter`, `setpriv`, `ip` and `tc`, and leave to make user namespaces.

mod bad_networks;
mod full_disks;

use gleaner_tests::{Desk, Grid, Sample, isolate, shell};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

#[test]
fn a_full_disk_is_named_and_the_old_output_is_untouched() {
    let mut desk = Desk::default();
    let _namespaces =
        isolate(&mut desk, "mkdir small; mount -t tmpfs -o size=1M none small; mount --bind small ../tmp");
    desk.write("in", Sample::new("lines", 8_000_000).input);
    shell(&desk, "echo old | tee small/out small/out.zst out");
    desk.run("gleaner sort in -o small/out").fails(1, "cannot write small/out: No space left on device");
    desk.run("gleaner sort in -o small/out.zst").fails(1, "cannot write small/out.zst: No space left on device");
    desk.run("gleaner sort in -o out --memory 1M").fails(1, "No space left on device (os error 28); TMPDIR");
    assert_eq!(shell(&desk, "ls -A small; cat small/* out"), "out\nout.zst\nold\nold\nold\n");
}

#[test]
fn unreadable_and_unwritable_files_are_named() {
    let mut desk = Desk::default();
    let _namespaces = isolate(&mut desk, "true");
    desk.launcher.extend(["setpriv", "--bounding-set=-all", "--inh-caps=-all"].map(String::from));
    for (name, mode) in [("secret", 0o000), ("protected", 0o444)] {
        desk.write(name, "b\na\n");
        fs::set_permissions(desk.path(name), Permissions::from_mode(mode)).unwrap();
    }
    desk.run("gleaner sort secret -o out").fails(2, "cannot read secret: Permission denied");
    desk.run("gleaner sort protected -o protected").fails(2, "cannot write protected: Permission denied");
    assert_eq!(desk.read("protected"), b"b\na\n");
}

#[test]
fn a_full_coordinator_refuses_uploads_and_pauses_jobs_until_there_is_room() {
    let (mut desk, sample) = (Desk::default(), Sample::new("lines", 8_000_000));
    let _namespaces = isolate(&mut desk, "mkdir grid; mount -t tmpfs -o size=36M none grid");
    let grid = Grid::start_at(desk, "--local-cores 0", 1);
    grid.admin.write("in", &sample.input);
    let sort = grid.admin.start("gleaner sort in -o out");
    sort.wait_for_message("the coordinator cannot store a block: its disk is full");
    grid.admin.run("gleaner sort in in -o other").fails(1, "its disk is full");
    shell(&grid.admin, "mount -o remount,size=100M grid");
    assert_eq!(sort.finish().code, Some(0));
    assert!(grid.admin.read("out") == sample.sorted);
}

#[test]
fn blocks_are_compressed_on_a_slow_link() {
    let (mut desk, sample) = (Desk::default(), Sample::new("lines", 8_000_000));
    let _namespaces =
        isolate(&mut desk, "ip link set lo mtu 1500; tc qdisc add dev lo root tbf rate 100mbit burst 64k latency 20ms");
    let grid = Grid::start_at(desk, "--local-cores 0", 1);
    grid.admin.write("in", &sample.input);
    let job = grid.admin.run("gleaner sort in -o out --json").json();
    assert!(grid.admin.read("out") == sample.sorted);
    assert!(
        ["bytes_to_workers", "bytes_from_workers"].iter().all(|field| job[field].as_u64() < Some(4_500_000)),
        "{job}"
    );
}

#[test]
fn a_worker_whose_sandbox_fails_its_test_takes_only_built_in_tasks() {
    let mut desk = Desk::default();
    let _namespaces = isolate(&mut desk, "mount --bind /bin/false $(readlink -f /bin/sh)");
    let grid = Grid::start_at(desk, "--local-cores 0", 1);
    let worker = grid.wait_for_worker("pc0", |state| state == "idle");
    assert!(worker["reason"].as_str().unwrap().contains("only built-in tasks"), "{worker}");
    grid.admin.run("gleaner run --detach -- true").succeeds();
    assert_eq!(grid.job(1)["reason"], "no available worker has a working sandbox");
    assert_eq!(grid.admin.pipe(b"b\na\n", "gleaner sort").succeeds(), b"a\nb\n");
}

#[test]
fn a_worker_with_a_full_disk_is_given_no_files_until_there_is_room() {
    let mut desk = Desk::default();
    let _namespaces = isolate(&mut desk, "mkdir grid; mount -t tmpfs -o size=50M none grid");
    let grid = Grid::start_at(desk, "--local-cores 1 --lease 2s", 0);
    grid.admin.write("data", "content");
    let run = grid.admin.start("gleaner run --file data -o out --json -- cat data");
    run.wait_for_message("of disk");
    shell(&grid.admin, "mount -o remount,size=200M grid");
    assert_eq!(run.finish().json()["tasks"]["retried"], 0);
    assert_eq!(grid.admin.text("out/1/stdout"), "content");
}

#[test]
fn beyond_loopback_the_dashboard_speaks_only_tls_and_keeps_its_certificate() {
    let mut desk = Desk::default();
    let _namespaces = isolate(&mut desk, "ip address add 10.9.0.1/32 dev lo");
    let mut grid = Grid::start_at(desk, "--local-cores 0 --web 10.9.0.1:8443", 0);
    let opened = grid.admin.run("gleaner dashboard --no-open");
    assert!(opened.stderr.contains("fingerprint") && opened.line().starts_with("https://10.9.0.1:8443/#"));
    grid.admin.write("trusted.pem", grid.admin.read("grid/gleaner-web.pem"));
    grid.coordinator = None;
    grid.start_coordinator();
    let health = |scheme| {
        shell(
            &grid.admin,
            &format!("curl -s --noproxy '*' --cacert trusted.pem {scheme}://10.9.0.1:8443/healthz || echo refused"),
        )
    };
    assert_eq!([health("https"), health("http")], ["ok\n", "refused\n"]);
}
