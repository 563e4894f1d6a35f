//! Moves what is not in the cache: by reading in several places at once, by asking early, or by stores that go round
//! it, which saves reading each line before it is overwritten.

#[cfg(target_arch = "x86_64")]
use aureole_memory_core::ALIGNMENT;

use aureole_kernel_lang::skeleton::prefetch;

use crate::tuning::{LEAST_FOR_STREAMS, READ_AHEAD_BYTES, STREAMS, WRITE_AHEAD_BYTES};

/// An order for reading a range. It is cut into [`STREAMS`] equal parts, each of which gives `TURN` items in a
/// round. The few that are left come last.
#[derive(Clone, Copy)]
pub(crate) struct Streams<const TURN: usize> {
    part: usize,
}

impl<const TURN: usize> Streams<TURN> {
    /// The order for `len` items. That for none is the plain order, for any number.
    #[inline(always)]
    pub(crate) fn over(len: usize) -> Self {
        Self { part: if len < LEAST_FOR_STREAMS { 0 } else { len / STREAMS / TURN * TURN } }
    }

    /// Where a round's first turn starts, when `done` items have been read, and how far apart its turns are.
    #[inline(always)]
    pub(crate) fn round(self, done: usize) -> (usize, usize) {
        if done / STREAMS < self.part { (done / STREAMS, self.part) } else { (done, TURN) }
    }

    /// Where a turn starts that comes after this many others.
    #[inline(always)]
    pub(crate) fn turn(self, earlier: usize) -> usize {
        let (first, stride) = self.round(earlier / STREAMS * STREAMS * TURN);
        first + earlier % STREAMS * stride
    }
}

/// Asks for as many items as are about to be read, further on in their array.
#[inline(always)]
pub(super) fn read_ahead<T>(first: *const T, len: usize) {
    prefetch(first.wrapping_byte_add(READ_AHEAD_BYTES), len);
}

/// The same for items that are about to be written.
#[inline(always)]
pub(super) fn write_ahead<T>(first: *const T, len: usize) {
    prefetch(first.wrapping_byte_add(WRITE_AHEAD_BYTES), len);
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
    use super::*;

    #[test]
    fn streams_read_each_turn_once_and_a_short_one_last() {
        for len in (1..70).chain(LEAST_FOR_STREAMS - 2..LEAST_FOR_STREAMS + 300) {
            let (order, expected) =
                (Streams::<32>::over(len), Vec::from_iter((0..len).step_by(32)));
            let mut starts = Vec::from_iter((0..expected.len()).map(|k| order.turn(k)));
            assert_eq!(starts.last(), expected.last());
            assert_eq!(starts.is_sorted(), len < LEAST_FOR_STREAMS);
            starts.sort_unstable();
            assert_eq!(starts, expected);
        }
    }

    /// The algorithms stream only on some processors.
    #[test]
    fn a_stream_writes_just_its_bytes_at_any_alignment() {
        let from = Vec::from_iter(1..=200_u8);
        for (start, bytes) in (0..64).flat_map(|start| (0..=200).map(move |bytes| (start, bytes))) {
            let (mut found, mut expected) = ([0; 300], [0; 300]);
            expected[start..][..bytes].copy_from_slice(&from[..bytes]);
            // SAFETY: both have this many bytes.
            unsafe { stream(from.as_ptr(), found[start..].as_mut_ptr(), bytes) };
            assert_eq!(found, expected);
        }
    }
}
