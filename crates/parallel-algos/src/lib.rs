//! Reductions and partitions, generic over the backend. Start at [`Algorithms`].

mod partition;
mod reduce;
mod reducer;
mod reproducible;
mod tuning;

use aureole_kernel_lang::{Indices, Kernel, ValueKernel};
use aureole_memory_core::{Backend, Element, Result, Value, View, ViewMut};
pub use reducer::{Max, Min, Reducer, Sum};
pub use reproducible::ReproducibleSum;

/// Parallel algorithms, on every backend. Each returns when the host has its result.
pub trait Algorithms: Backend {
    /// Runs `kernel` once for each index, and combines what it returns. The kernel may also write
    /// arrays. A tuple of reducers takes a tuple of values, in one pass.
    ///
    /// ```
    /// # use aureole_backend_host::Host;
    /// # use aureole_kernel_lang::kernel;
    /// # use aureole_memory_core::Array;
    /// use aureole_parallel_algos::{Algorithms, Max, Sum};
    ///
    /// let dev = Host::new()?;
    /// let x = Array::from_vec(&dev, vec![3.0, -4.0_f64])?;
    /// let (squares, largest) = dev.reduce(2, (Sum, Max), kernel!([&x], |i| (x[i] * x[i], x[i])))?;
    /// assert_eq!((squares, largest), (25.0, 3.0));
    /// # Ok::<(), aureole_memory_core::Error>(())
    /// ```
    fn reduce<T: Value, R: Reducer<T>, const D: usize>(
        &self,
        indices: impl Indices<D>,
        reducer: R,
        kernel: impl Kernel<Self, T, D>,
    ) -> Result<R::Output> {
        self.reduce_partial(indices, reducer, kernel).map(R::finish)
    }

    /// Like [`reduce`](Self::reduce), but stops before the last rounding, so that the result can be
    /// [merged](Reducer::merge) with those of other loops or other ranks.
    fn reduce_partial<T: Value, R: Reducer<T>, const D: usize>(
        &self,
        indices: impl Indices<D>,
        _reducer: R,
        kernel: impl Kernel<Self, T, D>,
    ) -> Result<R::State> {
        reduce::reduce::<Self, T, R, D>(self, &indices.into_domain()?, kernel)
    }

    /// Copies the items for which `predicate` holds to the front of `selected`, and the others to
    /// the front of `rejected`, both in order. Returns how many were selected.
    ///
    /// The rest of each output keeps its values. An output that is too short for its part is an
    /// error, after which either output may hold some of its items.
    ///
    /// ```
    /// # use aureole_backend_host::Host;
    /// # use aureole_kernel_lang::kernel;
    /// # use aureole_memory_core::Array;
    /// use aureole_parallel_algos::Algorithms;
    ///
    /// let dev = Host::new()?;
    /// let (x, limit) = (Array::from_vec(&dev, vec![5, 1, 7, 2])?, 4);
    /// let (mut high, mut low) = (Array::zeros(&dev, 4)?, Array::zeros(&dev, 4)?);
    /// let count = dev.partition(&x, &mut high, &mut low, kernel!([limit], |v| v > limit))?;
    /// assert_eq!(high.host()?[..count], [5, 7]);
    /// assert_eq!(low.host()?[..4 - count], [1, 2]);
    /// # Ok::<(), aureole_memory_core::Error>(())
    /// ```
    #[track_caller]
    fn partition<'a, T: Element>(
        &self,
        input: impl Into<View<'a, T, Self>>,
        selected: impl Into<ViewMut<'a, T, Self>>,
        rejected: impl Into<ViewMut<'a, T, Self>>,
        predicate: impl ValueKernel<Self, T, bool>,
    ) -> Result<usize> {
        partition::partition(self, input.into(), selected.into(), rejected.into(), predicate)
    }
}

impl<B: Backend> Algorithms for B {}

/// An array of which each unit of a native task touches its own part.
#[derive(Clone, Copy)]
struct Disjoint<T>(*mut T);

// SAFETY: no element is touched by two threads, unless both only read it.
unsafe impl<T: Send + Sync> Sync for Disjoint<T> {}

impl<T> Disjoint<T> {
    #[inline(always)]
    fn at(self, position: usize) -> *mut T {
        self.0.wrapping_add(position)
    }
}
