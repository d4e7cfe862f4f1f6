//! `--state`: a run that reaches its time limit, and the next one.

use crate::faults::{gate, numbered_files, sorted_parts};
use gleaner_tests::Desk;

#[test]
fn a_saved_job_goes_on_with_other_nodes_and_repeats_no_finished_task() {
    let desk = Desk::default();
    let expected = numbered_files(&desk);
    desk.write_compressed("in/0.bz2", desk.read("in/0"));
    std::fs::remove_file(desk.path("in/0")).unwrap();
    desk.write("map.sh", format!("#!/bin/sh\necho >> {}; cat\n", desk.path("maps").display()));
    gate(&desk, "gate.sh", "[ $mapreduce_task_partition = 3 ]", "cat");
    let job = "mapreduce -file map.sh -input in -output out -mapper map.sh -reducer ./gate.sh -numReduceTasks 4";
    for (nodes, status, message) in [(3, 75, "is saved in"), (1, 1, "needs a longer time limit")] {
        desk.run(&format!("gleaner-cluster --nodes {nodes} --state state --time-limit 4s {job}"))
            .fails(status, message);
        assert!(!desk.path("out").exists());
    }
    desk.run("gleaner-cluster --state state sort in").fails(2, "holds another job");
    desk.write("open", "");
    let outcome = desk.run(&format!("gleaner-cluster --nodes 2 --state state {job}"));
    assert!(outcome.stderr.contains("going on from"), "{}", outcome.stderr);
    outcome.succeeds();
    assert!(sorted_parts(&desk, 4) == expected);
    assert_eq!(desk.text("maps").len(), 6);
    assert_eq!(desk.listing(), ["gate.sh", "in", "map.sh", "maps", "open", "out", "started"]);
}

#[test]
fn a_saved_sweep_refuses_other_rows_and_makes_damaged_results_again() {
    let desk = Desk::default();
    desk.write("rows", "1\n2\n3\n4\n");
    gate(&desk, "task.sh", "[ $1 = 2 ]", "seq $1 $(($1 * 3000))");
    let job = "run --each-line rows -o out -- ./task.sh";
    desk.run(&format!("gleaner-cluster --nodes 2 --state state --time-limit 3s {job}")).fails(75, "is saved in");
    desk.write("rows", "5\n");
    desk.run(&format!("gleaner-cluster --state state {job}")).fails(2, "has changed");
    desk.write("rows", "1\n2\n3\n4\n");
    for file in desk.path("state/blocks").read_dir().unwrap() {
        std::fs::write(file.unwrap().path(), "cut short").unwrap();
    }
    desk.write("open", "");
    desk.run(&format!("gleaner-cluster --state state {job}")).succeeds();
    assert!((1..=4).all(|task| desk.text(&format!("out/{task}/stdout")).ends_with(&format!("\n{}\n", task * 3000))));
    assert!(desk.text("out/results.csv").contains("\n4,4,finished"));
}

#[test]
fn a_saved_job_is_refused_and_kept_if_anything_that_it_was_given_has_changed() {
    for (file, piped) in [("unrelated", "other\n"), ("in/3", "piped\n"), ("in/new", "piped\n"), ("gate.sh", "piped\n")]
    {
        let desk = Desk::default();
        numbered_files(&desk);
        gate(&desk, "gate.sh", "true", "cat");
        let line = "gleaner-cluster --state state --time-limit 2s mapreduce -input in -input /dev/stdin -output out -reducer ./gate.sh";
        desk.pipe(b"piped\n", line).fails(75, "is saved in");
        desk.script(file, "cat");
        desk.pipe(piped.as_bytes(), line).fails(2, "has changed");
        assert!(desk.path("state/records").exists());
        desk.run("gleaner-cluster --state in sort in").fails(2, "is not empty");
    }
}
