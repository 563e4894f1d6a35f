//! Values on a layout.

use std::fmt;

use aureole_kernel_lang::{Fill, Number, Real, kernel};
use aureole_memory_core::{Array, Backend, Element, Error as DeviceError, View, ViewMut};
use aureole_parallel_algos::{Max, Min, Reducer, ReproducibleSum};

use crate::{Accumulating, Combine, Error, Layout, Result, Updating, exchange::Part};

/// A value, or a row of them, for each item of a [`Layout`], on the host or a device.
///
/// Writing the owned values makes the ghosts stale until the next [`update`](Self::update). In a kernel's capture
/// list, `&field` and `&mut field` are the values of the layout's [front](Layout::front_len), and
/// `&name = field.with_ghosts()?` is all of them. Add `.rows(width)?` to a view to see it as rows.
pub struct Field<T, B: Backend> {
    values: Array<T, B>,
    layout: Layout,
    width: usize,
    ghosts: Ghosts,
}

/// What a field's ghosts hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ghosts {
    /// Their owners' values.
    Current,
    /// What this rank has put there, to be accumulated.
    Contributions,
    Stale,
}

impl<T: Element, B: Backend> Field<T, B> {
    /// Zeros, with current ghosts.
    pub fn zeros(backend: &B, layout: &Layout) -> Result<Self> {
        Self::zero_rows(backend, layout, 1)
    }

    /// The same, with `width` values for each item.
    pub fn zero_rows(backend: &B, layout: &Layout, width: usize) -> Result<Self> {
        let values = Array::zeros(backend, values_in(layout.len(), width)?)?;
        Ok(Self { values, layout: layout.clone(), width, ghosts: Ghosts::Current })
    }

    /// The given values of the layout's [front](Layout::front_len), with stale ghosts.
    pub fn from_vec(backend: &B, layout: &Layout, owned: Vec<T>) -> Result<Self> {
        Self::from_rows(backend, layout, 1, owned)
    }

    /// The same, with `width` values for each item.
    pub fn from_rows(backend: &B, layout: &Layout, width: usize, owned: Vec<T>) -> Result<Self> {
        let (needed, given) = (values_in(layout.front_len(), width)?, owned.len());
        if given != needed {
            return Err(Error::WrongLength { needed, given });
        }
        let mut values = Array::from_vec(backend, owned)?;
        values.resize(values_in(layout.len(), width)?)?;
        Ok(Self { values, layout: layout.clone(), width, ghosts: Ghosts::Stale })
    }

    /// The layout.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The values of each item.
    pub fn width(&self) -> usize {
        self.width
    }

    fn front(&self) -> usize {
        self.layout.front_len() * self.width
    }

    /// The owned values.
    pub fn view(&self) -> View<'_, T, B> {
        self.values.slice(..self.front()).expect("the front lies in the array")
    }

    /// The owned values, for writing. Ghosts that were current become stale.
    pub fn view_mut(&mut self) -> ViewMut<'_, T, B> {
        if self.ghosts == Ghosts::Current {
            self.ghosts = Ghosts::Stale;
        }
        self.values.slice_mut(..self.front()).expect("the front lies in the array")
    }

    /// The owned values and the ghosts, or an error unless the ghosts are current.
    pub fn with_ghosts(&self) -> Result<View<'_, T, B>> {
        if self.ghosts == Ghosts::Current {
            Ok(self.values.view())
        } else {
            Err(Error::StaleGhosts)
        }
    }

    /// The same for writing, as an assembly does before it [accumulates](Self::accumulate). The ghosts must be
    /// current, or have been [filled](Self::fill_ghosts) or written in this way.
    ///
    /// ```
    /// # use aureole_backend_host::Host;
    /// # use aureole_halo_comm::{Error, Field, Layout, Threads};
    /// # use aureole_kernel_lang::{Loops, kernel};
    /// # use aureole_parallel_algos::Sum;
    /// Threads::run(2, |comm| {
    ///     let (dev, rank) = (Host::with_threads(1)?, comm.rank() as u64);
    ///     let mut hits = Field::<u32, _>::zeros(&dev, &Layout::new(&comm, &[rank], &[1 - rank])?)?;
    ///     dev.for_each(5, kernel!([&hits = hits.with_ghosts_mut()?.atomic()], |k| _ = hits[k % 2].fetch_add(1)))?;
    ///     hits.accumulate_and_update(Sum)?;
    ///     assert_eq!(hits.with_ghosts()?.host()?, [5, 5]);
    ///     Ok::<_, Error>(())
    /// })?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn with_ghosts_mut(&mut self) -> Result<ViewMut<'_, T, B>> {
        if self.ghosts == Ghosts::Stale {
            return Err(Error::StaleGhosts);
        }
        self.ghosts = Ghosts::Contributions;
        Ok(self.values.view_mut())
    }

    /// Sets the ghosts after the front to what an accumulation should start from, such as zero for a sum.
    pub fn fill_ghosts(&mut self, value: T) -> Result<()> {
        self.ghosts = Ghosts::Stale;
        self.values.slice_mut(self.front()..)?.fill(value)?;
        self.ghosts = Ghosts::Contributions;
        Ok(())
    }

    #[inline]
    pub(crate) fn part(&mut self) -> Part<'_, T, B> {
        Part {
            view: self.values.view_mut(),
            width: self.width,
            field: Some((&self.layout, &mut self.ghosts)),
        }
    }

    /// Copies each owner's value to its ghosts. *Collective.*
    pub fn update(&mut self) -> Result<()> {
        self.layout.clone().update(self)
    }

    /// Starts an [`update`](Self::update), so that other work can overlap it. Any number can be in
    /// flight, and they can finish in any order. *Collective.*
    ///
    /// ```
    /// # use aureole_backend_host::Host;
    /// # use aureole_halo_comm::{Error, Field, Layout, Threads};
    /// Threads::run(2, |comm| {
    ///     let rank = comm.rank() as u64;
    ///     let layout = Layout::new(&comm, &[rank], &[1 - rank])?;
    ///     let mut u = Field::from_vec(&Host::with_threads(1)?, &layout, vec![rank])?;
    ///     let pending = u.begin_update()?;
    ///     assert_eq!(pending.owned().host()?, [rank]);
    ///     pending.finish()?;
    ///     assert_eq!(u.with_ghosts()?.host()?, [rank, 1 - rank]);
    ///     Ok::<_, Error>(())
    /// })?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn begin_update(&mut self) -> Result<Updating<'_, &mut Self>> {
        Updating::begin(&self.layout.clone(), self)
    }

    /// [Combines](Layout::accumulate) the ghosts into their owners' values. They must not be stale, and then are.
    /// *Collective.*
    pub fn accumulate(&mut self, combine: impl Combine<T>) -> Result<()> {
        self.layout.clone().accumulate(self, combine)
    }

    /// Accumulates, and then updates. *Collective.*
    pub fn accumulate_and_update(&mut self, combine: impl Combine<T>) -> Result<()> {
        self.begin_accumulate(combine)?.then_update()?.finish()
    }

    /// Starts an [`accumulate`](Self::accumulate). *Collective.*
    pub fn begin_accumulate<C: Combine<T>>(
        &mut self,
        combine: C,
    ) -> Result<Accumulating<'_, &mut Self, C>> {
        Accumulating::begin(&self.layout.clone(), self, combine)
    }

    /// Combines the values of all ranks, each item once. *Collective.*
    #[track_caller]
    pub fn reduce<R: Reducer<T>>(&self, reducer: R) -> Result<R::Output> {
        let values = || kernel!([&x = self], |i| x[i]).named("field reduction");
        self.layout.reduce_rows(self.upload()?, self.width, reducer, values())
    }

    /// Has the profile list an upload under the user's line. The kernels are made in closures, so that
    /// they keep their own lines, and are compiled once for all callers.
    #[track_caller]
    fn upload(&self) -> Result<&B> {
        let backend = self.values.backend();
        Ok(self.view().prefetch_to_device(backend).map(|()| backend)?)
    }
}

impl<T: Number, B: Backend> Field<T, B> {
    /// The least value on any rank, by the rules of [`Min`]. *Collective.*
    #[track_caller]
    pub fn min(&self) -> Result<T> {
        self.reduce(Min)
    }

    /// The greatest value on any rank, by the rules of [`Max`]. *Collective.*
    #[track_caller]
    pub fn max(&self) -> Result<T> {
        self.reduce(Max)
    }
}

/// These use [`ReproducibleSum`], so their bits do not depend on the ranks or the backend.
impl<T: Real, B: Backend> Field<T, B> {
    /// The sum over all items. *Collective.*
    #[track_caller]
    pub fn sum(&self) -> Result<T> {
        self.reduce(ReproducibleSum)
    }

    /// The dot product over all items. *Collective.*
    #[track_caller]
    pub fn dot(&self, other: &Self) -> Result<T> {
        if self.layout != other.layout || self.width != other.width {
            return Err(Error::DifferentLayouts);
        }
        let backend = other.upload().and(self.upload())?;
        let product = || kernel!([&x = self, &y = other], |i| x[i] * y[i]).named("field dot");
        self.layout.reduce_rows(backend, self.width, ReproducibleSum, product())
    }

    /// The square root of the field's [`dot`](Self::dot) with itself. *Collective.*
    #[track_caller]
    pub fn norm(&self) -> Result<T> {
        Ok(self.dot(self)?.sqrt())
    }

    /// The sum of the magnitudes. *Collective.*
    #[track_caller]
    pub fn norm_l1(&self) -> Result<T> {
        self.reduce_magnitudes(ReproducibleSum)
    }

    /// The greatest magnitude, or zero if there are no items. *Collective.*
    #[track_caller]
    pub fn norm_max(&self) -> Result<T> {
        self.reduce_magnitudes(Max.starting_at(T::zero()))
    }

    #[track_caller]
    fn reduce_magnitudes<R: Reducer<T, Output = T>>(&self, reducer: R) -> Result<T> {
        let magnitudes = || kernel!([&x = self], |i| x[i].abs()).named("field norm");
        self.layout.reduce_rows(self.upload()?, self.width, reducer, magnitudes())
    }
}

impl<T, B: Backend> fmt::Debug for Field<T, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Field<{}> on {:?}", std::any::type_name::<T>(), self.layout)
    }
}

fn values_in(items: usize, width: usize) -> Result<usize> {
    let len = items.checked_mul(width).filter(|_| width > 0);
    Ok(len.ok_or(DeviceError::BadWidth { width, len: items })?)
}
