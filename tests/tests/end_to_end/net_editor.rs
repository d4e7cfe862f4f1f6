//! The routes of the net editor.

use data_encoding::BASE64;
use gleaner_tests::{Api, Desk, Grid};
use serde_json::{Value, json};
use std::io::{Read, Write};
use std::net::TcpStream;

const OUTSIDE: &str = "not among the net's files";

fn net(text: &str, files: &[(&str, &str)]) -> Value {
    let file = |(name, content): &(&str, &str)| json!({"name": name, "base64": BASE64.encode(content.as_bytes())});
    json!({"name": "net.toml", "text": text, "files": Vec::from_iter(files.iter().map(file))})
}

/// One transition, which gets the file `raw` and gives what it prints.
fn step(top: &str, action: &str) -> String {
    let places = "raw = { type = 'file', input = true }\nout = { type = 'file', output = true }";
    format!("{top}\n[places]\n{places}\n[transitions.t]\ntake = 'raw'\n{action}\ngive.out = 'stdout'\n")
}

fn run_with_data(api: &Api, text: &str, input: &str) -> gleaner_tests::Reply {
    api.post("/api/nets/run", json!({"net": net(text, &[("data", "x\n")]), "inputs": [format!("raw={input}")]}))
}

#[test]
fn a_file_is_opened_edited_and_saved_in_its_own_encoding() {
    let grid = Grid::start(0);
    let api = grid.api(&grid.admin);
    let file = |text: &str| {
        let bytes = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
        json!({"name": "net.toml", "base64": BASE64.encode(&bytes)})
    };
    let original = file("\u{feff}[places]\r\na = 'int' # Größe\r\n");
    let opened = api.post("/api/nets/open", original.clone()).json();
    let edits = json!([{"op": "rename_place", "name": "a", "to": "b"}]);
    let edited = api.post("/api/nets/edit", json!({"text": opened["text"], "edits": edits})).json();
    assert_eq!(edited["outline"]["picture"]["places"][0]["name"], "b");
    let saved = api.post("/api/nets/save", json!({"text": edited["text"], "original": original})).json();
    assert_eq!(saved, file("\u{feff}[places]\r\nb = 'int' # Größe\r\n"));

    api.post("/api/nets/edit", json!({"text": "", "edits": edits})).fails(400, "there is no `a` in [places]");
    api.post("/api/nets/edit", json!({"text": "", "edits": [{"op": "paint"}]})).fails(400, "unknown variant `paint`");
    api.post("/api/nets/edit", json!({"text": "#".repeat(600_000)})).fails(400, "the editor's limit");
    api.post("/api/nets/edit", json!({"text": "#".repeat(4 << 20)})).fails(413, "larger than");
}

#[test]
fn checks_take_turns_and_edits_do_not_wait_for_them() {
    let grid = Grid::start(0);
    let api = grid.api(&grid.admin);
    let begin_upload = |_| {
        let (host, token) = (api.origin.trim_start_matches("http://"), &api.token);
        let mut socket = TcpStream::connect(host).unwrap();
        let headers =
            format!("Host: {host}\r\nAuthorization: Bearer {token}\r\nContent-Length: 2\r\nExpect: 100-continue");
        write!(socket, "POST /api/nets/check HTTP/1.1\r\n{headers}\r\n\r\n").unwrap();
        let mut status = [0; 12];
        socket.read_exact(&mut status).unwrap();
        assert_eq!(&status, b"HTTP/1.1 100");
        socket
    };
    let uploads = [0, 1].map(begin_upload);
    api.post("/api/nets/edit", json!({"text": ""})).succeeds();
    api.post("/api/nets/check", net("", &[])).fails(503, "busy with other nets");
    drop(uploads);
    api.post("/api/nets/check", net("", &[("large", &"x".repeat(5 << 20))])).succeeds();
}

#[test]
fn a_check_agrees_with_the_command() {
    let (grid, desk) = (Grid::start(0), Desk::default());
    let api = grid.api(&grid.admin);
    let examples = api.get("/api/nets/examples").json();
    let faulty = [
        "places = { a.tokens = 1, out.output = true }\ntransitions.t = { take.a.weight = 2, give = 'out' }",
        "places = { a.tokens = 1, b = 'token' }\ntransitions.t = { take = 'a', give = ['a', 'b'] }",
        "places.a = 'innt'",
        &step("", "job = 'sort --sideways'"),
        "[places",
    ];
    let examples = examples.as_array().unwrap().iter().map(|example| example["net"].clone());
    let mut statuses = Vec::new();
    for net in examples.chain(faulty.map(|text| net(text, &[]))) {
        let name = net["name"].as_str().unwrap();
        desk.write(name, net["text"].as_str().unwrap());
        let command = desk.command(&format!("gleaner flow check {name}")).output().unwrap();
        let check = api.post("/api/nets/check", net.clone()).json();
        statuses.push(command.status.code().unwrap());
        assert_eq!(check["verdict"], ["passed", "faulty", "malformed"][statuses[statuses.len() - 1] as usize]);
        assert_eq!(check["report"], *String::from_utf8_lossy(&command.stdout));
        if let ("malformed", problem) = (check["verdict"].as_str().unwrap(), &check["problems"][0]) {
            let message =
                format!("{name}:{}:{}: {}", problem["line"], problem["column"], problem["message"].as_str().unwrap());
            assert_eq!(String::from_utf8_lossy(&command.stderr), format!("gleaner: {message}\n"));
        }
    }
    assert_eq!(statuses, [0, 0, 0, 0, 0, 1, 1, 2, 2, 2]);
}

#[test]
fn a_run_is_the_callers_job_with_the_files_that_came_along() {
    let grid = Grid::start(1);
    let desk = grid.submitter();
    let text = "ship = 'words'\nparameters.mark = '?'\n[places]\nraw = { type = 'list<file>', input = true }
marked = 'file'\nloud = 'file'\nout = { type = 'file', output = true }\n[transitions]
mark = { take = 'raw', run = 'sh mark.sh {mark} {raw}', give.marked = 'stdout' }
call = { take = 'marked', net = 'sub/inner.toml', with.raw = 'marked', give.loud = 'result.out' }
order = { take = 'loud', job = 'mapreduce --file ./dash.sh --mapper dash.sh --reducer /usr/bin/uniq', give.out = 'stdout' }
never = { take = 'marked', guard = false }";
    let files = [
        ("in/1", "b\n"),
        ("in/2", "a\n"),
        ("words/more", "c\n"),
        ("mark.sh", "mark=$1; shift; cat \"$@\" words/more | sed \"s/$/$mark/\""),
        ("dash.sh", "#!/bin/sh\nsed s/^/-/"),
        ("tools/loud", "#!/bin/sh\ntr a-z A-Z < $1"),
        ("sub/inner.toml", &step("", "run = '../tools/loud {raw}'")),
    ];
    let started =
        grid.api(&desk).post("/api/nets/run", json!({"net": net(text, &files), "inputs": ["raw=in", "mark=!"]})).json();
    assert_eq!(started["notes"], json!(["net.toml:12:1: never can never fire: its guard is never true"]));
    let printed = desk.run(&format!("gleaner job fetch {} --wait", started["job"])).text();
    assert_eq!(Vec::from_iter(printed.split_whitespace()), ["-A!", "-B!", "-C!"]);
    assert_eq!(grid.job(1)["name"], "flow net.toml");
    grid.api(&grid.submitter()).get("/api/jobs/1").fails(404, "no job 1");
}

#[test]
fn a_net_cannot_name_the_coordinators_files() {
    let grid = Grid::start(0);
    let api = grid.api(&grid.submitter());
    grid.admin.write("private.toml", "places.a = 'int'");
    let absolute = grid.admin.path("private.toml").display().to_string();
    let climbing = format!("{}{absolute}", "../".repeat(12));
    // One that exists gets the same answer as one that does not.
    for path in ["private.toml", &absolute, &climbing, "/no/such/file", "..", "-"] {
        let calling = step("", &format!("net = '{path}'"));
        let check = api.post("/api/nets/check", net(&calling, &[])).json();
        assert!(check["problems"][0]["message"].as_str().unwrap().contains(OUTSIDE), "{check}");
        run_with_data(&api, &calling, "data").fails(400, OUTSIDE);
        run_with_data(&api, &step("", "run = 'cat'"), path).fails(400, OUTSIDE);
        run_with_data(&api, &step(&format!("ship = '{path}'"), "run = 'cat'"), "data").fails(400, OUTSIDE);
        for option in [format!("--file={path}#it"), format!("-D tmpfiles={path}#it")] {
            run_with_data(&api, &step("", &format!("job = 'mapreduce {option}'")), "data").fails(400, OUTSIDE);
        }
        let archive = step("", &format!("job = 'mapreduce --archive={path}#it'"));
        run_with_data(&api, &archive, "data")
            .fails(400, "cannot unpack an archive: save the net, and use `gleaner flow run`");
        let python = step(&format!("python = '{path}'"), "run = 'python'");
        run_with_data(&api, &python, "data")
            .fails(400, "cannot build a Python environment: save the net, and use `gleaner flow run`");
    }
    for program in ["./private.toml", &climbing] {
        for action in [format!("run = '{program}'"), format!("job = 'mapreduce --mapper {program}'")] {
            run_with_data(&api, &step("", &action), "data").fails(400, "among the net's files");
        }
    }
    // The command line would take a file of this name for a program.
    grid.admin.write("my.Mapper", "");
    let check = api.post("/api/nets/check", net(&step("", "job = 'mapreduce --mapper my.Mapper'"), &[])).json();
    assert_eq!(check["verdict"], "malformed");
    for name in ["../escaped", &absolute] {
        api.post("/api/nets/run", json!({"net": net("", &[(name, "")])})).fails(400, "a file cannot be called");
    }
    assert_eq!((api.get("/api/jobs").json(), grid.block_files()), (json!([]), Vec::new()));
}

#[test]
fn programs_and_scripts_that_did_not_come_along_are_left_to_the_workers() {
    let grid = Grid::start(0);
    let api = grid.api(&grid.submitter());
    grid.admin.script("private.sh", "echo the coordinators own");
    let absolute = grid.admin.path("private.sh").display().to_string();
    let climbing = format!("sh {}{absolute}", "../".repeat(12));
    let commands = [
        &absolute,
        "/no/such/program",
        "private.sh",
        "on-no-path",
        "sh private.sh",
        &format!("sh {absolute}"),
        &climbing,
    ];
    for command in commands {
        for action in [format!("run = '{command}'"), format!("job = ['mapreduce', '--mapper', '{command}']")] {
            assert_eq!(run_with_data(&api, &step("", &action), "data").json()["notes"], json!([]));
        }
    }
    // All of these jobs have one block, of the input and its hash.
    let stored = Vec::from_iter(grid.block_files().iter().filter_map(|file| std::fs::read(file).ok()));
    assert!(!stored.is_empty() && stored.iter().all(|block| block.starts_with(b"x\n") && block.len() == 34));
}
