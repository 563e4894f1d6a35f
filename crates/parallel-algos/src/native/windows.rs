//! Scans a chunk on one thread, with vector instructions.
//!
//! A serial scan waits for each result. Here the totals of the last 2 items at each place give those of
//! the last 4, and so on up to a cache line. Each result is then the one a line earlier, merged with that
//! window, so only one step in a line waits.

use aureole_memory_core::{Element, Instructions};

use crate::Reducer;

/// One chunk of a scan.
pub(crate) struct Run<'a, T, R> {
    pub(crate) reducer: &'a R,
    pub(crate) from: *const T,
    pub(crate) to: *mut T,
    pub(crate) len: usize,
    pub(crate) before: T,
    pub(crate) is_inclusive: bool,
}

impl<T: Element, R: Reducer<T, State = T>> Run<'_, T, R> {
    /// Writes the results, in windows if the operation `is_cheap`, and returns the total up to the end.
    /// Their bits do not depend on the instructions.
    ///
    /// # Safety
    ///
    /// Both ranges are valid, and are the same or apart. The processor has the instructions.
    #[inline(always)]
    pub(crate) unsafe fn scan(mut self, is_cheap: bool, instructions: Instructions) -> T {
        // SAFETY: the caller's, and these are the items of a line.
        unsafe {
            let done = match size_of::<T>() {
                4 if is_cheap => self.in_windows::<16>(instructions),
                8 if is_cheap => self.in_windows::<8>(instructions),
                _ => 0,
            };
            for k in done..self.len {
                let through = self.reducer.merge(self.before, *self.from.add(k));
                self.to.add(k).write(if self.is_inclusive { through } else { self.before });
                self.before = through;
            }
        }
        self.before
    }

    #[inline(always)]
    unsafe fn merge<const W: usize>(
        &self,
        mut a: [T; W],
        b: [T; W],
        instructions: Instructions,
    ) -> [T; W] {
        for k in 0..W {
            a[k] = self.reducer.merge(a[k], b[k]);
        }
        // SAFETY: the caller's. Moving the line by nothing makes it one vector again.
        unsafe { shifted(a, a, 0, instructions) }
    }

    /// Scans the whole lines, and returns the number of their items.
    #[inline(always)]
    unsafe fn in_windows<const W: usize>(&mut self, instructions: Instructions) -> usize {
        let (mut previous, mut totals) = ([[self.reducer.identity(); W]; 4], [self.before; W]);
        for line in 0..self.len / W {
            // SAFETY: the caller's.
            unsafe {
                let mut windows = self.from.cast::<[T; W]>().add(line).read();
                macro_rules! double {
                    ($($step:literal)*) => {$(if 1 << $step < W {
                        let earlier = shifted(previous[$step], windows, 1 << $step, instructions);
                        (previous[$step], windows) = (windows, self.merge(earlier, windows, instructions));
                    })*};
                }
                double!(0 1 2 3);
                let through = self.merge(totals, windows, instructions);
                let results =
                    shifted(totals, through, usize::from(!self.is_inclusive), instructions);
                self.to.cast::<[T; W]>().add(line).write(results);
                totals = through;
            }
        }
        self.before = totals[W - 1];
        self.len / W * W
    }
}

/// The last `by` items of `previous`, and then the first of `line`.
///
/// # Safety
///
/// A line has 64 bytes, and the items that move have 0, 4, 8, 16 or 32. The processor has the instructions.
#[inline(always)]
unsafe fn shifted<T: Element, const W: usize>(
    previous: [T; W],
    line: [T; W],
    by: usize,
    instructions: Instructions,
) -> [T; W] {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the caller's. Elements have no padding, and these only move whole ones.
    unsafe {
        use std::mem::transmute_copy as cast;
        let bytes = by * size_of::<T>();
        match instructions {
            Instructions::Avx512 => {
                return cast(&x86::shifted_512(cast(&previous), cast(&line), bytes));
            }
            Instructions::Avx2 => {
                return cast(&x86::shifted_128(cast(&previous), cast(&line), bytes));
            }
            Instructions::Baseline => {}
        }
    }
    _ = instructions;
    let mut moved = line;
    moved[..by].copy_from_slice(&previous[W - by..]);
    moved[by..].copy_from_slice(&line[..W - by]);
    moved
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::{asm, x86_64::*};

    /// Hides where a vector came from. Otherwise LLVM rearranges the merges of different lanes in different
    /// ways, and cannot put the vectors together again.
    macro_rules! opaque {
        ($register:ident $vector:expr) => {{
            let mut vector = $vector;
            // SAFETY: it does nothing.
            unsafe { asm!("/* {} */", inout($register) vector, options(pure, nomem, nostack, preserves_flags)) };
            vector
        }};
    }

    #[inline]
    #[target_feature(enable = "avx512f")]
    pub(super) fn shifted_512(previous: __m512i, line: __m512i, bytes: usize) -> __m512i {
        opaque!(zmm_reg match bytes {
            4 => _mm512_alignr_epi32::<15>(line, previous),
            8 => _mm512_alignr_epi32::<14>(line, previous),
            16 => _mm512_alignr_epi32::<12>(line, previous),
            32 => _mm512_alignr_epi32::<8>(line, previous),
            _ => line,
        })
    }

    /// Moving items between the halves of a wider vector takes longer than the wider merges save: on Zen 1, twice as long.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub(super) fn shifted_128(
        previous: [__m128i; 4],
        line: [__m128i; 4],
        bytes: usize,
    ) -> [__m128i; 4] {
        let all = [previous[2], previous[3], line[0], line[1], line[2], line[3]];
        let quarter = |k: usize| {
            opaque!(xmm_reg match bytes {
                4 => _mm_alignr_epi8::<12>(all[k], all[k - 1]),
                8 => _mm_alignr_epi8::<8>(all[k], all[k - 1]),
                _ => all[k - bytes / 16],
            })
        };
        [quarter(2), quarter(3), quarter(4), quarter(5)]
    }
}
