//! The reducers that apply one operator, and how any built-in one reaches a device.

use aureole_kernel_lang::{
    Number, device,
    skeleton::{Probe, Source},
};
use aureole_memory_core::Value;
use num_traits::{ConstZero, One};

use super::{
    Operation, Reducer,
    lanes::{Best, Row, Summed},
};
use crate::tuning::LANES;

/// The sum. Integers widen to 64 bits, and then wrap.
///
/// A float sum repeats bit for bit on one backend and device, whatever the number of threads. For
/// the same bits everywhere, use [`ReproducibleSum`](crate::ReproducibleSum).
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum;

/// The product. It widens and repeats as [`Sum`] does.
#[derive(Clone, Copy, Debug, Default)]
pub struct Product;

/// The least value: NaN if there is one, and `-0.0` before `0.0`. Of no values it is infinity, or
/// the type's greatest integer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Min;

/// The greatest value: NaN if there is one, and `0.0` before `-0.0`. Of no values it is minus
/// infinity, or the type's least integer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Max;

/// How many values are `true`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Count;

/// Whether no value is `false`. The kernel still runs at every index.
#[derive(Clone, Copy, Debug, Default)]
pub struct All;

/// Whether some value is `true`. The kernel still runs at every index.
#[derive(Clone, Copy, Debug, Default)]
pub struct Any;

/// The sum, in the type of its values.
#[derive(Clone, Copy)]
pub struct NarrowSum;

/// The product, in the type of its values.
#[derive(Clone, Copy)]
pub struct NarrowProduct;

/// The methods of a [`Reducer`] of `$value`s that come from `#[device]` functions. `$absorb` takes an
/// array of values, and `$identity` and `$neutral`, which is a value that changes no state, take nothing. `$extend` makes another C++ type of the reducer's.
macro_rules! device_methods {
    ($value:ty: $identity:expr, $neutral:expr, $absorb:ident, $merge:ident, $finish:ident $(, $extend:ident)?) => {
        #[inline(always)]
        fn identity(&self) -> Self::State {
            $identity
        }

        #[inline(always)]
        fn absorb(&self, state: Self::State, value: $value) -> Self::State {
            $absorb(state, [value])
        }

        #[inline(always)]
        fn merge(&self, a: Self::State, b: Self::State) -> Self::State {
            $merge(a, b)
        }

        fn write(&self, source: &mut Source, batch: usize) -> String {
            use $crate::reducer::built_in::{constant, define};
            type InKernel<A> = <A as aureole_memory_core::Answer>::InKernel;
            macro_rules! absorb {
                ($len:literal) => {{
                    let probe = Probe::<fn(Self::State, [$value; $len]) -> Self::State>::new();
                    $absorb::__source(source, probe).name()
                }};
            }
            let many = match batch {
                1 => absorb!(1),
                2 => absorb!(2),
                4 => absorb!(4),
                8 => absorb!(8),
                _ => unreachable!("the tuning table has no other batches"),
            };
            let merge = Probe::<fn(Self::State, Self::State) -> Self::State>::new();
            let finish = Probe::<fn(Self::State) -> InKernel<Self::Output>>::new();
            let parts = [
                constant::<Self::State>(source, $identity),
                constant::<$value>(source, $neutral),
                absorb!(1),
                many,
                $merge::__source(source, merge).name(),
                $finish::__source(source, finish).name(),
            ];
            let name = define(source, parts);
            $(let name = $extend(source, &name);)?
            name + "{}"
        }
    };
}
pub(super) use device_methods;

/// A C++ expression with the bits of `value`, in parentheses.
pub(super) fn constant<A: aureole_memory_core::Answer + Value>(
    source: &mut Source,
    value: A,
) -> String {
    let mut words = vec![0; A::WORDS];
    value.store(&mut words);
    let words: Vec<_> = words.iter().map(|word| format!("{word:#x}")).collect();
    let (name, len) = (source.type_name(A::TYPE), A::WORDS);
    format!("(au::from_words<{name}>(au::Array<au::u32, {len}>{{{{{}}}}}))", words.join(", "))
}

/// Defines a reducer's C++ type, and returns its name.
pub(super) fn define(source: &mut Source, parts: [String; 6]) -> String {
    source.define(|name| format!("AU_REDUCER({name}, {})\n\n", parts.join(", ")))
}

/// The methods of a [`Reducer`] for a CPU's lanes: those of a type in `lanes.rs`, or else a row of states.
macro_rules! lane_methods {
    ($value:ty, $identity:expr, $absorb:ident, $merge:ident, $lanes:ty) => {
        type Lanes = $lanes;

        #[inline(always)]
        fn open(&self) -> $lanes {
            <$lanes>::new()
        }

        #[inline(always)]
        fn put(&self, lanes: &mut $lanes, lane: usize, value: $value) {
            lanes.put(lane, value);
        }

        #[inline(always)]
        unsafe fn end_block(&self, lanes: &mut $lanes, _: usize) {
            lanes.end_block();
        }

        #[inline(always)]
        fn close(&self, lanes: &mut $lanes) -> Self::State {
            lanes.close()
        }
    };
    ($value:ty, $identity:expr, $absorb:ident, $merge:ident) => {
        type Lanes = Row<Self::State>;

        #[inline(always)]
        fn open(&self) -> Self::Lanes {
            Row([$identity; LANES])
        }

        #[inline(always)]
        fn put(&self, Row(lanes): &mut Self::Lanes, lane: usize, value: $value) {
            lanes[lane] = $absorb(lanes[lane], [value]);
        }

        #[inline(always)]
        fn close(&self, lanes: &mut Self::Lanes) -> Self::State {
            lanes.fold($merge)
        }
    };
}

/// A reducer that lifts each value to a state, and merges those. A CPU's lanes may have a quicker way.
macro_rules! elementwise {
    (
        $reducer:ident$(<$T:ident>)?: $value:ty => $state:ty, $identity:expr, $neutral:expr,
        $absorb:ident, $merge:ident, |$each:ident| $lifted:expr $(, $lanes:ty)?
    ) => {
        #[device]
        fn $absorb<$($T: Number,)? const K: usize>(mut state: $state, values: [$value; K]) -> $state {
            for $each in values {
                state = $merge(state, $lifted);
            }
            state
        }

        // SAFETY: both forms come from the same `#[device]` functions.
        unsafe impl$(<$T: Number>)? Reducer<$value> for $reducer {
            type State = $state;
            type Output = $state;

            device_methods!($value: $identity, $neutral, $absorb, $merge, unchanged);

            #[inline(always)]
            fn finish(&self, state: $state) -> $state {
                state
            }

            #[inline]
            fn resume(&self, output: $state) -> $state {
                output
            }

            lane_methods!($value, $identity, $absorb, $merge $(, $lanes)?);
        }
    };
}

#[device]
fn unchanged<T: aureole_memory_core::Element>(state: T) -> T {
    state
}

#[device]
pub(super) fn plus<T: Number>(a: T, b: T) -> T {
    a + b
}

#[device]
fn times<T: Number>(a: T, b: T) -> T {
    a * b
}

#[device]
fn least<T: Number>(a: T, b: T) -> T {
    a.minimum(b)
}

#[device]
fn greatest<T: Number>(a: T, b: T) -> T {
    a.maximum(b)
}

#[device]
fn both(a: bool, b: bool) -> bool {
    a & b
}

#[device]
fn either(a: bool, b: bool) -> bool {
    a | b
}

elementwise!(Sum<T>: T => T::Wide, <T::Wide>::ZERO, T::ZERO, wide_sum, plus, |value| value.as_(), Summed<T>);
elementwise!(Product<T>: T => T::Wide, <T::Wide>::one(), T::one(), wide_product, times, |value| value.as_());
elementwise!(NarrowSum<T>: T => T, T::ZERO, T::ZERO, narrow_sum, plus, |value| value);
elementwise!(NarrowProduct<T>: T => T, T::one(), T::one(), narrow_product, times, |value| value);
elementwise!(Min<T>: T => T, T::HIGHEST, T::HIGHEST, least_of_all, least, |value| value, Best<T, false>);
elementwise!(Max<T>: T => T, T::LOWEST, T::LOWEST, greatest_of_all, greatest, |value| value, Best<T, true>);
elementwise!(Count: bool => usize, 0, false, count_all, plus, |value| value as usize);
elementwise!(All: bool => bool, true, true, all_hold, both, |value| value);
elementwise!(Any: bool => bool, false, false, any_holds, either, |value| value);

macro_rules! operations {
    ($($operation:ident$(<$T:ident>)?: $value:ty => $reducer:ident;)*) => {$(
        impl$(<$T: Number>)? Operation<$value> for $operation {
            type Reducer = $reducer;
            const IS_CHEAP: bool = true;

            fn reducer(self) -> $reducer {
                $reducer
            }
        }
    )*};
}
operations! {
    Sum<T>: T => NarrowSum;
    Product<T>: T => NarrowProduct;
    Min<T>: T => Min;
    Max<T>: T => Max;
    All: bool => All;
    Any: bool => Any;
}
