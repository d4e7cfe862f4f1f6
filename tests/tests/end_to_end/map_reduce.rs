//! Word count, Streaming jobs and users' own, embedded and on a grid.

use gleaner_tests::{Desk, Grid, Process, counts, in_both_modes, wait_until, words};

#[test]
fn word_count_is_right_at_any_size_memory_and_fan_in() {
    in_both_modes(|desk| {
        for bytes in [0, 100, 6_000_000] {
            let text = words(bytes);
            desk.write("in/a.txt", &text);
            desk.shell("gzip -c in/a.txt > in/b.gz");
            desk.write_compressed("in/c.bz2", &text);
            let expected = counts(&[&*text; 3].join("\n"));
            assert!(desk.run("gleaner wordcount in").text() == expected);
            let mut merging = desk.command("gleaner wordcount in --memory 16M -o out");
            merging.env("GLEANER_FAN_IN", "2");
            Process::start(merging).finish().succeeds();
            assert!(desk.text("out") == expected);
        }
    });
}

#[test]
fn a_streaming_job_has_hadoops_layout_counters_and_settings() {
    in_both_modes(|desk| {
        let text = words(300_000);
        desk.write("in/a.txt", &text);
        desk.write("in/_SUCCESS", "skipped");
        desk.shell("head -n 100 in/a.txt | gzip > in/b.gz; sed -i 1,100d in/a.txt");
        desk.write(
            "words.sh",
            "#!/bin/sh\necho reporter:counter:Mine,Maps,1 >&2\ntr -s ' \\t\\r' '\\n' | sed -n \"/./s/$/\\t$ONE/p\"\n",
        );
        desk.script("sum.sh", r#"awk -F'\t' '$1 != key { if (NR > 1) print key "\t" sum; key = $1; sum = 0 } { sum += $2 } END { if (NR) print key "\t" sum }'"#);
        let line = "gleaner mapreduce -files words.sh -input in -output out -mapper words.sh -combiner ./sum.sh \
            -reducer ./sum.sh -numReduceTasks 3 -cmdenv ONE=1 -D mapred.output.compress=true \
            -D mapred.output.compression.codec=org.apache.hadoop.io.compress.GzipCodec --json";
        let status = desk.run(line).json();
        assert_eq!(status["counters"]["Mine"]["Maps"], 2);
        assert_eq!(status["counters"]["Map-Reduce Framework"]["Reduce output records"], counts(&text).lines().count());
        assert_eq!(desk.shell("ls out"), "_SUCCESS\npart-00000.gz\npart-00001.gz\npart-00002.gz\n");
        assert!(desk.shell("zcat out/part* | sort") == counts(&text));
        desk.run(line).fails(2, "already exists");
        desk.run("gleaner mapreduce -input in -output new -inputformat SequenceFileInputFormat")
            .fails(2, "SequenceFileInputFormat");
    });
}

#[test]
fn mappers_get_their_own_file_their_lines_and_an_archive() {
    in_both_modes(|desk| {
        desk.write("in/a", "1\n2\n3\n");
        desk.write("in/b", "4");
        desk.write("pack/inner/name", "packed");
        desk.shell("tar czf pack.tgz -C pack inner");
        desk.script(
            "map.sh",
            r#"echo "${mapreduce_map_input_file##*/} $(cut -f2 | tr -d '\n') $(cat lib/inner/name)""#,
        );
        desk.run(
            "gleaner mapreduce -archives pack.tgz#lib -D mapred.line.input.format.linespermap=2 -input in -output out \
            -inputformat org.apache.hadoop.mapred.lib.NLineInputFormat -mapper ./map.sh -numReduceTasks 0",
        )
        .succeeds();
        assert_eq!(desk.shell("cat out/part-0000[012]"), "a 12 packed\t\na 3 packed\t\nb 4 packed\t\n");
    });
}

#[test]
fn a_mapper_that_crashes_or_never_reads_and_one_enormous_key_end_cleanly() {
    in_both_modes(|desk| {
        desk.write("in", "key\tvalue\n".repeat(1_500_000));
        desk.script("crash.sh", "head -n 1; echo out of cheese >&2; kill -SEGV $$");
        let outcome = desk.run("gleaner mapreduce --input in --output out --mapper ./crash.sh --reducer cat");
        assert!(outcome.stderr.contains("crash.sh") && outcome.stderr.contains("signal 11"), "{}", outcome.stderr);
        outcome.fails(1, "| out of cheese");
        assert!(!desk.path("out").exists());
        desk.run("gleaner mapreduce --input in --output deaf --mapper true --reducer cat").succeeds();
        assert_eq!(desk.text("deaf/part-00000"), "");
        desk.script("count.sh", "wc -l");
        desk.run("gleaner mapreduce --input in --output one --reducer ./count.sh --memory 16M").succeeds();
        assert_eq!(desk.text("one/part-00000"), "1500000\t\n");
    });
}

#[test]
fn a_workflow_runs_word_count_and_streaming_on_its_files() {
    in_both_modes(|desk| {
        let text = words(200_000);
        desk.write("in/a.txt", &text);
        desk.shell("gzip -c in/a.txt > in/b.gz");
        let net = r#"
            [places]
            texts = { type = "list<file>", input = true }
            counts = "file"
            lines = "file"
            [transitions.count]
            take = "texts"
            job = "wordcount"
            input = "texts"
            give.counts = "stdout"
            [transitions.lines]
            take = "counts"
            job = "mapreduce --mapper 'cut -f2' --reducer 'wc -l'"
            give.lines = "concat([counts, stdout])"
        "#;
        desk.write("net.toml", net);
        let expected = counts(&[&*text; 2].join("\n"));
        assert!(
            desk.run("gleaner flow run net.toml --input texts=in").text()
                == format!("{expected}{}\t\n", expected.lines().count())
        );
    });
}

#[test]
fn the_rust_examples_give_the_same_in_both_modes() {
    in_both_modes(|desk| {
        desk.write("a.txt", "red fish\nblue fish\n");
        desk.write("b.txt", "red sky\n");
        desk.run("examples/inverted_index a.txt b.txt index").succeeds();
        assert_eq!(desk.text("index"), "blue\ta.txt:9\nfish\ta.txt:0 a.txt:9\nred\ta.txt:0 b.txt:0\nsky\tb.txt:0\n");
        desk.write("people", "2\tBo\n1\tAda\n");
        desk.write("orders", "1\tink\n3\tcup\n2\tpen\n1\tmap\n");
        assert_eq!(desk.run("examples/join people orders -").text(), "1\tAda\tink\n1\tAda\tmap\n2\tBo\tpen\n");
        desk.write("orders", "1\tink\nragged\n");
        desk.run("examples/join people orders -").fails(1, "the row has only one column");
        desk.write("long", "word".repeat(100_000));
        let within = |size| {
            desk.command("examples/word_count long -")
                .env("GLEANER_LOCAL", "1")
                .env("GLEANER_MEMORY", size)
                .output()
                .unwrap()
        };
        assert!(within("64M").status.success());
        assert!(String::from_utf8_lossy(&within("1M").stderr).contains("one core's memory"));
        assert!(String::from_utf8_lossy(&within("much").stderr).contains("GLEANER_MEMORY"));
    });
}

#[test]
fn word_count_survives_a_restart_and_the_loss_of_every_run() {
    let mut grid = Grid::start(0);
    let text = words(20_000_000);
    grid.admin.write("in", &text);
    grid.admin.run("gleaner wordcount in -o out --detach").succeeds();
    let inputs = grid.block_files();
    grid.add_client("");
    wait_until("maps finish", || (grid.finished(1) >= 3).then_some(()));
    grid.clients[0].0 = None;
    let is_running = grid.job(1)["state"] == "running";
    grid.coordinator = None;
    for run in grid.block_files().iter().filter(|file| is_running && !inputs.contains(file)) {
        std::fs::remove_file(run).unwrap();
    }
    grid.start_coordinator();
    grid.start_client(0, "");
    grid.admin.run("gleaner job fetch 1").succeeds();
    assert!(grid.admin.text("out") == counts(&text));
}

#[test]
fn a_retry_finds_a_mended_script_however_it_was_named() {
    let grid = Grid::start(1);
    let (desk, absolute) = (&grid.admin, grid.admin.path("src/map.sh").display().to_string());
    desk.write("in", "line\n");
    let spellings = [
        vec!["-file", "src/map.sh", "-mapper", "map.sh"],
        vec!["-files", "src/map.sh#m", "-mapper", "m"],
        vec!["-mapper", "src/map.sh"],
    ];
    let by_interpreter = format!("sh {absolute}");
    for (job, flags) in (1..).zip(spellings.into_iter().chain([vec!["-mapper", &by_interpreter]])) {
        desk.write("src/map.sh", "#!/bin/sh\nexit 7\n");
        let mut command = desk.command(&format!("gleaner mapreduce -input in -output out{job}"));
        command.args(flags);
        Process::start(command).finish().fails(1, "exit status 7");
        desk.write("src/map.sh", "#!/bin/sh\ncat\n");
        desk.run(&format!("gleaner job retry {job} --file src/map.sh")).succeeds();
        assert_eq!(desk.text(&format!("out{job}/part-00000")), "line\t\n");
    }
}

#[test]
fn words_on_one_huge_line_need_little_memory() {
    let (desk, text) = (Desk::default(), words(6_000_000).replace('\n', " "));
    desk.write("in", &text);
    assert!(desk.run("gleaner wordcount in --memory 4M").text() == counts(&text));
}

#[test]
fn what_a_killed_job_leaves_goes_with_the_next() {
    let desk = Desk::default();
    desk.write("in", "line\n");
    desk.script("wait.sh", &format!("touch {}; sleep 600", desk.path("started").display()));
    let killed = desk.start("gleaner mapreduce -input in -output out -reducer ./wait.sh");
    wait_until("it reduces", || desk.path("started").exists().then_some(()));
    desk.run("gleaner mapreduce -input in -output beside").succeeds();
    assert_eq!(desk.path("").read_dir().unwrap().count(), 5);
    drop(killed);
    desk.run("gleaner mapreduce -input in -output out").succeeds();
    wait_until("nothing else is left", || {
        (desk.listing() == ["beside", "in", "out", "started", "wait.sh"]).then_some(())
    });
}
