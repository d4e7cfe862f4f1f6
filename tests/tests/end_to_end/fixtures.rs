//! The states that earlier releases stored, which `tests/fixtures/make` made. Every release must open them.

use gleaner_net::Credentials;
use gleaner_tests::{Api, Desk, wait_until};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

#[test]
fn every_stored_state_is_served_and_its_jobs_finish() {
    for fixture in fixtures() {
        serve_and_finish(&unpack(&fixture));
    }
}

#[test]
fn every_stored_backup_is_restored_and_its_jobs_finish() {
    for fixture in fixtures() {
        let desk = unpack(&fixture);
        std::fs::remove_dir_all(desk.path("grid")).unwrap();
        std::fs::copy(fixture.join("backup"), desk.path("backup")).unwrap();
        desk.run("gleaner restore backup --data grid").succeeds();
        serve_and_finish(&desk);
    }
}

fn fixtures() -> Vec<PathBuf> {
    let entries = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").read_dir().unwrap();
    let folders: Vec<_> = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    assert!(!folders.is_empty());
    folders
}

fn unpack(fixture: &Path) -> Desk {
    let (desk, mut tar) = (Desk::default(), Command::new("tar"));
    assert!(tar.arg("-xf").arg(fixture.join("state.tar.gz")).current_dir(desk.path("")).status().unwrap().success());
    desk
}

fn serve_and_finish(desk: &Desk) {
    desk.run("gleaner check --data grid --dry-run").succeeds();
    let coordinator = desk.start("gleaner serve --data grid --listen 127.0.0.1:0 --web 127.0.0.1:0 --local-cores 0");
    coordinator.wait_for_message("listening on");
    let pc = Desk::default();
    std::fs::rename(desk.path("login"), desk.home()).unwrap();
    std::fs::rename(desk.path("pc"), pc.home()).unwrap();
    // The port that the fixture had may be another program's by now.
    let address = desk.text("grid/runtime/addresses");
    for path in [desk.home().join("login"), pc.client_credentials()] {
        let mut credentials = Credentials::load(&path).unwrap().unwrap();
        credentials.coordinator.addresses = vec![address.clone()];
        credentials.save(&path).unwrap();
    }

    let stored: Vec<Value> = serde_json::from_slice(&desk.read("jobs.json")).unwrap();
    let origin = desk.run("gleaner dashboard --no-open").line().split("/#").next().unwrap().into();
    Api { origin, token: desk.text("token").trim().into() }.get("/api/jobs/1").succeeds();
    let jobs = desk.run("gleaner jobs --json").json();
    for (stored, job) in stored.iter().zip(jobs.as_array().unwrap()) {
        assert!(
            ["id", "name", "state", "submitter", "awaits_fetch"].iter().all(|key| stored[key] == job[key]),
            "{job}"
        );
    }
    assert!(desk.run("gleaner policy show").text().contains("The policy of a fixture"));
    assert!(desk.run("gleaner audit").text().contains("gone"));

    let _client = pc.start("gleaner-client run --headless --always --cores 2");
    wait_until("the PC is back under its name and label", || {
        let workers = desk.run("gleaner workers --json").json();
        let is_back = |it: &Value| it["name"] == "pc" && it["labels"][0] == "old" && it["state"] != "offline";
        workers.as_array().unwrap().iter().any(is_back).then_some(())
    });
    for job in &stored {
        let (id, code) = (&job["id"], i32::from(job["state"] == "failed"));
        let fetch = desk.run(&format!("gleaner job fetch {id} --wait -o {id}"));
        assert_eq!(fetch.code, Some(code), "job {id}: {}", fetch.stderr);
        assert_eq!(files(&desk.path(&id.to_string())), files(&desk.path(&format!("expected/{id}"))), "job {id}");
    }
}

/// But for the table, which has times in it.
fn files(root: &Path) -> BTreeMap<PathBuf, String> {
    let paths = walkdir::WalkDir::new(root).into_iter().flatten().map(|entry| entry.into_path());
    let paths = paths.filter(|path| path.is_file() && !path.ends_with("results.csv"));
    paths.map(|path| (path.strip_prefix(root).unwrap().into(), std::fs::read_to_string(path).unwrap())).collect()
}
