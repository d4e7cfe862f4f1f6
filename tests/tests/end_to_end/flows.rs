//! Workflows, embedded and on a grid.

use gleaner_tests::{Desk, Grid, fan_out_net, in_both_modes, memory_kib, wait_until};
use serde_json::{Value, json};

fn index(desk: &Desk, folder: &str) -> Value {
    serde_json::from_slice(&desk.read(&format!("{folder}/outputs.json"))).unwrap()
}

const PIPELINE: &str = r#"
[places]
raw = { type = "file", input = true }
clean = "file"
sorted = "file"
top = { type = "file", output = true }
counts = { type = "file", output = true }

[transitions.clean]
take = "raw"
run = "./clean.sh {raw}"
give.clean = "files['clean.csv']"

[transitions.sort]
take = "clean"
job = "sort -t, -k2,2nr"
give.sorted = "stdout"

[transitions.top]
take = "sorted"
run = "head -n 2"
input = "sorted"
give = { top = "rename(stdout, 'top.csv')", counts = "sorted" }
"#;

#[test]
fn a_pipeline_passes_files_through_programs_and_a_built_in_sort() {
    in_both_modes(|desk| {
        desk.write("nets/pipeline.toml", PIPELINE);
        desk.script("nets/clean.sh", r#"tr -d '\r' < "$1" > clean.csv; echo cleaning >&2"#);
        let rows: String = (0..20_000).map(|row| format!("row{row},{}\r\n", row * 7919 % 20_011)).collect();
        desk.write("raw.csv", rows);
        desk.write("out/notes.txt", "mine");
        desk.run("gleaner flow run nets/pipeline.toml --input raw=raw.csv -o out").fails(2, "is in the way");
        std::fs::remove_file(desk.path("out/notes.txt")).unwrap();
        for _ in 0..2 {
            desk.run("gleaner flow run nets/pipeline.toml --input raw=raw.csv -o out").succeeds();
            desk.write("out/notes.txt", "mine");
        }
        assert_eq!(index(desk, "out"), json!({"top": ["top/top.csv"], "counts": ["counts/stdout"]}));
        let sorted = desk.text("out/counts/stdout");
        let numbers: Vec<u32> = sorted.lines().map(|row| row.split_once(',').unwrap().1.parse().unwrap()).collect();
        assert!(numbers.len() == 20_000 && numbers.is_sorted_by(|high, low| high >= low));
        assert_eq!(desk.text("out/top/top.csv"), sorted.split_inclusive('\n').take(2).collect::<String>());
        desk.run("gleaner flow run nets/pipeline.toml").fails(2, "--input raw=");
    });
}

const WALK: &str = r#"
[transitions.walk]
take = "number"
net = "collatz.toml"
with.start = "number"
give.term = "result.steps"
"#;

const COLLATZ: &str = r#"
[places]
start = { type = "int", input = true }
state = "map"
steps = { type = "int", output = true }

[transitions.begin]
take = "start"
give.state = "{'n': start, 'steps': 0}"

[transitions.halve]
take = "state"
guard = "state.n % 2 == 0"
give.state = "{'n': state.n / 2, 'steps': state.steps + 1}"

[transitions.triple]
take = "state"
guard = "state.n % 2 == 1 && state.n > 1"
run = "expr 3 * {state.n} + 1"
give.state = "{'n': int(text), 'steps': state.steps + 1}"

[transitions.end]
take = "state"
guard = "state.n == 1"
give.steps = "state.steps"
"#;

fn write_collatz(desk: &Desk) {
    desk.write("fan.toml", fan_out_net("", WALK));
    desk.write("collatz.toml", COLLATZ);
}

#[test]
fn fan_out_that_depends_on_data_runs_a_looping_sub_net_for_each_token() {
    in_both_modes(|desk| {
        write_collatz(desk);
        assert_eq!(desk.run("gleaner flow run fan.toml --input count=10").line(), "67");
        assert_eq!(desk.run("gleaner flow run fan.toml --input count=0").line(), "0");
        desk.run("gleaner flow run fan.toml --input count=ten").fails(2, "expected an int");
    });
}

#[test]
fn a_workflow_survives_restarts_of_its_coordinator_and_the_loss_of_a_client() {
    let mut grid = Grid::start(2);
    write_collatz(&grid.admin);
    let run = grid.admin.start("gleaner flow run fan.toml --input count=60");
    run.wait_for_message("safe to disconnect");
    for finished in [20, 150, 300] {
        wait_until("tasks finish", || (grid.finished(1) >= finished).then_some(()));
        grid.restart_coordinator();
        grid.restart_client(0, "");
    }
    let steps = |start: u64| {
        let next = |n: &u64| (*n > 1).then(|| if n.is_multiple_of(2) { n / 2 } else { 3 * n + 1 });
        std::iter::successors(Some(start), next).count() - 1
    };
    assert_eq!(run.finish().line(), (1..=60).map(steps).sum::<usize>().to_string());
    assert_eq!(grid.admin.run("gleaner job fetch 1").line(), (1..=60).map(steps).sum::<usize>().to_string());
    grid.admin.run("gleaner job forget 1").succeeds();
    wait_until("no block is left", || (grid.block_files().len() <= 1).then_some(()));
}

const GUARDED: &str = r#"
[parameters]
folder = ""

[places]
item = { type = "int", tokens = [1, 2, 3, 4, 5, 6] }
lock = { tokens = 1 }
done = { type = "int", output = true }

[transitions.work]
take = ["item", "lock"]
run = "./work.sh {folder} {item}"
give = { done = "item", lock = 1 }
"#;

#[test]
fn a_token_excludes_other_firings_and_a_failed_task_loses_none() {
    let desk = Desk::default();
    desk.write("net.toml", GUARDED);
    let fails_once = r#"mkdir "$1/inside" || exit 9; sleep 0.02; rmdir "$1/inside"; ! mkdir "$1/tried-$2" 2>/dev/null"#;
    desk.script("work.sh", fails_once);
    let line =
        format!("gleaner flow run net.toml --threads 4 --input folder={} -o out --json", desk.path("").display());
    let status = desk.run(&line).json();
    assert_eq!((&status["tasks"]["finished"], &status["tasks"]["retried"]), (&6.into(), &6.into()));
    assert_eq!(index(&desk, "out"), json!({"done": [1, 2, 3, 4, 5, 6]}));
}

#[test]
fn a_failed_workflow_names_its_transition_and_a_retry_goes_on_from_there() {
    let grid = Grid::start(1);
    let desk = &grid.admin;
    desk.write("net.toml", GUARDED);
    desk.script("work.sh", r#"[ "$2" != 4 ] || { echo four is bad >&2; exit 3; }"#);
    for mode in ["--local", ""] {
        let outcome = desk.run(&format!("gleaner flow run net.toml -o out {mode}"));
        assert!(
            ["net.toml:", "work", "exit status 3"].iter().all(|part| outcome.stderr.contains(part)),
            "{}",
            outcome.stderr
        );
        outcome.fails(1, "| four is bad");
        assert!(!desk.path("out").exists());
    }
    assert!(desk.run("gleaner job logs 1 --failed").text().contains("(work) failed on pc0: exit status 3"));
    desk.script("work.sh", "true");
    let status = desk.run("gleaner job retry 1 --file work.sh --json").json();
    assert_eq!((&status["tasks"]["finished"], &status["tasks"]["failed"]), (&6.into(), &0.into()));
    assert_eq!(index(desk, "out"), json!({"done": [1, 2, 3, 4, 5, 6]}));
}

#[test]
fn each_transition_waits_only_for_its_own_needs() {
    let mut grid = Grid::start(1);
    let transition = |name: &str, needs: &str| {
        format!(
            "[transitions.{name}]\ntake = '{name}'\nrun = 'echo {name}'\nneeds = {{ {needs} }}\ngive.said = 'text'\n"
        )
    };
    let places = "[places]\nlicensed = { tokens = 40 }\nplain = { tokens = 40 }\nsaid = 'string'\n";
    grid.admin
        .write("net.toml", [places, &transition("licensed", "labels = ['matlab']"), &transition("plain", "")].concat());
    let run = grid.admin.start("gleaner flow run net.toml");
    run.wait_for_message("no available worker has the labels matlab, which licensed needs");
    wait_until("the others finish", || (grid.finished(1) == 40).then_some(()));
    grid.add_client("--label matlab");
    assert_eq!(run.finish().text(), ["plain\n".repeat(40), "licensed\n".repeat(40)].concat());
}

#[test]
fn a_net_that_grows_loops_sticks_or_mistypes_ends_with_its_cause() {
    in_both_modes(|desk| {
        let net = |places: &str, transition: &str| {
            desk.write("net.toml", format!("[places]\n{places}\n[transitions.step]\n{transition}"))
        };
        net("n = { type = 'int', tokens = [0] }\nheap = 'int'", "take = 'n'\ngive = { n = 'n + 1', heap = 'n' }");
        desk.run("gleaner flow run net.toml --memory 16M").fails(1, "heap");
        net("n = { type = 'int', tokens = [0] }", "take = 'n'\ngive.n = '1 - n'");
        desk.run("gleaner flow run net.toml --max-firings 50000").fails(1, "50000");
        net(
            "n = { type = 'int', tokens = [0] }\ngo = { type = 'int', input = true }\nout = { type = 'int', output = true }",
            "take = ['n', 'go']\nguard = 'n == go'\ngive.out = 'n'",
        );
        desk.run("gleaner flow run net.toml --input go=1").fails(1, "the net is stuck");
        net("n = { type = 'any', tokens = ['one'] }\nout = 'int'", "take = 'n'\ngive.out = 'n'");
        desk.run("gleaner flow run net.toml").fails(1, "net.toml:");
        net("n = { tokens = 1 }\nout = 'file'", "take = 'n'\nrun = 'no-such-program'\ngive.out = 'stdout'");
        desk.run("gleaner flow run net.toml").fails(2, "there is no program no-such-program");
        net(
            "n = { type = 'file', input = true }\nout = 'file'",
            "take = 'n'\njob = 'sort --shuffle'\ngive.out = 'stdout'",
        );
        desk.run("gleaner flow check net.toml").fails(2, "net.toml:");
    });
}

#[test]
fn a_token_never_takes_the_place_of_a_shipped_script() {
    in_both_modes(|desk| {
        desk.write("show.sh", "cat \"$1\"");
        desk.write("in/show.sh", "echo token");
        let places = "places = { f = { type = 'file', input = true }, out = 'string' }";
        desk.write(
            "net.toml",
            format!("{places}\ntransitions.t = {{ take = 'f', run = 'sh show.sh {{f}}', give.out = 'text' }}"),
        );
        assert_eq!(desk.run("gleaner flow run net.toml --input f=in").line(), "echo token");
    });
}

#[test]
fn a_net_that_never_rests_leaves_its_coordinator_free_for_other_jobs() {
    let grid = Grid::start(1);
    grid.admin.write(
        "net.toml",
        "[places]\nn = { type = 'int', tokens = [0] }\n[transitions.flip]\ntake = 'n'\ngive.n = '1 - n'",
    );
    grid.admin.run("gleaner flow run net.toml --detach").succeeds();
    assert_eq!(grid.admin.run("gleaner run -- echo free").line(), "free");
    assert_eq!(grid.admin.run("gleaner job cancel 1 --json").json()["state"], "cancelled");
}

#[test]
fn check_tells_a_fault_from_bad_input_and_draw_goes_by_the_name() {
    let desk = Desk::default();
    let arcs = "<arc source='a' target='t'/><arc source='t' target='a'/>";
    desk.write(
        "net.pnml",
        format!("<pnml><net><place id='a' initialMarking='1'/><transition id='t'/>{arcs}</net></pnml>"),
    );
    let report = desk.run("gleaner flow check net.pnml --json").json();
    let figures = ["states", "edges", "max_tokens_in_place", "deadlock", "live"].map(|name| report[name].clone());
    assert_eq!(json!(figures), json!([1, 1, 1, false, true]));
    desk.run("gleaner flow check net.pnml --tokens a=0").fails(1, "can deadlock");
    desk.run("gleaner flow check net.pnml --tokens b=1").fails(2, "--tokens");
    desk.pipe(b"places.a = 'int'", "gleaner flow check /dev/stdin").succeeds();
    desk.run("gleaner flow check missing.toml").fails(2, "missing.toml");
    for (options, start) in [("", "<svg"), ("--format dot", "digraph")] {
        desk.run(&format!("gleaner flow draw net.pnml -o net.SVG {options}")).succeeds();
        assert!(desk.text("net.SVG").starts_with(start));
    }
    desk.run("gleaner flow draw net.pnml -o net.png").fails(2, "--format");
    desk.run("gleaner flow draw net.pnml -o missing/net.svg").fails(2, "cannot write");
    assert_eq!(desk.listing(), ["net.SVG", "net.pnml"]);
}

#[test]
fn the_manuals_nets_give_their_answers() {
    let (desk, examples) = (Desk::default(), concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/examples"));
    desk.write("raw.csv", "# scores\nlow,1\nhigh,20\n");
    for (net, answer) in [
        ("pipeline.toml --input raw=raw.csv", "high,20\nlow,1\n"),
        ("loop.toml", "111\n"),
        ("fan.toml", "204\n"),
        ("mutex.toml", "solved beam\nsolved plate\nsolved shell\n"),
    ] {
        assert_eq!(desk.run(&format!("gleaner flow run {examples}/{net}")).text(), answer);
    }
    assert!(
        desk.run(&format!("gleaner flow run {examples}/subnet.toml")).text().contains(r#"{"count":10,"total":385}"#)
    );
}

#[test]
fn a_net_gets_its_own_folders_scripts_and_no_stale_output() {
    in_both_modes(|desk| {
        let transition = "[transitions.say]\ntake = 'go'\nrun = 'sh tool.sh out.txt'\ngive.said = \"files['out.txt']\"";
        let places = "[places]\ngo = { input = true, tokens = 1 }\nsaid = { type = 'file', output = true }";
        desk.write("other/net.toml", format!("{places}\n{transition}"));
        let call = "[transitions.call]\ntake = 'again'\nnet = '../other/net.toml'\ngive.said = 'result.said'";
        desk.write("top/net.toml", format!("{places}\nagain = 'token'\n{transition}\ngive.again = 1\n{call}"));
        for folder in ["top", "other"] {
            desk.write(&format!("{folder}/tool.sh"), format!("echo {folder} >> $1"));
            desk.write(&format!("{folder}/out.txt"), "stale\n");
        }
        assert_eq!(desk.run("gleaner flow run top/net.toml").text(), "top\nother\n");
        assert_eq!(desk.run("gleaner flow run -i go=3 other/net.toml").text(), "other\n".repeat(3));
        desk.run("gleaner flow run other/net.toml -i go=many").fails(2, "a count of tokens");
        desk.run("gleaner flow run other/net.toml -o out").succeeds();
        desk.write("out/said/mine.txt", "mine");
        desk.run("gleaner flow run other/net.toml -o out").fails(2, "mine.txt is in the way");
    });
}

#[test]
fn many_tokens_cost_a_coordinator_little_more_than_themselves() {
    let grid = Grid::start(0);
    let places = "[places]\nn = { type = 'int', tokens = [0] }\nheap = 'int'";
    grid.admin
        .write("net.toml", format!("{places}\n[transitions.grow]\ntake = 'n'\ngive = {{ n = 'n + 1', heap = 'n' }}"));
    grid.admin.run("gleaner flow run net.toml --memory 64M").fails(1, "heap");
    let peak_kib = memory_kib(grid.coordinator.as_ref().unwrap().id(), "VmHWM:");
    assert!(peak_kib < 300_000, "{peak_kib}");
}
