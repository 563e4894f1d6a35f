//! A user's own way to combine values.

use aureole_kernel_lang::{
    PureKernel,
    skeleton::{Arguments, Operand, Source, by_value},
};
use aureole_memory_core::Element;

use super::{Operation, Reducer, lanes::Row};
use crate::tuning::{LANES, lanes_for};

/// An associative operator with its identity, for reductions and scans. It need not commute: `a` always
/// stands for earlier items than `b`.
///
/// ```
/// # use aureole_backend_host::Host;
/// # use aureole_kernel_lang::kernel;
/// # use aureole_parallel_algos::{Algorithms, Operator};
/// // Digits, each with its weight, make a number.
/// let append = kernel!([], |a: [u64; 2], b: [u64; 2]| [a[0] * b[1] + b[0], a[1] * b[1]]);
/// let digits = kernel!([], |i| [i as u64, 10]);
/// assert_eq!(Host::new()?.reduce(1..5, Operator::new([0, 1], append), digits)?[0], 1234);
/// # Ok::<(), aureole_memory_core::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Operator<T, K, const COMMUTES: bool = false> {
    identity: T,
    kernel: K,
}

impl<T: Element, K: PureKernel<(T, T), T>> Operator<T, K> {
    /// `kernel` takes two values, and may capture copies. With `identity` on either side, it returns the
    /// other. It is given the identity, and runs of neighbouring items grouped in any way.
    pub fn new(identity: T, kernel: K) -> Self {
        Self { identity, kernel }
    }

    /// Lets a reduction take the items in any order, which is faster.
    pub fn commutative(self) -> Operator<T, K, true> {
        Operator { identity: self.identity, kernel: self.kernel }
    }
}

// SAFETY: both forms come from the same kernel.
unsafe impl<T: Element, K: PureKernel<(T, T), T>, const C: bool> Reducer<T> for Operator<T, K, C> {
    type State = T;
    type Output = T;
    const COMMUTES: bool = C;

    #[inline(always)]
    fn identity(&self) -> T {
        self.identity
    }

    #[inline(always)]
    fn absorb(&self, state: T, value: T) -> T {
        self.merge(state, value)
    }

    #[inline(always)]
    fn merge(&self, a: T, b: T) -> T {
        self.kernel.apply((a, b))
    }

    #[inline(always)]
    fn finish(&self, state: T) -> T {
        state
    }

    fn resume(&self, output: T) -> T {
        output
    }

    type Lanes = Row<T>;
    const WIDTH: usize = lanes_for(size_of::<T>());

    #[inline(always)]
    fn open(&self) -> Row<T> {
        Row([self.identity; LANES])
    }

    #[inline(always)]
    fn put(&self, Row(lanes): &mut Row<T>, lane: usize, value: T) {
        let lane = lane % Self::WIDTH;
        lanes[lane] = self.merge(lanes[lane], value);
    }

    #[inline(always)]
    fn close(&self, lanes: &mut Row<T>) -> T {
        lanes.fold_first(
            Self::WIDTH,
            #[inline(always)]
            |a, b| self.merge(a, b),
        )
    }

    #[inline]
    fn pack(&self, arguments: &mut Arguments) {
        (by_value(self.identity), self.kernel).pack(arguments);
    }

    fn write(&self, source: &mut Source, _: usize) -> String {
        format!("au::make_operator<{C}>({})", (by_value(self.identity), self.kernel).write(source))
    }
}

impl<T: Element, K: PureKernel<(T, T), T>, const C: bool> Operation<T> for Operator<T, K, C> {
    type Reducer = Self;
    const IS_CHEAP: bool = false;

    fn reducer(self) -> Self {
        self
    }
}
