//! The order of keys.

use crate::MapReduce;
use std::cmp::Ordering;

/// By default, that of `memcmp`.
#[derive(Clone, Copy, Default)]
pub struct Order<'a> {
    /// Keys that it finds equal are still ordered by their bytes.
    pub custom: Option<&'a dyn CustomOrder>,
    /// Each key starts with its partition's number, in this many bytes, which `custom` is not shown.
    pub partition_bytes: usize,
}

impl<'a> Order<'a> {
    #[inline]
    pub fn of<J: MapReduce>(job: &'a J) -> Self {
        Self { custom: J::COMPARE.map(|_| job as _), partition_bytes: 0 }
    }

    #[inline]
    pub fn compare(self, left: &[u8], right: &[u8]) -> Ordering {
        let Some(custom) = self.custom else { return left.cmp(right) };
        let [left, right] = [left, right].map(|key| key.split_at(self.partition_bytes));
        left.0.cmp(right.0).then_with(|| custom.compare(left.1, right.1)).then_with(|| left.1.cmp(right.1))
    }
}

/// Keys that are neighbours in order mostly differ in their last bytes, and looking there first spares a call.
#[inline]
pub fn is_same_key(left: &[u8], right: &[u8]) -> bool {
    left.last() == right.last() && left == right
}

/// A job with its type erased, so that sorting and merging are compiled once.
pub trait CustomOrder: Sync {
    fn compare(&self, left: &[u8], right: &[u8]) -> Ordering;
}

impl<J: MapReduce> CustomOrder for J {
    fn compare(&self, left: &[u8], right: &[u8]) -> Ordering {
        J::COMPARE.map_or(Ordering::Equal, |compare| compare(self, left, right))
    }
}
