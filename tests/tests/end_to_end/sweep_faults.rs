//! Programs, PCs and disks that misbehave.

use gleaner_tests::{Desk, Grid, Outcome, processes_with, signal, wait_until};
use rustix::process::Signal;
use std::fs;

#[test]
fn a_tasks_whole_tree_ends_with_its_job_its_client_or_its_command() {
    let mut grid = Grid::start(1);
    let seconds = format!("600.{}", std::process::id());
    grid.admin.script("task.sh", &format!("(setsid sleep {seconds} &); sleep {seconds} & wait"));
    let wait_for = |count: usize| {
        wait_until(&format!("{count} processes run"), || (processes_with(&seconds).len() == count).then_some(()))
    };

    grid.admin.run("gleaner run --detach -- ./task.sh").succeeds();
    wait_for(2);
    grid.admin.run("gleaner job cancel 1").succeeds();
    wait_for(0);
    grid.admin.run("gleaner run --detach -- ./task.sh").succeeds();
    wait_for(2);
    grid.clients[0].0 = None;
    wait_for(0);
    for signal in [Signal::TERM, Signal::KILL] {
        let run = grid.admin.start("gleaner run --local -- ./task.sh");
        wait_for(2);
        run.signal(signal);
        wait_for(0);
        wait_until("its folder goes", || (grid.admin.listing() == ["grid", "task.sh"]).then_some(()));
    }
}

/// Runs a task whose first attempt has children, and kills that attempt's runner. The task must be able to write to `gate`.
fn run_with_a_killed_runner(desk: &Desk, seconds: u32) -> Outcome {
    let (gate, seconds) = (desk.path("gate").display().to_string(), format!("{seconds}.{}", std::process::id()));
    desk.write("gate/runner", "");
    let first_time =
        format!("echo $PPID > {gate}/runner; touch left; (setsid sleep {seconds} &); sleep {seconds} & wait");
    desk.script("task.sh", &format!("[ -s {gate}/runner ] || {{ {first_time}; }}; echo done"));
    let run = desk.start("gleaner run -- ./task.sh");
    wait_until("its children run", || (processes_with(&seconds).len() == 2).then_some(()));
    signal(desk.text("gate/runner").trim().parse().unwrap(), Signal::KILL);
    let outcome = run.finish();
    assert_eq!(processes_with(&seconds), [0; 0]);
    outcome
}

#[test]
fn a_killed_runner_leaves_neither_processes_nor_files() {
    let mut grid = Grid::start(0);
    grid.admin.write("gate/runner", "");
    grid.add_client(&format!("--allow-write {}", grid.admin.path("gate").display()));
    assert_eq!(run_with_a_killed_runner(&grid.admin, 601).text(), "done\n");
    wait_until("its files go", || grid.cached_files().is_empty().then_some(()));
}

#[test]
fn a_killed_runner_leaves_no_processes_on_the_coordinator_or_in_an_embedded_run() {
    let desk = Desk::default();
    run_with_a_killed_runner(&desk, 602).fails(1, "the process that runs tasks has gone");
    assert_eq!(desk.listing(), ["gate", "task.sh"]);

    let options = format!("--local-cores 1 --no-web --allow-write {}", desk.path("gate").display());
    let grid = Grid::start_at(desk, &options, 0);
    assert_eq!(run_with_a_killed_runner(&grid.admin, 603).text(), "done\n");
}

#[test]
fn what_a_killed_command_has_staged_goes_with_the_next_command() {
    let desk = Desk::default();
    let hidden = || desk.listing().into_iter().filter(|name| name.starts_with('.') && desk.path(name).exists()).count();
    desk.write("in", "b\na\n");
    desk.script("task.sh", &format!("touch {}; sleep 600", desk.path("started").display()));
    for next in ["gleaner run -o other -- true", "gleaner sort in -o in"] {
        let run = desk.start("gleaner run -o out -- ./task.sh");
        wait_until("the task runs", || fs::remove_file(desk.path("started")).ok());
        desk.run(next).succeeds();
        assert_eq!(hidden(), 1);
        drop(run);
        desk.run(next).succeeds();
        assert_eq!(hidden(), 0);
    }
}

#[test]
fn a_task_sees_only_its_own_and_what_the_administrator_opens() {
    let mut grid = Grid::start_at(Desk::default(), "--local-cores 1", 0);
    grid.admin.write("private/secret", "secret");
    grid.admin.write("data", "data");
    let private = grid.admin.path("private").display().to_string();
    grid.add_client("--label closed");
    grid.add_client(&format!("--label open --allow-read {private}"));
    let key = grid.clients[0].1.client_credentials();
    let tries = format!("cat {private}/secret; cat {}; echo x > {private}/new", key.display());
    grid.admin.script(
        "task.sh",
        &format!("({tries}) 2>/dev/null; cat data; ls -A $HOME $TMPDIR | grep mark; touch $HOME/mark $TMPDIR/mark"),
    );
    for (needs, seen) in [("", "datadata"), ("--needs closed", "datadata"), ("--needs open", "secretdatasecretdata")] {
        assert_eq!(grid.admin.run(&format!("gleaner run --array 1-2 --file data {needs} -- ./task.sh")).text(), seen);
    }
    assert!(!grid.admin.path("private/new").exists());
}

#[test]
fn memory_and_disk_are_capped_and_the_worker_goes_on() {
    let mut grid = Grid::start(0);
    grid.add_client("--cache 8M");
    grid.admin.script("greedy.sh", "x=$(head -c 100000000 /dev/zero | tr '\\0' x); sleep 600");
    grid.admin.run("gleaner run --task-memory 32M -- ./greedy.sh").fails(1, "over its memory limit");
    grid.admin.run("gleaner run -- dd if=/dev/zero of=big bs=1M count=30").fails(1, "over its disk limit");
    // Each environment fits, and together they do not.
    for size in 0..5 {
        grid.admin.write("kit/data", vec![size; 3_000_000]);
        grid.admin.run("gleaner run --archive kit -- test -s kit/data").succeeds();
    }
    assert!(grid.cached_files().iter().filter(|path| path.ends_with("data")).count() <= 2);
}

#[test]
fn a_checkpoint_moves_with_its_task() {
    let mut grid = Grid::start(1);
    let body = r#"if [ -e "$GLEANER_CHECKPOINT" ]; then cat "$GLEANER_CHECKPOINT"; else echo half > "$GLEANER_CHECKPOINT"; sleep 600; fi"#;
    grid.admin.script("task.sh", body);
    let run = grid.admin.start("gleaner run --retries 0 -o out -- ./task.sh");
    run.wait_for_message("safe to disconnect");
    wait_until("the checkpoint arrives", || (grid.job(1)["bytes_from_workers"] == 5).then_some(()));
    grid.admin.run("gleaner worker drain pc0").succeeds();
    grid.client(0).signal(Signal::TERM);
    grid.add_client("");
    run.finish().succeeds();
    assert_eq!(
        (grid.admin.text("out/1/stdout"), grid.admin.column("out", "worker")),
        ("half\n".into(), vec!["pc1".into()])
    );
}

#[test]
fn a_broken_pc_fails_no_task_and_is_quarantined() {
    let mut grid = Grid::start(1);
    grid.admin.write("licence", "");
    let licence = grid.admin.path("licence").display().to_string();
    grid.add_client(&format!("--allow-read {licence}"));
    grid.admin.run(&format!("gleaner run --array 1-60 -- cat {licence}")).succeeds();
    grid.wait_for_worker("pc0", |state| state == "quarantined");
}

#[test]
fn a_task_that_takes_its_pc_down_is_stopped() {
    let mut grid = Grid::start(1);
    // By then its worker has said that it has begun.
    grid.admin.script("task.sh", "sleep 1; echo begun; sleep 600");
    grid.admin.run("gleaner run --detach -- ./task.sh").succeeds();
    for crashes in 1..=4 {
        wait_until("it has begun", || grid.admin.run("gleaner job logs 1").text().contains("begun").then_some(()));
        grid.restart_client(0, "");
        wait_until("the crash is noticed", || {
            let tasks = &grid.job(1)["tasks"];
            (tasks["retried"] == crashes || tasks["failed"] == 1).then_some(())
        });
    }
    grid.admin.run("gleaner job fetch 1").fails(1, "its worker died 4 times");
}

#[test]
fn a_client_starts_while_the_runners_of_its_killed_predecessor_are_cleaning_up() {
    let mut grid = Grid::start(0);
    grid.add_client("--cores 4");
    grid.admin.script("task.sh", "seq 50 | xargs touch");
    grid.admin.run("gleaner run --array 1-1000000 --detach -- ./task.sh").succeeds();
    for _ in 0..40 {
        grid.restart_client(0, "--cores 4");
        grid.client(0).wait_for_message("connected to");
    }
}

#[test]
fn every_result_arrives_once_through_killed_processes() {
    let (mut grid, mut random) = (Grid::start(2), fastrand::Rng::with_seed(1));
    // Every tenth result is too large to travel inside a message.
    grid.admin.script("task.sh", "echo $1; case $1 in *0) head -c 60000 /dev/zero > large;; esac");
    let mut run = grid.admin.start("gleaner run --array 1-1500 -o out -- ./task.sh {}");
    run.wait_for_message("safe to disconnect");
    while !run.has_ended() {
        let before = grid.finished(1);
        if random.bool() {
            grid.restart_coordinator();
        } else {
            let victim = random.usize(..2);
            grid.restart_client(victim, "");
        }
        assert!(grid.finished(1) >= before);
        wait_until("the job goes on", || (run.has_ended() || grid.finished(1) > before + 150).then_some(()));
    }
    run.finish().succeeds();
    for number in 1..=1500 {
        assert_eq!(grid.admin.text(&format!("out/{number}/stdout")), format!("{number}\n"));
        assert!(number % 10 != 0 || grid.admin.read(&format!("out/{number}/large")).len() == 60_000);
    }
}
