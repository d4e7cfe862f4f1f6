//! Each fault gets a message that names its cause, and leaves the old output and nothing else.

use crate::embedded::gzip;
use gleaner_tests::{Desk, Sample, wait_until};
use rustix::process::Signal;
use std::io::Write;

#[test]
fn bad_input_is_named_and_the_old_output_is_untouched() {
    let (desk, lines) = (Desk::default(), Sample::new("lines", 100_000).input);
    let (gzipped, zstd) = (gzip(&lines), zstd::encode_all(&lines[..], 1).unwrap());
    desk.write("out", "old");
    desk.write("good", [7; 800]);
    desk.write("ragged", [7; 8003]);
    desk.write("cut.gz", &gzipped[..gzipped.len() / 2]);
    desk.write("tailless.gz", &gzipped[..gzipped.len() - 3]);
    desk.write("cut.zst", &zstd[..zstd.len() - 1]);
    desk.write("plain.gz", &lines);
    desk.write("empty.gz", "");
    desk.write("empty.zst", "");
    desk.write("folder/good", "a\n");
    std::os::unix::fs::symlink("nowhere", desk.path("folder/dangling")).unwrap();
    let before = desk.listing();
    for (arguments, message) in [
        ("good missing", "cannot read missing: No such file"),
        ("good/below", "cannot read good/below: Not a directory"),
        ("folder", "cannot read folder/dangling"),
        ("good ragged --format u64", "ragged has 8003 bytes, which is not a multiple of the 8-byte record size"),
        ("good --format record:7:2", "not a multiple of the 7-byte record size"),
        ("cut.gz", "cut.gz: the archive is truncated"),
        ("tailless.gz", "tailless.gz: the archive is truncated"),
        ("cut.zst", "cut.zst: the archive is truncated"),
        ("empty.gz", "empty.gz: the archive is truncated"),
        ("empty.zst", "empty.zst: the archive is truncated"),
        ("plain.gz", "plain.gz: the archive is truncated or damaged"),
        ("good --format csv", "expected lines, u64"),
        ("good --format record:8:9", "the key's length must be"),
        ("good --format record:0:0", "a record's length must be"),
        ("good --blocks 0", "--blocks"),
        ("good --plan tournament --blocks 2000", "at most 1024 blocks"),
        ("good --memory 512", "give a unit"),
        ("good --detach", "--detach needs a grid"),
    ] {
        desk.run(&format!("gleaner sort {arguments} -o out")).fails(2, message);
        assert_eq!((desk.read("out"), desk.listing()), (b"old".into(), before.clone()), "{arguments}");
    }
}

#[test]
fn an_output_that_cannot_be_written_is_named() {
    let desk = Desk::default();
    desk.write("folder/in", "b\na\n");
    desk.run("gleaner sort folder -o missing/out").fails(2, "cannot write missing/out: No such file");
    desk.run("gleaner sort folder -o folder").fails(2, "cannot write folder: Is a directory");
    desk.run("gleaner sort folder -o new/").fails(2, "names a folder");
    desk.run("gleaner sort folder --json").fails(2, "needs -o");
    if cfg!(target_os = "linux") {
        desk.run("gleaner sort folder -o /dev/full").fails(1, "No space left on device");
    }
}

#[test]
fn an_input_that_changes_in_mid_job_fails_it() {
    let desk = Desk::default();
    for changed_bytes in [50_000, 200_000] {
        desk.write("in", Sample::new("lines", 100_000).input);
        let mut sort = desk.start("gleaner sort in - -o out --threads 1");
        // More than a pipe holds, so the program has gone past the file when this returns.
        sort.stdin().write_all(&vec![b'\n'; 2 << 20]).unwrap();
        desk.write("in", Sample::new("lines", changed_bytes).input);
        sort.finish().fails(1, "while the job was reading it");
        assert_eq!(desk.listing(), ["in"]);
    }
}

#[test]
fn an_interrupted_run_leaves_nothing() {
    let desk = Desk::default();
    desk.write("out", "old");
    let unnoticed = cfg!(target_os = "linux").then_some(Signal::KILL);
    for signal in [Signal::TERM].into_iter().chain(unnoticed) {
        let mut sort = desk.start("gleaner sort -o out --memory 1M");
        sort.stdin().write_all(&Sample::new("lines", 5_000_000).input).unwrap();
        sort.signal(signal);
        // The end of its input would let it finish before it had seen the signal.
        wait_until("it ends", || sort.has_ended().then_some(()));
        assert_ne!(sort.finish().code, Some(0));
        assert_eq!((desk.read("out"), desk.listing()), (b"old".into(), vec!["out".into()]));
    }
}
