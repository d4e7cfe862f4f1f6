//! Flipped bits in each kind of stored and cached block. `faults.rs` has those of a sort's inputs and results.

use fastrand::Rng;
use gleaner_tests::{Grid, Workload, flip, flip_text, wait_until};
use rustix::process::Signal;

#[test]
fn every_kind_of_job_mends_its_damaged_blocks_or_says_that_it_cannot() {
    let (mut grid, mut random) = (Grid::start(1), Rng::with_seed(1));
    let damage_found = |grid: &Grid| grid.coordinator.as_ref().unwrap().stderr().matches("is damaged").count();
    let (workloads, mut mended) = (Workload::all(&grid.admin), Vec::new());
    // A job that ends before its client is killed has nothing to mend, so one round may not show any mending.
    for (workload, id) in workloads.iter().cycle().take(5 * workloads.len()).zip(1..) {
        if id > workloads.len() as u64 && !mended.is_empty() {
            break;
        }
        grid.admin.run("gleaner worker drain pc0").succeeds();
        grid.admin.run(&workload.line.replace(" out", " out --detach")).succeeds();
        let inputs = grid.block_files();
        grid.admin.run("gleaner worker resume pc0").succeeds();
        wait_until("some tasks finish", || (grid.finished(id) > 1).then_some(()));
        grid.clients[0].0 = None;
        let found_before = damage_found(&grid);
        for file in grid.block_files().iter().filter(|file| !inputs.contains(file)) {
            // In the content, or in the hashes at the end.
            let reach = if random.bool() { 32 } else { u64::MAX };
            flip(file, |bytes| bytes - 1 - random.u64(..bytes.min(reach)));
        }
        grid.start_client(0, "");
        let fetch = grid.admin.run(&format!("gleaner job fetch {id} --wait"));
        // A result that nobody reads before the job ends cannot be made again.
        if fetch.code == Some(0) {
            workload.take_output(&grid.admin);
            mended.extend((damage_found(&grid) > found_before).then_some(workload.name));
        } else {
            fetch.fails(1, "the result was damaged");
            // A sweep still gives the tasks that are intact, and lists the others as failed.
            assert!(["sweep", "pairs"].contains(&workload.name) || !grid.admin.path("out").exists());
            Workload::remove_output(&grid.admin);
        }
        grid.admin.run(&format!("gleaner job forget {id}")).succeeds();
        wait_until("no block is left", || grid.block_files().is_empty().then_some(()));
    }
    println!("mended: {mended:?}");
    assert!(!mended.is_empty());
}

#[test]
fn a_damaged_shipped_file_or_hash_on_the_coordinator_fails_the_job_by_name() {
    let mut grid = Grid::start(0);
    grid.admin.write("data", "precious");
    grid.admin.run("gleaner run --detach --file data -- cat data").succeeds();
    flip_text(grid.block_files(), "precious");
    grid.admin.pipe(b"b\na\n", "gleaner sort --detach").succeeds();
    flip(grid.block_files().last().unwrap(), |bytes| bytes - 1).unwrap();
    grid.add_client("");
    for job in 1..=2 {
        let fetch = grid.admin.run(&format!("gleaner job fetch {job} --wait"));
        assert!(fetch.stdout.is_empty());
        fetch.fails(1, "an input was damaged");
    }
}

#[test]
fn a_damaged_result_in_a_pack_is_made_again_while_its_sweep_runs_and_named_afterwards() {
    let (grid, gate) = Grid::with_gate();
    // Shorter tasks would be queued on the PC, where the third could overtake the second.
    grid.admin
        .script("task.sh", &format!("sleep 0.1; [ $1 != 3 ] || {{ {}; }}; printf '%s-%s\\n' result $1", gate.line()));
    grid.admin.run("gleaner run --array 1-3 --detach -- ./task.sh {}").succeeds();
    wait_until("two tasks finish", || (grid.finished(1) == 2).then_some(()));
    flip_text(grid.block_files(), "result-2");
    let fetch = grid.admin.start("gleaner job fetch 1 --wait");
    grid.coordinator.as_ref().unwrap().wait_for_message("is damaged");
    gate.open();
    assert_eq!(fetch.finish().text(), "result-1\nresult-2\nresult-3\n");

    flip_text(grid.block_files(), "result-3");
    let fetch = grid.admin.run("gleaner job fetch 1");
    assert_eq!(fetch.stdout, b"result-1\nresult-2\n");
    fetch.fails(1, "the result was damaged");
}

#[test]
fn any_number_of_damaged_results_are_passed_over() {
    let grid = Grid::start(1);
    grid.admin.script("task.sh", "printf '%s-%s\\n' result $1");
    grid.admin.run("gleaner run --array 1-9 -- ./task.sh {}").succeeds();
    (1..=8).for_each(|task| flip_text(grid.block_files(), &format!("result-{task}")));
    let fetch = grid.admin.run("gleaner job fetch 1");
    assert_eq!(fetch.stdout, b"result-9\n");
    fetch.fails(1, "the result was damaged");
}

#[test]
fn a_task_whose_checkpoint_is_damaged_starts_afresh() {
    let (mut grid, gate) = Grid::with_gate();
    let save = r#"printf '%s-%s' half done > "$GLEANER_CHECKPOINT""#;
    grid.admin
        .script("task.sh", &format!(r#"cat "$GLEANER_CHECKPOINT" 2>/dev/null; {save}; {}; echo afresh"#, gate.line()));
    let run = grid.admin.start("gleaner run -- ./task.sh");
    run.wait_for_message("safe to disconnect");
    wait_until("the checkpoint arrives", || (grid.job(1)["bytes_from_workers"].as_u64() >= Some(9)).then_some(()));
    let client = grid.clients[0].0.take().unwrap();
    client.signal(Signal::TERM);
    client.finish().succeeds();
    flip_text(grid.block_files(), "half-done");
    gate.open();
    grid.start_client(0, &gate.option());
    assert_eq!(run.finish().text(), "afresh\n");
}

#[test]
fn a_damaged_block_in_a_cache_is_fetched_again() {
    let (grid, gate) = Grid::with_gate();
    let net = r#"
        [places]
        start = { type = "file", input = true }
        again = "file"
        end = { type = "file", output = true }
        [transitions.pause]
        take = "start"
        run = "./pause.sh {start}"
        give.again = "start"
        [transitions.show]
        take = "again"
        run = "cat {again}"
        give.end = "rename(stdout, 'copy')"
    "#;
    grid.admin.write("net.toml", net);
    grid.admin.write("data", "precious");
    grid.admin.script("pause.sh", &gate.line());
    let run = grid.admin.start("gleaner flow run net.toml --input start=data -o out");
    gate.wait_for(1);
    flip_text(grid.cached_files().into_iter().filter(|path| !path.ends_with("data")).collect(), "precious");
    gate.open();
    run.finish().succeeds();
    assert_eq!(grid.admin.text("out/end/copy"), "precious");
}

#[test]
fn damaged_unpacked_files_are_fetched_again() {
    let (grid, gate) = Grid::with_gate();
    let unpacked = || grid.cached_files().into_iter().filter(|path| path.ends_with("root/data")).collect();
    grid.admin.write("kit/data", "precious");
    grid.admin.script("task.sh", &format!("cat kit/data; {}", gate.line()));
    let run = grid.admin.start("gleaner run --array 1-6 --archive kit -- ./task.sh");
    gate.wait_for(1);
    flip_text(unpacked(), "precious");
    gate.open();
    assert_eq!(run.finish().text(), "precious".repeat(6));

    // An environment that is too large to be read for each task is read for each job.
    grid.admin.write("kit/ballast", vec![0; 2_000_000]);
    for _ in 0..2 {
        assert_eq!(grid.admin.run("gleaner run --array 1-2 --archive kit -- ./task.sh").text(), "precious".repeat(2));
        flip_text(unpacked(), "precious");
    }
}
