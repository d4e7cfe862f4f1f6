//! `--report`, embedded and on a grid.

use gleaner_tests::{Desk, Grid, Report, in_both_modes, wait_until, words};
use rustix::process::Signal;
use serde_json::json;

const FAILING_NET: &str = r#"
[places]
word = { type = "string", tokens = ["good", "bad"] }
said = { type = "string", output = true }

[transitions.say]
take = "word"
run = "./say.sh {word}"
give.said = "word"
"#;

#[test]
fn every_job_command_writes_its_page() {
    in_both_modes(|desk| {
        desk.write("in/a", words(50_000));
        desk.write("in/b", "b\n");
        let mut job = desk.run("gleaner sort in --plan tournament -o sorted --report sort.html --json").json();
        // A report does not expire.
        job["expires_unix_ms"].take();
        let report = Report::read(desk, "sort.html");
        assert_eq!(report.get(""), &job);
        let tasks = report.get("/graph")["dag"]["tasks"].as_array().unwrap();
        assert_eq!(tasks.len(), 36);
        for task in tasks {
            assert_eq!(task["state"], "finished");
            assert_eq!(report.get(&format!("/tasks/{}", task["number"]))["state"], "finished");
        }
        assert!(!report.get("/timeline")["workers"].as_array().unwrap().is_empty());

        let streaming = "mapreduce --input in --output parts --mapper cat --reducer cat";
        for (command, nets) in [("wordcount in", 1), (streaming, 1), ("pairs in/a in/b", 0), ("run --array 1-3", 0)] {
            let program = if nets == 0 { "-- true" } else { "" };
            desk.run(&format!("gleaner {command} --report job.html {program}")).succeeds();
            let report = Report::read(desk, "job.html");
            assert!(report.get("")["name"].as_str().unwrap().starts_with(command.split(' ').next().unwrap()));
            assert_eq!(report.get("/graph")["nets"].as_array().unwrap().len(), nets);
        }
    });
}

#[test]
fn a_failed_job_is_reported_with_its_logs_failed_tasks_first() {
    in_both_modes(|desk| {
        desk.script("say.sh", r#"echo "said $1"; case $1 in 520|bad) echo "no $1" >&2; exit 3; esac"#);
        desk.run("gleaner run --array 1-520 -o out --report run.html -- ./say.sh {}").fails(1, "1 of 520 tasks failed");
        let report = Report::read(desk, "run.html");
        assert_eq!(report.get("/failures")["groups"][0]["first"]["stderr"]["text"], "no 520\n");
        assert_eq!(report.get("/tasks/520")["stdout"]["text"], "said 520\n");
        assert_eq!(report.get("/tasks/499")["stdout"]["text"], "said 499\n");
        assert!(report.get("/tasks/500").is_null());

        desk.write("net.toml", FAILING_NET);
        desk.run("gleaner flow run net.toml -o said --report flow.html").fails(1, "no bad");
        let report = Report::read(desk, "flow.html");
        assert_eq!(report.get("/failures")["groups"][0]["first"]["stderr"]["text"], "said bad\nno bad\n");
        assert_eq!(report.get("/graph")["nets"][0]["transitions"][0]["firings"]["failed"], 1);
    });
}

#[test]
fn an_interrupted_run_is_reported_and_publishes_nothing_else() {
    let desk = Desk::default();
    desk.script("say.sh", &format!("touch {}; sleep 600", desk.path("begun").display()));
    desk.write("net.toml", FAILING_NET);
    let run = desk.start("gleaner flow run net.toml -o said --report flow.html");
    wait_until("a task begins", || desk.path("begun").exists().then_some(()));
    assert!(!desk.path("flow.html").exists());
    run.signal(Signal::TERM);
    run.finish().fails(130, "");
    assert_eq!(Report::read(&desk, "flow.html").get("")["state"], "cancelled");
    assert_eq!(desk.listing(), ["begun", "flow.html", "net.toml", "say.sh"]);
}

#[test]
fn a_report_replaces_nothing_of_the_jobs_own() {
    in_both_modes(|desk| {
        desk.write("small.html", "b\na\n");
        desk.write("site/index.html", "a\n");
        desk.run("gleaner sort small.html --report site/old.html").succeeds();
        desk.write("net.html", FAILING_NET);
        std::os::unix::fs::symlink("site/old.html", desk.path("link.html")).unwrap();
        let before = desk.listing();
        for (command, complaint) in [
            ("sort site/old.html --report link.html", "one of the job's inputs"),
            ("wordcount site --report ./site/old.html", "one of the job's inputs"),
            ("run --file site --report site/old.html -- true", "one of the job's inputs"),
            ("sort small.html --report small.html", "no earlier report"),
            ("run --each-line small.html --report small.html -- true", "no earlier report"),
            ("run --table small.html --report small.html -- true", "no earlier report"),
            ("flow run net.html -o said --report net.html", "no earlier report"),
            ("sort small.html --report site/index.html", "no earlier report"),
            ("sort small.html -o out.html --report site/../out.html", "needs another place"),
            ("run -o out --report out/report.html -- true", "needs another place"),
            ("sort small.html --report nowhere/report.html", "cannot write nowhere/report.html"),
            ("sort small.html --report site", "cannot write site"),
            ("sort small.html --report -", "needs a file's name"),
            ("sort missing --report report.html", "cannot read missing"),
        ] {
            desk.run(&format!("gleaner {command}")).fails(2, complaint);
        }
        assert_eq!((desk.listing(), desk.text("small.html")), (before, "b\na\n".into()));
        desk.run("gleaner run -o . --report report.html -- true").succeeds();
        assert_eq!(Report::read(desk, "report.html").get("")["state"], "finished");
    });
}

#[test]
fn a_detached_job_is_reported_by_show_wait_retry_and_fetch() {
    let mut grid = Grid::start(0);
    let desk = grid.submitter();
    let state = |name: &str| Report::read(&desk, name).get("")["state"].clone();
    let hint = "run `gleaner job wait ID --report r.html`";
    desk.run("gleaner run --detach --report r.html -- true").fails(2, hint);
    assert_eq!(desk.run("gleaner run --array 1-2 --detach -o out -- echo {}").line(), "1");

    desk.run("gleaner job show 1 --report show.html").succeeds();
    desk.run("gleaner job cancel 1").succeeds();
    desk.run("gleaner job wait 1 --report wait.html").fails(1, "job 1 was cancelled");
    desk.run("gleaner job retry 1 --detach --report r.html").fails(2, hint);
    desk.run("gleaner job retry 1 --report nowhere/r.html").fails(2, "cannot write");
    assert_eq!(grid.job(1)["state"], "cancelled");
    grid.add_client("--cores 1");
    desk.run("gleaner job retry 1 --report retry.html").succeeds();
    desk.run("gleaner job fetch 1 --report out/results.csv").fails(2, "needs another place");
    desk.run("gleaner job fetch 1 -o again --report fetch.html").succeeds();
    let states = ["show.html", "wait.html", "retry.html", "fetch.html"].map(state);
    assert_eq!(json!(states), json!(["running", "cancelled", "finished", "finished"]));

    let other = grid.submitter();
    other.run("gleaner job show 1 --report r.html").fails(2, "no job 1");
    grid.api(&other).get("/api/jobs/1/graph").fails(404, "no job 1");
    assert!(other.listing().is_empty());
}
