//! Whether a file is a script or a program, and for which platform.

use anyhow::Result;
use gleaner_core::{bad_input, is_executable};
use std::fs::Metadata;
use std::io::Read;
use std::path::Path;

const SCRIPT_ENDINGS: [&str; 14] =
    ["py", "sh", "bash", "r", "pl", "rb", "js", "jl", "m", "lua", "php", "awk", "sed", "jar"];

pub fn is_script(file: &Path) -> bool {
    let has_ending =
        file.extension().is_some_and(|own| SCRIPT_ENDINGS.iter().any(|ending| own.eq_ignore_ascii_case(ending)));
    file.is_file() && (has_ending || first_bytes(file).is_ok_and(|start| start.starts_with(b"#!")))
}

/// Windows has no mode to say so, but Linux workers need one.
pub fn is_executable_file(file: &Path, metadata: &Metadata) -> bool {
    let looks_so = |start: Vec<u8>| looks_executable(&start);
    if cfg!(windows) { metadata.is_file() && first_bytes(file).is_ok_and(looks_so) } else { is_executable(metadata) }
}

pub(super) fn looks_executable(start: &[u8]) -> bool {
    start.starts_with(b"#!") || start.starts_with(b"\x7fELF")
}

/// By its first bytes, or the name of a batch file. `None` for a script, or anything else.
pub fn platform_of(file: &Path) -> Result<Option<String>> {
    let start = first_bytes(file)?;
    let number = |place: usize| start.get(place..place + 2).map(|bytes| u16::from_le_bytes([bytes[0], bytes[1]]));
    let (os, machine) = match &start[..] {
        [0x7f, b'E', b'L', b'F', ..] => ("linux", number(18)),
        [b'M', b'Z', ..] => ("windows", number(60).and_then(|header| number(usize::from(header) + 4))),
        [0xcf, 0xfa, 0xed, 0xfe, ..] => ("macos", number(4)),
        [0xca, 0xfe, 0xba, 0xbe, ..] => ("macos", None),
        _ if file.extension().is_some_and(|own| ["bat", "cmd"].iter().any(|it| own.eq_ignore_ascii_case(it))) => {
            ("windows", None)
        }
        _ => return Ok(None),
    };
    Ok(Some(match (os, machine) {
        ("linux", Some(62)) | ("windows", Some(0x8664)) | ("macos", Some(7)) => format!("{os}-x86_64"),
        ("linux", Some(183)) | ("windows", Some(0xaa64)) | ("macos", Some(12)) => format!("{os}-aarch64"),
        _ => os.into(),
    }))
}

pub(super) fn first_bytes(file: &Path) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    let read = std::fs::File::open(file).and_then(|file| file.take(4096).read_to_end(&mut start));
    read.map(|_| start).map_err(|error| bad_input!("cannot read {}: {error}", file.display()))
}
