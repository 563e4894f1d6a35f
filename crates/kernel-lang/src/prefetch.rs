//! Asks for memory before it is used.

/// The neighbouring positions that one hint stands for. The prelude has the same number.
pub const PREFETCH_ITEMS: usize = 16;

/// Starts to bring [`PREFETCH_ITEMS`] items into the cache. Any address is harmless.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch<T>(first: *const T) {
    #[cfg(target_arch = "x86_64")]
    for line in (0..PREFETCH_ITEMS * size_of::<T>()).step_by(aureole_memory_core::ALIGNMENT) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: a prefetch reads nothing, and cannot fault.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(first.cast::<i8>().wrapping_add(line)) }
    }
}
