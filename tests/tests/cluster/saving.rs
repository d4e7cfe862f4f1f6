//! `--state`: a run that reaches its time limit or gets SIGTERM, and the next one.

use crate::faults::{gated_script, numbered_files, sorted_parts};
use crate::{nodes, processes};
use gleaner_tests::{Desk, signal, wait_until};
use rustix::process::Signal;

/// Runs it afresh with ever longer limits, until this machine gets so far that it is saved with these words.
fn save(desk: &Desk, arguments: &str, input: &[u8], words: &str) {
    let is_saved = [2, 6, 18, 54].iter().any(|seconds| {
        desk.shell("rm -rf state maps");
        let outcome = desk.pipe(input, &format!("gleaner-cluster --state state --time-limit {seconds}s {arguments}"));
        let has_words = outcome.stderr.contains(words);
        match outcome.code {
            Some(1) => outcome.fails(1, "needs a longer time limit"),
            _ => outcome.fails(75, "is saved in"),
        }
        has_words
    });
    assert!(is_saved, "no run said `{words}`");
}

#[test]
fn a_saved_job_goes_on_with_other_nodes_and_repeats_no_finished_task() {
    let desk = Desk::default();
    let expected = numbered_files(&desk);
    desk.write_compressed("in/0.bz2", desk.read("in/0"));
    std::fs::remove_file(desk.path("in/0")).unwrap();
    desk.write("map.sh", format!("#!/bin/sh\necho >> {}; cat\n", desk.path("maps").display()));
    let gate = gated_script(&desk, "gate.sh", "[ $mapreduce_task_partition = 3 ]", "cat");
    let job = "mapreduce -file map.sh -input in -output out -mapper map.sh -reducer ./gate.sh -numReduceTasks 4";
    save(&desk, &format!("--nodes 3 {job}"), b"", "with 9 tasks finished");
    desk.run(&format!("gleaner-cluster --state state --time-limit 2s {job}")).fails(1, "needs a longer time limit");
    assert!(!desk.path("out").exists());
    desk.run("gleaner-cluster --state state sort in").fails(2, "holds another job");
    gate.open();
    let outcome = desk.run(&format!("gleaner-cluster --nodes 2 --state state {job}"));
    assert!(outcome.stderr.contains("going on from"), "{}", outcome.stderr);
    outcome.succeeds();
    assert!(sorted_parts(&desk, 4) == expected);
    assert_eq!(desk.text("maps").len(), 6);
    assert_eq!(desk.listing(), ["gate.sh", "in", "map.sh", "maps", "out"]);
}

#[test]
fn a_saved_sweep_refuses_other_rows_and_makes_damaged_results_again() {
    let desk = Desk::default();
    desk.write("rows", "1\n2\n3\n4\n");
    let gate = gated_script(&desk, "task.sh", "[ $1 = 2 ]", "seq $1 $(($1 * 3000))");
    let job = "run --each-line rows -o out -- ./task.sh";
    save(&desk, &format!("--nodes 2 {job}"), b"", "is saved in");
    desk.write("rows", "5\n");
    desk.run(&format!("gleaner-cluster --state state {job}")).fails(2, "has changed");
    desk.write("rows", "1\n2\n3\n4\n");
    for file in desk.path("state/blocks").read_dir().unwrap() {
        std::fs::write(file.unwrap().path(), "cut short").unwrap();
    }
    gate.open();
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
        let _gate = gated_script(&desk, "gate.sh", "true", "cat");
        let job = "mapreduce -input in -input /dev/stdin -output out -reducer ./gate.sh";
        save(&desk, job, b"piped\n", "is saved in");
        desk.script(file, "cat");
        desk.pipe(piped.as_bytes(), &format!("gleaner-cluster --state state {job}")).fails(2, "has changed");
        assert!(desk.path("state/records").exists());
        desk.run("gleaner-cluster --state in sort in").fails(2, "is not empty");
    }
}

#[test]
fn sigterm_saves_the_job_even_if_it_has_first_ended_the_tasks_and_the_nodes() {
    for ends_all in [false, true] {
        let desk = Desk::default();
        let gate = gated_script(
            &desk,
            "task.sh",
            "[ $1 = 3 ]",
            &format!("echo $1 >> {}; seq $(($1 * 9000))", desk.path("ran").display()),
        );
        let line = "gleaner-cluster --state state run --threads 1 --array 1-3 -o out -- ./task.sh {}";
        let run = desk.start(line);
        gate.wait_for(1);
        wait_until("the head has two results", || {
            desk.listing().into_iter().find(|staged| desk.path(staged).join("new/2/stdout").exists())
        });
        if ends_all {
            let task = || processes(&desk).into_iter().find(|(_, line)| line.ends_with("task.sh 3 "));
            signal(task().unwrap().0, Signal::TERM);
            wait_until("the task has gone", || task().is_none().then_some(()));
            signal(nodes(&desk)[0], Signal::TERM);
        }
        run.signal(Signal::TERM);
        run.finish().fails(75, "SIGTERM has come, so the job is saved");
        gate.open();
        desk.run(line).succeeds();
        assert!((1..=3).all(|task| desk.text(&format!("out/{task}/stdout")).lines().count() == task * 9000));
        assert!(ends_all || desk.text("ran") == "1\n2\n3\n");
        assert_eq!(desk.listing(), ["out", "ran", "task.sh"]);
    }
}
