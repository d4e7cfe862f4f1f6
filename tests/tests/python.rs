//! The guide's two examples. The first needs micromamba and downloads Python and SciPy; the second needs `cc`.

use gleaner_tests::{Desk, Grid};
use std::path::Path;
use std::process::Command;

fn copy_examples(desk: &Desk) {
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/examples").read_dir().unwrap().flatten() {
        desk.write(entry.file_name().to_str().unwrap(), std::fs::read(entry.path()).unwrap());
    }
}

#[test]
fn a_scipy_script_runs_over_a_table_in_the_sandbox_and_embedded() {
    let grid = Grid::start(1);
    copy_examples(&grid.admin);
    for place in ["", "--local"] {
        let options = "--table springs.csv --python requirements.txt --file decay.py -o out --collect";
        // Not through `Desk::run`, whose patience a first download can outlast.
        let run = grid
            .admin
            .command(&format!("gleaner run {place} {options} -- python decay.py {{stiffness}} {{damping}}"))
            .status();
        assert!(run.unwrap().success());
        let table = grid.admin.text("out/results.csv");
        let answers: Vec<_> = table.lines().map(|row| row.rsplit(',').next().unwrap()).collect();
        assert_eq!(answers, ["first_crossing", "1.5708", "0.7854", "0.8548"]);
    }
}

#[test]
fn a_retry_gives_a_job_a_python_and_then_more_packages() {
    let grid = Grid::start(1);
    let desk = &grid.admin;
    desk.write("task.sh", "[ $1 = 1 ] || python -c \"import $2\"");
    desk.write("rows.csv", "n,module\n1,none\n2,cowsay\n3,tomli_w\n");
    desk.run("gleaner run --table rows.csv -- sh task.sh {n} {module}").fails(1, "2 of 3 tasks failed");
    for (requirements, finished) in [("cowsay", 2), ("cowsay\ntomli-w", 3)] {
        desk.write("requirements.txt", requirements);
        desk.command("gleaner job retry 1 --python requirements.txt").status().unwrap();
        assert_eq!(grid.job(1)["tasks"]["finished"], finished);
    }
}

#[test]
fn a_compiled_program_is_shipped_and_its_files_come_back() {
    let grid = Grid::start(2);
    copy_examples(&grid.admin);
    assert!(
        Command::new("cc")
            .args(["-O2", "-o", "walk", "walk.c"])
            .current_dir(grid.admin.path(""))
            .status()
            .unwrap()
            .success()
    );
    grid.admin.run("gleaner run --array 1-20 -o walks --collect -- ./walk {}").succeeds();
    let end = grid.admin.text("walks/20/path.txt").lines().last().unwrap().to_owned();
    assert!(grid.admin.text("walks/results.csv").trim_end().ends_with(&format!(",{end}")));
}
