//! Memory that transfers read and write.

use crate::abi::{ACCESS_LOCAL_WRITE, ACCESS_REMOTE_READ, ACCESS_REMOTE_WRITE};
use crate::registration::Registration;
use crate::{Device, RemoteKey};
use anyhow::{Context, Result};
use gleaner_core::Buffer;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

/// Zeroed, page-aligned bytes. Do not borrow them while a peer that has their key may be writing.
pub struct Memory {
    /// First, so that the device lets go of the bytes before they are freed.
    registration: Option<Registration>,
    bytes: Buffer,
}

impl Memory {
    /// With a device, it is registered there for reading and writing.
    pub fn new(bytes: usize, device: Option<&Arc<Device>>) -> Result<Self> {
        let mut buffer = Buffer::new(bytes).with_context(|| format!("cannot allocate {bytes} bytes"))?;
        let access = ACCESS_LOCAL_WRITE | ACCESS_REMOTE_READ | ACCESS_REMOTE_WRITE;
        // SAFETY: the mapping does not move, and is dropped after the registration.
        let register = |device| unsafe { Registration::new(device, buffer.as_mut_ptr(), bytes, access) };
        Ok(Self { registration: device.filter(|_| bytes > 0).map(register).transpose()?, bytes: buffer })
    }

    pub fn remote_key(&self) -> Result<RemoteKey> {
        self.registration().map(Registration::remote_key)
    }

    pub(crate) fn registration(&self) -> Result<&Registration> {
        self.registration.as_ref().context("the memory is not registered for RDMA")
    }
}

impl Deref for Memory {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl DerefMut for Memory {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }
}
