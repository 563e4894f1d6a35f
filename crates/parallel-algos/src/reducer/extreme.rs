//! Where the least or the greatest value is.

use aureole_kernel_lang::{
    Number, device,
    skeleton::{Probe, Source},
};

use super::{
    Reducer,
    built_in::device_methods,
    lanes::{Row, halve},
};
use crate::tuning::LANES;

/// Of pairs `(value, index)`, the one with the least value, or `None` if there are none. A NaN comes
/// before every number, and a tie goes to the lowest index.
///
/// The index is any number below `usize::MAX` that the kernel gives, such as a global id.
///
/// ```
/// # use aureole_backend_host::Host;
/// # use aureole_kernel_lang::kernel;
/// # use aureole_parallel_algos::{Algorithms, ArgMin};
/// let x = [3, 1, 1];
/// assert_eq!(Host::new()?.reduce(3, ArgMin, kernel!([x], |i| (x[i], i)))?, Some((1, 1)));
/// # Ok::<(), aureole_memory_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct ArgMin;

/// As [`ArgMin`], for the greatest value. A NaN comes before every number here too.
#[derive(Clone, Copy, Debug, Default)]
pub struct ArgMax;

/// The index of no pair.
const NOWHERE: usize = usize::MAX;

/// `b` if it is the better pair. Only a NaN is not at least the lowest value.
#[device]
fn pick<T: Number>(a: (T, usize), b: (T, usize), a_leads: bool, b_leads: bool) -> (T, usize) {
    let (a_is_number, b_is_number) = (a.0 >= T::LOWEST, b.0 >= T::LOWEST);
    let a_wins = a_leads | (!a_is_number & b_is_number);
    let b_wins = b_leads | (!b_is_number & a_is_number) | (!a_wins & (b.1 < a.1));
    (if b_wins { b.0 } else { a.0 }, if b_wins { b.1 } else { a.1 })
}

#[device]
fn found<T: Number>(best: (T, usize)) -> ((T, usize), bool) {
    if best.1 == NOWHERE { ((T::zero(), 0), false) } else { (best, true) }
}

/// A CPU's lanes. Most rows have nothing as good as what has been seen, and one comparison tells so.
pub struct Sieve<T> {
    best: (T, usize),
    values: Row<T>,
    indices: Row<usize>,
}

macro_rules! extreme {
    ($reducer:ident, $worst:ident, $absorb:ident, $merge:ident, $leads:tt) => {
        #[device]
        fn $merge<T: Number>(a: (T, usize), b: (T, usize)) -> (T, usize) {
            pick(a, b, a.0 $leads b.0, b.0 $leads a.0)
        }

        #[device]
        fn $absorb<T: Number, const K: usize>(mut best: (T, usize), pairs: [(T, usize); K]) -> (T, usize) {
            for pair in pairs {
                best = $merge(best, pair);
            }
            best
        }

        // SAFETY: both forms come from the same `#[device]` functions.
        unsafe impl<T: Number> Reducer<(T, usize)> for $reducer {
            type State = (T, usize);
            type Output = Option<(T, usize)>;

            device_methods!((T, usize): (T::$worst, NOWHERE), (T::$worst, NOWHERE), $absorb, $merge, found);

            #[inline]
            fn finish(&self, best: (T, usize)) -> Self::Output {
                let (best, is_found) = found(best);
                is_found.then_some(best)
            }

            #[inline]
            fn resume(&self, output: Self::Output) -> (T, usize) {
                output.unwrap_or((T::$worst, NOWHERE))
            }

            type Lanes = Sieve<T>;

            #[inline(always)]
            fn open(&self) -> Sieve<T> {
                Sieve { best: self.identity(), values: Row([T::$worst; LANES]), indices: Row([NOWHERE; LANES]) }
            }

            #[inline(always)]
            fn put(&self, sieve: &mut Sieve<T>, lane: usize, pair: (T, usize)) {
                (sieve.values.0[lane], sieve.indices.0[lane]) = pair;
            }

            #[inline(always)]
            fn end_row(&self, Sieve { best, values, indices }: &mut Sieve<T>) {
                let mut all_lose = true;
                for lane in 0..LANES {
                    all_lose &= best.0 $leads values.0[lane];
                }
                if !all_lose {
                    let (Row(values), Row(indices)) = &mut (values.spilled(), indices.spilled());
                    halve(
                        #[inline(always)]
                        |half| {
                            for lane in 0..half {
                                (values[lane], indices[lane]) =
                                    $merge((values[lane], indices[lane]), (values[lane + half], indices[lane + half]));
                            }
                        },
                    );
                    *best = $merge(*best, (values[0], indices[0]));
                }
            }

            #[inline(always)]
            fn close(&self, sieve: &mut Sieve<T>) -> (T, usize) {
                sieve.best
            }
        }
    };
}
extreme!(ArgMin, HIGHEST, least_of_pairs, lesser_pair, <);
extreme!(ArgMax, LOWEST, greatest_of_pairs, greater_pair, >);
