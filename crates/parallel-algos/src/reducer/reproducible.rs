//! The reducers whose bits do not depend on the order of their terms.

use std::mem::MaybeUninit;

use aureole_kernel_lang::{
    Real, device,
    skeleton::{Probe, Source},
};
use num_traits::AsPrimitive;

use super::{
    Reducer,
    bins::{
        Bins, EMPTY, KEPT, ROOM, absorb, absorb_all, binned, deposit_all, merge, round, scale_for,
        slices,
    },
    built_in::device_methods,
};
use crate::{native::Block, tuning::BLOCK};

/// The sum of `f32` or `f64` values, with the same bits for any order, backend, number of threads
/// and number of ranks.
///
/// Its error is at most one ulp of the result, plus `n * 2^-80 * max|x|`. Nothing overflows before
/// the end.
///
/// ```
/// # use aureole_backend_host::Host;
/// # use aureole_kernel_lang::kernel;
/// # use aureole_parallel_algos::{Algorithms, ReproducibleSum};
/// let x = [1e16, 1.0, -1e16];
/// assert_eq!(Host::new()?.reduce(3, ReproducibleSum, kernel!([x], |i| x[i]))?, 1.0);
/// # Ok::<(), aureole_memory_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct ReproducibleSum;

// SAFETY: both forms come from the same `#[device]` functions.
unsafe impl<T: Real> Reducer<T> for ReproducibleSum {
    type State = Bins;
    type Output = T;

    device_methods!(T: EMPTY, T::ZERO, absorb, merge, round, binned);

    #[inline]
    fn finish(&self, bins: Bins) -> T {
        round(bins)
    }

    fn resume(&self, output: T) -> Bins {
        absorb(EMPTY, [output])
    }

    type Lanes = (Bins, Block<MaybeUninit<f64>>);
    const ENDS_BLOCKS: bool = true;

    #[inline(always)]
    fn open(&self) -> Self::Lanes {
        (EMPTY, Block([const { MaybeUninit::uninit() }; BLOCK]))
    }

    #[inline(always)]
    fn put(&self, _: &mut Self::Lanes, _: usize, _: T) {}

    #[inline(always)]
    fn keep(&self, (_, Block(values)): &mut Self::Lanes, k: usize, value: &T) {
        values[k].write(value.as_());
    }

    /// A CPU slices a block in the hope that the bins stay where they are, and starts again if they do not.
    #[inline(always)]
    unsafe fn end_block(&self, (bins, Block(values)): &mut Self::Lanes, len: usize) {
        // SAFETY: the caller's.
        let values = unsafe { values[..len].assume_init_ref() };
        // The first values all but surely move them.
        if *bins != EMPTY {
            let (scale, mut seen, mut sums) = (scale_for(*bins), 0, [0_u64; KEPT]);
            for scaled in values.iter().map(|value| scale * value) {
                seen |= scaled.to_bits();
                for (sum, slice) in sums.iter_mut().zip(slices(scaled)) {
                    *sum = sum.wrapping_add(slice);
                }
            }
            // The one bit of that power of two is in every number that is as large, and in NaN.
            if seen & ROOM.to_bits() == 0 {
                *bins = deposit_all(*bins, sums, len);
                return;
            }
        }
        *bins = absorb_all(*bins, values);
    }

    #[inline(always)]
    fn close(&self, lanes: &mut Self::Lanes) -> Bins {
        lanes.0
    }
}

/// A [`ReproducibleSum`] for a kernel that gives several terms at each index, as an array. Adding them up in the kernel
/// would make the bits depend on how they are grouped.
///
/// ```
/// # use aureole_backend_host::Host;
/// # use aureole_kernel_lang::kernel;
/// # use aureole_parallel_algos::{Algorithms, ReproducibleTerms};
/// let x = [[1e16, 1.0], [-1e16, 1.0]];
/// assert_eq!(Host::new()?.reduce(2, ReproducibleTerms, kernel!([x], |i| x[i]))?, 2.0);
/// # Ok::<(), aureole_memory_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct ReproducibleTerms;

#[device]
fn absorb_terms<T: Real, const N: usize, const K: usize>(
    mut bins: Bins,
    values: [[T; N]; K],
) -> Bins {
    for k in 0..K {
        bins = absorb(bins, values[k]);
    }
    bins
}

/// A lane for each term. They are sliced as the kernel makes them, so the work overlaps its waits for memory.
pub struct Sliced<const N: usize> {
    bins: Bins,
    scale: f64,
    sums: [[u64; N]; KEPT],
    rows: usize,
}

impl<const N: usize> Sliced<N> {
    #[inline(always)]
    fn after(bins: Bins) -> Self {
        Self { bins, scale: scale_for(bins), sums: [[0; N]; KEPT], rows: 0 }
    }

    #[inline(always)]
    fn total(&self) -> Bins {
        let sums = self.sums.map(|lanes| lanes.into_iter().fold(0, u64::wrapping_add));
        deposit_all(self.bins, sums, self.rows * N)
    }

    #[cold]
    fn make_room_for<T: Real>(&mut self, terms: [T; N]) {
        *self = Self::after(absorb(self.total(), terms));
    }
}

// SAFETY: both forms come from the same `#[device]` functions.
unsafe impl<T: Real, const N: usize> Reducer<[T; N]> for ReproducibleTerms {
    type State = Bins;
    type Output = T;

    device_methods!([T; N]: EMPTY, [T::ZERO; N], absorb_terms, merge, round, binned);

    #[inline]
    fn finish(&self, bins: Bins) -> T {
        const { assert!(N * BLOCK < 1 << 23, "so many terms could overflow the sums of a block") };
        round(bins)
    }

    fn resume(&self, output: T) -> Bins {
        ReproducibleSum.resume(output)
    }

    type Lanes = Sliced<N>;

    #[inline(always)]
    fn open(&self) -> Sliced<N> {
        Sliced::after(EMPTY)
    }

    #[inline(always)]
    fn put(&self, _: &mut Sliced<N>, _: usize, _: [T; N]) {}

    #[inline(always)]
    fn keep(&self, lanes: &mut Sliced<N>, _: usize, terms: &[T; N]) {
        let scaled = terms.map(|term| lanes.scale * AsPrimitive::<f64>::as_(term));
        if !scaled.iter().fold(true, |all, term| all & (term.abs() < ROOM)) {
            return lanes.make_room_for(*terms);
        }
        for (lane, term) in scaled.into_iter().enumerate() {
            for (sums, slice) in lanes.sums.iter_mut().zip(slices(term)) {
                sums[lane] = sums[lane].wrapping_add(slice);
            }
        }
        lanes.rows += 1;
    }

    #[inline(always)]
    unsafe fn end_block(&self, lanes: &mut Sliced<N>, _: usize) {
        *lanes = Sliced::after(lanes.total());
    }

    #[inline(always)]
    fn close(&self, lanes: &mut Sliced<N>) -> Bins {
        lanes.bins
    }
}
