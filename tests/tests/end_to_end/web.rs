//! Who gets into the dashboard's API, and what it tells them.

use gleaner_tests::{Api, Desk, Grid, wait_until};
use serde_json::{Value, json};

/// The method and a path for each operation that the description names, and whether it is open to all.
fn operations(api: &Api) -> Vec<(String, String, bool)> {
    let description = api.get("/api/openapi.json").json();
    let paths = description["paths"].as_object().unwrap().iter();
    let operations = paths.flat_map(|(path, methods)| methods.as_object().unwrap().iter().map(move |it| (path, it)));
    let filled = |path: &str| {
        path.split('/').map(|part| if part.starts_with('{') { "1" } else { part }).collect::<Vec<_>>().join("/")
    };
    operations.map(|(path, (method, it))| (method.to_uppercase(), filled(path), it.get("security").is_some())).collect()
}

fn body_for(method: &str) -> Value {
    if ["POST", "PUT"].contains(&method) { json!({}) } else { Value::Null }
}

#[test]
fn nothing_but_the_sign_of_life_is_served_without_a_login() {
    let grid = Grid::start(0);
    let api = grid.api(&grid.admin);
    let stranger = Api { token: "gleaner_0".into(), ..api.clone() };
    let (open, private): (Vec<_>, Vec<_>) = operations(&api).into_iter().partition(|(.., is_open)| *is_open);
    assert_eq!(open.iter().map(|(_, path, _)| path).collect::<Vec<_>>(), ["/api/sign-in", "/healthz"]);
    assert!(private.iter().any(|(_, path, _)| path == "/metrics"));
    for (method, path, _) in private {
        stranger.call(&method, &path, &[], &body_for(&method)).fails(401, "needs a login");
    }
    assert_eq!(stranger.get("/healthz").text(), "ok\n");
    assert_eq!(stranger.get("/assets/../Cargo.toml").status, 404);
}

#[test]
fn roles_hold_on_every_route() {
    let grid = Grid::start(0);
    grid.admin.run("gleaner run --detach -- echo secret").succeeds();
    let (admin, submitter) = (grid.api(&grid.admin), grid.api(&grid.submitter()));
    let reader = Api { token: grid.admin.run("gleaner token create x --read-only").line(), ..admin.clone() };
    for (method, path, _) in operations(&admin).into_iter().filter(|(.., is_open)| !is_open) {
        let call = |api: &Api| api.call(&method, &path, &[], &body_for(&method));
        if method != "GET" {
            call(&reader).fails(403, "can only read");
        }
        let is_for_admins = ["/api/policy", "/api/releases", "/api/invites", "/api/worker/", "/api/audit"]
            .iter()
            .any(|it| path.starts_with(it));
        if is_for_admins {
            call(&submitter).fails(403, "has the role submitter");
        } else if path.starts_with("/api/jobs/") {
            call(&submitter).fails(404, "you have no job 1");
        } else if method == "GET" && path != "/api/events" {
            assert!(!String::from_utf8_lossy(&call(&submitter).body).contains("secret"), "{path}");
        }
    }
    assert_eq!(reader.get("/api/jobs").json()[0]["state"], "running");
}

#[test]
fn tokens_outlast_a_restart_but_not_their_time_their_revocation_or_their_member() {
    let mut grid = Grid::start(0);
    let desk = grid.submitter();
    let [kept, revoked, brief] =
        ["kept", "revoked", "brief --expires 1ms"].map(|it| desk.run(&format!("gleaner token create {it}")).line());
    grid.submitter().run("gleaner token revoke 2").fails(2, "you have no token 2");
    grid.admin.run("gleaner token revoke 2").succeeds();
    grid.restart_coordinator();
    let origin = grid.api(&grid.admin).origin;
    let [kept, revoked, brief] = [kept, revoked, brief].map(|token| Api { origin: origin.clone(), token });
    [revoked, brief].iter().for_each(|api| api.get("/api/me").fails(401, "login"));
    let listed = desk.run("gleaner token list --json").json();
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["name"]), (1, &json!("kept")));

    let events = kept.events();
    let name = kept.get("/api/me").json()["name"].as_str().unwrap().to_owned();
    grid.admin.run(&format!("gleaner worker revoke {name}")).succeeds();
    kept.get("/api/me").fails(401, "login");
    assert!(events.count() > 0, "the stream ends too");
}

#[test]
fn a_ticket_is_good_for_one_reading_of_one_path() {
    let grid = Grid::start(0);
    let (api, path) = (grid.api(&grid.admin), "/api/jobs/1/results.csv");
    grid.admin.run("gleaner run --detach -- true").succeeds();
    let ticket = || api.post("/api/tickets", json!({ "path": path })).json()["ticket"].as_str().unwrap().to_owned();
    let (browser, good) = (Api { token: String::new(), ..api.clone() }, format!("{path}?ticket={}", ticket()));
    browser.get(&good).succeeds();
    browser.get(&good).fails(401, "login");
    browser.get(&format!("/api/jobs?ticket={}", ticket())).fails(401, "login");
    browser.post(&format!("{path}?ticket={}", ticket()), json!({})).fails(403, "only read");
    browser.post("/api/sign-in", json!({ "code": ticket() })).fails(401, "link");
}

#[test]
fn other_sites_and_other_names_are_refused_even_with_a_token() {
    let grid = Grid::start_at(Desk::default(), "--local-cores 0 --web 127.0.0.1:0", 0);
    let api = grid.api(&grid.admin);
    let with = |path, name, value| api.call("GET", path, &[(name, value)], &Value::Null);
    ["/", "/api/me", "/metrics"].iter().for_each(|path| with(path, "host", "rebound.invalid").fails(421, "--web-url"));
    ["http://other.invalid", "null", "http://127.0.0.1:1"]
        .iter()
        .for_each(|it| with("/api/me", "origin", it).fails(403, "other sites"));
    with("/api/me", "sec-fetch-site", "same-site").fails(403, "other sites");
    with("/api/me", "origin", &api.origin).succeeds();
    with("/api/me", "host", "localhost:8000").succeeds();
    let page = with("/", "sec-fetch-site", "cross-site");
    assert!(
        page.status == 200
            && page.headers["content-security-policy"].to_str().unwrap().contains("frame-ancestors 'none'")
    );
}

#[test]
fn the_stream_tells_each_user_of_their_own_jobs() {
    let mut grid = Grid::start(0);
    let desk = grid.submitter();
    let api = grid.api(&desk);
    let mut events = api.events();
    assert_eq!(events.next().unwrap().0, "ready");
    [&grid.admin, &desk].iter().for_each(|desk| drop(desk.run("gleaner run --detach -- true").succeeds()));
    let mut wait_for = |wanted: &str, state: Value| {
        let is_own = |(_, data): &(String, Value)| assert!(data["id"] != 1, "{data}");
        events.by_ref().inspect(is_own).find(|(name, data)| name == wanted && data["state"] == state).unwrap();
    };
    wait_for("job", json!("running"));
    api.call("DELETE", "/api/jobs/2", &[], &Value::Null).fails(400, "is running");
    assert_eq!(api.post("/api/jobs/2/cancel", json!({})).json()["state"], "cancelled");
    wait_for("job", json!("cancelled"));
    api.call("DELETE", "/api/jobs/2", &[], &Value::Null).succeeds();
    wait_for("forgotten", Value::Null);
    grid.add_client("");
    wait_for("workers", Value::Null);

    let admin = grid.api(&grid.admin);
    wait_until("job 1 finishes", || admin.get("/api/jobs?state=finished&search=TRUE").json().get(0).cloned());
    admin.get("/api/jobs?state=done").fails(400, "state");
    admin.get("/api/jobs/first").fails(404, "by their numbers");
    admin.call("PUT", "/api/jobs", &[], &json!({})).fails(405, "another method");
    admin.call("POST", "/api/jobs/1/retry", &[], &Value::Null).fails(400, "no task that can be tried again");
}

#[test]
fn a_dashboard_that_cannot_be_served_safely_is_not_served() {
    let desk = Desk::default();
    desk.write("empty.pem", "");
    let serve =
        |options| desk.run(&format!("gleaner serve --data grid --listen 127.0.0.1:0 --web 127.0.0.1:0 {options}"));
    serve("--web-url http://grid.invalid").fails(2, "https://");
    serve("--web-cert empty.pem --web-key empty.pem").fails(2, "cannot read a certificate in PEM from empty.pem");
    Grid::start_at(desk, "--local-cores 0 --no-web", 0).admin.run("gleaner dashboard").fails(2, "--no-web");
}
