//! Disks that are too small, or that another program fills to the last byte. Work pauses, and none is lost.

use gleaner_tests::{Desk, Gate, Grid, Process, Sample, Workload, isolate, wait_until};

/// The desk's programs see a small disk at `small`.
fn desk_with_small_disk() -> (Desk, Process) {
    let mut desk = Desk::default();
    let namespaces = isolate(
        &mut desk,
        "mkdir small; mount -t tmpfs -o size=120M none small; ln -s small/data grid; mkdir small/data",
    );
    (desk, namespaces)
}

fn fill(desk: &Desk, folder: &str) {
    desk.shell(&format!("! cat /dev/zero >> {folder}/filler"));
}

#[test]
fn the_coordinator_answers_and_restarts_on_a_full_disk_and_its_jobs_wait() {
    let (desk, _namespaces) = desk_with_small_disk();
    let mut grid = Grid::start_at(desk, "--local-cores 0 --no-web", 0);
    let (user, other) = (grid.submitter(), grid.submitter());
    let (sweep, sort) = (Workload::named(&user, "sweep"), Workload::named(&other, "tournament"));
    let commands = [user.start(&sweep.line), other.start(&sort.line)];
    commands.iter().for_each(|command| command.wait_for_message("safe to disconnect"));
    grid.admin.run("gleaner run --detach -- true").succeeds();
    fill(&grid.admin, "small");

    grid.add_client("");
    grid.wait_for_reason(1, "its disk is full");
    grid.admin.run("gleaner job cancel 3").succeeds();
    grid.admin.run("gleaner job forget 3").succeeds();
    fill(&grid.admin, "small");
    grid.restart_coordinator();
    grid.wait_for_reason(2, "its disk is full");

    grid.admin.shell("rm small/filler");
    commands.into_iter().for_each(|command| drop(command.finish().succeeds()));
    sweep.take_output(&user);
    sort.take_output(&other);
}

#[test]
fn the_coordinator_pauses_when_its_records_have_used_up_their_reserve() {
    let (desk, _namespaces) = desk_with_small_disk();
    let mut grid = Grid::start_at(desk, "--local-cores 0 --no-web", 0);
    fill(&grid.admin, "small");
    // A job's command is among its records.
    let line = format!("gleaner run --detach -- true{}", format!(" {}", "x".repeat(50_000)).repeat(4));
    let has_paused = || grid.coordinator.as_ref().unwrap().stderr().contains("cannot write its records");
    let mut jobs = 0;
    let waiting = loop {
        let mut submit = grid.admin.start(&line);
        jobs += 1;
        wait_until("the job is taken, or cannot be", || (has_paused() || submit.has_ended()).then_some(()));
        if has_paused() {
            break submit;
        }
        submit.finish().succeeds();
        assert!(jobs < 100);
    };
    assert!(jobs > 1 && !waiting.stderr().contains("safe to disconnect"));

    grid.admin.shell("rm small/filler");
    waiting.finish().succeeds();
    grid.restart_coordinator();
    assert_eq!(grid.admin.run("gleaner jobs --json").json().as_array().unwrap().len(), jobs);
}

#[test]
fn a_client_whose_disk_fills_fails_no_task() {
    let mut desk = Desk::default();
    let _namespaces = isolate(&mut desk, "true");
    let mut grid = Grid::start_at(desk, "--local-cores 0 --no-web --lease 8s", 1);
    grid.clients[0].0 = None;
    let cache = grid.clients[0].1.home().join("client/cache").display().to_string();
    grid.admin.shell(&format!("mount -t tmpfs -o size=120M none {cache}"));
    let gate = Gate::default();
    grid.start_client(0, &gate.option());
    grid.admin.script("task.sh", &format!("{}; seq 100000 > numbers", gate.line()));
    let run = grid.admin.start("gleaner run --array 1-3 --retries 0 -o swept -- ./task.sh");
    gate.wait_for(1);

    fill(&grid.admin, &cache);
    gate.open();
    let user = grid.submitter();
    let sort = Workload::named(&user, "sort");
    let sorting = user.start(&sort.line);
    grid.client(0).wait_for_message("a task of job 1");
    grid.wait_for_worker_with("pc0", |worker| worker["reason"] == "its disk is full");
    wait_until("the tasks are handed back", || (grid.job(1)["tasks"]["running"] == 0).then_some(()));

    grid.admin.shell(&format!("rm {cache}/filler"));
    run.finish().succeeds();
    (1..=3).for_each(|task| assert_eq!(grid.admin.text(&format!("swept/{task}/numbers")).lines().count(), 100_000));
    sorting.finish().succeeds();
    sort.take_output(&user);
}

#[test]
fn a_result_that_its_submitter_has_no_room_for_can_be_fetched_later() {
    let mut desk = Desk::default();
    let _namespaces = isolate(&mut desk, "mkdir small; mount -t tmpfs -o size=64k none small");
    let grid = Grid::start_at(desk, "--local-cores 0 --no-web", 1);
    let is_chosen = |workload: &Workload| ["sort", "Streaming", "sweep"].contains(&workload.name);
    for (workload, job) in Workload::all(&grid.admin).into_iter().filter(is_chosen).zip(1..) {
        grid.admin.run(&workload.line.replace(" out", " out --detach")).succeeds();
        grid.admin.run(&format!("gleaner job fetch {job} --wait -o small/out")).fails(1, "No space left on device");
        assert_eq!(grid.admin.shell("ls -A small"), "");
        grid.admin.run(&format!("gleaner job fetch {job} --wait")).succeeds();
        workload.take_output(&grid.admin);
    }
}

#[test]
fn a_full_disk_is_named_and_the_old_output_is_untouched() {
    let mut desk = Desk::default();
    let _namespaces =
        isolate(&mut desk, "mkdir small; mount -t tmpfs -o size=1M none small; mount --bind small ../tmp");
    desk.write("in", Sample::new("lines", 8_000_000).input);
    desk.shell("echo old | tee small/out small/out.zst out");
    desk.run("gleaner sort in -o small/out").fails(1, "cannot write small/out: No space left on device");
    desk.run("gleaner sort in -o small/out.zst").fails(1, "cannot write small/out.zst: No space left on device");
    desk.run("gleaner sort in -o out --memory 1M").fails(1, "No space left on device (os error 28); TMPDIR");
    assert_eq!(desk.shell("ls -A small; cat small/* out"), "out\nout.zst\nold\nold\nold\n");
}

#[test]
fn a_full_coordinator_refuses_uploads_and_pauses_jobs_until_there_is_room() {
    let (mut desk, sample) = (Desk::default(), Sample::new("lines", 8_000_000));
    let _namespaces = isolate(&mut desk, "mkdir grid; mount -t tmpfs -o size=36M none grid");
    let grid = Grid::start_at(desk, "--local-cores 0", 1);
    grid.admin.write("in", &sample.input);
    let sort = grid.admin.start("gleaner sort in -o out");
    sort.wait_for_message("the coordinator cannot store a block: its disk is full");
    grid.admin.run("gleaner sort in in -o other").fails(1, "its disk is full");
    grid.admin.shell("mount -o remount,size=100M grid");
    assert_eq!(sort.finish().code, Some(0));
    assert!(grid.admin.read("out") == sample.sorted);
}

#[test]
fn a_worker_with_a_full_disk_is_given_no_files_until_there_is_room() {
    let mut desk = Desk::default();
    let _namespaces = isolate(&mut desk, "mkdir grid; mount -t tmpfs -o size=50M none grid");
    let grid = Grid::start_at(desk, "--local-cores 1 --lease 2s", 0);
    grid.admin.write("data", "content");
    let run = grid.admin.start("gleaner run --file data -o out --json -- cat data");
    run.wait_for_message("of disk");
    grid.admin.shell("mount -o remount,size=200M grid");
    assert_eq!(run.finish().json()["tasks"]["retried"], 0);
    assert_eq!(grid.admin.text("out/1/stdout"), "content");
}
