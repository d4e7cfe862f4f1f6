use gleaner_editor::{Check, Edit, Folder, apply, check};
use serde_json::{Value, json};

pub const EXAMPLES: [&str; 5] = [
    include_str!("../../../../docs/examples/fan.toml"),
    include_str!("../../../../docs/examples/loop.toml"),
    include_str!("../../../../docs/examples/mutex.toml"),
    include_str!("../../../../docs/examples/pipeline.toml"),
    include_str!("../../../../docs/examples/subnet.toml"),
];

pub fn attempt(text: &str, edit: Value) -> Result<String, String> {
    apply(text, &[serde_json::from_value::<Edit>(edit).unwrap()]).map_err(|error| error.to_string())
}

#[track_caller]
pub fn edited(text: &str, edits: impl IntoIterator<Item = Value>) -> String {
    edits.into_iter().fold(text.into(), |text, edit| attempt(&text, edit).unwrap())
}

/// `arc` is `KEY PLACE TRANSITION`.
pub fn on_arc(op: &str, arc: &str, expression: Option<&str>) -> Value {
    let words: Vec<_> = arc.split(' ').collect();
    json!({"op": op, "arc": {"key": words[0], "place": words[1], "transition": words[2], "expression": expression}})
}

pub fn checked(text: &str, files: &[(&str, &str)]) -> Check {
    let files = files.iter().chain(&[("fan.toml", EXAMPLES[0])]).map(|(name, text)| (name.to_string(), (*text).into()));
    check(&Folder::new("net.toml".into(), text, files.collect()).unwrap(), |_| Ok(()))
}
