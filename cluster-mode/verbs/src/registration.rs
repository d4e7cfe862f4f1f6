//! Memory that the device may use, and the keys to it.

use crate::Device;
use crate::abi::Mr;
use crate::handle::Handle;
use anyhow::Result;
use gleaner_core::Buffer;
use gleaner_core::units::show_size;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Lets a connected peer reach registered memory from some byte on. `Debug` does not show it.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct RemoteKey {
    pub(crate) address: u64,
    pub(crate) key: u32,
}

pub struct Registration {
    pub region: Handle<Mr>,
    /// Of the first byte, as the device knows it.
    pub address: u64,
    pub device: Arc<Device>,
}

impl Registration {
    /// # Safety
    ///
    /// The bytes stay allocated until the registration is dropped, and may be changed if `access` allows writing.
    pub unsafe fn new(device: &Arc<Device>, start: *const u8, bytes: usize, access: u32) -> Result<Self> {
        let (library, address) = (device.library, fresh_address(start, bytes));
        // SAFETY: the caller vouches for the bytes, and the domain is kept alive beside the region.
        let region = unsafe {
            Handle::new((library.reg_mr_iova)(device.domain.pointer(), start, bytes, address, access), library.dereg_mr)
        };
        let region = region.map_err(|error| device.failure(&format!("register {}", show_size(bytes as u64)), error))?;
        Ok(Self { region, address, device: device.clone() })
    }

    pub fn remote_key(&self) -> RemoteKey {
        RemoteKey { address: self.address, key: self.region.rkey }
    }
}

/// Devices soon use a key again, and the pager soon uses a page again. An address that is never used twice makes a
/// stale key fail, where it could otherwise reach another object's bytes.
fn fresh_address(start: *const u8, bytes: usize) -> u64 {
    const ALIGNMENT: u64 = Buffer::HUGE_PAGE_BYTES as u64;
    static NEXT: AtomicU64 = AtomicU64::new(ALIGNMENT);
    // The place within a page must be the real one.
    let offset = start.addr() as u64 % ALIGNMENT;
    NEXT.fetch_add((offset + bytes as u64).next_multiple_of(ALIGNMENT), Ordering::Relaxed) + offset
}

impl RemoteKey {
    /// The key to the same memory, so many bytes further on.
    pub fn at(self, offset: u64) -> Self {
        Self { address: self.address.wrapping_add(offset), ..self }
    }
}

impl fmt::Debug for RemoteKey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("RemoteKey")
    }
}
