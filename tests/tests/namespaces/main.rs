//! Full disks, unreadable files and slow links, in namespaces that each test makes for itself.
//! It needs `unshare`, `nsenter`, `setpriv`, `ip` and `tc`, and leave to make user namespaces.

mod bad_networks;
mod full_disks;

use gleaner_tests::{Desk, Grid, isolate};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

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
fn beyond_loopback_the_dashboard_speaks_only_tls_and_keeps_its_certificate() {
    let mut desk = Desk::default();
    let _namespaces = isolate(&mut desk, "ip address add 10.9.0.1/32 dev lo");
    let mut grid = Grid::start_at(desk, "--local-cores 0 --web 10.9.0.1:8443", 0);
    let opened = grid.admin.run("gleaner dashboard --no-open");
    assert!(opened.stderr.contains("fingerprint") && opened.line().starts_with("https://10.9.0.1:8443/#"));
    grid.admin.write("trusted.pem", grid.admin.read("grid/gleaner-web.pem"));
    grid.restart_coordinator();
    let health = |scheme| {
        grid.admin.shell(&format!(
            "curl -s --noproxy '*' --cacert trusted.pem {scheme}://10.9.0.1:8443/healthz || echo refused"
        ))
    };
    assert_eq!(["https", "http", "--tls-max 1.2 https"].map(health), ["ok\n", "refused\n", "refused\n"]);
}
