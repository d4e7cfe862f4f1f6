//! A job's result through the API, compared with what `gleaner job fetch` writes.

use gleaner_tests::{Api, Desk, Grid, Sample, flip, wait_until, words};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::{Cursor, Read};

/// Each file's content, and whether it is executable.
type Files = BTreeMap<String, (Vec<u8>, bool)>;

const NET: &str = r#"
[places]
seed = { type = "int", tokens = [1, 2] }
made = { type = "file", output = true }
doubled = { type = "int", output = true }

[transitions.make]
take = "seed"
run = "./make.sh {seed}"
give = { made = "files['tool']", doubled = "seed * 2" }
"#;

fn unzipped(zip: Vec<u8>) -> Files {
    let mut zip = zip::ZipArchive::new(Cursor::new(zip)).unwrap();
    let places = 0..zip.len();
    let file = |place| {
        let (mut file, mut content) = (zip.by_index(place).unwrap(), Vec::new());
        file.read_to_end(&mut content).unwrap();
        (file.name().unwrap().into(), (content, file.unix_mode().unwrap() & 0o111 != 0))
    };
    places.map(file).collect()
}

fn fetched(desk: &Desk, job: u64) -> Files {
    let folder = format!("fetched-{job}-{}", fastrand::u64(..));
    let _ = desk.run(&format!("gleaner job fetch {job} -o {folder}"));
    let entries = walkdir::WalkDir::new(desk.path(&folder)).into_iter().map(Result::unwrap);
    let file = |entry: walkdir::DirEntry| {
        let name = entry.path().strip_prefix(desk.path(&folder)).unwrap().to_str().unwrap().to_owned();
        (name, (std::fs::read(entry.path()).unwrap(), gleaner_core::is_executable(&entry.metadata().unwrap())))
    };
    entries.filter(|entry| entry.file_type().is_file()).map(file).collect()
}

#[track_caller]
fn same_as_fetched(api: &Api, desk: &Desk, job: u64) -> Files {
    let (downloaded, fetched) = (unzipped(api.get(&format!("/api/jobs/{job}/result")).succeeds()), fetched(desk, job));
    assert_eq!(Vec::from_iter(downloaded.keys()), Vec::from_iter(fetched.keys()));
    assert!(downloaded == fetched);
    downloaded
}

#[test]
fn each_result_in_parts_is_what_fetch_writes() {
    let grid = Grid::start(1);
    let (desk, api, sample) = (&grid.admin, grid.api(&grid.admin), Sample::new("lines", 1_000_000));
    desk.write("in", &sample.input);
    desk.run("gleaner sort in --plan tournament --blocks 3 -o é;\"x.txt.gz").succeeds();
    let sorted = api.get("/api/jobs/1/result");
    assert_eq!(sorted.headers["content-length"], sample.sorted.len().to_string());
    assert!(sorted.headers["content-disposition"].to_str().unwrap().starts_with(r#"attachment; filename="___x.txt";"#));
    assert!(sorted.succeeds() == sample.sorted);
    api.get("/api/jobs/1/results.csv").fails(400, "no table");

    desk.write("words", words(100_000));
    let counted = desk.run("gleaner wordcount words").succeeds();
    assert!(api.get("/api/jobs/2/result").succeeds() == counted);

    desk.run("gleaner mapreduce --input words --output parts --mapper cat --reducer cat --reducers 2").succeeds();
    assert_eq!(Vec::from_iter(same_as_fetched(&api, desk, 3).keys()), ["_SUCCESS", "part-00000", "part-00001"]);

    desk.write("net.toml", NET);
    desk.script("make.sh", "seq $1 99999 > tool; chmod +x tool");
    desk.run("gleaner flow run net.toml -o outputs").succeeds();
    assert_eq!(Vec::from_iter(same_as_fetched(&api, desk, 4).keys()), ["made/1/tool", "made/2/tool", "outputs.json"]);
}

#[test]
fn a_ticket_is_refused_as_its_download_would_be_and_fetches_nothing() {
    let mut grid = Grid::start(0);
    let api = grid.api(&grid.admin);
    let ticket = |path: &str| api.post("/api/tickets", json!({ "path": path }));
    grid.admin.pipe(b"b\na\n", "gleaner sort --detach").succeeds();
    for (path, status, cause) in [
        ("/api/jobs/1/result", 400, "has not finished"),
        ("/api/jobs/1/results.csv", 400, "no table"),
        ("/api/jobs/1/tasks/99/stderr", 404, "no task 99"),
        ("/api/jobs/2/result", 404, "no job 2"),
    ] {
        api.get(path).fails(status, cause);
        ticket(path).fails(status, cause);
    }
    ticket("/api/me").fails(404, "no such download");

    grid.add_client("");
    grid.admin.run("gleaner job wait 1").succeeds();
    ticket("/api/jobs/1/result").succeeds();
    assert_eq!(grid.job(1)["awaits_fetch"], true);
    assert!(!grid.admin.run("gleaner audit --json").json().to_string().contains("\"download\""));
}

#[test]
fn a_sweep_gives_what_has_ended_whether_it_runs_or_was_cut_short() {
    let grid = Grid::start(1);
    let (desk, api) = (&grid.admin, grid.api(&grid.admin));
    desk.script(
        "task.sh",
        r#"[ $1 = 4 ] && sleep 600; [ $1 = 2 ] && { echo bad >&2; exit 3; }
        mkdir sub; echo $1 > 'sub/é 12:00'; echo own > stdout; chmod +x stdout; sleep 0.1; echo "{\"square\": $(($1 * $1))}""#,
    );
    desk.run("gleaner run --array 1-5 --collect --detach -o out -- ./task.sh {}").succeeds();
    wait_until("three tasks have ended", || (grid.finished(1) == 2).then_some(()));
    for absent_state in ["pending", "cancelled"] {
        let files = same_as_fetched(&api, desk, 1);
        assert!(files["3/stdout.file"].1 && files.contains_key("1/sub/é 12:00") && files["2/stderr"].0 == b"bad\n");
        let table = api.get("/api/jobs/1/results.csv").text();
        assert_eq!(table.as_bytes(), files["results.csv"].0);
        assert!(table.contains(",9\n") && table.contains(&format!("5,5,{absent_state}")), "{table}");
        desk.run("gleaner job cancel 1").succeeds();
    }
}

#[test]
fn a_download_that_cannot_be_whole_breaks_and_only_so_many_run() {
    let grid = Grid::start(1);
    let (desk, api) = (&grid.admin, grid.api(&grid.admin));
    // Each is far more than a connection's buffers hold.
    desk.run("gleaner run --array 1-2 -o out -- head -c 16000000 /dev/urandom").succeeds();
    let open = |path| api.open("GET", path, &[], &Value::Null);
    let unread: Vec<_> = (0..8).map(|_| open("/api/jobs/1/tasks/1/stdout")).collect();
    api.get("/api/jobs/1/result").fails(503, "8 downloads are running");
    api.post("/api/tickets", json!({ "path": "/api/jobs/1/result" })).fails(503, "8 downloads are running");
    drop(unread);
    wait_until("a place is free", || (api.get("/api/jobs/1/results.csv").status == 200).then_some(()));

    let large = grid.block_files().into_iter().rfind(|path| path.metadata().unwrap().len() > 16_000_000);
    flip(&large.unwrap(), |_| 3).unwrap();
    let (answer, mut received) = (
        wait_until("a place is free", || Some(open("/api/jobs/1/result")).filter(|answer| answer.status() == 200)),
        Vec::new(),
    );
    assert!(answer.into_body().into_reader().read_to_end(&mut received).is_err());
    assert!(received.len() > 1_000_000 && zip::ZipArchive::new(Cursor::new(received)).is_err());
    grid.wait_for_reason(1, "damaged");
}
