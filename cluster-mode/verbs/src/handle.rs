//! Ownership of the library's objects.

use std::ffi::c_int;
use std::io;
use std::ops::Deref;
use std::ptr::NonNull;

/// Destroys its object when dropped. A structure lists its handles before the ones that they were made from.
pub struct Handle<T> {
    object: NonNull<T>,
    destroy: unsafe extern "C" fn(*mut T) -> c_int,
}

// SAFETY: libibverbs is thread-safe, and the fields that are read directly do not change.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Handle<T> {}

impl<T> Handle<T> {
    /// # Safety
    ///
    /// `object` has just been returned by the function that `destroy` undoes. If it is null, `errno` says why.
    pub unsafe fn new(object: *mut T, destroy: unsafe extern "C" fn(*mut T) -> c_int) -> io::Result<Self> {
        NonNull::new(object).map(|object| Self { object, destroy }).ok_or_else(io::Error::last_os_error)
    }

    pub fn pointer(&self) -> *mut T {
        self.object.as_ptr()
    }
}

impl<T> Deref for Handle<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the object lives as long as its handle, and `T` declares only fields that do not change.
        unsafe { self.object.as_ref() }
    }
}

impl<T> Drop for Handle<T> {
    fn drop(&mut self) {
        // SAFETY: this is the only owner. With dependants gone first, it fails only if the device has stopped.
        unsafe { (self.destroy)(self.pointer()) };
    }
}
