//! Operations of all ranks together, written once over any transport.

use std::{any::type_name, cell::RefCell};

use aureole_kernel_lang::{Indices, Kernel, skeleton::catch_faults};
use aureole_memory_core::{
    Answer, Backend, Error as DeviceError, Scalar, Value,
    profile::{Activity, hooks::Span},
};
use aureole_parallel_algos::{Algorithms, Defer, Reducer};
use bytemuck::Pod;
use smallvec::SmallVec;

use crate::{Comm, Error, Result};

impl Comm {
    /// Waits until every rank has called it. *Collective.*
    pub fn barrier(&self) -> Result<()> {
        self.combine(self.begin("a barrier", ()), &mut [], |_, _| {})
    }

    /// Combines one value from each rank, in their order. Every rank gets the same result. *Collective.*
    pub fn all_reduce<T: Value, R: Reducer<T>>(&self, reducer: R, value: T) -> Result<R::Output> {
        self.merge(reducer, catch_faults(|| reducer.absorb(reducer.identity(), value)))
    }

    /// [`Algorithms::reduce`] over the indices of all ranks, in one launch and one all-reduce.
    /// *Collective.*
    ///
    /// ```
    /// # use aureole_backend_host::Host;
    /// # use aureole_halo_comm::Threads;
    /// # use aureole_kernel_lang::kernel;
    /// # use aureole_parallel_algos::{Max, Sum};
    /// let dev = Host::new()?;
    /// let results = Threads::run(2, |comm| {
    ///     comm.reduce(&dev, 3, (Sum, Max), kernel!([rank = comm.rank()], |i| (1_u32, 10 * rank + i)))
    /// })?;
    /// assert_eq!(results, [(6, 12), (6, 12)]);
    /// # Ok::<(), aureole_halo_comm::Error>(())
    /// ```
    pub fn reduce<B: Backend, T: Value, R: Reducer<T>, const D: usize>(
        &self,
        backend: &B,
        indices: impl Indices<D>,
        reducer: R,
        kernel: impl Kernel<B, T, D>,
    ) -> Result<R::Output> {
        self.merge(reducer, backend.reduce_partial(indices, reducer, kernel))
    }

    /// The same, with the result left in a scalar for later kernels. A rank that is alone does not wait for its
    /// device, so its launches can be recorded, and a fault comes from its next call that waits. *Collective.*
    ///
    /// ```
    /// # use aureole_backend_host::Host;
    /// # use aureole_kernel_lang::kernel;
    /// # use aureole_memory_core::Scalar;
    /// # use aureole_parallel_algos::Sum;
    /// aureole_halo_comm::Threads::run(2, |comm| {
    ///     let dev = Host::with_threads(1)?;
    ///     let mut total = Scalar::new(&dev, 0.0)?;
    ///     comm.reduce_into(&mut total, &dev, 3, Sum, kernel!([], |i| i as f64))?;
    ///     assert_eq!(total.get()?, 6.0);
    ///     Ok::<_, aureole_halo_comm::Error>(())
    /// })?;
    /// # Ok::<(), aureole_halo_comm::Error>(())
    /// ```
    pub fn reduce_into<B: Backend, T: Value, R: Reducer<T>, const D: usize>(
        &self,
        result: &mut Scalar<R::Output, B>,
        backend: &B,
        indices: impl Indices<D>,
        reducer: R,
        kernel: impl Kernel<B, T, D>,
    ) -> Result<()> {
        if self.size() == 1 && !B::UNIFIED {
            return Ok(backend.storing(result).reduce(indices, reducer, kernel)?);
        }
        Ok(result.set(self.reduce(backend, indices, reducer, kernel)?)?)
    }

    /// Ends a reduction that each rank has made in parts, such as the interior of its domain while a halo travels, and
    /// then the rest. The parts are states from [`Algorithms::reduce_partial`]. *Collective.*
    ///
    /// ```
    /// # use aureole_backend_host::Host;
    /// # use aureole_kernel_lang::kernel;
    /// # use aureole_parallel_algos::{Algorithms, ReproducibleSum};
    /// aureole_halo_comm::Threads::run(2, |comm| {
    ///     let dev = Host::with_threads(1)?;
    ///     let first = dev.reduce_partial(2, ReproducibleSum, kernel!([], |i| [1e16, 1.0][i]))?;
    ///     let second = dev.reduce_partial(1, ReproducibleSum, kernel!([], |_| -1e16))?;
    ///     assert_eq!(comm.all_merge::<f64, _>(ReproducibleSum, [first, second])?, 2.0);
    ///     Ok::<_, aureole_halo_comm::Error>(())
    /// })?;
    /// # Ok::<(), aureole_halo_comm::Error>(())
    /// ```
    pub fn all_merge<T: Value, R: Reducer<T>>(
        &self,
        reducer: R,
        parts: impl IntoIterator<Item = R::State>,
    ) -> Result<R::Output> {
        let merge = |state, part| catch_faults(|| reducer.merge(state, part));
        self.merge(reducer, parts.into_iter().try_fold(reducer.identity(), merge))
    }

    /// Sends each list to its rank, and returns the lists that were sent to this one, in the order
    /// of their senders. No rank needs to know who will send to it, and the cost follows the number
    /// of lists, not of ranks. *Collective.*
    ///
    /// ```
    /// let received = aureole_halo_comm::Threads::run(3, |comm| {
    ///     comm.exchange([(0, vec![comm.rank() as u8; 2])])
    /// })?;
    /// assert_eq!(received[0], [(0, vec![0, 0]), (1, vec![1, 1]), (2, vec![2, 2])]);
    /// assert!(received[1].is_empty());
    /// # Ok::<(), aureole_halo_comm::Error>(())
    /// ```
    pub fn exchange<T: Pod>(
        &self,
        lists: impl IntoIterator<Item = (usize, Vec<T>)>,
    ) -> Result<Vec<(usize, Vec<T>)>> {
        let lists: Vec<_> = lists.into_iter().collect();
        if let Some(&(rank, _)) = lists.iter().find(|(to, _)| *to >= self.size()) {
            return Err(Error::NoSuchRank { rank, size: self.size() });
        }
        let call = self.begin("an exchange of lists", type_name::<T>());
        let bytes = lists.iter().map(|(_, list)| size_of_val(&list[..])).sum();
        let mut span = Span::open(Activity::Exchange, "lists", bytes);
        self.deliver(call, lists)?;
        span.close();
        // A rank enters the barrier once its lists have arrived, so after it all lists have.
        self.barrier()?;
        let mut received = self.take_all(call)?;
        received.sort_by_key(|&(from, _)| from);
        Ok(received
            .into_iter()
            .map(|(from, list)| (from, bytemuck::pod_collect_to_vec(&list)))
            .collect())
    }

    /// A rank whose state or merge has failed still takes part, so that all ranks return an error.
    fn merge<T: Value, R: Reducer<T>>(
        &self,
        reducer: R,
        state: Result<R::State, DeviceError>,
    ) -> Result<R::Output> {
        const NONE: u32 = u32::MAX;
        let failure = RefCell::new(None);
        // Beside each state goes a rank that has failed.
        let store =
            |state: Result<R::State, DeviceError>, failed: u32, words: &mut [u32]| match state {
                Ok(state) => (state, failed).store(words),
                Err(error) => {
                    *failure.borrow_mut() = Some(error);
                    (reducer.identity(), self.rank() as u32).store(words);
                }
            };
        // SAFETY: the ranks' calls match, so all the words were stored in that way.
        let load = |words: &[u32]| unsafe { <(R::State, u32)>::load(words) };

        let mut words: SmallVec<u32, 32> = std::iter::repeat_n(0, R::State::WORDS + 1).collect();
        store(state, NONE, &mut words);
        let call = self.begin("a reduction", (type_name::<R>(), T::TYPE));
        self.combine(call, &mut words, |lower, higher| {
            let ((a, first), (b, second)) = (load(lower), load(higher));
            let failed = first.min(second);
            store(
                catch_faults(|| if failed == NONE { reducer.merge(a, b) } else { a }),
                failed,
                lower,
            );
        })?;
        match (failure.into_inner(), load(&words)) {
            (Some(error), _) => Err(error.into()),
            (None, (state, NONE)) => Ok(catch_faults(|| reducer.finish(state))?),
            (None, (_, other)) => Err(Error::RankFailed { other: other as usize }),
        }
    }
}
