//! The audit log has each deed once, by either transport, through a kill, and with no secret.

use crate::updates::sign_script;
use gleaner_net::{Invite, enrolment};
use gleaner_tests::{Api, Desk, Grid, wait_until};
use serde_json::{Value, json};

fn entries(grid: &Grid, options: &str) -> Vec<Value> {
    grid.admin.run(&format!("gleaner audit --json {options}")).json().as_array().unwrap().clone()
}

fn deeds(entries: &[Value]) -> Vec<String> {
    let deed = |entry: &Value| ["via", "action", "subject", "detail"].map(|it| entry[it].as_str().unwrap()).join("|");
    entries.iter().map(deed).collect()
}

#[test]
fn what_a_submitter_runs_and_fetches_outlasts_a_kill() {
    let (mut grid, ann) = (Grid::start(1), Desk::default());
    let invite = grid.invite("--role submitter --name ann");
    (0..2).for_each(|_| drop(ann.run(&format!("gleaner login {invite}")).succeeds()));
    let (api, link) = (grid.api(&ann), ann.run("gleaner dashboard --no-open").line());
    ann.run("gleaner run --array 1-2 --env KEY=hunter2 -- echo {} \x1b[2J").succeeds();
    ann.run("gleaner job fetch 1").succeeds();
    api.get("/api/jobs/1/result").succeeds();
    ann.run("gleaner job forget 1").succeeds();
    ann.run("gleaner run --detach -- sleep 600").succeeds();
    api.post("/api/jobs/2/cancel", Value::Null).succeeds();
    api.post("/api/jobs/2/retry", json!({})).succeeds();
    ann.run("gleaner job cancel 2").succeeds();
    let code = link.split_once("#sign-in=").unwrap().1;
    let token = api.post("/api/sign-in", json!({"code": code})).json()["token"].as_str().unwrap().to_owned();
    Api { token: token.clone(), ..api.clone() }.post("/api/sign-out", Value::Null).succeeds();
    api.get("/api/audit").fails(403, "has the role submitter");
    ann.run("gleaner audit").fails(1, "has the role submitter");
    ann.run("gleaner token revoke 1").succeeds();
    grid.restart_coordinator();

    let (own, everyones) = (entries(&grid, "--member ANN"), entries(&grid, ""));
    let invited = everyones.iter().rfind(|entry| entry["action"] == "invite").unwrap();
    let expected = [
        &format!("command-line|enrol|ann|by invite {}", invited["subject"].as_str().unwrap()),
        "command-line|create-token|token 1|test",
        r"command-line|submit|job 1|echo '{index}' '\u{1b}[2J'",
        "command-line|download|job 1|",
        "web|download|job 1|",
        "command-line|forget|job 1|of ann",
        "command-line|submit|job 2|sleep 600",
        "web|cancel|job 2|of ann",
        "web|retry|job 2|sleep 600",
        "command-line|cancel|job 2|of ann",
        "web|sign-in|token 2|",
        "web|sign-out|token 2|",
        "web|refused|GET /api/audit|ann has the role submitter, which may not do that",
        "command-line|refused|Audit|ann has the role submitter, which may not do that",
        "command-line|revoke-token|token 1|",
    ];
    assert_eq!(deeds(&own), expected);
    assert_eq!(invited["subject"].as_str().unwrap().len(), 8);
    assert!(own.iter().all(|entry| entry["role"] == "submitter" && entry["address"] == "127.0.0.1"));
    let text = grid.admin.run("gleaner audit").text();
    assert_eq!(text.lines().count(), everyones.len() + 1);
    for secret in ["hunter2", "\x1b", code, &token, &api.token, invite.rsplit('/').next().unwrap()] {
        assert!(!text.contains(secret), "{secret} is in {text}");
    }
}

#[test]
fn the_commands_of_nets_and_streaming_jobs_are_there() {
    let grid = Grid::start(0);
    grid.admin.write("in", "a\n");
    grid.admin.run("gleaner sort in -o sorted --detach").succeeds();
    grid.admin.run("gleaner mapreduce --input in --output out --mapper cat --reducer uniq --detach").succeeds();
    grid.admin.write("net.toml", include_str!("../../../docs/examples/pipeline.toml"));
    grid.admin.run("gleaner flow run net.toml -i raw=in --detach").succeeds();
    let submitted = entries(&grid, "").into_iter().filter(|entry| entry["action"] == "submit");
    assert_eq!(
        submitted.map(|entry| entry["detail"].clone()).collect::<Vec<_>>(),
        ["the built-in sort", "cat; uniq", "sed '/^#/d' {raw}; head -n 10 {sorted}; the built-in sort"]
    );
}

#[test]
fn releases_backups_and_expiry_are_there() {
    let grid = Grid::start_at(Desk::default(), "--local-cores 1 --no-web --expire-after 500ms", 0);
    let key = grid.admin.run("gleaner release key key").line();
    let file = sign_script(&grid, "9.0.0", "true", "key").replace("./", "");
    for line in [&*format!("release publish {file}"), "release halt 9.0.0", "backup --data grid -o saved"] {
        grid.admin.run(&format!("gleaner {line}")).succeeds();
    }
    grid.admin.pipe(b"b\na\n", "gleaner sort").succeeds();
    let expired = wait_until("the job expires", || entries(&grid, "--member coordinator").pop());
    assert!(expired["role"].is_null() && expired["address"].is_null());
    let all = deeds(&entries(&grid, ""));
    for deed in [
        &format!("command-line|publish|{file}|signed by {key}"),
        &format!("command-line|steer|{file}|halt"),
        "command-line|backup|the grid|",
        "coordinator|expire|job 1|",
    ] {
        assert!(all.iter().any(|it| it == deed), "{deed} is not in {all:#?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn what_an_admin_changes_is_there_by_pages() {
    let grid = Grid::start(1);
    let (api, coordinator) = (grid.api(&grid.admin), grid.invite("").parse::<Invite>().unwrap().coordinator);
    let before = entries(&grid, "").len();
    let stranger = enrolment::apply(&coordinator, "stranger".into()).await.unwrap();
    enrolment::apply(&coordinator, "desk".into()).await.unwrap();
    for line in ["approve desk", "reject stranger", "drain *k", "label pc0 --add lab"] {
        grid.admin.run(&format!("gleaner worker {line}")).succeeds();
    }
    api.post("/api/worker/resume", json!({"workers": ["desk", "pc0"]})).succeeds();
    api.post("/api/worker/revoke", json!({"workers": ["desk"]})).succeeds();
    grid.set_policy("cores = 1\n");
    assert!(stranger.connect().await.is_err());

    let all = entries(&grid, "");
    let expected = [
        "client|apply|stranger|it awaits `gleaner worker approve`",
        "client|apply|desk|it awaits `gleaner worker approve`",
        "command-line|approve|desk|",
        "command-line|reject|stranger|",
        "command-line|drain|desk|",
        "command-line|label|pc0|+lab",
        "web|resume|pc0, desk|",
        "web|revoke|desk|",
        r"command-line|set-policy|the policy|cores = 1\n",
        "client|refused|Connect|stranger has been revoked; ask for a new invite",
    ];
    assert_eq!(deeds(&all[before..]), expected);

    let (mut paged, mut next) = (Vec::new(), Some(0));
    while let Some(after) = next {
        let page = api.get(&format!("/api/audit?limit=4&after={after}")).json();
        paged.extend(page["entries"].as_array().unwrap().clone());
        next = page["next"].as_u64();
    }
    assert_eq!(paged, all);
    assert_eq!([entries(&grid, "--since 1h"), entries(&grid, "--since 2001-02-03")], [all.clone(), all]);
    assert!(entries(&grid, "--since 2999-01-01T08:00").is_empty());
    grid.admin.run("gleaner audit --since soon").fails(2, "expected an age");

    (0..40).for_each(|_| api.get("/api/jobs/77").fails(404, "no job 77"));
    let refusals = entries(&grid, "").iter().filter(|entry| entry["subject"] == "GET /api/jobs/77").count();
    assert!((10..=20).contains(&refusals), "{refusals}");
}
