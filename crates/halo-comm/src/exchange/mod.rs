//! Updates and accumulations, which are one plan run in two directions.

mod begin;
mod connect;
mod places;
mod plan;
mod route;
mod rows;
mod step;
mod unpack;
mod values;

use std::{marker::PhantomData, rc::Weak};

use aureole_memory_core::Backend;
use begin::Ticket;
pub(crate) use plan::Plan;
use plan::Way;
pub(crate) use step::Step;
pub use unpack::{Combine, LeastFirst};
pub(crate) use values::Part;
pub use values::{Accumulates, Values};

use crate::{Layout, Result, Transport, layout::Items};

/// Each takes [`Values`] with a value or a row for every item, and works on the side where they are current, in
/// order with the kernels before and after. The first exchange of each shape on each queue sets up its links, which
/// last as long as the layout. So the ranks must agree on which exchanges share a queue.
///
/// If all ranks' values are refused, as for [stale ghosts](crate::Error::StaleGhosts), the layout can still be used.
/// After any other error the ranks are out of step, and its later exchanges are errors too.
impl Layout {
    /// Copies each owner's value to its ghosts. *Collective.*
    ///
    /// ```
    /// # use aureole_backend_host::Host;
    /// # use aureole_halo_comm::{Layout, Threads};
    /// # use aureole_memory_core::{Array, MemoryMap};
    /// Threads::run(2, |comm| {
    ///     let (dev, rank) = (Host::with_threads(1)?, comm.rank() as u64);
    ///     let (layout, mut ids) = (Layout::new(&comm, &[rank], &[1 - rank])?, [rank, 9]);
    ///     let mut velocity = Array::from_vec(&dev, vec![1.0, 2.0, 3.0, 0.0, 0.0, 0.0])?;
    ///     MemoryMap::scope(&dev, |map| layout.update((map.write(&mut ids)?, velocity.rows_mut(3)?)))?;
    ///     assert_eq!((ids, &velocity.host()?[3..]), ([rank, 1 - rank], &[1.0, 2.0, 3.0][..]));
    ///     Ok::<_, aureole_halo_comm::Error>(())
    /// })?;
    /// # Ok::<(), aureole_halo_comm::Error>(())
    /// ```
    #[inline]
    pub fn update(&self, mut values: impl Values) -> Result<()> {
        Ticket::update(self, &mut values)
    }

    /// Starts an [`update`](Self::update), so that other work can overlap it. Any number of exchanges can be in
    /// flight, and each rank can finish them in any order. *Collective.*
    #[inline]
    pub fn begin_update<V: Values>(&self, values: V) -> Result<Updating<'_, V>> {
        Updating::begin(self, values)
    }

    /// Combines the ghosts into their owners' values, and leaves the ghosts as they are. *Collective.*
    ///
    /// ```
    /// # use aureole_backend_host::Host;
    /// # use aureole_halo_comm::{Layout, Threads};
    /// # use aureole_memory_core::Array;
    /// # use aureole_parallel_algos::Sum;
    /// let values = Threads::run(3, |comm| {
    ///     let (owned, ghosts) = if comm.rank() == 0 { (&[7][..], &[][..]) } else { (&[][..], &[7][..]) };
    ///     let mut x = Array::from_vec(&Host::with_threads(1)?, vec![1 << comm.rank()])?;
    ///     Layout::new(&comm, owned, ghosts)?.accumulate(&mut x, Sum)?;
    ///     Ok::<_, aureole_halo_comm::Error>(x.host()?[0])
    /// })?;
    /// assert_eq!(values, [7, 2, 4]);
    /// # Ok::<(), aureole_halo_comm::Error>(())
    /// ```
    #[inline]
    pub fn accumulate<C>(&self, mut values: impl Accumulates<C>, combine: C) -> Result<()> {
        Ticket::begin(self, Way::Accumulate, &mut values)?
            .finish(|unpacker| values.accumulate(combine, unpacker))
    }

    /// [Accumulates](Self::accumulate), and then gives the ghosts the results. *Collective.*
    #[inline]
    pub fn accumulate_and_update<C>(&self, values: impl Accumulates<C>, combine: C) -> Result<()> {
        self.begin_accumulate(values, combine)?.then_update()?.finish()
    }

    /// Starts an [`accumulate`](Self::accumulate). *Collective.*
    #[inline]
    pub fn begin_accumulate<V: Accumulates<C>, C>(
        &self,
        values: V,
        combine: C,
    ) -> Result<Accumulating<'_, V, C>> {
        Accumulating::begin(self, values, combine)
    }

    /// The ranks that this one has sent to from a queue, each with the transports that it has used.
    pub fn transports(&self, backend: &impl Backend) -> Vec<(usize, Transport)> {
        let plan = self.plan(backend);
        let mut all: Vec<_> =
            plan.routes.borrow().iter().flat_map(|(_, route)| route.transports(&plan)).collect();
        all.sort_unstable();
        all.dedup();
        all
    }
}

/// An update in flight. Dropping or forgetting it is safe, and leaves the ghosts as they were: stale, in a field.
#[must_use = "the ghosts stay stale until `finish` is called"]
pub struct Updating<'a, V: Values> {
    values: V,
    ticket: Ticket<V::Backend>,
    front: usize,
    layout: PhantomData<&'a Layout>,
}

impl<V: Values> Updating<'_, V> {
    /// The caller borrows the layout, or the values do.
    #[inline]
    pub(crate) fn begin(layout: &Layout, mut values: V) -> Result<Self> {
        let ticket = Ticket::begin(layout, Way::Update, &mut values)?;
        Ok(Self { values, ticket, front: layout.front_len(), layout: PhantomData })
    }

    /// The owned values, for reading meanwhile.
    pub fn owned(&self) -> V::Owned<'_> {
        self.values.owned(self.front)
    }

    /// Waits for the neighbours' values, and stores them in the ghosts.
    #[inline]
    pub fn finish(self) -> Result<()> {
        let Self { mut values, ticket, .. } = self;
        ticket.finish(|unpacker| values.visit(unpacker))
    }
}

/// An accumulation in flight. Dropping or forgetting it is safe, and leaves the owned values as they were.
#[must_use = "the owners take in nothing until `finish` is called"]
pub struct Accumulating<'a, V: Values, C> {
    values: V,
    combine: C,
    ticket: Ticket<V::Backend>,
    layout: (Weak<Items>, PhantomData<&'a Layout>),
}

impl<'a, V: Accumulates<C>, C> Accumulating<'a, V, C> {
    /// As [`Updating::begin`].
    #[inline]
    pub(crate) fn begin(layout: &Layout, mut values: V, combine: C) -> Result<Self> {
        let ticket = Ticket::begin(layout, Way::Accumulate, &mut values)?;
        Ok(Self { values, combine, ticket, layout: (layout.downgrade(), PhantomData) })
    }

    /// The owned values, which have yet to take in their copies.
    pub fn owned(&self) -> V::Owned<'_> {
        self.values.owned(Layout::upgrade(&self.layout.0).front_len())
    }

    /// Waits for the copies, and combines them into the owned values.
    #[inline]
    pub fn finish(self) -> Result<()> {
        self.into_values().map(drop)
    }

    /// Finishes, and begins an update. *Collective.*
    #[inline]
    pub fn then_update(self) -> Result<Updating<'a, V>> {
        let layout = Layout::upgrade(&self.layout.0);
        Updating::begin(&layout, self.into_values()?)
    }

    #[inline]
    fn into_values(self) -> Result<V> {
        let Self { mut values, combine, ticket, .. } = self;
        ticket.finish(|unpacker| values.accumulate(combine, unpacker)).map(|()| values)
    }
}
