//! Reading nets from files.

use gleaner_core::{decode, encode};
use gleaner_flow::{Net, Sources};
use std::fs;
use std::path::Path;

use crate::support::assert_mentions;

#[test]
fn the_examples_compile_and_the_manual_shows_them() {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs");
    let manual = fs::read_to_string(docs.join("flow.md")).unwrap();
    for name in ["pipeline", "loop", "fan", "mutex", "subnet"] {
        let path = docs.join(format!("examples/{name}.toml"));
        let net = Net::compile(&Sources::read(&path).unwrap()).unwrap();
        assert!(net.graphs.iter().all(|graph| graph.dropped.is_empty()), "{name}");
        assert!(manual.contains(&fs::read_to_string(path).unwrap()), "{name}");
    }
}

#[test]
fn paths_are_relative_to_the_file_that_names_them() {
    let folder = tempfile::tempdir().unwrap();
    let (root, inner) = (folder.path().join("net.toml"), folder.path().join("sub/inner.toml"));
    let calling =
        |net: &str| format!("ship = 'a.py'\r\nplaces.a.tokens = 1\r\ntransitions.t = {{ take = 'a', net = '{net}' }}");
    fs::create_dir(folder.path().join("sub")).unwrap();
    fs::write(&root, format!("\u{feff}{}", calling("sub/inner.toml"))).unwrap();
    let utf16 = "\u{feff}ship = 'b.py'\r\nplaces.a = 'int'".encode_utf16().flat_map(u16::to_le_bytes);
    fs::write(&inner, utf16.collect::<Vec<_>>()).unwrap();
    let net = Net::compile(&decode(&encode(&Sources::read(&root).unwrap())).unwrap()).unwrap();
    assert_eq!(net.ship, [(folder.path().into(), "a.py".into()), (folder.path().join("sub"), "b.py".into())]);

    fs::write(&inner, calling("../net.toml")).unwrap();
    assert_mentions(Net::compile(&Sources::read(&root).unwrap()).unwrap_err(), &["inner.toml:3:", "includes itself"]);
}
