//! Reductions of a whole array or view.

use std::panic::Location;

use aureole_kernel_lang::{Number, Real, kernel};
use aureole_memory_core::{Array, Backend, Element, Error, Result, View, ViewMut};

use crate::{
    Algorithms, All, Any, ArgMax, ArgMin, Count, Input, Max, Min, Product, Reducer,
    ReproducibleSum, Sum, reduce::reduce, reducer::NarrowSum,
};

macro_rules! plain {
    ($($(#[$doc:meta])* $name:ident($reducer:ident) -> $output:ty where $bound:ty: $of:path;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        fn $name(&self) -> Result<$output>
        where
            $bound: $of,
        {
            self.reduce_with($reducer)
        }
    )*};
}

/// Reductions of an array or a view, on the backend that it was made on.
///
/// ```
/// # use aureole_memory_core::Array;
/// use aureole_parallel_algos::Reductions;
///
/// let x = Array::from_vec(&aureole_backend_host::Host::new()?, vec![3.0, -4.0_f64])?;
/// assert_eq!((x.sum()?, x.norm()?, x.arg_min()?), (-1.0, 5.0, Some((-4.0, 1))));
/// assert_eq!(x.slice(1..)?.dot(x.slice(..1)?)?, -12.0);
/// # Ok::<(), aureole_memory_core::Error>(())
/// ```
pub trait Reductions<T: Element, B: Backend> {
    #[doc(hidden)]
    fn items(&self) -> View<'_, T, B>;

    /// Combines the elements.
    #[track_caller]
    fn reduce_with<R: Reducer<T>>(&self, reducer: R) -> Result<R::Output> {
        let (items, backend) = (self.items(), self.items().backend());
        // SAFETY: a backend waits.
        unsafe {
            reduce(backend, items.open(backend, Location::caller())?, reducer, |all| {
                reducer.finish(all)
            })
        }
    }

    plain! {
        /// See [`Sum`].
        sum(Sum) -> T::Wide where T: Number;
        /// See [`ReproducibleSum`].
        reproducible_sum(ReproducibleSum) -> T where T: Real;
        /// See [`Product`].
        product(Product) -> T::Wide where T: Number;
        /// See [`Min`].
        min(Min) -> T where T: Number;
        /// See [`Max`].
        max(Max) -> T where T: Number;
        /// How many are `true`.
        count(Count) -> <Count as Reducer<T>>::Output where Count: Reducer<T>;
        /// Whether none is `false`.
        all(All) -> <All as Reducer<T>>::Output where All: Reducer<T>;
        /// Whether one is `true`.
        any(Any) -> <Any as Reducer<T>>::Output where Any: Reducer<T>;
    }

    /// The least element and its index: see [`ArgMin`].
    #[track_caller]
    fn arg_min(&self) -> Result<Option<(T, usize)>>
    where
        T: Number,
    {
        extreme(uploaded(self.items())?, ArgMin)
    }

    /// The greatest element and its index: see [`ArgMax`].
    #[track_caller]
    fn arg_max(&self) -> Result<Option<(T, usize)>>
    where
        T: Number,
    {
        extreme(uploaded(self.items())?, ArgMax)
    }

    /// The [`Sum`] of the products with the elements of `other`. Integers widen before they are multiplied.
    #[track_caller]
    fn dot<'a>(&self, other: impl Into<View<'a, T, B>>) -> Result<T::Wide>
    where
        T: Number,
    {
        let (x, y) = (self.items(), other.into());
        if x.len() != y.len() {
            return Err(Error::UnequalInputs { first: x.len(), second: y.len() });
        }
        y.prefetch_to_device(x.backend())?;
        dot(uploaded(x)?, y)
    }

    /// The Euclidean norm. Where the squares would overflow or vanish, a second pass scales them.
    #[track_caller]
    fn norm(&self) -> Result<T>
    where
        T: Real,
    {
        norm(uploaded(self.items())?)
    }

    /// The sum of the magnitudes.
    #[track_caller]
    fn norm_l1(&self) -> Result<T::Wide>
    where
        T: Real,
    {
        magnitudes(uploaded(self.items())?, Sum)
    }

    /// The greatest magnitude, or 0 if there are no elements.
    #[track_caller]
    fn norm_max(&self) -> Result<T>
    where
        T: Real,
    {
        magnitudes(uploaded(self.items())?, Max.starting_at(T::ZERO))
    }
}

/// Has the profile list an upload under the user's line. The kernels below keep their own lines, and so
/// are compiled once for all callers.
#[track_caller]
fn uploaded<T: Element, B: Backend>(x: View<'_, T, B>) -> Result<View<'_, T, B>> {
    x.prefetch_to_device(x.backend()).map(|()| x)
}

fn extreme<T: Number, R: Reducer<(T, usize)>>(
    x: View<'_, T, impl Backend>,
    reducer: R,
) -> Result<R::Output> {
    x.backend().reduce(x.len(), reducer, kernel!([&x], |i| (x[i], i)).named("arg-min or arg-max"))
}

fn dot<T: Number, B: Backend>(x: View<'_, T, B>, y: View<'_, T, B>) -> Result<T::Wide> {
    let products = kernel!([&x, &y], |i| {
        let (a, b): (T::Wide, T::Wide) = (x[i].as_(), y[i].as_());
        a * b
    });
    x.backend().reduce(x.len(), NarrowSum, products.named("dot"))
}

fn magnitudes<T: Real, R: Reducer<T>>(
    x: View<'_, T, impl Backend>,
    reducer: R,
) -> Result<R::Output> {
    x.backend().reduce(x.len(), reducer, kernel!([&x], |i| x[i].abs()).named("norm"))
}

fn norm<T: Real>(x: View<'_, T, impl Backend>) -> Result<T> {
    let squares = |scale: T| {
        let square = kernel!([&x, scale], |i| (x[i] * scale) * (x[i] * scale));
        x.backend().reduce(x.len(), NarrowSum, square.named("norm"))
    };
    // Above this, what the squares lose to underflow is far below the sum's last bit.
    let (plain, least) = (squares(T::one())?, T::min_positive_value().sqrt());
    // A power of two, which brings the squares of either end of the range to its middle.
    let scale = least * least.sqrt().log2().ceil().exp2();
    match plain {
        _ if plain == T::infinity() => Ok(squares(scale)?.sqrt() / scale),
        _ if plain < least => Ok(squares(scale.recip())?.sqrt() * scale),
        _ => Ok(plain.sqrt()),
    }
}

macro_rules! arrays {
    ($($array:ty),*) => {$(
        impl<T: Element, B: Backend> Reductions<T, B> for $array {
            fn items(&self) -> View<'_, T, B> {
                self.view()
            }
        }
    )*};
}
arrays!(Array<T, B>, View<'_, T, B>, ViewMut<'_, T, B>);
