//! Asking for memory before it is needed.

/// Starts to load the item into the cache. It does nothing where Rust has no such instruction.
#[inline(always)]
#[allow(unsafe_code)]
pub fn prefetch<T>(items: &[T], index: usize) {
    let _address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch of any address is harmless.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

/// Even short strings are compared and copied with wide loads, which may reach the next cache line.
#[inline(always)]
pub fn prefetch_wide(bytes: &[u8], start: usize) {
    prefetch(bytes, start);
    prefetch(bytes, start + 48);
}
