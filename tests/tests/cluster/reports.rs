//! `--report` on a cluster.

use crate::cluster;
use gleaner_tests::{Desk, Report, wait_until, words};
use rustix::process::Signal;

const NET: &str = "[places]\nstart = { tokens = 1 }\n[transitions.work]\ntake = 'start'\nrun = './work.sh'\n";

#[test]
fn a_report_has_the_nodes_the_dag_and_the_logs() {
    let desk = Desk::default();
    desk.write("in", words(200_000));
    desk.run(&format!("{} sort in --plan tournament -o sorted --report sort.html", cluster())).succeeds();
    let report = Report::read(&desk, "sort.html");
    assert_eq!(report.get("/graph")["dag"]["bands"][10]["tasks"]["finished"], 1);
    assert_eq!(report.get("/timeline")["workers"].as_array().unwrap().len(), 2);

    // So much that it stays on its node.
    desk.script("work.sh", "seq 30000 >&2; exit 3");
    desk.write("net.toml", NET);
    for command in ["run -o out --report failed.html -- ./work.sh", "flow run net.toml -o places --report failed.html"]
    {
        desk.run(&format!("{} {command}", cluster())).fails(1, "failed");
        let report = Report::read(&desk, "failed.html");
        let log = &report.get("/failures")["groups"][0]["first"]["stderr"]["text"];
        assert!(log.as_str().unwrap().ends_with("29999\n30000\n"), "{command}");
    }
}

#[test]
fn an_interrupted_job_is_reported() {
    let desk = Desk::default();
    desk.script("work.sh", &format!("touch {}; sleep 600", desk.path("begun").display()));
    desk.write("net.toml", NET);
    let run = desk.start(&format!("{} flow run net.toml -o places --report flow.html", cluster()));
    wait_until("the task begins", || desk.path("begun").exists().then_some(()));
    run.signal(Signal::TERM);
    run.finish().fails(130, "");
    assert_eq!(Report::read(&desk, "flow.html").get("")["state"], "cancelled");
}
