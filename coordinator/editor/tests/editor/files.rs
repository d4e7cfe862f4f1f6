use crate::support::edited;
use gleaner_editor::{Folder, open, save};
use serde_json::json;
use std::path::Path;

const TEXT: &str = "# Größe\n[places]\na = \"int\"\n";

fn spellings(text: &str) -> [Vec<u8>; 6] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [
        text.into(),
        text.replace('\n', "\r").into(),
        text.replacen("]\n", "]\r\n", 1).into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows.into(),
    ]
}

#[test]
fn a_file_keeps_its_encoding_and_line_ends() {
    let changed = edited(TEXT, [json!({"op": "add_place", "name": "b"})]);
    for (original, expected) in spellings(TEXT).into_iter().zip(spellings(&changed)) {
        assert_eq!(open("net.toml", &original).unwrap(), TEXT);
        assert_eq!(save(TEXT, &original), original);
        assert_eq!(save(&changed, &original), expected);
    }
    assert_eq!(save("a = 1\n", b"a = 1\r\r\n\x1a"), b"a = 1\r\r\n\x1a");
}

#[test]
fn what_cannot_be_edited_is_refused_by_name() {
    assert!(
        open("old.toml", b"# Gr\xf6\xdfe\n")
            .unwrap_err()
            .to_string()
            .contains("old.toml, line 1: the text is not UTF-8")
    );
    assert!(open("big.toml", &[b'\n'; 600_000]).unwrap_err().to_string().contains("the editor's limit"));
}

#[test]
fn no_name_or_path_leads_out_of_a_folder() {
    let folder = |name: &str| Folder::new("net.toml".into(), TEXT, vec![(name.into(), Vec::new())]);
    for name in ["", "/a", "../a", "a/../b", "a/", "./a", "a\\b", "a\0", "net.toml/a", &"a".repeat(201)] {
        assert!(folder(name).is_err(), "{name}");
    }
    let folder = folder("lib/a.sh").unwrap();
    let find = |path| folder.find(Path::new(path)).ok();
    assert_eq!((find("./lib/../lib/a.sh"), find(".")), (Some(("lib/a.sh".into(), 1)), Some((String::new(), 2))));
    assert_eq!(["/lib/a.sh", "../lib/a.sh", "lib/../..", "li", "/"].map(find), [const { None }; 5]);
}
