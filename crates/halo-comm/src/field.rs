//! Values on a layout.

use std::{fmt, rc::Rc};

use aureole_kernel_lang::{Number, Real, kernel};
use aureole_memory_core::{Array, Backend, Element, View, ViewMut};
use aureole_parallel_algos::{Max, Min, Reducer, ReproducibleSum};

use crate::{
    Error, Layout, Result,
    plan::{Buffers, Expected, Plan},
};

/// A value for each item of a [`Layout`], on the host or a device.
///
/// Only owned values can be written, and doing so makes the ghosts stale until the next
/// [`update`](Self::update). In a kernel's capture list, `&field` and `&mut field` are the owned
/// values, and `&name = field.with_ghosts()?` is all of them.
pub struct Field<T, B: Backend> {
    values: Array<T, B>,
    layout: Layout,
    plan: Rc<Plan<B>>,
    /// Made at the first update, since many fields never have one.
    buffers: Option<Buffers<T, B>>,
    /// Kept here, so that a forgotten [`PendingUpdate`] leaks nothing that MPI's end depends on.
    expected: Option<Expected>,
    ghosts_are_current: bool,
}

impl<T: Element, B: Backend> Field<T, B> {
    fn new(values: Array<T, B>, layout: &Layout, ghosts_are_current: bool) -> Result<Self> {
        let plan = layout.plan(values.backend())?;
        let layout = layout.clone();
        Ok(Self { values, layout, plan, buffers: None, expected: None, ghosts_are_current })
    }

    /// Zeros, with current ghosts.
    pub fn zeros(backend: &B, layout: &Layout) -> Result<Self> {
        Self::new(Array::zeros(backend, layout.owned_len() + layout.ghost_len())?, layout, true)
    }

    /// The given owned values, with stale ghosts.
    pub fn from_vec(backend: &B, layout: &Layout, mut owned: Vec<T>) -> Result<Self> {
        if owned.len() != layout.owned_len() {
            return Err(Error::WrongLength { owned: layout.owned_len(), given: owned.len() });
        }
        // SAFETY: an element is valid when all its bytes are zero.
        owned.resize(owned.len() + layout.ghost_len(), unsafe { std::mem::zeroed() });
        Self::new(Array::from_vec(backend, owned)?, layout, false)
    }

    /// The layout.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The owned values.
    pub fn view(&self) -> View<'_, T, B> {
        self.values.slice(..self.layout.owned_len()).expect("owned items come first")
    }

    /// The owned values, for writing. The ghosts become stale.
    pub fn view_mut(&mut self) -> ViewMut<'_, T, B> {
        self.ghosts_are_current = false;
        self.values.slice_mut(..self.layout.owned_len()).expect("owned items come first")
    }

    /// The owned values and then the ghosts, or an error if the ghosts are stale.
    pub fn with_ghosts(&self) -> Result<View<'_, T, B>> {
        if self.ghosts_are_current { Ok(self.values.view()) } else { Err(Error::StaleGhosts) }
    }

    /// Copies each owner's value to its ghosts. *Collective.*
    pub fn update(&mut self) -> Result<()> {
        self.begin_update()?.finish()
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
    pub fn begin_update(&mut self) -> Result<PendingUpdate<'_, T, B>> {
        self.ghosts_are_current = false;
        let (comm, call) = (self.layout.comm(), self.layout.begin_update::<T>());
        let buffers = match &mut self.buffers {
            Some(buffers) => buffers,
            none => none.insert(self.plan.buffers()?),
        };
        let owned = self.values.slice(..self.layout.owned_len())?;
        self.expected = Some(self.plan.send(comm, call, owned, buffers)?);
        Ok(PendingUpdate { field: self })
    }

    /// Combines the values of all ranks, each item once. *Collective.*
    #[track_caller]
    pub fn reduce<R: Reducer<T>>(&self, reducer: R) -> Result<R::Output> {
        let (backend, len) = (self.upload()?, self.layout.owned_len());
        let values = || kernel!([&x = self], |i| x[i]).named("field reduction");
        self.layout.comm().reduce(backend, len, reducer, values())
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
        if self.layout != other.layout {
            return Err(Error::DifferentLayouts);
        }
        let (backend, len) = (other.upload().and(self.upload())?, self.layout.owned_len());
        let product = || kernel!([&x = self, &y = other], |i| x[i] * y[i]).named("field dot");
        self.layout.comm().reduce(backend, len, ReproducibleSum, product())
    }

    /// The square root of the field's [`dot`](Self::dot) with itself. *Collective.*
    #[track_caller]
    pub fn norm(&self) -> Result<T> {
        Ok(self.dot(self)?.sqrt())
    }
}

impl<T, B: Backend> fmt::Debug for Field<T, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Field<{}> on {:?}", std::any::type_name::<T>(), self.layout)
    }
}

/// An update in flight. Dropping or forgetting it is safe, and leaves the ghosts stale.
#[must_use = "the ghosts stay stale until `finish` is called"]
pub struct PendingUpdate<'a, T, B: Backend> {
    field: &'a mut Field<T, B>,
}

impl<T: Element, B: Backend> PendingUpdate<'_, T, B> {
    /// The field's owned values.
    pub fn owned(&self) -> View<'_, T, B> {
        self.field.view()
    }

    /// Waits for the neighbours' values, and stores them in the ghosts.
    pub fn finish(self) -> Result<()> {
        let Field { values, layout, plan, buffers, expected, ghosts_are_current } = self.field;
        let (expected, buffers) = expected.take().zip(buffers.as_mut()).expect("an update began");
        plan.receive(expected, values.slice_mut(layout.owned_len()..)?, buffers)?;
        *ghosts_are_current = true;
        Ok(())
    }
}
