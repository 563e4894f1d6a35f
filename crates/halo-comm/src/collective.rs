//! Operations of all ranks together, written once over any transport.

use std::any::type_name;

use aureole_kernel_lang::{Indices, Kernel};
use aureole_memory_core::{
    Backend, Value, bytes_of,
    profile::{Activity, hooks::Span},
};
use aureole_parallel_algos::{Algorithms, Reducer};
use bytemuck::Pod;
use smallvec::{SmallVec, smallvec};

use crate::{Comm, Error, Result, comm::Call};

type Words = SmallVec<[u32; 32]>;

impl Comm {
    /// Waits until every rank has called it. *Collective.*
    pub fn barrier(&self) -> Result<()> {
        self.combine(self.begin("a barrier", ()), &mut [], |_, _| {})
    }

    /// Combines one value from each rank. Every rank gets the same result. *Collective.*
    pub fn all_reduce<T: Value, R: Reducer<T>>(&self, _reducer: R, value: T) -> Result<R::Output> {
        self.merge::<T, R>(R::start(value))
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
        self.merge::<T, R>(backend.reduce_partial(indices, reducer, kernel)?)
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
        let messages: Vec<_> =
            lists.iter().map(|(to, list)| (*to, bytemuck::cast_slice(list))).collect();
        let bytes = messages.iter().map(|(_, bytes): &(_, &[u8])| bytes.len()).sum();
        let mut span = Span::open(Activity::Exchange, "lists", bytes);
        self.deliver(call, &messages)?;
        span.close();
        drop(lists);
        // A rank enters the barrier once its lists have arrived, so after it all lists have.
        self.barrier()?;
        let mut received = self.take_all(call)?;
        received.sort_by_key(|&(from, _)| from);
        Ok(received
            .into_iter()
            .map(|(from, list)| (from, bytemuck::pod_collect_to_vec(&list)))
            .collect())
    }

    fn merge<T: Value, R: Reducer<T>>(&self, state: R::State) -> Result<R::Output> {
        let mut words: Words = smallvec![0; R::WORDS];
        R::store(state, &mut words);
        let call = self.begin("a reduction", (type_name::<R>(), T::TYPE));
        self.combine(call, &mut words, |ours, theirs| {
            R::store(R::merge(R::load(ours), R::load(theirs)), ours);
        })?;
        Ok(R::finish(R::load(&words)))
    }

    /// All-reduces by recursive doubling. `merge` must commute, so that all ranks get the same bits.
    pub(crate) fn combine(
        &self,
        call: Call,
        words: &mut [u32],
        merge: impl Fn(&mut [u32], &[u32]),
    ) -> Result<()> {
        let mut span = Span::open(Activity::Exchange, "all-reduce", size_of_val(words));
        self.double(call, words, merge).map(|()| span.close())
    }

    fn double(
        &self,
        call: Call,
        words: &mut [u32],
        merge: impl Fn(&mut [u32], &[u32]),
    ) -> Result<()> {
        let (rank, size) = (self.rank(), self.size());
        // The ranks past the greatest power of two each lean on a rank below it.
        let doubling = 1 << size.ilog2();
        if rank >= doubling {
            self.send(rank - doubling, call, bytes_of(words))?;
            return self.receive(rank - doubling, call, words);
        }
        let mut theirs: Words = smallvec![0; words.len()];
        let leaning = Some(rank + doubling).filter(|&other| other < size);
        if let Some(other) = leaning {
            self.receive(other, call, &mut theirs)?;
            merge(words, &theirs);
        }
        for other in (0..size.ilog2()).map(|bit| rank ^ (1 << bit)) {
            self.send(other, call, bytes_of(words))?;
            self.receive(other, call, &mut theirs)?;
            merge(words, &theirs);
        }
        leaning.map_or(Ok(()), |other| self.send(other, call, bytes_of(words)))
    }
}
