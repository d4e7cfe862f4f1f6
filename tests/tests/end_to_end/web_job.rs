//! A job's failures, tasks and retry, through the API.

use gleaner_tests::{Grid, wait_until};
use serde_json::json;
use std::mem::replace;
use std::time::Duration;

#[test]
fn failures_come_with_their_logs_and_a_retry_can_give_more_time() {
    let (mut grid, gate) = Grid::with_gate();
    let failing = r#"seq 9999 >&2; echo "no luck for $1" >&2; exit 3"#;
    grid.admin.script(
        "task.sh",
        &format!("case $1 in 2|4) {failing} ;; 3) echo working; {}; echo done ;; esac", gate.line()),
    );
    let mut line = "gleaner run --array 1-5 --timeout 1 -- ./task.sh {}";
    // On a busy machine, a quick task at the lowest priority may time out too.
    let outcome = wait_until("only the slow task times out", || {
        let outcome = grid.admin.run(replace(&mut line, "gleaner job retry 1"));
        outcome.stderr.contains("timed out after 1s (3)").then_some(outcome)
    });
    outcome.fails(1, "3 of 5 tasks failed");
    grid.restart_coordinator();
    let api = grid.api(&grid.admin);
    let groups = api.get("/api/jobs/1/failures").json()["groups"].take();
    assert_eq!([&groups[0]["cause"], &groups[1]["cause"]], ["exit status 3", "timed out after 1s"]);
    assert_eq!(
        [&groups[0]["numbers"], &groups[0]["workers"]],
        [&json!([2, 4]), &json!([{"worker": "pc0", "count": 2}])]
    );
    let first = &groups[0]["first"];
    assert_eq!(*first, api.get("/api/jobs/1/tasks/2").json());
    assert_eq!([&first["command"], &first["exit_status"]], [&json!("./task.sh 2"), &json!(3)]);
    let (end, whole) = (first["stderr"]["text"].as_str().unwrap(), api.get("/api/jobs/1/tasks/2/stderr").text());
    assert!(
        end.len() <= 8192 && end.ends_with("no luck for 2\n") && whole.starts_with("1\n2\n") && whole.ends_with(end)
    );
    assert_eq!([&first["stderr"]["bytes"], &first["stderr"]["is_cut"]], [&json!(whole.len()), &json!(true)]);
    assert_eq!(api.get("/api/jobs/1/tasks/2/stdout").text(), "");
    ["0", "6"].iter().for_each(|number| api.get(&format!("/api/jobs/1/tasks/{number}")).fails(404, "no task"));

    api.post("/api/jobs/1/retry", json!({"timeout_seconds": -1})).fails(400, "more than 0");
    assert_eq!(api.post("/api/jobs/1/retry", json!({"timeout_seconds": 60})).json()["state"], "running");
    api.post("/api/jobs/1/retry", json!({})).fails(400, "still running");
    // Longer than the old limit.
    std::thread::sleep(Duration::from_secs(2));
    gate.open();
    grid.admin.run("gleaner job wait 1").fails(1, "2 of 5 tasks failed");
    assert_eq!(api.get("/api/jobs/1/tasks/3/stdout").text(), "working\ndone\n");
    assert_eq!(api.get("/api/jobs/1/failures").json()["groups"].as_array().unwrap().len(), 1);
}

#[test]
fn a_running_task_shows_what_it_has_printed_but_only_to_those_who_may_see_its_job() {
    let grid = Grid::start(1);
    let (owner, other) = (grid.submitter(), grid.submitter());
    owner.script("task.sh", "echo started; sleep 600");
    owner.run("gleaner run --array 1-1000000 --detach -- ./task.sh").succeeds();
    let [own, others, admins] = [&owner, &other, &grid.admin].map(|desk| grid.api(desk));
    wait_until("it has printed", || {
        (own.get("/api/jobs/1/tasks/1").json()["stdout"]["text"] == "started\n").then_some(())
    });
    own.get("/api/jobs/1/tasks/1/stdout").fails(404, "has not ended");
    assert_eq!(admins.get("/api/jobs/1/tasks/1000000").json()["state"], "waiting");

    owner.run("gleaner job cancel 1").succeeds();
    for path in ["details", "failures", "tasks/1", "tasks/1/stdout", "tasks/1/stderr", "result", "results.csv"] {
        others.get(&format!("/api/jobs/1/{path}")).fails(404, "you have no job 1");
    }
    others.post("/api/jobs/1/retry", json!({})).fails(404, "you have no job 1");
    admins.post("/api/jobs/1/retry", json!({})).fails(403, "only the submitter");
    assert_eq!([&own, &admins].map(|api| api.get("/api/jobs/1/details").json()["can_retry"].take()), [true, false]);
}

#[test]
fn a_workflow_names_its_failed_transition_and_has_no_result_until_it_finishes() {
    let (grid, gate) = Grid::with_gate();
    let net = "[places]\nstart = { type = 'int', tokens = [1] }\nout = 'int'\n\
        [transitions.slow]\ntake = 'start'\nrun = './slow.sh'\ngive.out = '7'\nneeds = { retries = 0, timeout = '200ms' }";
    grid.admin.write("net.toml", net);
    grid.admin.script("slow.sh", &format!("echo thinking >&2; {}", gate.line()));
    let (api, mut line) = (grid.api(&grid.admin), "gleaner flow run net.toml");
    let first = wait_until("it has printed before it times out", || {
        grid.admin.run(replace(&mut line, "gleaner job retry 1")).fails(1, "timed out");
        let first = api.get("/api/jobs/1/failures").json()["groups"][0]["first"].take();
        (first["stderr"]["bytes"].as_u64() > Some(0)).then_some(first)
    });
    assert_eq!([&first["kind"], &first["stderr"]["text"]], ["slow", "thinking\n"]);
    api.get("/api/jobs/1/result").fails(400, "has not finished");
    let arrivals = gate.arrivals();
    api.post("/api/jobs/1/retry", json!({"timeout_seconds": 60})).succeeds();
    gate.wait_for(arrivals + 1);
    // Longer than the old limit.
    std::thread::sleep(Duration::from_millis(500));
    gate.open();
    assert_eq!(grid.admin.run("gleaner job fetch 1").text(), "7\n");
    assert_eq!(api.get("/api/jobs/1/failures").json()["groups"], json!([]));
    api.post("/api/jobs/1/retry", json!({})).fails(400, "no task that can be tried again");
}
