//! What one node holds: sealed blocks, and its shares of allocated objects.

use crate::object::{Extent, ObjectId};
use anyhow::{Context, Result, ensure};
use gleaner_core::units::show_size;
use gleaner_core::{Data, Loan, Pager, Storage};
use gleaner_verbs::{Device, Memory, RemoteKey};
use parking_lot::{Mutex, RwLock};
use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub const GONE: &str = "the object has been freed, or is not of this run";
const IMMUTABLE: &str = "the object is sealed, and cannot be changed";

pub struct Store {
    pub node: u32,
    pub device: Option<Arc<Device>>,
    pager: Pager,
    seals: AtomicU64,
    sealed: Mutex<HashMap<ObjectId, Data>>,
    allocated: Mutex<HashMap<ObjectId, Arc<Allocation>>>,
}

pub struct Allocation {
    /// Over RDMA only the device touches it, even for this node's own transfers.
    pub memory: RwLock<Memory>,
    pub bytes: u64,
    _loan: Loan,
}

impl Store {
    pub fn new(node: u32, device: Option<Arc<Device>>, pager: Pager) -> Self {
        Self { node, device, pager, seals: AtomicU64::new(0), sealed: Mutex::default(), allocated: Mutex::default() }
    }

    pub fn seal(&self, data: Data) -> ObjectId {
        let id = ObjectId::sealed(self.seals.fetch_add(1, Ordering::Relaxed));
        self.sealed.lock().insert(id, data);
        id
    }

    pub fn withdraw(&self, id: ObjectId) {
        // Named, so that its pages are freed after the lock is.
        let _data = self.sealed.lock().remove(&id);
    }

    pub fn spare_bytes(&self) -> u64 {
        self.pager.spare_bytes()
    }

    pub fn allocate(&self, id: ObjectId, bytes: u64) -> Result<()> {
        let full = || format!("its part of the memory tier is full, with no room for {}", show_size(bytes));
        let loan = self.pager.lend(bytes).with_context(full)?;
        let memory = RwLock::new(Memory::new(bytes.try_into()?, self.device.as_ref())?);
        self.allocated.lock().insert(id, Arc::new(Allocation { memory, bytes, _loan: loan }));
        Ok(())
    }

    pub fn free(&self, id: ObjectId) -> Result<()> {
        ensure!(!id.is_sealed(), IMMUTABLE);
        let allocation = self.allocated.lock().remove(&id);
        allocation.map(drop).context(GONE)
    }

    pub fn allocation(&self, id: ObjectId) -> Result<Arc<Allocation>> {
        ensure!(!id.is_sealed(), IMMUTABLE);
        self.allocated.lock().get(&id).cloned().context(GONE)
    }

    pub fn locate(&self, id: ObjectId) -> Result<(RemoteKey, u64)> {
        let allocation = self.allocation(id)?;
        Ok((allocation.memory.read().remote_key()?, allocation.bytes))
    }

    /// The result keeps the bytes alive, even if their object is withdrawn or freed.
    pub fn find(&self, extents: &[Extent]) -> Result<Data> {
        extents.iter().map(|extent| self.find_one(extent)).collect()
    }

    fn find_one(&self, extent: &Extent) -> Result<Data> {
        if extent.id.is_sealed() {
            let sealed = self.sealed.lock();
            let data = sealed.get(&extent.id).context(GONE)?;
            return Ok(data.slice(extent.within(data.len())?));
        }
        let allocation = self.allocation(extent.id)?;
        let range = extent.within(allocation.bytes)?;
        Ok(Data::new(allocation, range))
    }
}

impl Storage for Allocation {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        buffer.copy_from_slice(&self.memory.read()[offset as usize..][..buffer.len()]);
        Ok(())
    }
}
