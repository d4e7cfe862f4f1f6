//! The manual's nets, to start from.

use super::{SentFile, SentNet};
use crate::server::web::exchange::Json;
use serde::Serialize;
use utoipa::ToSchema;

macro_rules! example {
    ($name:literal) => {
        ($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/examples/", $name)))
    };
}

#[derive(Serialize, ToSchema)]
pub struct NetExample {
    title: &'static str,
    net: SentNet,
}

/// The example nets of the manual.
#[utoipa::path(get, path = "/api/nets/examples", tag = "nets", responses((status = OK, body = [NetExample])))]
pub async fn list_example_nets() -> Json<Vec<NetExample>> {
    let example = |title, (name, text): (&str, &str), sub_nets: &[(&str, &str)]| {
        let files = sub_nets.iter().map(|(name, text)| SentFile::new(name.to_string(), text.as_bytes())).collect();
        NetExample { title, net: SentNet { name: name.into(), text: text.into(), files } }
    };
    Json(vec![
        example("A pipeline", example!("pipeline.toml"), &[]),
        example("A loop", example!("loop.toml"), &[]),
        example("Fan-out and fan-in", example!("fan.toml"), &[]),
        example("A mutex", example!("mutex.toml"), &[]),
        example("A sub-net", example!("subnet.toml"), &[example!("fan.toml")]),
    ])
}
