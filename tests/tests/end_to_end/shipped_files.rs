//! The files that a task finds in its folder, and those that come back from it.

use gleaner_tests::{Desk, Grid, in_both_modes, wait_until};

#[test]
fn a_tasks_own_file_hides_no_shipped_one() {
    in_both_modes(|desk| {
        ["data/a", "data/b", "other/data/a"].into_iter().for_each(|name| desk.write(name, name));
        for option in ["--file", "--archive"] {
            let line = format!("gleaner run --each-file data/a {option} data -- cat {{}} data/b");
            assert_eq!(desk.run(&line).text(), "data/adata/b");
        }
        desk.run("gleaner run --each-file data/a --file other/data -- cat").fails(2, "would both be called data/a");
    });
}

#[test]
fn files_go_out_and_only_regular_files_come_back() {
    in_both_modes(|desk| {
        desk.write("data/deep/shared", "shared\n");
        desk.write("in/a b.txt", "first\n");
        desk.write("in/sub/c.txt", vec![b'c'; 100_000]);
        let body = r#"ls -A | tr '\n' ' '; mkdir made; cat data/deep/shared "$1" > made/both; echo mine > stdout
            ln -s /etc/passwd link; ln -s /etc folder; mkfifo pipe; echo "$OMP_NUM_THREADS" >&2"#;
        desk.script("task.sh", body);
        desk.run("gleaner run --each-file in --file data -o out -- ./task.sh {}").succeeds();
        assert_eq!(desk.text("out/1/made/both"), "shared\nfirst\n");
        assert_eq!(desk.read("out/2/made/both").len(), 100_007);
        assert_eq!((desk.text("out/2/stdout"), desk.text("out/2/stderr")), ("data in task.sh ".into(), "1\n".into()));
        let mut names: Vec<_> =
            desk.path("out/1").read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
        names.sort();
        assert_eq!(names, ["made", "stderr", "stdout", "stdout.file"]);
        assert_eq!(desk.column("out", "file"), ["in/a b.txt", "in/sub/c.txt"]);

        desk.write("out/notes", "kept");
        desk.run("gleaner run -o out -- true").succeeds();
        assert!(desk.path("out/notes").exists() && !desk.path("out/2").exists() && !desk.path("out/1/made").exists());
        let unasked = desk.run("gleaner run -- touch made");
        assert!(unasked.stderr.contains("tasks wrote files"), "{}", unasked.stderr);
    });
}

#[test]
fn a_task_finds_only_the_folders_of_its_own_file_whatever_the_last_did_to_them() {
    let desk = Desk::default();
    let deeds = [":", "touch in/a/left", ":", "mkdir in/a/b/more", ":", "chmod 700 in/a", ":", "rm -r in; ln -s . in"];
    let files = deeds.iter().enumerate().map(|(number, deed)| (format!("in/a/b/{number}"), *deed));
    let files: Vec<_> = files.chain(["in/a/b/9", "in/a/c/1", "in/d"].map(|name| (name.into(), ":"))).collect();
    files.iter().for_each(|(name, deed)| desk.write(name, deed));
    desk.script("task.sh", "find in; [ $(find in -type d -printf '%m\\n' | uniq | wc -l) = 1 ] && . ./$1");
    desk.run("gleaner run --threads 1 --each-file in -o out -- ./task.sh {}").succeeds();
    for ((name, _), number) in files.iter().zip(1..) {
        let ends = name.match_indices('/').map(|(end, _)| end).chain([name.len()]);
        assert_eq!(
            desk.text(&format!("out/{number}/stdout")),
            ends.map(|end| format!("{}\n", &name[..end])).collect::<String>()
        );
    }
    assert!(desk.path("out/2/in/a/left").exists());
}

#[test]
fn shipped_files_are_plain_files_that_no_task_can_spoil() {
    in_both_modes(|desk| {
        desk.write("in/data", "12345");
        desk.write("in/other", "kept");
        desk.script(
            "look.sh",
            r#"find in -type f | sort; wc -c < in/data; ls "$(dirname "$(readlink -f "$0")")"
            echo more >> in/data; rm in/other; touch in/new; chmod 0 in/new in"#,
        );
        desk.run("gleaner run --array 1-5 --file in -o out -- ./look.sh").succeeds();
        for task in 1..=5 {
            assert_eq!(desk.text(&format!("out/{task}/stdout")), "in/data\nin/other\n5\nin\nlook.sh\n");
            assert_eq!(desk.text(&format!("out/{task}/in/data")), "12345more\n");
            assert!(
                desk.path(&format!("out/{task}/in/new")).exists()
                    && !desk.path(&format!("out/{task}/look.sh")).exists()
            );
        }
        desk.run("gleaner run --each-file in/data -o out -- gzip").succeeds();
        assert!(desk.path("out/1/in/data.gz").exists() && !desk.path("in/new").exists());
        assert_eq!((desk.text("in/data"), desk.text("in/other")), ("12345".into(), "kept".into()));
    });
}

#[test]
fn an_archive_of_any_kind_is_on_the_path() {
    in_both_modes(|desk| {
        std::fs::create_dir_all(desk.path("kit/bin")).unwrap();
        desk.script("kit/bin/real", "echo from the kit");
        desk.shell("ln -s real kit/bin/tool; tar czf nested.tar.gz kit; tar cf flat.tar -C kit .");
        for (archive, program) in [("kit", "tool"), ("nested.tar.gz", "kit/bin/tool"), ("flat.tar#env", "env/bin/tool")]
        {
            assert_eq!(desk.run(&format!("gleaner run --archive {archive} -- {program}")).text(), "from the kit\n");
        }
        assert_eq!(desk.listing(), ["flat.tar", "kit", "nested.tar.gz"]);
    });
}

#[test]
fn a_shipped_file_moves_once_to_a_worker_and_an_environment_stays_for_the_next_job() {
    let mut grid = Grid::start(0);
    grid.add_client("--cores 3");
    let mut noise = vec![0; 1_000_000];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    grid.admin.write("kit/noise", noise);
    let megabytes = |option: &str| {
        let job =
            grid.admin.run(&format!("gleaner run --array 1-30 {option} kit -o out --json -- test -s kit/noise")).json();
        job["bytes_to_workers"].as_u64().unwrap() / 1_000_000
    };
    assert_eq!([megabytes("--file"), megabytes("--file")], [1, 1]);
    wait_until("the job's files are erased", || grid.cached_files().is_empty().then_some(()));
    assert_eq!([megabytes("--archive"), megabytes("--archive")], [1, 0]);
}

#[test]
fn a_folder_is_whole_whichever_of_its_parts_are_shipped_before_or_after_it() {
    in_both_modes(|desk| {
        ["in/a", "in/deep/b", "in/deep/c"].into_iter().for_each(|name| desk.write(name, name));
        for part in ["in/a", "in/deep", "in/deep/b"] {
            for files in [format!("{part} --file in"), format!("in --file {part}")] {
                let line = format!("gleaner run --array 1-3 --file {files} -- cat in/a in/deep/b in/deep/c");
                assert_eq!(desk.run(&line).text(), "in/ain/deep/bin/deep/c".repeat(3), "{files}");
            }
        }
    });
}

#[test]
fn a_copy_shows_nothing_of_the_files_before_it() {
    in_both_modes(|desk| {
        for (number, bytes) in [70_000, 5000, 0, 9, 200_000, 4096, 4095].into_iter().enumerate() {
            desk.write(&format!("in/{number}"), number.to_string().repeat(bytes));
        }
        desk.script("look.sh", r#"for file; do cksum <"$file"; test ! -x "$file" || echo runs; done"#);
        desk.shell("chmod +x in/1 in/5 in/6");
        assert_eq!(
            desk.run("gleaner run --threads 1 --each-file in -- ./look.sh {}").text(),
            desk.shell("./look.sh in/*")
        );
        let pairs = "for a in $(seq 0 5); do for b in $(seq $((a + 1)) 6); do ./look.sh in/$a in/$b; done; done";
        assert_eq!(desk.run("gleaner pairs --threads 1 in -- ./look.sh {a} {b}").text(), desk.shell(pairs));
    });
}
