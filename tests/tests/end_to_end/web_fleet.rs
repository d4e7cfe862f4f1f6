//! The API of the overview, the workers, the policy and the releases, and the metrics.

use crate::updates::sign_script;
use gleaner_net::{Coordinator, enrolment};
use gleaner_tests::{Api, Desk, Grid, wait_until};
use serde_json::{Value, json};

fn overview_when(api: &Api, wanted: impl Fn(&Value) -> bool) -> Value {
    wait_until("the overview is as wanted", || Some(api.get("/api/overview").json()).filter(&wanted))
}

fn column(rows: &Value, field: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

fn names(api: &Api, query: &str) -> Value {
    column(&api.get(&format!("/api/workers?{query}")).json()["workers"], "name")
}

#[test]
fn core_hours_and_histories_outlive_their_jobs_and_the_coordinator() {
    let mut grid = Grid::start(1);
    let api = grid.api(&grid.admin);
    grid.admin.run("gleaner run --array 1-2 -- sleep 0.5").succeeds();
    let hours = |overview: Value| overview["usage"][0]["core_hours"].as_f64().unwrap();
    let of_programs = hours(api.get("/api/overview").json());
    assert!((1.0..grid.job(1)["seconds"].as_f64().unwrap() + 0.01).contains(&(of_programs * 3600.0)), "{of_programs}");
    grid.admin.pipe(b"b\na\n", "gleaner sort").succeeds();
    let (before, worker_before) = (api.get("/api/overview").json(), api.get("/api/workers/PC0").json());
    assert!(hours(before.clone()) > of_programs, "built-in tasks count too");
    grid.admin.run("gleaner job forget 1 2").succeeds();

    (grid.coordinator, grid.clients[0].0) = (None, None);
    grid.start_coordinator();
    let api = grid.api(&grid.admin);
    let (after, worker) = (api.get("/api/overview?range=month").json(), api.get("/api/workers/pc0").json());
    assert_eq!((&after["usage"], &after["workers"]["offline"]), (&before["usage"], &json!(1)));
    let charted = after["chart"]["jobs_running"].as_array().unwrap();
    assert!(charted[0].is_null() && charted.iter().any(|jobs| jobs.as_f64() > Some(0.0)));
    assert_eq!(worker["record"]["core_hours"], before["usage"][0]["core_hours"]);
    assert_eq!(worker["record"]["tasks_finished"], worker_before["tasks_finished"]);
    assert_eq!(
        [&worker["history"][0]["state"], &worker["history"][0]["reason"]],
        ["offline", "the coordinator stopped"]
    );
    assert!(column(&worker["history"], "state").as_array().unwrap().contains(&json!("working")), "{worker}");
    assert_eq!(worker["record"]["last_seen_unix_ms"], worker["history"][0]["unix_ms"]);
}

#[test]
fn a_submitter_lists_workers_changes_nothing_and_sees_no_other_user() {
    let grid = Grid::start(1);
    let login = |name: &str| {
        let desk = Desk::default();
        desk.run(&format!("gleaner login {}", grid.invite(&format!("--role submitter --name {name}")))).succeeds();
        desk
    };
    let (grace, linus) = (login("grace"), login("linus"));
    for desk in [&grace, &linus] {
        desk.run("gleaner run -- true").succeeds();
    }
    grace.run("gleaner run --detach --array 1-3 --needs nowhere -- true").succeeds();
    let (admin, own, other) = (grid.api(&grid.admin), grid.api(&grace), grid.api(&linus));
    for api in [&admin, &own] {
        let overview = overview_when(api, |overview| overview["cores"]["available"] == 1);
        assert_eq!((column(&overview["jobs"], "id"), &overview["queue"]["tasks_waiting"]), (json!([3]), &json!(3)));
    }
    let (overview, metrics) = (other.get("/api/overview").json(), other.get("/metrics").text());
    assert_eq!((&overview["jobs"], column(&overview["usage"], "user")), (&json!([]), json!(["linus"])));
    assert!(overview["chart"].is_null() && !overview.to_string().contains("grace"));
    assert!(metrics.contains("gleaner_jobs{state=\"waiting\"} 0\n") && !metrics.contains("grace"), "{metrics}");
    let metrics = admin.get("/metrics").text();
    for line in ["jobs{state=\"waiting\"} 1", "cores{state=\"available\"} 1", "core_seconds_total{user=\"grace\"} "] {
        assert!(metrics.contains(&format!("\ngleaner_{line}")) && !metrics.contains("pc0"), "{metrics}");
    }
    assert_eq!(Api { token: String::new(), ..admin }.get("/metrics").status, 401);

    assert_eq!(names(&other, ""), json!(["pc0"]));
    other.get("/api/workers/grace").fails(404, "no worker is named grace");
    let actions =
        ["approve", "reject", "drain", "resume", "revoke", "label"].map(|it| format!("POST /api/worker/{it}"));
    let others = "POST /api/invites,GET /api/policy,PUT /api/policy,GET /api/releases,POST /api/releases/1/halt,\
                  POST /api/releases/1/resume,DELETE /api/releases/1";
    for route in actions.iter().map(String::as_str).chain(others.split(',')) {
        let (method, path) = route.split_once(' ').unwrap();
        let body = if path.contains("/worker/") { json!({"workers": ["pc0"]}) } else { Value::Null };
        other.call(method, path, &[], &body).fails(403, "has the role submitter");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn workers_are_searched_paged_and_managed_in_bulk() {
    let grid = Grid::start(1);
    let api = grid.api(&grid.admin);
    let settings = api.post("/api/invites", json!({"no_secret": true})).json()["invite"].take();
    assert_eq!(settings, grid.admin.run("gleaner invite --data grid --no-secret").text().trim());
    let values: Vec<_> = settings.as_str().unwrap().split('"').collect();
    let (coordinator, mut events) = (Coordinator::named(values[1], values[3]).unwrap(), api.events());
    events.next();
    for name in ["lab-10", "LAB-9", "lab-100", "stranger"] {
        enrolment::apply(&coordinator, name.into()).await.unwrap();
    }
    assert_eq!(events.next().unwrap().0, "workers");
    assert_eq!(names(&api, "search=Lab"), json!(["LAB-9", "lab-10", "lab-100"]));
    assert_eq!(names(&api, "descending=true&offset=1&limit=2"), json!(["pc0", "lab-100"]));
    assert_eq!(names(&api, "sort=cores&descending=true&limit=2"), json!(["pc0", "LAB-9"]));

    let act = |action: &str, workers: Value| api.post(&format!("/api/worker/{action}"), json!({"workers": workers}));
    assert_eq!(act("approve", json!(["lab-*", "pc0"])).json(), json!(["lab-10", "LAB-9", "lab-100"]));
    assert_eq!(act("reject", json!(["*"])).json(), json!(["stranger"]));
    act("revoke", json!(["lab-100", "admin"])).fails(400, "part of the coordinator");
    act("revoke", json!(["lab-9"])).succeeds();
    act("drain", json!([])).fails(400, "from 1 to 1000");
    act("drain", json!(["pc0", "lab-10"])).succeeds();
    let label = |change: Value| api.post("/api/worker/label", json!({"workers": ["pc0", "lab-10"], "add": change}));
    label(json!(["a\nb"])).fails(400, "is not a label");
    label(json!([" Floor-2"])).succeeds();
    let page = api.get("/api/workers?state=drained").json();
    let counts = ["drained", "offline", "revoked", "idle"].map(|state| &page["counts"][state]);
    assert_eq!((counts, &page["matching"]), ([&json!(1), &json!(2), &json!(2), &json!(0)], &json!(1)));
    assert_eq!(names(&api, "search=floor+LAB"), json!(["lab-10"]));
    assert_eq!([names(&api, "search=lab-9"), names(&api, "search=lab&state=revoked")], [json!([]), json!(["LAB-9"])]);
    assert!(!grid.admin.run("gleaner workers").text().contains("LAB-9"));
    overview_when(&api, |overview| overview["workers"] == page["counts"] && overview["cores"]["unavailable"] == 1);
    act("resume", json!(["pc0"])).succeeds();
    assert_eq!(grid.wait_for_worker("pc0", |state| state == "idle")["labels"], json!(["floor-2"]));
    api.get("/api/workers?state=asleep").fails(400, "unknown variant");
}

#[test]
fn an_invite_has_the_options_of_the_command() {
    let grid = Grid::start_at(Desk::default(), "--local-cores 1 --web 127.0.0.1:0", 0);
    let api = grid.api(&grid.admin);
    assert_eq!(overview_when(&api, |overview| overview["cores"]["available"] == 1)["has_pcs"], false);
    assert_eq!(api.get("/api/workers/coordinator").json()["version"], api.get("/api/me").json()["version"]);
    let invite = |options| api.post("/api/invites", options).json()["invite"].as_str().unwrap().to_owned();
    let join = |invite: &str| Desk::default().run(&format!("gleaner-client join {invite}"));
    let twice = invite(json!({"uses": 2, "name": "desk"}));
    join(&twice).succeeds();
    join(&twice).succeeds();
    join(&twice).fails(2, "used up");
    join(&invite(json!({"expires": "0s"}))).fails(2, "has expired");
    join(&invite(json!({"role": "submitter"}))).fails(2, "a PC needs one");
    assert_eq!(names(&api, "search=desk"), json!(["desk", "desk-2"]));
    assert_eq!(api.get("/api/overview").json()["has_pcs"], true);

    let key = grid.admin.run("gleaner release key key").line();
    let made = invite(json!({"addresses": ["grid.example"], "release_key": key}));
    let printed = grid.invite(&format!("--address grid.example --release-key {key}"));
    assert_eq!(made.rsplit_once('/').unwrap().0, printed.rsplit_once('/').unwrap().0);
    for (options, message) in [
        (json!({"uses": 0}), "at least 1 use"),
        (json!({"expires": "soon"}), "not a time"),
        (json!({"addresses": ["a b"]}), "not a host name"),
        (json!({"release_key": "x"}), "release key"),
        (json!({"no_secret": true, "uses": 3}), "only with addresses"),
    ] {
        api.post("/api/invites", options).fails(400, message);
    }
}

#[test]
fn the_policy_and_the_rollouts_are_steered_and_announced() {
    let grid = Grid::start(0);
    let api = grid.api(&grid.admin);
    let set = |text: &str| api.call("PUT", "/api/policy", &[], &json!({"text": text}));
    assert_eq!(api.get("/api/policy").json()["text"], grid.admin.run("gleaner policy show").text());
    set("cores = 1\ncoers = 2").fails(400, "the policy:2:1: ");
    set(" ").fails(400, "is empty");
    let mut events = api.events().map(|(name, _)| name);
    assert_eq!(events.next().unwrap(), "ready");
    assert_eq!(set("[label.lab]\ncores = 1\n").json()["unused_labels"], json!(["lab"]));
    assert_eq!(events.next().unwrap(), "workers");
    assert_eq!(grid.admin.run("gleaner policy show").text(), "[label.lab]\ncores = 1\n");

    grid.admin.run("gleaner release key key").succeeds();
    grid.admin.run(&format!("gleaner release publish {}", sign_script(&grid, "9.0.0", "", "key"))).succeeds();
    assert_eq!(events.next().unwrap(), "workers");
    api.post("/api/releases/9.0.0/halt", Value::Null).succeeds();
    assert_eq!(api.get("/api/releases").json(), grid.admin.run("gleaner release list --json").json());
    assert_eq!(column(&api.get("/api/overview").json()["halted_rollouts"], "version"), json!(["9.0.0"]));
    api.post("/api/releases/9.0.0/resume?stage_time_seconds=0", Value::Null).succeeds();
    assert_eq!(column(&api.get("/api/releases").json(), "state"), json!(["complete"]));
    api.call("DELETE", "/api/releases/9.0.0", &[], &Value::Null).succeeds();
    api.post("/api/releases/9.0.0/halt", Value::Null).fails(400, "no release has the version 9.0.0");
}
