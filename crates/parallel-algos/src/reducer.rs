//! What a reduction computes. Each operator is written once, in the kernel language.

use aureole_kernel_lang::{
    Number, device,
    skeleton::{Probe, Source},
};
use aureole_memory_core::{Element, Value, bytes_of, bytes_of_mut};
use num_traits::ConstZero;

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
    type State: Value + Send + Sync;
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

    /// A value that changes no state, to pad a batch.
    #[doc(hidden)]
    fn neutral() -> T;

    /// Adds a batch of values to a state.
    #[doc(hidden)]
    fn absorb<const K: usize>(state: Self::State, values: [T; K]) -> Self::State;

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

        #[inline(always)]
        fn absorb<const K: usize>(state: Self::State, values: [T; K]) -> Self::State {
            $absorb(state, values)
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
            let (state, batch) = (Probe::<Self::State>::new(), Probe::<[T; K]>::new());
            let name = format!("Reducer{}", definitions.len());
            *definitions += &format!(
                "AU_REDUCER({name}, ({}), ({}), {}, {})\n",
                state.device_constant(<Self as Reducer<T>>::IDENTITY),
                Probe::<T>::new().device_constant(Self::neutral()),
                $absorb::__source(source, (state, batch), state).name(),
                $merge::__source(source, (state, state), state).name(),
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

/// A reducer that applies one operator. `$absorb` spreads a batch over independent lanes, which a
/// CPU runs as vectors, and then folds the lanes in halves.
macro_rules! elementwise {
    ($reducer:ident: $state:ty, $identity:expr, $neutral:expr, $absorb:ident, $merge:ident $(, $widen:ident)?) => {
        #[device]
        fn $absorb<T: Number, const K: usize>(state: $state, values: [T; K]) -> $state {
            let mut lanes: [$state; LANES] = [$identity; LANES];
            let width = K.min(LANES);
            for lane in 0..width {
                lanes[lane] = values[lane]$(.$widen())?;
            }
            for row in 1..K / width {
                for lane in 0..width {
                    lanes[lane] = $merge(lanes[lane], values[row * width + lane]$(.$widen())?);
                }
            }
            for halving in 1..HALVINGS + 1 {
                for lane in 0..width >> halving {
                    lanes[lane] = $merge(lanes[lane], lanes[lane + (width >> halving)]);
                }
            }
            $merge(state, lanes[0])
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

            reducer_methods!($absorb, $merge);
        }
    };
}

const HALVINGS: usize = 4;
const LANES: usize = 1 << HALVINGS;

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

            #[inline(always)]
            fn absorb<const K: usize>(state: Self::State, values: [($($T,)*); K]) -> Self::State {
                ($($R::absorb::<K>(state.$k, batch(#[inline(always)] |item| values[item].$k)),)*)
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

/// `array::from_fn`, but sure to be inlined into the caller and its instruction set.
#[inline(always)]
pub(crate) fn batch<T, const K: usize>(item: impl Fn(usize) -> T) -> [T; K] {
    let mut items = [const { std::mem::MaybeUninit::uninit() }; K];
    for (k, slot) in items.iter_mut().enumerate() {
        slot.write(item(k));
    }
    // SAFETY: the loop wrote every item.
    unsafe { items.as_ptr().cast::<[T; K]>().read() }
}
