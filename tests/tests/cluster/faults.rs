//! Nodes that die, runs that are ended, and too little of everything.

use crate::{nodes, processes};
use gleaner_tests::{Desk, Gate, Sample, signal, wait_until};
use rustix::process::Signal;
use std::io::{Read, Write};

/// A script that waits at the gate if the condition holds, and then does the rest.
pub fn gated_script(desk: &Desk, name: &str, condition: &str, rest: &str) -> Gate {
    let gate = Gate::default();
    desk.script(name, &format!("if {condition}; then {}; fi\n{rest}", gate.line()));
    gate
}

pub fn numbered_files(desk: &Desk) -> String {
    let file = |file: u32| (0..2000).map(|line| format!("{:05}\t{file}\n", line * 6 + file)).collect::<String>();
    (0..6).for_each(|number| desk.write(&format!("in/{number}"), file(number)));
    (0..12_000).map(|key| format!("{key:05}\t{}\n", key % 6)).collect()
}

pub fn sorted_parts(desk: &Desk, parts: u32) -> String {
    let parts: String = (0..parts).map(|part| desk.text(&format!("out/part-{part:05}"))).collect();
    let mut lines: Vec<&str> = parts.split_inclusive('\n').collect();
    lines.sort_unstable();
    lines.concat()
}

#[test]
fn the_blocks_of_a_node_that_dies_are_made_again() {
    for (stage, condition) in
        [("map", "[ $mapreduce_task_partition = 5 ]"), ("reduce", "[ $mapreduce_task_partition -ge 2 ]")]
    {
        let desk = Desk::default();
        let expected = numbered_files(&desk);
        // A mapper's lines differ from run to run, and the reducer takes that off again.
        let gate = gated_script(&desk, "gate.sh", condition, if stage == "map" { r#"sed "s/$/ $$/""# } else { "cat" });
        desk.script("trim.sh", "cut -d' ' -f1");
        let role = if stage == "map" { "-reducer ./trim.sh -mapper" } else { "-reducer" };
        let run = desk.start(&format!(
            "gleaner-cluster --nodes 3 mapreduce -input in -output out {role} ./gate.sh -numReduceTasks 8 --json"
        ));
        gate.wait_for(1);
        nodes(&desk)[..2].iter().for_each(|node| signal(*node, Signal::KILL));
        run.wait_for_message("take over its work");
        gate.open();
        assert!(run.finish().json()["tasks"]["retried"].as_u64() > Some(0));
        assert!(sorted_parts(&desk, 8) == expected);
    }
}

#[test]
fn results_that_wait_their_turn_on_a_dead_node_are_made_again() {
    for output in ["", "-o out"] {
        let desk = Desk::default();
        let gate = gated_script(
            &desk,
            "task.sh",
            "[ $1 = 1 ]",
            &format!("seq $1 9000; touch {}-$1", desk.path("done").display()),
        );
        // Tasks that state a need do not queue on a node, so none waits behind the first.
        let run = desk
            .start(&format!("gleaner-cluster --nodes 3 run --array 1-30 --task-memory 64M {output} -- ./task.sh {{}}"));
        let has_ended = |task: u32| desk.path(&format!("done-{task}")).exists();
        wait_until("the others end", || (2..=30).all(has_ended).then_some(()));
        nodes(&desk)[..2].iter().for_each(|node| signal(*node, Signal::KILL));
        gate.open();
        let printed = run.finish().text();
        let printed = if output.is_empty() {
            printed
        } else {
            (1..=30).map(|task| desk.text(&format!("out/{task}/stdout"))).collect()
        };
        assert!(
            printed == (1..=30).flat_map(|first| first..=9000).map(|number| format!("{number}\n")).collect::<String>()
        );
    }
}

#[test]
fn a_sort_survives_a_node_killed_at_any_moment() {
    let (desk, sample) = (Desk::default(), Sample::new("u64", 40_000_000));
    desk.write("in", &sample.input);
    for written_bytes in [0, 2_000_000, 8_000_000, 14_000_000] {
        let mut run = desk.start("gleaner-cluster --nodes 3 --node-memory 8M sort --format u64 in -o out");
        run.wait_for_message("tier of");
        let victim = nodes(&desk).first().copied();
        let has_written = |node: i32| {
            let counters = std::fs::read_to_string(format!("/proc/{node}/io")).unwrap_or_default();
            counters.split_whitespace().nth(3).is_none_or(|bytes| bytes.parse::<u64>().unwrap() >= written_bytes)
        };
        wait_until("it has written", || (victim.is_none_or(has_written) || run.has_ended()).then_some(()));
        victim.filter(|node| nodes(&desk).contains(node)).into_iter().for_each(|node| signal(node, Signal::KILL));
        run.finish().succeeds();
        assert!(desk.read("out") == sample.sorted);
    }
}

#[test]
fn however_a_run_ends_nothing_is_left() {
    for (ending, state) in [(Some(Signal::INT), "--state state"), (Some(Signal::TERM), ""), (None, "--state state")] {
        let desk = Desk::default();
        numbered_files(&desk);
        let gate = gated_script(&desk, "gate.sh", "true", "cat");
        let run = desk
            .start(&format!("gleaner-cluster --nodes 2 {state} mapreduce -input in -output out -reducer ./gate.sh"));
        gate.wait_for(1);
        match ending {
            Some(ending) => run.signal(ending),
            None => nodes(&desk).into_iter().for_each(|node| signal(node, Signal::KILL)),
        }
        let outcome = run.finish();
        if ending.is_none() {
            outcome.fails(1, "no node is left");
        }
        wait_until("nothing is left", || {
            (processes(&desk).is_empty() && desk.listing() == ["gate.sh", "in"]).then_some(())
        });
    }
}

#[test]
fn ten_times_the_pooled_memory_goes_to_a_thousand_reducers_with_few_open_files() {
    let mut desk = Desk::default();
    desk.launcher = ["sh", "-c", r#"ulimit -n 1024; exec "$0" "$@""#].map(String::from).into();
    let mut random = fastrand::Rng::with_seed(1);
    let mut lines: Vec<String> = (0..850_000).map(|_| format!("{:016x}\t{:082}\n", random.u64(..), 0)).collect();
    desk.write("in", lines.concat());
    let line = "gleaner-cluster --nodes 2 --node-memory 4M mapreduce -input in -output out -numReduceTasks 1000 -D mapred.map.tasks=40";
    desk.run(line).succeeds();
    lines.sort_unstable();
    assert!(sorted_parts(&desk, 1000) == lines.concat());
}

#[test]
fn strangers_get_nothing_and_no_command_line_has_the_secret() {
    let desk = Desk::default();
    let gate = gated_script(&desk, "task.sh", "true", "echo $GLEANER_TIER");
    let run = desk.start("gleaner-cluster --nodes 2 run -- ./task.sh");
    gate.wait_for(1);
    let all = processes(&desk);
    let ports: Vec<u16> = all.iter().flat_map(|(id, _)| listening_ports(*id)).collect();
    assert_eq!(ports.len(), 3);
    for port in ports {
        let (mut stream, mut answer) = (std::net::TcpStream::connect(("127.0.0.1", port)).unwrap(), Vec::new());
        stream.write_all(&[1; 64]).unwrap();
        let _ = stream.read_to_end(&mut answer);
        assert!(answer.len() <= 33, "only a challenge, not {answer:?}");
    }
    gate.open();
    let invitation = run.finish().line();
    assert!(
        invitation.len() > 64
            && all.iter().flat_map(|(_, line)| line.split(' ')).all(|word| word.len() < 24 || word.contains('/'))
    );
}

fn listening_ports(process: i32) -> Vec<u16> {
    let files = std::fs::read_dir(format!("/proc/{process}/fd")).into_iter().flatten().flatten();
    let sockets: Vec<String> =
        files.filter_map(|file| Some(file.path().read_link().ok()?.display().to_string())).collect();
    let table = std::fs::read_to_string("/proc/net/tcp").unwrap();
    let rows = table.lines().map(|row| row.split_whitespace().collect::<Vec<_>>());
    let own = rows.filter(|row| row[3] == "0A" && sockets.contains(&format!("socket:[{}]", row[9])));
    own.map(|row| u16::from_str_radix(row[1].split_once(':').unwrap().1, 16).unwrap()).collect()
}

#[test]
fn what_cannot_work_is_refused_before_any_work() {
    let desk = Desk::default();
    desk.write("in", "b\na\n");
    for (options, cause) in [
        ("--rdma-device none sort in", "RDMA cannot be used on local1"),
        ("--scratch /nonexistent sort in", "/nonexistent"),
        ("--node-memory 999T sort in", "--node-memory is more than"),
        ("--time-limit 5 sort in", "--state"),
        ("sort in --detach", "--detach"),
        ("sort in --transport=tcp", "goes before `sort`"),
        ("serve --data grid", "not a job command"),
        ("run --cores 999 -- true", "which no node has"),
    ] {
        desk.run(&format!("gleaner-cluster --nodes 2 {options}")).fails(2, cause);
        assert!(processes(&desk).is_empty() && desk.listing() == ["in"]);
    }
    let mut redirected = desk.command("gleaner-cluster sort /dev/stdin");
    desk.write("in", "b\na\n".repeat(3000));
    let outcome = redirected.stdin(std::fs::File::open(desk.path("in")).unwrap()).output().unwrap();
    let said = String::from_utf8_lossy(&outcome.stderr);
    assert!(said.contains("over TCP, because") || said.contains("over RDMA ("), "{said}");
    assert!(outcome.stdout == ["a\n".repeat(3000), "b\n".repeat(3000)].concat().as_bytes());
}

#[test]
fn a_nets_lost_file_is_made_again_whatever_its_program_prints() {
    for (content, is_repeatable) in [("same", true), ("$$", false)] {
        let desk = Desk::default();
        let gate = gated_script(&desk, "gate.sh", "true", "true");
        let net = r#"
            [places]
            start = { tokens = 3 }
            made = "file"
            kept = { type = "file", output = true }
            [transitions.make]
            take = "start"
            run = "./make.sh"
            give.made = "files['made']"
            [transitions.wait]
            take = { all = { place = "made", weight = 3 } }
            run = "./gate.sh"
            give_each.kept = "all"
        "#;
        desk.write("net.toml", net);
        desk.script("make.sh", &format!("echo took $$ ms; echo {content} $GLEANER_TASK_ID > made"));
        let run = desk.start("gleaner-cluster --nodes 3 flow run net.toml");
        gate.wait_for(1);
        nodes(&desk)[..2].iter().for_each(|node| signal(*node, Signal::KILL));
        wait_until("both are missed", || (run.stderr().matches("take over").count() == 2).then_some(()));
        gate.open();
        match is_repeatable {
            true => assert_eq!(run.finish().text().len(), "same 1\n".len() * 3),
            false => run.finish().fails(1, "`make` ran again"),
        }
    }
}

#[test]
fn an_input_of_any_name_or_date_is_read() {
    use std::os::unix::ffi::OsStrExt;
    let desk = Desk::default();
    desk.write("in/old", "old\n".repeat(2000));
    let long_ago = std::time::UNIX_EPOCH - std::time::Duration::from_secs(1000);
    std::fs::File::open(desk.path("in/old")).unwrap().set_modified(long_ago).unwrap();
    std::fs::write(desk.path("in").join(std::ffi::OsStr::from_bytes(b"caf\xe9")), "latin\n".repeat(2000)).unwrap();
    for (number, program) in ["gleaner", "gleaner-cluster --nodes 2 --state state"].iter().enumerate() {
        assert_eq!(desk.run(&format!("{program} wordcount in")).text(), "latin\t2000\nold\t2000\n");
        desk.run(&format!("{program} mapreduce -input in -output out{number} -reducer uniq")).succeeds();
        assert_eq!(desk.text(&format!("out{number}/part-00000")), "latin\t\nold\t\n");
    }
}
