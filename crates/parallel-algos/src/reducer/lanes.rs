//! What a CPU keeps in its vectors while it reduces.

use aureole_kernel_lang::Number;
use num_traits::ConstZero;

use super::built_in::plus;
use crate::tuning::{BLOCK, LANES};

/// An item for each lane, aligned for the widest vector.
#[repr(align(64))]
pub struct Row<T>(pub(super) [T; LANES]);

/// Calls `step(half)` with half of the lanes, then a quarter, and so on. The calls are written out, so
/// that each has a loop of known length, which becomes a few vector instructions.
#[inline(always)]
pub(super) fn halve(mut step: impl FnMut(usize)) {
    macro_rules! steps {
        ($($halvings:literal)*) => { $(step(LANES >> $halvings);)* };
    }
    const { assert!(LANES == 1 << 5) };
    steps!(1 2 3 4 5);
}

impl<S: Copy> Row<S> {
    /// A copy in memory. LLVM gives the loop that filled the lanes the width of their next use, and a store
    /// is as wide as can be.
    #[inline(always)]
    pub(super) fn spilled(&self) -> Self {
        let mut copy = Self(self.0);
        std::hint::black_box(&mut copy);
        copy
    }

    /// Merges the lanes in any order.
    #[inline(always)]
    pub(super) fn fold(&self, merge: impl Fn(S, S) -> S) -> S {
        self.fold_first(LANES, merge)
    }

    /// The same for a power of two of them.
    #[inline(always)]
    pub(super) fn fold_first(&self, width: usize, merge: impl Fn(S, S) -> S) -> S {
        let Self(lanes) = &mut self.spilled();
        halve(
            #[inline(always)]
            |half| {
                for lane in 0..if half < width { half } else { 0 } {
                    lanes[lane] = merge(lanes[lane], lanes[lane + half]);
                }
            },
        );
        lanes[0]
    }
}

/// The lanes of a sum. Widening an integer takes longer than adding it, so those of up to 32 bits are added as they
/// are, and wrap. The sum of their upper halves then tells what was lost.
pub struct Summed<T: Number> {
    wide: Row<T::Wide>,
    wrapped: Row<u32>,
    upper: Row<i32>,
    blocks: usize,
    earlier: i64,
}

impl<T: Number> Summed<T> {
    const IS_NARROW: bool = size_of::<T>() < size_of::<T::Wide>();
    /// Up to this many values, the sum of neither half overflows.
    const MOST_VALUES: usize = 1 << 15;

    #[inline(always)]
    pub(super) fn new() -> Self {
        let wide = Row([<T::Wide>::ZERO; LANES]);
        Self { wide, wrapped: Row([0; LANES]), upper: Row([0; LANES]), blocks: 0, earlier: 0 }
    }

    #[inline(always)]
    pub(super) fn put(&mut self, lane: usize, value: T) {
        if Self::IS_NARROW {
            self.wrapped.0[lane] = self.wrapped.0[lane].wrapping_add(value.to_word() as u32);
            self.upper.0[lane] += (value.to_word() >> 16) as i32;
        } else {
            self.wide.0[lane] = plus(self.wide.0[lane], value.as_());
        }
    }

    #[inline(always)]
    pub(super) fn end_block(&mut self) {
        self.blocks += 1;
        if Self::IS_NARROW && self.blocks == Self::MOST_VALUES / BLOCK {
            *self = Self { earlier: self.narrow_total(), ..Self::new() };
        }
    }

    #[inline(always)]
    fn narrow_total(&self) -> i64 {
        let upper = i64::from(self.upper.fold(i32::wrapping_add)) << 16;
        let lower = self.wrapped.fold(u32::wrapping_add).wrapping_sub(upper as u32);
        self.earlier.wrapping_add(upper + i64::from(lower))
    }

    #[inline(always)]
    pub(super) fn close(&self) -> T::Wide {
        if Self::IS_NARROW { from_word(self.narrow_total()) } else { self.wide.fold(plus) }
    }
}

#[inline(always)]
fn from_word<T: Number>(word: i64) -> T {
    T::from_word(word)
}

/// The lanes of a minimum, or of a maximum. That of floats is the minimum of their negatives, which takes fewer
/// instructions to get right for NaN and the zeros.
pub struct Best<T, const IS_MAX: bool>(Row<T>);

impl<T: Number, const IS_MAX: bool> Best<T, IS_MAX> {
    #[inline(always)]
    fn turned(value: T) -> T {
        if IS_MAX && T::IS_REAL { value.negated() } else { value }
    }

    #[inline(always)]
    fn better(a: T, b: T) -> T {
        if IS_MAX && !T::IS_REAL { a.greater(b) } else { a.quickly_lesser(b) }
    }

    #[inline(always)]
    pub(super) fn new() -> Self {
        Self(Row([Self::turned(if IS_MAX { T::LOWEST } else { T::HIGHEST }); LANES]))
    }

    #[inline(always)]
    pub(super) fn put(&mut self, lane: usize, value: T) {
        self.0.0[lane] = Self::better(self.0.0[lane], Self::turned(value));
    }

    #[inline(always)]
    pub(super) fn end_block(&mut self) {}

    #[inline(always)]
    pub(super) fn close(&self) -> T {
        // This gives a NaN its usual bits.
        Self::turned(self.0.fold(Self::better)).lesser(T::HIGHEST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only a reduction of many millions of items has units that are this long.
    #[test]
    fn narrow_sums_are_exact_however_many_blocks_there_are() {
        fn sum<T: Number>(value: T, blocks: usize) -> T::Wide {
            let mut lanes = Summed::new();
            for _ in 0..blocks {
                (0..BLOCK).for_each(|k| lanes.put(k % LANES, value));
                lanes.end_block();
            }
            lanes.close()
        }
        for blocks in [0, 1, 127, 128, 129, 700] {
            let len = (blocks * BLOCK) as i64;
            for value in [i32::MIN, -0x1_0000, -1, 0xffff, i32::MAX] {
                assert_eq!(sum(value, blocks), len * i64::from(value));
            }
            assert_eq!(sum(u32::MAX, blocks), len as u64 * u64::from(u32::MAX));
            assert_eq!(
                (sum(i8::MIN, blocks), sum(u16::MAX, blocks)),
                (len * -128, len as u64 * 0xffff)
            );
        }
    }
}
