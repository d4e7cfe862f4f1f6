//! What a new user tries first, and how they repair a sweep.

use gleaner_tests::{Desk, Grid};

#[test]
fn a_mended_table_changes_only_the_rows_that_have_no_result() {
    let grid = Grid::start(1);
    let desk = &grid.admin;
    desk.write("task.sh", "[ -n \"$1\" ] && echo \"{\\\"seen\\\": $1}\"");
    desk.write("runs.csv", "\u{feff}name;x\r\na;0,5\r\nb;\r\nc;3\r\nd;\r\n");
    desk.run("gleaner run --table runs.csv -o out --collect -- sh task.sh {x}").fails(1, "2 of 4 tasks failed");
    desk.run("gleaner job retry 1").fails(1, "as they were shipped");
    for (table, message) in [
        ("name,y\na,0.5\nb,2\nc,3\nd,4\n", "in order: name, x"),
        ("name,x\nb,2\nd,4\n", "must keep all 4 rows"),
        ("name,x\na,0.5\nb,2\nc,9\nd,4\n", "task 3, which has finished; put back `c, 3`"),
    ] {
        desk.write("runs.csv", table);
        desk.run("gleaner job retry 1 --table runs.csv").fails(2, message);
    }
    desk.write("runs.csv", "name,x\na,0.5\nb,2\nc,3\nd,4\n");
    desk.run("gleaner job retry 1 --file runs.csv").fails(1, "a mended table goes in --table");
    desk.run("gleaner job retry 1 --table runs.csv").succeeds();
    for name in ["x", "seen"] {
        assert_eq!(desk.column("out", name), ["0.5", "2", "3", "4"]);
    }
}

#[test]
fn results_open_where_their_table_was_saved_and_can_be_mended_there() {
    let grid = Grid::start(1);
    let desk = &grid.admin;
    desk.write("task.sh", "[ -n \"$1\" ] && echo \"{\\\"seen\\\": $1}\"");
    desk.write("runs.csv", "\u{feff}name;x\r\né;0,5\r\nb;\r\n");
    desk.run("gleaner run --table runs.csv -o out --collect -- sh task.sh {x}").fails(1, "1 of 2 tasks failed");
    desk.write("out/results.csv", desk.text("out/results.csv").replace("2;b;;", "2;b;-2,5;"));
    desk.write("out/results.csv", desk.text("out/results.csv").replace(";0,5;finished", ";5,0E-01;finished"));
    desk.run("gleaner job retry 1").fails(2, "results.csv has other values than the job");
    desk.run("gleaner job retry 1 --table out/results.csv").succeeds();
    let results = desk.text("out/results.csv");
    assert!(results.starts_with("\u{feff}id;name;x;state;") && results.contains("\n1;é;0,5;finished;0;"), "{results}");
    assert!(results.contains(";0,5\n2;b;-2,5;finished;") && results.ends_with(";-2,5\n"), "{results}");
}

#[test]
fn exceptions_with_one_exit_status_are_told_apart() {
    let desk = Desk::default();
    desk.write("helper.py", "");
    let errors = [
        "ValueError: 1",
        "ValueError: two",
        "KeyError",
        "ModuleNotFoundError: No module named 'yaml'",
        "unexplained",
        "ModuleNotFoundError: No module named 'helper.inner'",
    ];
    desk.write("errors", errors.join("\n"));
    desk.script("task.sh", r#"printf 'OSError: handled\n  File "x"\n%s\n' "$1" >&2; exit 1"#);
    let summary = desk.run("gleaner run --each-line errors -o out -- ./task.sh").stderr;
    assert!(desk.text("out/results.csv").contains("\"exit status 1, KeyError\""));
    for line in ["ValueError (1, 2)", "KeyError (3)", "OSError (5)", "give --python", "add --file helper.py"] {
        assert!(summary.contains(line), "{line}: {summary}");
    }
}

#[test]
fn a_script_that_the_command_names_is_shipped_even_if_it_is_also_an_input() {
    let grid = Grid::start(1);
    grid.admin.write("src/count.sh", "wc -l < \"$1\"\n");
    grid.admin.write("src/other.sh", "\n\n");
    for place in ["", "--local"] {
        assert_eq!(grid.admin.run(&format!("gleaner run {place} --each-file src -- sh src/count.sh")).text(), "1\n2\n");
    }
}

#[test]
fn slips_that_would_waste_a_run_are_pointed_out() {
    let desk = Desk::default();
    desk.write("t.csv", "Sample Name,x\na,1\n");
    desk.run("gleaner run --table t.csv -- echo --name={Sample Name}").fails(2, "\"{Sample Name}\"");
    assert!(desk.run("gleaner run --table t.csv -- echo").stderr.contains("names no column"));
    assert_eq!(desk.run("gleaner run --table t.csv -- echo {x}").stderr, "");
    desk.run("gleaner run --python numpy -- python").fails(2, "a file that names one package on each line");
    desk.run("gleaner mapreduce jar mine.jar org.Count in out").fails(2, "only Streaming jobs");

    let in_allocation = |line: &str| {
        let output = desk.command(line).env("SLURM_JOB_NUM_NODES", "3").env("PATH", "").output().unwrap();
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(in_allocation("gleaner sort t.csv").contains("gleaner-cluster"));
    assert_eq!(in_allocation("gleaner sort t.csv --local"), "");
    assert!(in_allocation("gleaner run -- python").contains("--python"));
}

#[test]
fn several_workers_or_jobs_can_be_named_at_once() {
    let grid = Grid::start(2);
    let desk = &grid.admin;
    let states = |line: &str| {
        let listed = desk.run(line).json();
        listed.as_array().unwrap().iter().map(|it| it["state"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    desk.run("gleaner worker drain pc0 pc1").succeeds();
    assert_eq!(states("gleaner worker list --json"), ["drained"; 2]);
    (0..2).for_each(|job| drop(desk.run(&format!("gleaner run --detach -- echo {job}")).succeeds()));
    desk.run("gleaner job cancel 1 2").succeeds();
    assert_eq!(states("gleaner job list --json"), ["cancelled"; 2]);
    desk.run("gleaner worker resume pc0 pc1").succeeds();
    assert!(!states("gleaner workers --json").contains(&"drained".into()));
}
