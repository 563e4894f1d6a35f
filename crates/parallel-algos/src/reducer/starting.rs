//! A reducer that starts from a value.

use aureole_kernel_lang::skeleton::{Arguments, Source};
use aureole_memory_core::{Answer, Element, Value};
use smallvec::SmallVec;

use super::{
    All, Any, ArgMax, ArgMin, Count, Max, Min, Operation, Operator, Product, Reducer,
    ReproducibleSum, ReproducibleTerms, Sum,
};

/// A reducer or a scan's operation that takes a value before all others. `Sum.starting_at(10)` makes one.
#[derive(Clone, Copy, Debug)]
pub struct StartingAt<R, V>(R, V);

macro_rules! starting_at {
    ($($reducer:ty,)*) => {$(
        impl $reducer {
            /// Takes `value`, of the result's type, before all others: once in a reduction or a scan, even
            /// over several ranks, and once in each segment.
            pub fn starting_at<V>(self, value: V) -> StartingAt<Self, V> {
                StartingAt(self, value)
            }
        }
    )*};
}
starting_at! {
    Sum, Product, Min, Max, Count, All, Any, ArgMin, ArgMax, ReproducibleSum, ReproducibleTerms,
}

impl<T, K, const C: bool> Operator<T, K, C> {
    /// See [`Sum::starting_at`].
    pub fn starting_at(self, value: T) -> StartingAt<Self, T> {
        StartingAt(self, value)
    }
}

// SAFETY: `au::Starting` is the other reducer, but for the same `finish`.
unsafe impl<T: Value, V: Answer, R: Reducer<T, Output = V>> Reducer<T> for StartingAt<R, V> {
    type State = R::State;
    type Output = V;
    const COMMUTES: bool = R::COMMUTES;
    const ENDS_BLOCKS: bool = R::ENDS_BLOCKS;

    #[inline(always)]
    fn identity(&self) -> R::State {
        self.0.identity()
    }

    #[inline(always)]
    fn absorb(&self, state: R::State, value: T) -> R::State {
        self.0.absorb(state, value)
    }

    #[inline(always)]
    fn merge(&self, a: R::State, b: R::State) -> R::State {
        self.0.merge(a, b)
    }

    #[inline(always)]
    fn finish(&self, state: R::State) -> V {
        self.0.finish(self.merge(self.resume(self.1), state))
    }

    #[inline(always)]
    fn resume(&self, output: V) -> R::State {
        self.0.resume(output)
    }

    type Lanes = R::Lanes;
    const WIDTH: usize = R::WIDTH;

    #[inline(always)]
    fn open(&self) -> R::Lanes {
        self.0.open()
    }

    #[inline(always)]
    fn put(&self, lanes: &mut R::Lanes, lane: usize, value: T) {
        self.0.put(lanes, lane, value);
    }

    #[inline(always)]
    fn end_row(&self, lanes: &mut R::Lanes) {
        self.0.end_row(lanes);
    }

    #[inline(always)]
    fn keep(&self, lanes: &mut R::Lanes, k: usize, value: &T) {
        self.0.keep(lanes, k, value);
    }

    #[inline(always)]
    unsafe fn end_block(&self, lanes: &mut R::Lanes, len: usize) {
        // SAFETY: the caller's.
        unsafe { self.0.end_block(lanes, len) }
    }

    #[inline(always)]
    fn close(&self, lanes: &mut R::Lanes) -> R::State {
        self.0.close(lanes)
    }

    #[inline]
    fn pack(&self, arguments: &mut Arguments) {
        self.0.pack(arguments);
        let mut words: SmallVec<u32, 16> = std::iter::repeat_n(0, R::State::WORDS).collect();
        self.resume(self.1).store(&mut words);
        words.into_iter().for_each(|word| arguments.push(word));
    }

    fn write(&self, source: &mut Source, batch: usize) -> String {
        let reducer = self.0.write(source, batch);
        let start = source.parameter(&format!("const au::Array<au::u32, {}>", R::State::WORDS));
        format!("au::starting({reducer}, {start})")
    }
}

impl<T: Element, O: Operation<T>> Operation<T> for StartingAt<O, T> {
    type Reducer = StartingAt<O::Reducer, T>;
    const IS_CHEAP: bool = O::IS_CHEAP;

    fn reducer(self) -> Self::Reducer {
        StartingAt(self.0.reducer(), self.1)
    }
}
