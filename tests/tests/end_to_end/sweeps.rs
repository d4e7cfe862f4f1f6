//! `gleaner run` and `gleaner pairs`, which behave alike embedded and on a grid.

use gleaner_tests::{Desk, Grid, in_both_modes, wait_until};

#[test]
fn output_comes_in_task_order_and_values_stay_literal() {
    in_both_modes(|desk| {
        assert_eq!(desk.run("gleaner run -- echo alone").text(), "alone\n");
        let expected: String = (0..300).map(|row| format!("{}:{}\n", row + 1, 10 + 3 * row)).collect();
        assert_eq!(desk.run("gleaner run --array 10-907:3 -- echo {id}:{}").text(), expected);
        desk.write("list", "\u{feff}$(touch x); *\r\n\r\n{id} {}\r\n-n 'q'\r\n");
        assert_eq!(desk.run("gleaner run --each-line list -- printf [%s]").text(), "[$(touch x); *][{id} {}][-n 'q']");
        desk.write("table.csv", "alpha;the name\r\n1;x y\r\n;\r\n2;z\r\n");
        assert_eq!(desk.run("gleaner run --table table.csv --env A={alpha} -- printenv A").text(), "1\n2\n");
        assert_eq!(
            desk.run("gleaner run --each-line list --sample 1 --dry-run -- echo").text(),
            "echo '$(touch x); *'\n"
        );
        assert_eq!(desk.run("gleaner run --array 1-1000000 --sample 2 -- echo {}").text(), "1\n2\n");
        assert_eq!(desk.run("gleaner run -- seq 300000").text().lines().count(), 300_000);
        assert_eq!(desk.listing(), ["list", "table.csv"]);
    });
}

#[test]
fn mistakes_are_refused_before_anything_runs() {
    in_both_modes(|desk| {
        desk.write("ragged.csv", "a,b\n1,2\n3\n");
        desk.write("table.csv", "alpha,b\n1,2\n");
        desk.write("plain.sh", "echo");
        desk.write("crlf.sh", "#!/bin/sh\r\n");
        desk.write("mine/1/precious", "");
        for (arguments, message) in [
            ("-- no-such-program", "there is no program no-such-program"),
            ("-- ./missing", "there is no program ./missing"),
            ("-- ./plain.sh", "chmod +x"),
            ("-- ./crlf.sh", "Windows line ends"),
            ("--program windows=/bin/true -- true", "a program for linux"),
            ("--file missing -- true", "cannot ship missing"),
            ("--archive plain.sh -- true", "cannot read the archive plain.sh"),
            ("--array 9-1 -- true", "9-1"),
            ("--table ragged.csv -- true", "ragged.csv"),
            ("--table table.csv -- echo {Alpha}", "{alpha}"),
            ("--table table.csv -- echo {gamma}", "gamma"),
            ("--array 1-2 -- sh -c {}", "\"$1\""),
            ("--collect -- true", "needs -o"),
            ("-o mine -- true", "is in the way"),
        ] {
            desk.run(&format!("gleaner run {arguments}")).fails(2, message);
        }
        let jobs = desk.run("gleaner jobs --json");
        assert!(jobs.code == Some(2) || jobs.line() == "[]");
    });
}

#[test]
fn an_interrupted_run_keeps_what_has_ended_beside_the_old_results() {
    let desk = Desk::default();
    desk.run("gleaner run -o out -- echo old").succeeds();
    desk.script(
        "task.sh",
        &format!("echo $1; if [ $1 = 3 ]; then touch {}; sleep 600; fi", desk.path("begun").display()),
    );
    let run = desk.start("gleaner run --array 1-4 --threads 1 -o out -- ./task.sh {}");
    wait_until("the third task begins", || desk.path("begun").exists().then_some(()));
    run.signal(rustix::process::Signal::TERM);
    run.finish().fails(130, "the 2 of 4 tasks that had ended");
    assert_eq!(desk.column("out.interrupted-1", "state"), ["finished", "finished", "cancelled", "cancelled"]);
    assert_eq!((desk.text("out/1/stdout"), desk.listing().len()), ("old\n".into(), 4));
}

#[test]
fn a_closed_standard_error_loses_nothing() {
    in_both_modes(|desk| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(desk.command("gleaner run -o out -- false").stderr(writer).status().unwrap().code(), Some(1));
        assert_eq!(desk.column("out", "state"), ["failed"]);
    });
}

#[test]
fn answers_are_collected_and_no_cell_is_a_formula() {
    in_both_modes(|desk| {
        desk.write("table.csv", "x,note\n-2,=1+1\n3,@cmd\n");
        desk.script("task.sh", r#"echo working; echo "{\"square\": $(($1 * $1)), \"word\": \"+a\"}""#);
        let job = desk.run("gleaner run --table table.csv -o out --collect --json -- ./task.sh {x}").json();
        assert_eq!(job["tasks"]["finished"], 2);
        let expected =
            [("x", ["-2", "3"]), ("note", ["'=1+1", "'@cmd"]), ("square", ["4", "9"]), ("word", ["'+a", "'+a"])];
        for (name, cells) in expected.into_iter().chain([("state", ["finished"; 2]), ("exit_status", ["0"; 2])]) {
            assert_eq!(desk.column("out", name), cells);
        }
    });
}

#[test]
fn failures_are_grouped_by_cause_and_alike_ones_stop_the_job_early() {
    in_both_modes(|desk| {
        desk.script("task.sh", "case $1 in 2|4) echo oops $1 >&2; exit 3;; 5) sleep 600;; 6) kill -9 $$;; esac");
        // On a busy machine, a quick task at the lowest priority may time out too.
        let outcome = wait_until("only the slow task times out", || {
            let outcome = desk.run("gleaner run --array 1-6 --timeout 0.5 --retries 0 -o out -- ./task.sh {}");
            outcome.stderr.contains("timed out after 500ms (5)").then_some(outcome)
        });
        for line in ["2 tasks failed: exit status 3 (2, 4)", "| oops 2", "signal 9 (6)"] {
            assert!(outcome.stderr.contains(line) && !outcome.stderr.contains("oops 4"), "{}", outcome.stderr);
        }
        outcome.fails(1, "4 of 6 tasks failed");
        assert_eq!(desk.column("out", "exit_status"), ["0", "3", "0", "3", "", ""]);

        desk.run("gleaner run --array 1-5000 -o out -- false").fails(1, "first 20 tasks all failed alike");
        assert_eq!(desk.column("out", "state").iter().filter(|state| *state == "cancelled").count(), 4980);
        let retried = desk.run("gleaner run --retries 3 -o out --json -- false").stdout;
        assert_eq!(serde_json::from_slice::<serde_json::Value>(&retried).unwrap()["tasks"]["retried"], 3);
        desk.write("data", "");
        desk.run("gleaner run -- cat data").fails(1, "add --file data");
    });
}

#[test]
fn every_pair_runs_in_order() {
    in_both_modes(|desk| {
        ["a", "b", "c", "d"].iter().for_each(|name| desk.write(&format!("in/{name}"), name));
        assert_eq!(desk.run("gleaner pairs in -- cat {a} {b}").text(), "abacadbcbdcd");
        assert_eq!(desk.run("gleaner pairs in --sample 2 -- cat").text(), "abac");
        desk.run("gleaner pairs in/a in/a -- cat").fails(2, "found 1");
    });
}

#[test]
fn a_failed_job_is_mended_and_only_its_failed_tasks_run_again() {
    let grid = Grid::start(1);
    let desk = grid.submitter();
    desk.script("task.sh", "echo old; echo why >&2; test $1 != 2");
    desk.run("gleaner run --array 1-3 -o out -- ./task.sh {}").fails(1, "gleaner job retry 1");
    assert_eq!(
        desk.run("gleaner job logs 1 --failed").text(),
        "== task 2 failed on pc0: exit status 1\nold\n-- standard error\nwhy\n"
    );
    desk.run("gleaner job wait 1").fails(1, "| why");
    grid.admin.run("gleaner job retry 1").fails(1, "only the submitter");
    desk.script("task.sh", "cat forgotten");
    desk.write("forgotten", "new\n");
    desk.run("gleaner job retry 1 --file task.sh --file forgotten").succeeds();
    assert_eq!(desk.run("gleaner job fetch 1 -o -").text(), "old\nnew\nold\n");
    assert_eq!(desk.column("out", "state"), ["finished"; 3]);
    desk.run("gleaner job retry 1").fails(2, "no task that can be tried again");
    desk.write("inputs/one", "bad");
    desk.run("gleaner run --each-file inputs -- grep good").fails(1, "exit status 1");
    desk.write("inputs/one", "good");
    assert_eq!(desk.run("gleaner job retry 2 --file inputs/one").text(), "good\n");
    desk.run("gleaner job forget 1 2").succeeds();
    wait_until("no block is left", || grid.block_files().is_empty().then_some(()));
}

#[test]
fn a_running_job_shows_its_logs_and_gives_what_it_has() {
    let grid = Grid::start(2);
    grid.admin.script("task.sh", "echo begun $1; test $1 != 1 || sleep 600");
    grid.admin.run("gleaner run --array 1-3 -o out --detach -- ./task.sh {}").succeeds();
    wait_until("the log shows", || grid.admin.run("gleaner job logs 1 1").text().contains("begun 1").then_some(()));
    wait_until("the others finish", || (grid.finished(1) == 2).then_some(()));
    grid.admin.run("gleaner job fetch 1").succeeds();
    assert_eq!(grid.admin.column("out", "state"), ["pending", "finished", "finished"]);
    grid.admin.run("gleaner job cancel 1").succeeds();
    assert_eq!(grid.admin.run("gleaner job fetch 1 -o -").stdout, b"begun 2\nbegun 3\n");
}

#[test]
fn a_job_goes_only_where_it_can_run_and_says_why_it_waits() {
    let mut grid = Grid::start(1);
    let windows_program = [&b"MZ"[..], &[0; 58], &[64, 0, 0, 0], b"PE\0\0\x64\x86"].concat();
    grid.admin.write("sim.exe", windows_program);
    grid.admin.script("sim.sh", "echo on linux with $GLEANER_CORES and $CUDA_VISIBLE_DEVICES");
    grid.admin.run("gleaner run --detach -- ./sim.exe").succeeds();
    assert_eq!(grid.job(1)["reason"], "no available worker has the platform windows-x86_64");
    let run =
        grid.admin.start("gleaner run --program sim.exe --program linux=sim.sh --cores 2 --gpus 1 --needs Big -- sim");
    run.wait_for_message("no available worker has the labels big");
    grid.add_client("--cores 2 --gpus 1 --label big");
    assert_eq!(run.finish().text(), "on linux with 2 and 0\n");
    Desk::default().run("gleaner run --cores 999 -- true").fails(2, "999 cores");
}

#[test]
fn verify_accepts_what_two_pcs_agree_on() {
    let grid = Grid::start(3);
    assert_eq!(grid.admin.run("gleaner run --verify --array 1-3 -- echo {}").text(), "1\n2\n3\n");
    grid.admin.run("gleaner run --verify -- head -c 16 /dev/urandom").fails(1, "3 workers gave 3 different results");
}
