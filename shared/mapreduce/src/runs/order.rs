//! The order of keys.

use std::cmp::Ordering;

type Compare<'a> = &'a (dyn Fn(&[u8], &[u8]) -> Ordering + Sync);

/// By default, that of `memcmp`.
#[derive(Clone, Copy, Default)]
pub struct Order<'a> {
    /// Keys that it finds equal are still ordered by their bytes.
    pub custom: Option<Compare<'a>>,
    /// Each key starts with its partition's number, in this many bytes, which `custom` is not shown.
    pub partition_bytes: usize,
}

impl Order<'_> {
    #[inline]
    pub fn compare(self, left: &[u8], right: &[u8]) -> Ordering {
        let Some(custom) = self.custom else { return left.cmp(right) };
        let [left, right] = [left, right].map(|key| key.split_at(self.partition_bytes));
        left.0.cmp(right.0).then_with(|| custom(left.1, right.1)).then_with(|| left.1.cmp(right.1))
    }
}
