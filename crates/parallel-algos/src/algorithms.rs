//! The entry points.

use std::panic::Location;

use aureole_kernel_lang::{Indices, Integer, Kernel, ValueKernel};
use aureole_memory_core::{Answer, Element, Result, Value, View, ViewMut};

use crate::{
    Delivers, Input, Launcher, Operation, Output, Reducer, Reply, reduce, scan, segments, split,
};

/// Parallel algorithms, on every backend. Each is one launch.
///
/// - Called on a backend, each returns when the host has its result. [`Defer`](crate::Defer) has two
///   ways not to wait.
/// - An [`Input`] or an [`Output`] is an array, a view or a kernel. An array cannot be both, except in
///   the forms that work in place.
/// - An output that is too short is an error, and is not written past its end. After any error, each
///   position of an output holds its old value, a new one, or zero.
/// - Items that are partitioned, selected or scanned by value have at most 512 bytes.
pub trait Algorithms: Launcher {
    /// Runs `kernel` once for each index, and combines what it returns. The kernel may also write
    /// arrays. A tuple of reducers takes a tuple of values, in one pass.
    ///
    /// ```
    /// # use aureole_kernel_lang::kernel;
    /// # use aureole_memory_core::Array;
    /// # use aureole_parallel_algos::*;
    /// # let dev = aureole_backend_host::Host::new()?;
    /// let x = Array::from_vec(&dev, vec![3.0, -4.0_f64])?;
    /// let (squares, largest) = dev.reduce(2, (Sum, Max), kernel!([&x], |i| (x[i] * x[i], x[i])))?;
    /// assert_eq!((squares, largest), (25.0, 3.0));
    /// # Ok::<(), aureole_memory_core::Error>(())
    /// ```
    #[inline]
    fn reduce<T: Value, R: Reducer<T>, const D: usize>(
        &self,
        indices: impl Indices<D>,
        reducer: R,
        kernel: impl Kernel<Self::Backend, T, D>,
    ) -> Result<Reply<Self, R::Output>>
    where
        Self: Delivers<R::Output>,
    {
        // SAFETY: this is the reducer's `finish`.
        unsafe {
            reduce::over_indices(self, indices, kernel, reducer, |state| reducer.finish(state))
        }
    }

    /// Like [`reduce`](Self::reduce), but waits for the state, which can be [merged](Reducer::merge) with
    /// those of other loops or other ranks before it is [finished](Reducer::finish).
    #[inline]
    fn reduce_partial<T: Value, R: Reducer<T>, const D: usize>(
        &self,
        indices: impl Indices<D>,
        reducer: R,
        kernel: impl Kernel<Self::Backend, T, D>,
    ) -> Result<R::State> {
        // SAFETY: a backend waits.
        unsafe { reduce::over_indices(self.queue(), indices, kernel, reducer, |state| state) }
    }

    /// Reduces the items `offsets[s]..offsets[s + 1]` to position `s` of `output`, for each segment `s`. The
    /// work is shared evenly, whatever their sizes.
    ///
    /// Offsets that fall, or pass the input's end, are an error. On a GPU the work is queued, and the next
    /// call that waits reports it. A kernel that is the input writes no array. A setter is given the
    /// result [as a kernel sees it](Answer::InKernel).
    ///
    /// ```
    /// # use aureole_kernel_lang::kernel;
    /// # use aureole_memory_core::Array;
    /// # use aureole_parallel_algos::*;
    /// # let dev = aureole_backend_host::Host::new()?;
    /// let x = Array::from_vec(&dev, vec![1.0, 2.0, 4.0])?;
    /// let (offsets, mut sums) = (Array::from_vec(&dev, vec![0, 2, 2, 3])?, Array::zeros(&dev, 3)?);
    /// dev.reduce_segments(&x, &offsets, &mut sums, Sum)?;
    /// assert_eq!(sums.host()?, [3.0, 0.0, 4.0]);
    /// # Ok::<(), aureole_memory_core::Error>(())
    /// ```
    #[track_caller]
    #[inline]
    fn reduce_segments<'a, T: Value, O: Integer, R: Reducer<T>>(
        &self,
        input: impl Input<Self::Backend, T>,
        offsets: impl Into<View<'a, O, Self::Backend>>,
        output: impl Output<Self::Backend, <R::Output as Answer>::InKernel>,
        reducer: R,
    ) -> Result<()> {
        segments::reduce_segments(
            self.queue(),
            input,
            offsets.into(),
            output,
            reducer,
            Location::caller(),
        )
    }

    /// Sends the items for which `predicate` holds to the front of `selected`, and the others to the front
    /// of `rejected`, both in order. Gives how many were selected.
    ///
    /// ```
    /// # use aureole_kernel_lang::kernel;
    /// # use aureole_memory_core::Array;
    /// # use aureole_parallel_algos::*;
    /// # let dev = aureole_backend_host::Host::new()?;
    /// let (x, limit) = (Array::from_vec(&dev, vec![5, 1, 7, 2])?, 4);
    /// let (mut high, mut low) = (Array::zeros(&dev, 4)?, Array::zeros(&dev, 4)?);
    /// let count = dev.partition(&x, &mut high, &mut low, kernel!([limit], |v| v > limit))?;
    /// assert_eq!(high.host()?[..count], [5, 7]);
    /// assert_eq!(low.host()?[..4 - count], [1, 2]);
    /// # Ok::<(), aureole_memory_core::Error>(())
    /// ```
    #[track_caller]
    #[inline]
    fn partition<T: Element>(
        &self,
        input: impl Input<Self::Backend, T>,
        selected: impl Output<Self::Backend, T>,
        rejected: impl Output<Self::Backend, T>,
        predicate: impl ValueKernel<Self::Backend, T, bool>,
    ) -> Result<Reply<Self, usize>>
    where
        Self: Delivers<usize>,
    {
        let site = Location::caller();
        split::by_value(self.queue(), input, predicate, site)?.into_two(
            self,
            (selected, rejected),
            site,
        )
    }

    /// [`partition`](Self::partition), where the items are indices and `predicate` is a kernel over them.
    ///
    /// ```
    /// # use aureole_kernel_lang::kernel;
    /// # use aureole_memory_core::Array;
    /// # use aureole_parallel_algos::*;
    /// # let dev = aureole_backend_host::Host::new()?;
    /// let mass = Array::from_vec(&dev, vec![5.0, 1.0, 7.0])?;
    /// let (mut heavy, mut light_ids) = (Array::zeros(&dev, 3)?, Array::zeros(&dev, 3)?);
    /// let keep = kernel!([&mass, &mut heavy], |from: usize, to| heavy[to] = mass[from]);
    /// let count = dev.partition_by_index(3, keep, &mut light_ids, kernel!([&mass], |i| mass[i] > 4.0))?;
    /// assert_eq!((&heavy.host()?[..count], light_ids.host()?[0]), (&[5.0, 7.0][..], 1));
    /// # Ok::<(), aureole_memory_core::Error>(())
    /// ```
    #[track_caller]
    #[inline]
    fn partition_by_index(
        &self,
        indices: impl Indices,
        selected: impl Output<Self::Backend, usize>,
        rejected: impl Output<Self::Backend, usize>,
        predicate: impl Kernel<Self::Backend, bool>,
    ) -> Result<Reply<Self, usize>>
    where
        Self: Delivers<usize>,
    {
        let site = Location::caller();
        split::by_index(self.queue(), indices, predicate)?.into_two(
            self,
            (selected, rejected),
            site,
        )
    }

    /// Partitions `n` items into the first `n` positions of one output, in the order of CUB and Arcane: the
    /// selected ones from the front, and the others from the back, so that they stand reversed. Gives how
    /// many were selected.
    ///
    /// ```
    /// # use aureole_kernel_lang::kernel;
    /// # use aureole_memory_core::Array;
    /// # use aureole_parallel_algos::*;
    /// # let dev = aureole_backend_host::Host::new()?;
    /// let (x, mut y) = (Array::from_vec(&dev, vec![5, 1, 7, 2])?, Array::zeros(&dev, 4)?);
    /// assert_eq!(dev.partition_into(&x, &mut y, kernel!([], |v| v > 4))?, 2);
    /// assert_eq!(y.host()?, [5, 7, 2, 1]);
    /// # Ok::<(), aureole_memory_core::Error>(())
    /// ```
    #[track_caller]
    #[inline]
    fn partition_into<T: Element>(
        &self,
        input: impl Input<Self::Backend, T>,
        output: impl Output<Self::Backend, T>,
        predicate: impl ValueKernel<Self::Backend, T, bool>,
    ) -> Result<Reply<Self, usize>>
    where
        Self: Delivers<usize>,
    {
        let site = Location::caller();
        split::by_value(self.queue(), input, predicate, site)?.into_one(self, output, site)
    }

    /// [`partition_into`](Self::partition_into), where the items are indices.
    ///
    /// ```
    /// # use aureole_kernel_lang::kernel;
    /// # use aureole_memory_core::Array;
    /// # use aureole_parallel_algos::*;
    /// # let dev = aureole_backend_host::Host::new()?;
    /// let mut order = Array::zeros(&dev, 5)?;
    /// dev.partition_into_by_index(5, &mut order, kernel!([], |i| i % 2 == 1))?;
    /// assert_eq!(order.host()?, [1, 3, 4, 2, 0]);
    /// # Ok::<(), aureole_memory_core::Error>(())
    /// ```
    #[track_caller]
    #[inline]
    fn partition_into_by_index(
        &self,
        indices: impl Indices,
        output: impl Output<Self::Backend, usize>,
        predicate: impl Kernel<Self::Backend, bool>,
    ) -> Result<Reply<Self, usize>>
    where
        Self: Delivers<usize>,
    {
        let site = Location::caller();
        split::by_index(self.queue(), indices, predicate)?.into_one(self, output, site)
    }

    /// Sends each item to `first` if `is_first` holds, else to `second` if `is_second` holds, and else to
    /// `rest`, all in order. Gives how many went to the first two.
    ///
    /// ```
    /// # use aureole_kernel_lang::kernel;
    /// # use aureole_memory_core::Array;
    /// # use aureole_parallel_algos::*;
    /// # let dev = aureole_backend_host::Host::new()?;
    /// let x = Array::from_vec(&dev, vec![4, 7, 1, 9])?;
    /// let [mut high, mut low, mut middle] = [(); 3].map(|()| Array::zeros(&dev, 2).unwrap());
    /// let (is_high, is_low) = (kernel!([], |v| v > 6), kernel!([], |v| v < 3));
    /// assert_eq!(dev.partition3(&x, &mut high, &mut low, &mut middle, is_high, is_low)?, [2, 1]);
    /// assert_eq!((high.host()?, low.host()?[0], middle.host()?[0]), (&[7, 9][..], 1, 4));
    /// # Ok::<(), aureole_memory_core::Error>(())
    /// ```
    #[track_caller]
    #[inline]
    fn partition3<T: Element>(
        &self,
        input: impl Input<Self::Backend, T>,
        first: impl Output<Self::Backend, T>,
        second: impl Output<Self::Backend, T>,
        rest: impl Output<Self::Backend, T>,
        is_first: impl ValueKernel<Self::Backend, T, bool>,
        is_second: impl ValueKernel<Self::Backend, T, bool>,
    ) -> Result<Reply<Self, [usize; 2]>>
    where
        Self: Delivers<[usize; 2]>,
    {
        let site = Location::caller();
        split::by_two_values(self.queue(), input, (is_first, is_second), site)?
            .into_three(self, first, second, rest, site)
    }

    /// [`partition3`](Self::partition3), where the items are indices.
    ///
    /// ```
    /// # use aureole_kernel_lang::kernel;
    /// # use aureole_memory_core::Array;
    /// # use aureole_parallel_algos::*;
    /// # let dev = aureole_backend_host::Host::new()?;
    /// let [mut a, mut b, mut c] = [(); 3].map(|()| Array::zeros(&dev, 2).unwrap());
    /// let (is_low, is_odd) = (kernel!([], |i| i < 2), kernel!([], |i| i % 2 == 1));
    /// assert_eq!(dev.partition3_by_index(6, &mut a, &mut b, &mut c, is_low, is_odd)?, [2, 2]);
    /// assert_eq!([a.host()?, b.host()?, c.host()?], [[0, 1], [3, 5], [2, 4]]);
    /// # Ok::<(), aureole_memory_core::Error>(())
    /// ```
    #[track_caller]
    #[inline]
    fn partition3_by_index(
        &self,
        indices: impl Indices,
        first: impl Output<Self::Backend, usize>,
        second: impl Output<Self::Backend, usize>,
        rest: impl Output<Self::Backend, usize>,
        is_first: impl Kernel<Self::Backend, bool>,
        is_second: impl Kernel<Self::Backend, bool>,
    ) -> Result<Reply<Self, [usize; 2]>>
    where
        Self: Delivers<[usize; 2]>,
    {
        let site = Location::caller();
        split::by_two_indices(self.queue(), indices, (is_first, is_second))?
            .into_three(self, first, second, rest, site)
    }

    /// Sends the items for which `predicate` holds to the front of `output`, in order. Gives how many.
    ///
    /// ```
    /// # use aureole_kernel_lang::kernel;
    /// # use aureole_memory_core::Array;
    /// # use aureole_parallel_algos::*;
    /// # let dev = aureole_backend_host::Host::new()?;
    /// let (x, mut high) = (Array::from_vec(&dev, vec![5, 1, 7, 2])?, Array::zeros(&dev, 4)?);
    /// let count = dev.select(&x, &mut high, kernel!([], |v| v > 4))?;
    /// assert_eq!(high.host()?[..count], [5, 7]);
    /// # Ok::<(), aureole_memory_core::Error>(())
    /// ```
    #[track_caller]
    #[inline]
    fn select<T: Element>(
        &self,
        input: impl Input<Self::Backend, T>,
        output: impl Output<Self::Backend, T>,
        predicate: impl ValueKernel<Self::Backend, T, bool>,
    ) -> Result<Reply<Self, usize>>
    where
        Self: Delivers<usize>,
    {
        let site = Location::caller();
        split::by_value(self.queue(), input, predicate, site)?.select(self, output, site)
    }

    /// [`select`](Self::select), of the items whose flag is `true`. There is a flag for each.
    ///
    /// ```
    /// # use aureole_kernel_lang::kernel;
    /// # use aureole_memory_core::Array;
    /// # use aureole_parallel_algos::*;
    /// # let dev = aureole_backend_host::Host::new()?;
    /// let (x, mut kept) = (Array::from_vec(&dev, vec![5, 1, 7])?, Array::zeros(&dev, 2)?);
    /// dev.select_flagged(&x, &Array::from_vec(&dev, vec![false, true, true])?, &mut kept)?;
    /// assert_eq!(kept.host()?, [1, 7]);
    /// # Ok::<(), aureole_memory_core::Error>(())
    /// ```
    #[track_caller]
    #[inline]
    fn select_flagged<T: Element>(
        &self,
        input: impl Input<Self::Backend, T>,
        flags: impl Input<Self::Backend, bool>,
        output: impl Output<Self::Backend, T>,
    ) -> Result<Reply<Self, usize>>
    where
        Self: Delivers<usize>,
    {
        let site = Location::caller();
        split::by_flags(self.queue(), input, flags, site)?.select(self, output, site)
    }

    /// [`select`](Self::select), where the items are indices.
    ///
    /// ```
    /// # use aureole_kernel_lang::kernel;
    /// # use aureole_memory_core::Array;
    /// # use aureole_parallel_algos::*;
    /// # let dev = aureole_backend_host::Host::new()?;
    /// let (x, mut places) = (Array::from_vec(&dev, vec![4, 4, 5])?, Array::zeros(&dev, 3)?);
    /// let starts_a_run = kernel!([&x], |i| i == 0 || x[i - 1] != x[i]);
    /// let count = dev.select_by_index(3, &mut places, starts_a_run)?;
    /// assert_eq!(places.host()?[..count], [0, 2]);
    /// # Ok::<(), aureole_memory_core::Error>(())
    /// ```
    #[track_caller]
    #[inline]
    fn select_by_index(
        &self,
        indices: impl Indices,
        output: impl Output<Self::Backend, usize>,
        predicate: impl Kernel<Self::Backend, bool>,
    ) -> Result<Reply<Self, usize>>
    where
        Self: Delivers<usize>,
    {
        split::by_index(self.queue(), indices, predicate)?.select(self, output, Location::caller())
    }

    /// Moves the items for which `predicate` holds to the front, in order. Gives how many. The positions
    /// after them keep their values.
    ///
    /// ```
    /// # use aureole_kernel_lang::kernel;
    /// # use aureole_memory_core::Array;
    /// # use aureole_parallel_algos::*;
    /// # let dev = aureole_backend_host::Host::new()?;
    /// let mut x = Array::from_vec(&dev, vec![5, 1, 7, 2])?;
    /// let count = dev.select_in_place(&mut x, kernel!([], |v| v > 4))?;
    /// x.resize(count)?;
    /// assert_eq!(x.host()?, [5, 7]);
    /// # Ok::<(), aureole_memory_core::Error>(())
    /// ```
    #[track_caller]
    #[inline]
    fn select_in_place<'a, T: Element>(
        &self,
        items: impl Into<ViewMut<'a, T, Self::Backend>>,
        predicate: impl ValueKernel<Self::Backend, T, bool>,
    ) -> Result<Reply<Self, usize>>
    where
        Self: Delivers<usize>,
    {
        split::select_in_place(self, items.into(), predicate, Location::caller())
    }

    /// Writes at each position the total of the items up to it, its own included. Gives the total of all.
    ///
    /// A float scan repeats bit for bit on one backend and device. Its results are rounded apart from each
    /// other, so one may be slightly below the one before even where no item is negative.
    ///
    /// ```
    /// # use aureole_kernel_lang::kernel;
    /// # use aureole_memory_core::Array;
    /// # use aureole_parallel_algos::*;
    /// # let dev = aureole_backend_host::Host::new()?;
    /// let (x, mut y) = (Array::from_vec(&dev, vec![1, 2])?, Array::zeros(&dev, 2)?);
    /// assert_eq!(dev.inclusive_scan(&x, &mut y, Sum.starting_at(10))?, 13);
    /// assert_eq!(y.host()?, [11, 13]);
    /// # Ok::<(), aureole_memory_core::Error>(())
    /// ```
    #[track_caller]
    #[inline]
    fn inclusive_scan<T: Element>(
        &self,
        input: impl Input<Self::Backend, T>,
        output: impl Output<Self::Backend, T>,
        operation: impl Operation<T>,
    ) -> Result<Reply<Self, T>>
    where
        Self: Delivers<T>,
    {
        scan::scan::<true, _, _>(self, input, output, operation, Location::caller())
    }

    /// As [`inclusive_scan`](Self::inclusive_scan), with each position's own item left out.
    ///
    /// ```
    /// # use aureole_kernel_lang::kernel;
    /// # use aureole_memory_core::Array;
    /// # use aureole_parallel_algos::*;
    /// # let dev = aureole_backend_host::Host::new()?;
    /// let mut offsets = Array::zeros(&dev, 3)?;
    /// let total = dev.exclusive_scan((3, kernel!([], |row| row + 1)), &mut offsets, Sum)?;
    /// assert_eq!((offsets.host()?, total), (&[0, 1, 3][..], 6));
    /// # Ok::<(), aureole_memory_core::Error>(())
    /// ```
    #[track_caller]
    #[inline]
    fn exclusive_scan<T: Element>(
        &self,
        input: impl Input<Self::Backend, T>,
        output: impl Output<Self::Backend, T>,
        operation: impl Operation<T>,
    ) -> Result<Reply<Self, T>>
    where
        Self: Delivers<T>,
    {
        scan::scan::<false, _, _>(self, input, output, operation, Location::caller())
    }

    /// [`inclusive_scan`](Self::inclusive_scan), whose results replace its items.
    ///
    /// ```
    /// # use aureole_kernel_lang::kernel;
    /// # use aureole_memory_core::Array;
    /// # use aureole_parallel_algos::*;
    /// # let dev = aureole_backend_host::Host::new()?;
    /// let mut x = Array::from_vec(&dev, vec![3, 1, 4_u8])?;
    /// dev.inclusive_scan_in_place(&mut x, Max)?;
    /// assert_eq!(x.host()?, [3, 3, 4]);
    /// # Ok::<(), aureole_memory_core::Error>(())
    /// ```
    #[track_caller]
    #[inline]
    fn inclusive_scan_in_place<'a, T: Element>(
        &self,
        items: impl Into<ViewMut<'a, T, Self::Backend>>,
        operation: impl Operation<T>,
    ) -> Result<Reply<Self, T>>
    where
        Self: Delivers<T>,
    {
        scan::in_place::<true, _, _>(self, items.into(), operation, Location::caller())
    }

    /// [`exclusive_scan`](Self::exclusive_scan), whose results replace its items.
    ///
    /// ```
    /// # use aureole_kernel_lang::kernel;
    /// # use aureole_memory_core::Array;
    /// # use aureole_parallel_algos::*;
    /// # let dev = aureole_backend_host::Host::new()?;
    /// let mut x = Array::from_vec(&dev, vec![3, 1, 4_u8])?;
    /// dev.exclusive_scan_in_place(&mut x, Max)?;
    /// assert_eq!(x.host()?, [0, 3, 3]);
    /// # Ok::<(), aureole_memory_core::Error>(())
    /// ```
    #[track_caller]
    #[inline]
    fn exclusive_scan_in_place<'a, T: Element>(
        &self,
        items: impl Into<ViewMut<'a, T, Self::Backend>>,
        operation: impl Operation<T>,
    ) -> Result<Reply<Self, T>>
    where
        Self: Delivers<T>,
    {
        scan::in_place::<false, _, _>(self, items.into(), operation, Location::caller())
    }
}

impl<L: Launcher> Algorithms for L {}
