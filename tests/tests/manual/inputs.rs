//! The files that the docs' commands name.

use gleaner_manual_checks::repository;
use gleaner_tests::Desk;
use std::fs;

const TEXT: &str = "the quick brown fox\njumps over\nthe lazy dog\n";
const TEXTS: [&str; 5] = ["README.md", "big.txt", "names.txt", "books/fables.txt", "logs/today.log"];

pub fn write(desk: &Desk) {
    for example in repository().join("docs/examples").read_dir().unwrap().flatten() {
        for folder in ["", "docs/examples"].map(|folder| desk.path(folder)) {
            fs::create_dir_all(&folder).unwrap();
            if example.path().is_file() {
                fs::copy(example.path(), folder.join(example.file_name())).unwrap();
            }
        }
    }
    TEXTS.iter().for_each(|name| desk.write(name, TEXT));
    ["notes.txt.gz", "old.log.gz"].iter().for_each(|name| desk.write_compressed(name, TEXT));
    ["data.csv", "sales.csv"].iter().for_each(|name| desk.write(name, "# sales\nann,3,30\nbob,7,10\n"));
    desk.write("readings/2026-01", "leeds\t4\nyork\t9\nleeds\t12\n");
    desk.write("readings/2025-12", "york\t-2\n");
    desk.write("keys.bin", [3u64, 1, 2].map(u64::to_le_bytes).concat());
    desk.script("simulate", r#"echo "$2""#);
    let arcs = "<arc id='in' source='p' target='t'/><arc id='out' source='t' target='p'/>";
    desk.write(
        "model.pnml",
        format!("<pnml><net><place id='p' initialMarking='1'/><transition id='t'/>{arcs}</net></pnml>"),
    );

    // No PC here runs Windows, so these need only say what they are.
    let header = [&b"MZ"[..], &[0; 58], &[64, 0, 0, 0], b"PE\0\0\x64\x86"].concat();
    let mark = format!("{}9.0.0 windows-x86_64\0", gleaner_core::ReleaseName::MARK);
    desk.write("windows/walk.exe", &header);
    desk.write("windows-x86_64/gleaner-client.exe", [header, mark.into()].concat());
}
