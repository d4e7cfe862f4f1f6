//! An array of any type in a [`Region`], which unlike a `Vec` has huge pages and outlives the task.

#![allow(unsafe_code)]

use crate::scratch::Region;
use anyhow::Result;
use std::marker::PhantomData;

/// Its items are never dropped. The region must be one whose bytes are never inspected, since items may have padding.
pub struct Slots<'a, T> {
    region: &'a mut Region,
    count: usize,
    items: PhantomData<T>,
}

impl<'a, T> Slots<'a, T> {
    pub fn new(region: &'a mut Region) -> Self {
        const { assert!(align_of::<T>() <= 4096, "a region is aligned to a page") };
        Self { region, count: 0, items: PhantomData }
    }

    pub fn count_max(&self) -> usize {
        self.region.bytes_max() / size_of::<T>()
    }

    pub fn grow_to(&mut self, count: usize, new_item: impl Fn() -> T) -> Result<()> {
        assert!((self.count..=self.count_max()).contains(&count));
        self.region.reserve(count * size_of::<T>())?;
        let start = self.region.as_mut_ptr().cast::<T>();
        for index in self.count..count {
            // SAFETY: the region is aligned, and has room for `count` items.
            unsafe { start.add(index).write(new_item()) };
        }
        self.count = count;
        Ok(())
    }

    #[inline]
    pub fn items(&mut self) -> &mut [T] {
        if self.count == 0 {
            return &mut [];
        }
        // SAFETY: `grow_to` wrote this many items, a region keeps its bytes as it grows, and nothing else borrows it.
        unsafe { std::slice::from_raw_parts_mut(self.region.as_mut_ptr().cast(), self.count) }
    }
}
