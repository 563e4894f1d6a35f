//! What a reduction computes. Each operator is written once, in the kernel language.

mod bins;
mod built_in;
mod extreme;
mod lanes;
mod operator;
mod reproducible;
mod starting;
mod tuple;

use std::marker::PhantomData;

use aureole_kernel_lang::skeleton::{Arguments, Operand, Source};
use aureole_memory_core::{Answer, Element, Value};
pub(crate) use built_in::NarrowSum;
pub use built_in::{All, Any, Count, Max, Min, Product, Sum};
pub use extreme::{ArgMax, ArgMin};
pub use operator::Operator;
pub use reproducible::{ReproducibleSum, ReproducibleTerms};
pub use starting::StartingAt;

/// A way to combine values of type `T`: one of this crate's, an [`Operator`], or a tuple of up to six.
///
/// # Safety
///
/// Only this crate implements it. The device source must do what the methods do.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot reduce values of type `{T}`",
    note = "a kernel returns one value for one reducer, and a tuple for a tuple of reducers",
    note = "`ArgMin` and `ArgMax` take `(value, index)`; `Count`, `All` and `Any` take `bool`",
    note = "`ReproducibleSum` takes `f32` and `f64`; sums of integers are reproducible already"
)]
pub unsafe trait Reducer<T: Value>: Copy + Sync {
    /// A partial result.
    type State: Answer;
    /// The result.
    type Output: Answer;

    /// Whether values may be combined in any order.
    const COMMUTES: bool = true;

    /// The state of no values.
    fn identity(&self) -> Self::State;

    /// The state of the values of `state`, and then `value`.
    fn absorb(&self, state: Self::State, value: T) -> Self::State;

    /// The state of the values of `a`, and then those of `b`.
    fn merge(&self, a: Self::State, b: Self::State) -> Self::State;

    /// The result that a state stands for, with any starting value.
    fn finish(&self, state: Self::State) -> Self::Output;

    /// The state that stands for an earlier result.
    fn resume(&self, output: Self::Output) -> Self::State;

    /// What a CPU works on, if values commute. It takes blocks of up to `BLOCK` values, in rows that it handles as vectors.
    #[doc(hidden)]
    type Lanes;

    /// The lanes that it tells apart. A row goes through them in turns.
    #[doc(hidden)]
    const WIDTH: usize = crate::tuning::LANES;

    #[doc(hidden)]
    fn open(&self) -> Self::Lanes;

    /// Gives a lane its value of one row.
    #[doc(hidden)]
    fn put(&self, lanes: &mut Self::Lanes, lane: usize, value: T);

    /// Follows the `put`s of a row.
    #[doc(hidden)]
    #[inline(always)]
    fn end_row(&self, _lanes: &mut Self::Lanes) {}

    /// Whether it does its work in `end_block`.
    #[doc(hidden)]
    const ENDS_BLOCKS: bool = false;

    /// Is shown value `k` of a block, besides `put`.
    #[doc(hidden)]
    #[inline(always)]
    fn keep(&self, _lanes: &mut Self::Lanes, _k: usize, _value: &T) {}

    /// Ends a block.
    ///
    /// # Safety
    ///
    /// Its first `len` values have been kept.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn end_block(&self, _lanes: &mut Self::Lanes, _len: usize) {}

    /// The state of all the blocks. The lanes are not used again.
    #[doc(hidden)]
    fn close(&self, lanes: &mut Self::Lanes) -> Self::State;

    /// See [`Operand::pack`].
    #[doc(hidden)]
    #[inline]
    fn pack(&self, _arguments: &mut Arguments) {}

    /// See [`Operand::write`]. The C++ absorbs values singly, or in batches of `batch`.
    #[doc(hidden)]
    fn write(&self, source: &mut Source, batch: usize) -> String;
}

/// A reducer that a scan can use: [`Sum`], [`Product`], [`Min`], [`Max`], [`All`], [`Any`] or an
/// [`Operator`], with or without a starting value. A scan's results have the type of its items, so
/// there integers do not widen.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot scan items of type `{T}`",
    note = "a scan takes `Sum`, `Product`, `Min`, `Max`, `All`, `Any` or an `Operator`"
)]
pub trait Operation<T: Element> {
    #[doc(hidden)]
    type Reducer: Reducer<T, State = T, Output = T>;

    /// Whether it is one vector instruction or a few, so that doing more of it can save time.
    #[doc(hidden)]
    const IS_CHEAP: bool;

    #[doc(hidden)]
    fn reducer(self) -> Self::Reducer;
}

/// A reducer as part of a launch.
pub(crate) struct OnDevice<R, T> {
    reducer: R,
    batch: usize,
    values: PhantomData<T>,
}

impl<R, T> OnDevice<R, T> {
    /// `batch` depends only on the skeleton's type.
    pub(crate) fn new(reducer: R, batch: usize) -> Self {
        Self { reducer, batch, values: PhantomData }
    }
}

impl<T: Value, R: Reducer<T>> Operand for OnDevice<R, T> {
    #[inline]
    fn pack(&self, arguments: &mut Arguments) {
        self.reducer.pack(arguments);
    }

    fn write(&self, source: &mut Source) -> String {
        self.reducer.write(source, self.batch)
    }
}
