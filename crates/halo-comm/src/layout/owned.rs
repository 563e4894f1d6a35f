//! Reductions that count each item once.

use std::rc::Rc;

use aureole_kernel_lang::{
    Domain, Indices, Kernel,
    skeleton::{Address, Arguments, Body, IndexBody, Operand, Prepared, Source, by_value},
};
use aureole_memory_core::{Backend, Result as DeviceResult, Value};
use aureole_parallel_algos::Reducer;

use crate::{Layout, Result, exchange::Plan};

impl Layout {
    /// Reduces a kernel over the owned items of all ranks. A tuple of reducers shares one launch and one
    /// all-reduce. *Collective.*
    ///
    /// ```
    /// # use aureole_backend_host::Host;
    /// # use aureole_halo_comm::{Error, Field, Layout, Threads};
    /// # use aureole_kernel_lang::kernel;
    /// # use aureole_parallel_algos::{Max, ReproducibleSum};
    /// let results = Threads::run(2, |comm| {
    ///     let (dev, rank) = (Host::with_threads(1)?, comm.rank() as u64);
    ///     let layout = Layout::new(&comm, &[rank], &[1 - rank])?;
    ///     let u = Field::from_vec(&dev, &layout, vec![3.0 + rank as f64])?;
    ///     layout.reduce(&dev, (ReproducibleSum, Max), kernel!([&u], |i| (u[i] * u[i], u[i])))
    /// })?;
    /// assert_eq!(results, [(25.0, 4.0); 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn reduce<B: Backend, T: Value, R: Reducer<T>>(
        &self,
        backend: &B,
        reducer: R,
        kernel: impl Kernel<B, T>,
    ) -> Result<R::Output> {
        self.reduce_rows(backend, 1, reducer, kernel)
    }

    /// The same, over each value of the owned rows.
    pub(crate) fn reduce_rows<B: Backend, T: Value, R: Reducer<T>>(
        &self,
        backend: &B,
        width: usize,
        reducer: R,
        kernel: impl Kernel<B, T>,
    ) -> Result<R::Output> {
        let len = self.owned_len() * width;
        if self.graph().scattered.is_none() {
            return self.comm().reduce(backend, len, reducer, kernel);
        }
        let scattered =
            Scattered { kernel, plan: self.plan(backend), front: self.front_len(), width };
        self.comm().reduce(backend, len, reducer, scattered)
    }
}

/// A kernel over the values of the front's rows, as one over those of the owned rows.
struct Scattered<K, B: Backend> {
    kernel: K,
    plan: Rc<Plan<B>>,
    front: usize,
    width: usize,
}

// SAFETY: it is launched only over the owned values, each of which is a different position of the front.
unsafe impl<B: Backend, T, K: Kernel<B, T>> Kernel<B, T> for Scattered<K, B> {
    fn bind(
        self,
        backend: &B,
        _: &Domain<1>,
    ) -> DeviceResult<Prepared<impl IndexBody<T> + use<B, T, K>>> {
        let (items, width) = (self.plan.scattered()?, self.width);
        let front = (self.front * width).into_domain()?.in_part();
        Ok(self.kernel.bind(backend, &front)?.map(|body| Through { body, items, width }))
    }
}

#[derive(Clone, Copy)]
struct Through<K> {
    body: K,
    items: Address<u32>,
    width: usize,
}

impl<K: Operand> Operand for Through<K> {
    fn pack(&self, arguments: &mut Arguments) {
        (self.items, by_value(self.width)).pack(arguments);
        self.body.pack(arguments);
    }

    fn write(&self, source: &mut Source) -> String {
        let (items, width) = (self.items.write(source), by_value(self.width).write(source));
        let position = format!("{items}[k / {width}] * {width} + k % {width}");
        format!(
            "[=, body = {}](au::usize k) {{ return body({position}); }}",
            self.body.write(source)
        )
    }

    fn commit(&self, backend: &impl Backend) -> DeviceResult<()> {
        self.body.commit(backend)
    }
}

impl<T, K: IndexBody<T>> Body<usize, T> for Through<K> {
    const WRITES: bool = K::WRITES;

    #[inline(always)]
    unsafe fn call(&self, k: usize) -> T {
        let (row, column) = if self.width == 1 { (k, 0) } else { (k / self.width, k % self.width) };
        // SAFETY: the caller's, and the plan keeps an item for each owned row.
        unsafe { self.body.call(*self.items.at(row) as usize * self.width + column) }
    }
}

impl<T, K: IndexBody<T>> IndexBody<T> for Through<K> {}
