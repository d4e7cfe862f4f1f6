//! Immutable data, registered where it lies so that peers can READ it.

use crate::abi::ACCESS_REMOTE_READ;
use crate::registration::Registration;
use crate::{Device, RemoteKey};
use anyhow::Result;
use gleaner_core::Data;
use std::ops::Range;
use std::sync::Arc;

/// One run of adjacent bytes in memory. Once it is dropped, READs of it fail with [`crate::Denied`].
pub struct Exposure {
    /// First, so that the device lets go of the bytes before they are freed.
    registration: Registration,
    _data: Data,
    place: Range<u64>,
}

/// Registers the parts of the data that are in memory, in order. Stretches that touch share one registration.
pub fn expose(device: &Arc<Device>, data: &Data) -> Result<Vec<Exposure>> {
    let stretches: Vec<Data> = data.stretches().map(|(stretch, _)| stretch).collect();
    let bounds = |stretch: &Data| stretch.in_memory().map(<[u8]>::as_ptr_range);
    let (mut exposures, mut end) = (Vec::new(), 0);
    for run in stretches.chunk_by(|a, b| bounds(a).zip(bounds(b)).is_some_and(|(a, b)| a.end == b.start)) {
        let data: Data = run.iter().cloned().collect();
        let place = end..end + data.len();
        end = place.end;
        if let Some(Range { start, .. }) = bounds(&run[0]) {
            // SAFETY: `data` keeps every stretch of the run alive and in place, and the device only reads them.
            let registration = unsafe { Registration::new(device, start, data.len() as usize, ACCESS_REMOTE_READ) }?;
            exposures.push(Exposure { registration, _data: data, place });
        }
    }
    Ok(exposures)
}

impl Exposure {
    /// Where it lies in the data that was exposed.
    pub fn place(&self) -> Range<u64> {
        self.place.clone()
    }

    pub fn remote_key(&self) -> RemoteKey {
        self.registration.remote_key()
    }
}
