//! Finding and opening a device.

use crate::abi::{self, DeviceAttr};
use crate::handle::Handle;
use crate::library::{Library, check, library};
use crate::port::{Port, Selection};
use crate::system;
use anyhow::{Context, Result, anyhow, bail, ensure};
use gleaner_core::units::{KIB, show_size};
use std::ffi::{CStr, c_void};
use std::sync::Arc;
use std::{fmt, io};

const HOW_TO_LOCK_MORE: &str = "raise it with `ulimit -l unlimited`, or with `* - memlock unlimited` in \
    /etc/security/limits.conf; under Slurm use `--propagate=MEMLOCK` (`--propagate=NONE` if the login node's limit is \
    the low one), or have LimitMEMLOCK=infinity set in slurmd's service";

/// One port of an open device, with a protection domain of its own. It prints as a short description.
pub struct Device {
    pub(crate) domain: Handle<c_void>,
    pub(crate) context: Handle<abi::Context>,
    pub(crate) library: &'static Library,
    pub(crate) port: Port,
    /// How many READs one queue pair may have under way, in either direction.
    pub(crate) reads_max: u8,
    name: String,
}

impl Device {
    /// Opens the first active port that fits the selection.
    pub fn open(selection: &Selection) -> Result<Arc<Self>> {
        selection.validate()?;
        let list = DeviceList::new(library()?);
        let mut devices = list.named();
        ensure!(!devices.is_empty(), "there is no RDMA device");
        if let Some(wanted) = &selection.device {
            let names = devices.iter().map(|(name, _)| &name[..]).collect::<Vec<_>>().join(", ");
            devices.retain(|(name, _)| name == wanted);
            ensure!(!devices.is_empty(), "there is no RDMA device named {wanted}, only {names}");
        }
        system::raise_lock_limit();
        let mut reasons = Vec::new();
        for (name, device) in devices {
            // SAFETY: the device is in the list, which is still alive.
            match unsafe { Self::open_one(list.library, &name, device, selection) } {
                Ok(device) => return Ok(Arc::new(device)),
                Err(reason) => reasons.push(format!("{name}: {reason:#}")),
            }
        }
        bail!("no RDMA port can be used: {}", reasons.join("; "))
    }

    /// # Safety
    ///
    /// `device` is in a living list.
    unsafe fn open_one(library: &'static Library, name: &str, device: *mut c_void, wish: &Selection) -> Result<Self> {
        // SAFETY: the caller vouches for the device.
        let context = unsafe { Handle::new((library.open_device)(device), library.close_device) };
        let context = context.context("cannot open it")?;
        let mut limits = DeviceAttr::default();
        // SAFETY: the context is open, and the structure has the header's size.
        check(unsafe { (library.query_device)(context.pointer(), &mut limits) })?;
        let port = Port::choose(library, &context, name, limits.phys_port_cnt, wish)?;
        // SAFETY: the context is open, and is dropped after the domain.
        let domain = unsafe { Handle::new((library.alloc_pd)(context.pointer()), library.dealloc_pd) }?;
        let reads_max = limits.max_qp_rd_atom.min(limits.max_qp_init_rd_atom).clamp(1, 128) as u8;
        Ok(Self { domain, context, library, port, reads_max, name: name.into() })
    }

    /// Fails, saying how to raise the limit, unless this process may register so many bytes.
    pub fn check_lock_limit(&self, bytes: u64) -> Result<()> {
        match system::lock_limit() {
            Some(limit) if limit < bytes => bail!("RDMA needs to lock {}, but {}", show_size(bytes), too_low(limit)),
            _ => Ok(()),
        }
    }

    /// Queues count against the limit on locked memory too, and all that the library says is "out of memory".
    pub(crate) fn failure(&self, action: &str, error: io::Error) -> anyhow::Error {
        let may_be_the_limit = matches!(error.kind(), io::ErrorKind::OutOfMemory | io::ErrorKind::PermissionDenied);
        match system::lock_limit().filter(|_| may_be_the_limit) {
            Some(limit) => anyhow!("cannot {action} on {}: {error}; {}", self.name, too_low(limit)),
            None => anyhow!("cannot {action} on {}: {error}", self.name),
        }
    }
}

fn too_low(limit: u64) -> String {
    format!("the locked-memory limit is {} KiB; {HOW_TO_LOCK_MORE}", limit / KIB)
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}", self.name, self.port)
    }
}

struct DeviceList {
    library: &'static Library,
    /// Null where the kernel has no RDMA at all.
    devices: *mut *mut c_void,
    count: usize,
}

impl DeviceList {
    fn new(library: &'static Library) -> Self {
        let mut count = 0;
        // SAFETY: it only writes the count.
        let devices = unsafe { (library.get_device_list)(&mut count) };
        Self { library, devices, count: if devices.is_null() { 0 } else { count as usize } }
    }

    fn named(&self) -> Vec<(String, *mut c_void)> {
        // SAFETY: the list has `count` devices, and each one's name is a C string that lives as long as the list.
        let entry = |index| unsafe {
            let device = *self.devices.add(index);
            (CStr::from_ptr((self.library.get_device_name)(device)).to_string_lossy().into_owned(), device)
        };
        (0..self.count).map(entry).collect()
    }
}

impl Drop for DeviceList {
    fn drop(&mut self) {
        if !self.devices.is_null() {
            // SAFETY: the list came from the library, and devices that were opened outlive it.
            unsafe { (self.library.free_device_list)(self.devices) };
        }
    }
}
