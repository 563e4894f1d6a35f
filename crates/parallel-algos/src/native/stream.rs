//! Moves what is not in the cache: by asking early, or by stores that go round it, which saves reading each line
//! before it is overwritten.

#[cfg(target_arch = "x86_64")]
use aureole_memory_core::ALIGNMENT;

use crate::tuning::{READ_AHEAD_BYTES, WRITE_AHEAD_BYTES};

/// Asks for as many items as are about to be read, further on in their array.
#[inline(always)]
pub(crate) fn read_ahead<T>(first: *const T, len: usize) {
    prefetch(first.wrapping_byte_add(READ_AHEAD_BYTES), len);
}

/// The same for items that are about to be written.
#[inline(always)]
pub(super) fn write_ahead<T>(first: *const T, len: usize) {
    prefetch(first.wrapping_byte_add(WRITE_AHEAD_BYTES), len);
}

/// Asks for some items, which need not exist.
#[inline(always)]
fn prefetch<T>(first: *const T, len: usize) {
    #[cfg(target_arch = "x86_64")]
    for byte in (0..len * size_of::<T>()).step_by(ALIGNMENT) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: it never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(first.wrapping_byte_add(byte).cast()) };
    }
    _ = (first, len);
}

#[cfg(not(target_arch = "x86_64"))]
pub(crate) use std::ptr::copy_nonoverlapping as stream;

/// # Safety
///
/// That of [`std::ptr::copy_nonoverlapping`].
#[cfg(target_arch = "x86_64")]
pub(crate) unsafe fn stream(from: *const u8, to: *mut u8, bytes: usize) {
    use std::arch::x86_64::{__m128i, _mm_loadu_si128, _mm_sfence, _mm_stream_si128};

    let start = (to.addr().wrapping_neg() % ALIGNMENT).min(bytes);
    let end = bytes - (bytes - start) % ALIGNMENT;
    // SAFETY: the caller's. The streamed stores are aligned, and fenced before any other access.
    unsafe {
        to.copy_from_nonoverlapping(from, start);
        for byte in (start..end).step_by(size_of::<__m128i>()) {
            _mm_stream_si128(to.add(byte).cast(), _mm_loadu_si128(from.add(byte).cast()));
        }
        to.add(end).copy_from_nonoverlapping(from.add(end), bytes - end);
        _mm_sfence();
    }
}

#[cfg(test)]
mod tests {
    /// The algorithms stream only on some processors.
    #[test]
    fn a_stream_writes_just_its_bytes_at_any_alignment() {
        let from = Vec::from_iter(1..=200_u8);
        for (start, bytes) in (0..64).flat_map(|start| (0..=200).map(move |bytes| (start, bytes))) {
            let (mut found, mut expected) = ([0; 300], [0; 300]);
            expected[start..][..bytes].copy_from_slice(&from[..bytes]);
            // SAFETY: both have this many bytes.
            unsafe { super::stream(from.as_ptr(), found[start..].as_mut_ptr(), bytes) };
            assert_eq!(found, expected);
        }
    }
}
