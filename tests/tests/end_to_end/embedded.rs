//! `gleaner sort` with no login.

use gleaner_tests::{Desk, FORMATS, Sample, awkward_lines, memory_kib};
use std::fs::{self, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn system_sort(desk: &Desk, arguments: &str) -> Vec<u8> {
    desk.start_tool(&Vec::from_iter(["sort"].into_iter().chain(arguments.split(' ')))).finish().succeeds()
}

#[test]
fn every_format_sorts_under_every_plan_and_memory_bound() {
    let desk = Desk::default();
    for (format, bytes) in FORMATS.into_iter().flat_map(|format| [0, 1, 1000, 3_000_000].map(|bytes| (format, bytes))) {
        let sample = Sample::new(format, bytes);
        desk.write("in", &sample.input);
        let tournaments =
            ["--plan tournament", "--plan tournament --blocks 1", "--plan tournament --blocks 3 --memory 1M"];
        for options in ["", "--blocks 7", "--blocks 1 --memory 1M", "--memory 1M"].into_iter().chain(tournaments) {
            desk.run(&format!("gleaner sort in -o out --format {format} {options}")).succeeds();
            assert!(desk.read("out") == sample.sorted, "{bytes} bytes of {format} with `{options}`");
        }
    }
    assert_eq!(desk.listing(), ["in", "out"]);
    assert!(!desk.home().exists());
}

#[test]
fn awkward_lines_sort_as_the_system_sorts_them() {
    let desk = Desk::default();
    desk.write("in", awkward_lines());
    let expected = system_sort(&desk, "in");
    for options in ["", "--memory 1M", "--plan tournament", "--plan tournament --blocks 3 --memory 1M"] {
        assert!(desk.run(&format!("gleaner sort in {options}")).succeeds() == expected, "{options}");
    }
}

#[test]
fn floats_follow_the_total_order() {
    let sorted =
        [-f64::NAN, f64::NEG_INFINITY, -1.5, -f64::MIN_POSITIVE, -0.0, 0.0, 5e-324, 2.0, f64::INFINITY, f64::NAN];
    let reversed: Vec<u8> = sorted.iter().rev().flat_map(|number| number.to_le_bytes()).collect();
    assert_eq!(
        Desk::default().pipe(&reversed, "gleaner sort --format f64").succeeds(),
        sorted.map(f64::to_le_bytes).concat()
    );
}

#[test]
fn files_folders_archives_and_standard_input_are_sorted_together() {
    let desk = Desk::default();
    desk.write("plain", "f\nb");
    desk.write("empty", "");
    desk.write("folder/deep/two.GZ", [gzip(b"g\n"), gzip(b"a")].concat());
    desk.write("folder/three.zst", zstd::encode_all(&b"e\nc"[..], 1).unwrap());
    assert_eq!(desk.pipe(b"d", "gleaner sort plain - folder empty -o -").succeeds(), b"a\nb\nc\nd\ne\nf\ng\n");
}

#[test]
fn a_stream_larger_than_memory_is_sorted() {
    let sample = Sample::new("lines", 8_000_000);
    assert!(Desk::default().pipe(&sample.input, "gleaner sort --memory 1M").succeeds() == sample.sorted);
}

#[test]
fn the_output_is_compressed_as_its_name_says() {
    let (desk, sample) = (Desk::default(), Sample::new("lines", 3_000_000));
    desk.write("in", &sample.input);
    desk.run("gleaner sort in -o out.zst").succeeds();
    assert!(zstd::decode_all(&desk.read("out.zst")[..]).unwrap() == sample.sorted);
    desk.run("gleaner sort in -o out.gz").succeeds();
    let mut unpacked = Vec::new();
    flate2::read::GzDecoder::new(&desk.read("out.gz")[..]).read_to_end(&mut unpacked).unwrap();
    assert!(unpacked == sample.sorted);
}

#[test]
fn an_input_can_be_replaced_through_a_link_and_keeps_its_permissions() {
    let (desk, sample) = (Desk::default(), Sample::new("lines", 500_000));
    desk.write("data", &sample.input);
    fs::set_permissions(desk.path("data"), Permissions::from_mode(0o640)).unwrap();
    symlink("data", desk.path("link")).unwrap();
    desk.run("gleaner sort data -o link").succeeds();
    assert!(desk.read("data") == sample.sorted && desk.path("link").is_symlink());
    assert_eq!(fs::metadata(desk.path("data")).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(desk.listing(), ["data", "link"]);
}

#[test]
fn json_reports_the_papers_task_count() {
    let desk = Desk::default();
    desk.write("in", Sample::new("u64", 8000).input);
    let job = desk.run("gleaner sort in -o out --format u64 --plan tournament --blocks 8 --json").json();
    assert_eq!(
        (&job["state"], &job["tasks"]["finished"], &job["tasks"]["retried"]),
        (&"finished".into(), &36.into(), &0.into())
    );
    assert_eq!(job["plan"], "tournament: 8 sorts and 28 merges in 10 tiers");
    assert_eq!((&job["bytes_to_workers"], &job["bytes_from_workers"]), (&0.into(), &0.into()));
}

#[test]
fn a_reader_that_stops_early_is_no_error() {
    let desk = Desk::default();
    desk.write("in", Sample::new("lines", 3_000_000).input);
    let mut sort = desk.command("gleaner sort in").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    sort.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    let outcome = sort.wait_with_output().unwrap();
    assert!(outcome.status.success() && outcome.stderr.is_empty());
}

#[cfg(target_os = "linux")]
#[test]
fn memory_follows_the_setting_and_not_the_input() {
    let desk = Desk::default();
    for (format, record) in [("lines", &b"\n"[..]), ("lines", b"a somewhat longer line\n"), ("u64", b"12345678")] {
        desk.write("in", [Sample::new(format, 4_000_000).input.repeat(15), record.repeat(4_000_000)].concat());
        for plan in ["auto", "tournament --blocks 2"] {
            let line = format!("gleaner sort in --format {format} --memory 32M --plan {plan}");
            let mut sort = desk.command(&line).stdout(Stdio::piped()).spawn().unwrap();
            let (mut stdout, mut window) = (sort.stdout.take().unwrap(), vec![0; 1 << 20]);
            // The program cannot end while its last bytes are unread.
            (0..(fs::metadata(desk.path("in")).unwrap().len() >> 20) - 1)
                .for_each(|_| stdout.read_exact(&mut window).unwrap());
            let peak_kib = memory_kib(sort.id(), "VmHWM:") - memory_kib(sort.id(), "RssFile:");
            assert!(peak_kib < 40 << 10, "`{line}` took {peak_kib} KiB");
            drop(stdout);
            sort.wait().unwrap();
        }
    }
}
