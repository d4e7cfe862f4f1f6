//! Where a task's output goes.

use crate::Data;
use std::fs::File;
use std::io::{self, Write};

pub trait Sink: Write {
    /// Appends this many bytes for the caller to fill, if that saves a copy. They are aligned for any number.
    fn append_in_place(&mut self, _bytes: usize) -> io::Result<Option<&mut [u8]>> {
        Ok(None)
    }

    /// Appends these bytes by naming where they lie, if that is better than a copy. Otherwise it appends nothing.
    fn append_by_name(&mut self, _data: &Data) -> bool {
        false
    }
}

impl<S: Sink + ?Sized> Sink for &mut S {
    fn append_in_place(&mut self, bytes: usize) -> io::Result<Option<&mut [u8]>> {
        (**self).append_in_place(bytes)
    }

    fn append_by_name(&mut self, data: &Data) -> bool {
        (**self).append_by_name(data)
    }
}

impl Sink for File {}

impl Sink for Vec<u8> {}
