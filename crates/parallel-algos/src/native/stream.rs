//! Copies a stage to an output.

use crate::tuning::STREAMED_BYTES;

/// Copies `items`, as part of a launch that writes `total_bytes`. If those are too many to stay in a cache,
/// the stores go round it, which saves reading each line before it is overwritten.
///
/// # Safety
///
/// `to` has room for the items, apart from them, and no other thread uses it.
#[inline(always)]
pub(crate) unsafe fn copy_out<T>(items: &[T], to: *mut T, total_bytes: usize) {
    let (from, to, bytes) = (items.as_ptr().cast::<u8>(), to.cast::<u8>(), size_of_val(items));
    // SAFETY: the caller's.
    unsafe {
        if total_bytes < STREAMED_BYTES {
            to.copy_from_nonoverlapping(from, bytes);
        } else {
            stream(from, to, bytes);
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
use std::ptr::copy_nonoverlapping as stream;

#[cfg(target_arch = "x86_64")]
unsafe fn stream(from: *const u8, to: *mut u8, bytes: usize) {
    use std::arch::x86_64::{__m128i, _mm_loadu_si128, _mm_sfence, _mm_stream_si128};

    use aureole_memory_core::ALIGNMENT;

    let start = (to.addr().wrapping_neg() % ALIGNMENT).min(bytes);
    let end = bytes - (bytes - start) % ALIGNMENT;
    // SAFETY: that of `copy_out`. The streamed stores are aligned, and fenced before any other access.
    unsafe {
        to.copy_from_nonoverlapping(from, start);
        for byte in (start..end).step_by(size_of::<__m128i>()) {
            _mm_stream_si128(to.add(byte).cast(), _mm_loadu_si128(from.add(byte).cast()));
        }
        to.add(end).copy_from_nonoverlapping(from.add(end), bytes - end);
        _mm_sfence();
    }
}
