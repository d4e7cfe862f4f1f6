//! The one quota of all the caches on a PC. Each has an index and a folder of its own.

use super::{Cache, Idle, Spares};
use crate::quota::Quota;
use parking_lot::Mutex;
use std::sync::{Arc, Weak};

type Contents = (Weak<Mutex<Idle>>, Weak<Spares>);

pub struct Disk {
    pub quota: Quota,
    caches: Mutex<Vec<Contents>>,
}

impl Disk {
    pub fn new(quota_bytes: u64) -> Self {
        Self { quota: Quota::new(quota_bytes), caches: Mutex::default() }
    }

    pub fn add(&self, cache: &Cache) {
        let mut caches = self.caches.lock();
        caches.retain(|(idle, _)| idle.strong_count() > 0);
        caches.push((Arc::downgrade(&cache.idle), Arc::downgrade(&cache.spares)));
    }

    /// The cache that keeps the most gives way first.
    pub fn evict_for(&self, wanting: &Cache) {
        let mut caches: Vec<_> =
            self.caches.lock().iter().filter_map(|(idle, spares)| idle.upgrade().zip(spares.upgrade())).collect();
        while caches.iter().map(|(idle, _)| idle.lock().bytes).sum::<u64>() + self.quota.taken() > self.quota.limit() {
            let Some(largest) = (0..caches.len()).max_by_key(|place| caches[*place].0.lock().bytes) else { return };
            let (idle, spares) = &caches[largest];
            if !idle.lock().evict_oldest() {
                caches.swap_remove(largest);
            } else if !Arc::ptr_eq(idle, &wanting.idle) {
                spares.delete_beyond(0);
            }
        }
    }
}
