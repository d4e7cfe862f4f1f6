//! Where a task's output goes.

use std::fs::File;
use std::io::{self, Write};

pub trait Sink: Write {
    /// Appends this many bytes for the caller to fill, if that saves a copy. They are aligned for any number.
    fn append_in_place(&mut self, _bytes: usize) -> io::Result<Option<&mut [u8]>> {
        Ok(None)
    }
}

impl<S: Sink + ?Sized> Sink for &mut S {
    fn append_in_place(&mut self, bytes: usize) -> io::Result<Option<&mut [u8]>> {
        (**self).append_in_place(bytes)
    }
}

impl Sink for File {}

impl Sink for Vec<u8> {}
