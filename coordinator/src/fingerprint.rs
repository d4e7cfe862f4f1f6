//! What a job was given, however it was then planned. A saved job goes on only if this is the same.

use crate::files::InputFiles;
use anyhow::Result;
use gleaner_core::{Encoded, Hash, Stamp, encode};
use gleaner_scheduler::bags::{Builtin, Flow, Shipped, Start};
use std::path::Path;

pub fn fingerprint(bag: &Encoded, files: &InputFiles) -> Result<Hash> {
    let (description, shipments) = match bag.decode()? {
        Builtin::Sweep(sweep) => (encode(&sweep.parameters), [sweep.launch.shipments, sweep.files].concat()),
        Builtin::Pairs(pairs) => (Vec::new(), [pairs.launch.shipments, pairs.files].concat()),
        Builtin::Flow(Flow { start: Start::Net { sources, .. }, shipments, .. }) => (encode(&sources), shipments),
        Builtin::Flow(flow) => (Vec::new(), flow.shipments),
        _ => Default::default(),
    };
    let mut shipped = Vec::new();
    // A saved job keeps the archives that it has unpacked, and a built environment never changes.
    for shipment in shipments.iter().filter(|shipment| !shipment.is_environment) {
        let Shipped::Local(path) = &shipment.content else { continue };
        let source = if shipment.source.is_empty() { path } else { Path::new(&shipment.source) };
        for entry in walkdir::WalkDir::new(source).follow_links(true).sort_by_file_name() {
            let (entry, metadata) = entry.and_then(|entry| entry.metadata().map(|metadata| (entry, metadata)))?;
            shipped.extend(metadata.is_file().then(|| (entry.path().display().to_string(), Stamp::of(&metadata))));
        }
    }
    Ok(Hash::of(&encode(&(description, shipped, files.identities()))))
}
