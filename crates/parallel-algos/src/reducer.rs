//! What a reduction computes. Each operator is written once, in the kernel language.

use aureole_kernel_lang::{
    Number, device,
    skeleton::{Probe, Source},
};
use aureole_memory_core::{Element, Value, bytes_of, bytes_of_mut};
use num_traits::ConstZero;

use crate::tuning::LANES;

/// A way to combine values of type `T`: [`Sum`], [`Min`], [`Max`],
/// [`ReproducibleSum`](crate::ReproducibleSum), or a tuple of up to six reducers.
///
/// # Safety
///
/// Only this crate implements it. The device source must do what the methods do.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot reduce values of type `{T}`",
    note = "a kernel returns one number for one reducer, and a tuple for a tuple of reducers",
    note = "`ReproducibleSum` takes `f32` and `f64`; sums of integers are reproducible already"
)]
pub unsafe trait Reducer<T: Value>: Copy {
    /// A partial result.
    type State: Value + Copy + Send + Sync;
    /// The result.
    type Output;

    /// The state of no values.
    const IDENTITY: Self::State;
    /// The 32-bit words that a state takes in a message.
    const WORDS: usize;

    /// The state of the values of both `a` and `b`.
    fn merge(a: Self::State, b: Self::State) -> Self::State;

    /// The result that a state stands for.
    fn finish(state: Self::State) -> Self::Output;

    /// Writes a state to the first [`WORDS`](Self::WORDS) words.
    fn store(state: Self::State, words: &mut [u32]);

    /// Reads what [`store`](Self::store) wrote.
    fn load(words: &[u32]) -> Self::State;

    /// The state of one value.
    fn start(value: T) -> Self::State {
        let mut lanes = Self::open();
        Self::put(&mut lanes, 0, value);
        Self::end_row(&mut lanes);
        Self::close(&mut lanes)
    }

    /// A value that changes no state, to pad a row or a batch.
    #[doc(hidden)]
    fn neutral() -> T;

    /// What a CPU works on. It takes rows of `LANES` values, which it handles as vectors.
    #[doc(hidden)]
    type Lanes;

    #[doc(hidden)]
    fn open() -> Self::Lanes;

    /// Gives a lane its one value of this row.
    #[doc(hidden)]
    fn put(lanes: &mut Self::Lanes, lane: usize, value: T);

    #[doc(hidden)]
    #[inline(always)]
    fn end_row(_lanes: &mut Self::Lanes) {}

    /// The state of all the rows. The lanes are not used again.
    #[doc(hidden)]
    fn close(lanes: &mut Self::Lanes) -> Self::State;

    /// The C++ type that `reduce.cuh` takes for this reducer, with batches of `K`.
    #[doc(hidden)]
    fn device_type<const K: usize>(source: &mut Source, definitions: &mut String) -> String;
}

/// The sum. Integers widen to 64 bits, and then wrap.
///
/// A float sum repeats bit for bit on one backend and device, whatever the number of threads. For
/// the same bits everywhere, use [`ReproducibleSum`](crate::ReproducibleSum).
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum;

/// The least value: NaN if there is one, and `-0.0` before `0.0`. Of no values it is infinity, or
/// the type's greatest integer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Min;

/// The greatest value: NaN if there is one, and `0.0` before `-0.0`. Of no values it is minus
/// infinity, or the type's least integer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Max;

/// The methods of a [`Reducer`] whose state is an element, from two `#[device]` functions.
macro_rules! reducer_methods {
    ($absorb:ident, $merge:ident) => {
        const WORDS: usize = size_of::<Self::State>().div_ceil(4);

        #[inline(always)]
        fn merge(a: Self::State, b: Self::State) -> Self::State {
            $merge(a, b)
        }

        #[inline]
        fn store(state: Self::State, words: &mut [u32]) {
            $crate::reducer::copy_bytes(&[state], words);
        }

        #[inline]
        fn load(words: &[u32]) -> Self::State {
            let mut state = [<Self as Reducer<T>>::IDENTITY];
            $crate::reducer::copy_bytes(&words[..<Self as Reducer<T>>::WORDS], &mut state);
            state[0]
        }

        fn device_type<const K: usize>(source: &mut Source, definitions: &mut String) -> String {
            let absorb = $absorb::__source::<T, K>(source, Probe::new()).name();
            let merge = Probe::<fn(Self::State, Self::State) -> Self::State>::new();
            let name = format!("Reducer{}", definitions.len());
            *definitions += &format!(
                "AU_REDUCER({name}, ({}), ({}), {absorb}, {})\n",
                source.constant(Probe::new(), <Self as Reducer<T>>::IDENTITY),
                source.constant(Probe::<T>::new(), Self::neutral()),
                $merge::__source(source, merge).name(),
            );
            name
        }
    };
}
pub(crate) use reducer_methods;

/// Copies as many bytes as both sides have. The target holds numbers, which take any bits.
#[inline]
pub(crate) fn copy_bytes<A: Element, B: Element>(from: &[A], to: &mut [B]) {
    // SAFETY: this crate calls it only for words and states, neither of which holds a `bool`.
    let (from, to) = (bytes_of(from), unsafe { bytes_of_mut(to) });
    let len = from.len().min(to.len());
    to[..len].copy_from_slice(&from[..len]);
}

/// A reducer that applies one operator.
macro_rules! elementwise {
    ($reducer:ident: $state:ty, $identity:expr, $neutral:expr, $absorb:ident, $merge:ident $(, $widen:ident)?) => {
        #[device]
        fn $absorb<T: Number, const K: usize>(mut state: $state, values: [T; K]) -> $state {
            for k in 0..K {
                state = $merge(state, values[k]$(.$widen())?);
            }
            state
        }

        // SAFETY: both forms come from the same `#[device]` functions.
        unsafe impl<T: Number> Reducer<T> for $reducer {
            type State = $state;
            type Output = $state;
            const IDENTITY: $state = $identity;

            fn neutral() -> T {
                $neutral
            }

            fn finish(state: $state) -> $state {
                state
            }

            type Lanes = Row<$state>;

            #[inline(always)]
            fn open() -> Self::Lanes {
                Row([$identity; LANES])
            }

            #[inline(always)]
            fn put(Row(lanes): &mut Self::Lanes, lane: usize, value: T) {
                lanes[lane] = $absorb(lanes[lane], [value]);
            }

            #[inline(always)]
            fn close(Row(lanes): &mut Self::Lanes) -> $state {
                fold_halves(lanes, $merge)
            }

            reducer_methods!($absorb, $merge);
        }
    };
}

/// An item for each lane, aligned for the widest vector.
#[repr(align(64))]
pub struct Row<T>(pub(crate) [T; LANES]);

/// Merges the upper half of the lanes into the lower until one is left. The steps are written out,
/// so that each is a loop of known length, which becomes a few vector instructions.
#[inline(always)]
fn fold_halves<S: Copy>(lanes: &mut [S; LANES], merge: impl Fn(S, S) -> S) -> S {
    macro_rules! halve {
        ($($halvings:literal)*) => {$(
            for lane in 0..LANES >> $halvings {
                lanes[lane] = merge(lanes[lane], lanes[lane + (LANES >> $halvings)]);
            }
        )*};
    }
    const { assert!(LANES.is_power_of_two() && LANES <= 1 << 7) };
    halve!(1 2 3 4 5 6 7);
    lanes[0]
}

#[device]
fn add<T: Number>(a: T, b: T) -> T {
    a + b
}

#[device]
fn least<T: Number>(a: T, b: T) -> T {
    a.minimum(b)
}

#[device]
fn greatest<T: Number>(a: T, b: T) -> T {
    a.maximum(b)
}

elementwise!(Sum: T::Wide, <T::Wide>::ZERO, T::ZERO, add_all, add, as_);
elementwise!(Min: T, T::HIGHEST, T::HIGHEST, least_of_all, least);
elementwise!(Max: T, T::LOWEST, T::LOWEST, greatest_of_all, greatest);

macro_rules! tuples {
    ($(($($R:ident $T:ident $k:tt),*))*) => {$(
        // SAFETY: `au::Each` applies each reducer to its field, as these methods do.
        unsafe impl<$($T: Value, $R: Reducer<$T>),*> Reducer<($($T,)*)> for ($($R,)*) {
            type State = ($($R::State,)*);
            type Output = ($($R::Output,)*);
            const IDENTITY: Self::State = ($($R::IDENTITY,)*);
            const WORDS: usize = 0 $(+ $R::WORDS)*;

            #[inline(always)]
            fn merge(a: Self::State, b: Self::State) -> Self::State {
                ($($R::merge(a.$k, b.$k),)*)
            }

            fn finish(state: Self::State) -> Self::Output {
                ($($R::finish(state.$k),)*)
            }

            #[inline]
            fn store(state: Self::State, mut words: &mut [u32]) {
                $($R::store(state.$k, words.split_off_mut(..$R::WORDS).expect("room for a state"));)*
            }

            #[inline]
            fn load(mut words: &[u32]) -> Self::State {
                ($($R::load(words.split_off(..$R::WORDS).expect("a whole state")),)*)
            }

            #[inline(always)]
            fn neutral() -> ($($T,)*) {
                ($($R::neutral(),)*)
            }

            type Lanes = ($($R::Lanes,)*);

            #[inline(always)]
            fn open() -> Self::Lanes {
                ($($R::open(),)*)
            }

            #[inline(always)]
            fn put(lanes: &mut Self::Lanes, lane: usize, value: ($($T,)*)) {
                $($R::put(&mut lanes.$k, lane, value.$k);)*
            }

            #[inline(always)]
            fn end_row(lanes: &mut Self::Lanes) {
                $($R::end_row(&mut lanes.$k);)*
            }

            #[inline(always)]
            fn close(lanes: &mut Self::Lanes) -> Self::State {
                ($($R::close(&mut lanes.$k),)*)
            }

            fn device_type<const K: usize>(source: &mut Source, definitions: &mut String) -> String {
                format!("au::Each<{}>", [$($R::device_type::<K>(source, definitions)),*].join(", "))
            }
        }
    )*};
}
tuples! {
    (A U 0, B V 1)
    (A U 0, B V 1, C W 2)
    (A U 0, B V 1, C W 2, D X 3)
    (A U 0, B V 1, C W 2, D X 3, E Y 4)
    (A U 0, B V 1, C W 2, D X 3, E Y 4, F Z 5)
}
