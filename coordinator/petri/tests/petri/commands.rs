//! How the commands end, and the files that they write.

use anyhow::Result;
use clap::Parser;
use gleaner_core::BadInput;
use gleaner_petri::{CheckArgs, DrawArgs};
use std::fs;
use tempfile::TempDir;

/// It deadlocks only if `a` is empty.
const NET: &str = "<pnml><net><place id='a' initialMarking='1'/><transition id='t'/>
    <arc source='a' target='t'/><arc source='t' target='a'/></net></pnml>";

#[derive(Parser)]
enum Command {
    Check(CheckArgs),
    Draw(DrawArgs),
}

/// `@name` is a file in the folder.
fn status(folder: &TempDir, line: &str) -> u8 {
    fs::write(folder.path().join("net.pnml"), NET).unwrap();
    let word = |word: &str| word.strip_prefix('@').map_or(word.into(), |name| folder.path().join(name));
    let outcome: Result<()> = match Command::parse_from(["flow"].into_iter().chain(line.split(' ')).map(word)) {
        Command::Check(command) => command.run(),
        Command::Draw(command) => command.run(),
    };
    outcome.map_or_else(|error| if error.is::<BadInput>() { 2 } else { 1 }, |()| 0)
}

#[test]
fn check_tells_a_fault_from_bad_input() {
    let folder = TempDir::new().unwrap();
    assert_eq!(status(&folder, "check @net.pnml --json --reach a=2"), 0);
    assert_eq!(status(&folder, "check @net.pnml --json --tokens a=0"), 1);
    assert_eq!(status(&folder, "check @net.pnml --tokens b=1"), 2);
    assert_eq!(status(&folder, "check @missing.toml"), 2);
}

#[test]
fn draw_chooses_the_format_by_name_and_leaves_nothing_else() {
    let folder = TempDir::new().unwrap();
    for (options, start) in [("", "<svg"), (" --format dot", "digraph")] {
        assert_eq!(status(&folder, &format!("draw @net.pnml -o @net.SVG{options}")), 0);
        assert!(fs::read_to_string(folder.path().join("net.SVG")).unwrap().starts_with(start));
    }
    assert_eq!(status(&folder, "draw @net.pnml -o @net.png"), 2);
    assert_eq!(status(&folder, "draw @net.pnml -o @missing/net.svg"), 2);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}
