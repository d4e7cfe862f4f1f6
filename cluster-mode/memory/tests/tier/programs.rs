//! Separate processes that attach through their environment.

use crate::cluster::{Cluster, MIB};
use gleaner_memory::Tier;
use std::process::{Command, Output};

fn squares(cluster: &Cluster, step: &str, argument: &str) -> Output {
    let program = std::env::current_exe().unwrap().with_file_name("../examples/squares");
    let mut command = Command::new(program);
    command.args([step, argument]).env(Tier::VARIABLE, cluster.tier(0).invitation());
    command.output().expect("the example is built, as `cargo test -p gleaner-memory` does")
}

#[track_caller]
fn printed(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}

#[test]
fn one_program_hands_an_object_to_the_next_by_its_word() {
    let cluster = Cluster::start(&[2 * MIB, 2 * MIB]);
    let word = printed(squares(&cluster, "fill", "400000"));
    assert_eq!(printed(squares(&cluster, "sum", &word)), (0..400_000u64).map(|i| i * i).sum::<u64>().to_string());
    assert!(String::from_utf8_lossy(&squares(&cluster, "sum", &word).stderr).contains("has been freed"));
}
