//! Each kind of job, on whatever cluster the rig gives.

use crate::{cluster, processes, start_with};
use gleaner_tests::{Desk, Sample, counts, program, wait_until, words};

const SMALL: &str = "--node-memory 64M";

fn leaves_only(desk: &Desk, names: &[&str]) {
    wait_until("nothing is left", || (processes(desk).is_empty() && desk.listing() == names).then_some(()));
}

#[test]
fn a_sort_goes_from_node_to_node_and_never_through_the_head() {
    let (desk, sample) = (Desk::default(), Sample::new("lines", 3_000_000));
    desk.write("in", &sample.input);
    let outcome = desk.run(&format!("{} {SMALL} sort in -o out --json", cluster()));
    let transport = if cluster().contains("rdma") { "over RDMA" } else { "tier of" };
    assert!(outcome.stderr.contains(transport), "{}", outcome.stderr);
    let status = outcome.json();
    assert_eq!((&status["bytes_to_workers"], &status["bytes_from_workers"]), (&0.into(), &0.into()));
    assert!(desk.read("out") == sample.sorted);
    assert!(
        desk.pipe(&sample.input, &format!("{} {SMALL} sort --plan tournament --blocks 3", cluster())).succeeds()
            == sample.sorted
    );
    leaves_only(&desk, &["in", "out"]);
}

#[test]
fn word_count_is_right_when_it_spills() {
    let (desk, text) = (Desk::default(), words(4_000_000));
    desk.write("in", &text);
    desk.run(&format!("{} --node-memory 1M wordcount in -o out", cluster())).succeeds();
    assert!(desk.text("out") == counts(&text));
}

#[test]
fn a_streaming_job_ships_its_script_and_nodes_write_its_parts() {
    let desk = Desk::default();
    (0..4).for_each(|file| desk.write(&format!("in/{file}"), "b\na\nc\n".repeat(3000)));
    desk.write("count.sh", "#!/bin/sh\nuniq -c | tr -d ' \\t'\n");
    desk.run(&format!(
        "{} {SMALL} mapreduce -file count.sh -input in -output out -reducer count.sh -numReduceTasks 3",
        cluster()
    ))
    .succeeds();
    let parts: String = (0..3).map(|part| desk.text(&format!("out/part-0000{part}"))).collect();
    assert_eq!(parts, "12000b\t\n12000c\t\n12000a\t\n");
    leaves_only(&desk, &["count.sh", "in", "out"]);
}

#[test]
fn a_whole_hadoop_or_gleaner_command_may_follow() {
    let desk = Desk::default();
    desk.write("in", "b\t1\na\t2\n");
    let starts =
        ["/opt/hadoop/bin/hadoop jar /lib/streaming.jar", "mapred streaming", "gleaner mapreduce streaming.jar"];
    for (number, start) in starts.iter().enumerate() {
        desk.run(&format!("{} {SMALL} {start} -D a=b -input in -output {number} -mapper cat", cluster())).succeeds();
        assert_eq!(desk.text(&format!("{number}/part-00000")), "a\t2\nb\t1\n");
    }
}

#[test]
fn a_sweep_uses_every_node_with_the_users_environment_and_files() {
    let desk = Desk::default();
    desk.write("shared", "seen");
    desk.script("task.sh", r#"echo "$MODULE $(cat "$1")"; seq 20000 > large; [ $GLEANER_TASK_ID != 7 ]"#);
    let line = format!("{} {SMALL} run --array 1-12 -o out -- ./task.sh {}", cluster(), desk.path("shared").display());
    start_with(&desk, &line, ("MODULE", "loaded")).finish().fails(1, "1 of 12 tasks failed");
    assert!((1..=12).all(|task| desk.text(&format!("out/{task}/stdout")) == "loaded seen\n"));
    assert!(desk.text("out/12/large").ends_with("\n20000\n"));
    let workers = desk.column("out", "worker");
    assert!(workers.iter().any(|worker| *worker != workers[0]), "{workers:?}");
}

#[test]
fn a_nets_programs_hand_data_on_through_the_tier() {
    let desk = Desk::default();
    let net = r#"
        [places]
        count = { type = "int", input = true }
        object = "string"
        numbers = "file"
        sum = { type = "int", output = true }
        sorted = { type = "file", output = true }
        [transitions.fill]
        take = "count"
        run = "SQUARES fill {count}"
        give.object = "text"
        [transitions.add]
        take = "object"
        run = "SQUARES sum {object}"
        give = { sum = "int(text)", numbers = "stdout" }
        [transitions.sort]
        take = "numbers"
        job = "sort"
        give.sorted = "stdout"
    "#;
    desk.write("net.toml", net.replace("SQUARES", program("examples/squares").to_str().unwrap()));
    // Its 12 MB are more than one node has.
    desk.run(&format!("{} --node-memory 8M flow run net.toml -i count=1500000 -o out", cluster())).succeeds();
    let sum: u64 = (0..1_500_000u64).map(|number| number * number).sum();
    assert!(desk.text("out/outputs.json").contains(&sum.to_string()));
    assert_eq!(desk.text("out/sorted/stdout"), format!("{sum}\n"));
}
