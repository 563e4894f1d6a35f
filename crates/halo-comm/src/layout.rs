//! Who owns what.

use std::{any::Any, cell::RefCell, fmt, ops::Range, rc::Rc};

use aureole_memory_core::{Backend, Element, ViewMut};

use crate::{Comm, Error, Result, comm::Call, directory, plan::Plan};

/// The items of a distributed mesh, as one rank sees them: those it owns, then its ghosts, which
/// are copies of items that some rank owns. A clone is another handle on the same layout.
#[derive(Clone)]
pub struct Layout(Rc<Items>);

struct Items {
    comm: Comm,
    owned: usize,
    graph: Rc<Graph>,
    /// The number of the collective call that made the layout, which is the same on all ranks.
    identity: u64,
    /// A [`Plan`] for each queue that has fields on this layout.
    plans: RefCell<Vec<Rc<dyn Any>>>,
}

/// What an update moves. All messages to be sent lie end to end in one buffer, and all that are
/// received in another.
pub(crate) struct Graph {
    pub(crate) sends: Vec<Neighbour>,
    pub(crate) receives: Vec<Neighbour>,
    /// For each place in the send buffer, the owned item that fills it.
    pub(crate) packed_items: Vec<u32>,
    /// For each ghost, its place in the receive buffer.
    pub(crate) ghost_places: Vec<u32>,
}

/// A rank, and the part of a buffer that goes to it or comes from it.
pub(crate) struct Neighbour {
    pub(crate) rank: usize,
    pub(crate) places: Range<usize>,
}

impl Layout {
    /// Builds a layout from global ids, which may be in any order and have gaps. A rank's items are
    /// numbered locally in the order given, owned ones first. *Collective.*
    ///
    /// Each id needs exactly one owner; otherwise every rank gets the same error. A rank may own
    /// nothing, hold a ghost twice, or hold a ghost of its own item.
    pub fn new(comm: &Comm, owned_ids: &[u64], ghost_ids: &[u64]) -> Result<Self> {
        let identity = comm.begin("the making of a layout", ()).number();
        let mut sources = directory::find_sources(comm, owned_ids, ghost_ids)?;
        sources.sort_unstable();
        let mut ghost_places = vec![0; ghost_ids.len()];
        for (place, source) in (0..).zip(&sources) {
            ghost_places[source.ghost as usize] = place;
        }

        let requests: Vec<(usize, Vec<u32>)> = sources
            .chunk_by(|a, b| a.owner == b.owner)
            .map(|same| (same[0].owner as usize, same.iter().map(|source| source.item).collect()))
            .collect();
        let receives = end_to_end(&requests);
        let requested = comm.exchange(requests)?;
        let sends = end_to_end(&requested);
        let packed_items = requested.into_iter().flat_map(|(_, items)| items).collect();

        let graph = Rc::new(Graph { sends, receives, packed_items, ghost_places });
        let (comm, owned, plans) = (comm.clone(), owned_ids.len(), RefCell::default());
        Ok(Self(Rc::new(Items { comm, owned, graph, identity, plans })))
    }

    /// The communicator.
    pub fn comm(&self) -> &Comm {
        &self.0.comm
    }

    /// The number of items that this rank owns.
    pub fn owned_len(&self) -> usize {
        self.0.owned
    }

    /// The number of this rank's ghosts.
    pub fn ghost_len(&self) -> usize {
        self.0.graph.ghost_places.len()
    }

    /// Copies each owner's value to its ghosts, in an array or a mapped slice that holds the owned
    /// items and then the ghosts. A [`Field`](crate::Field) also knows when that is due. *Collective.*
    ///
    /// ```
    /// # use aureole_backend_host::Host;
    /// # use aureole_halo_comm::{Layout, Threads};
    /// # use aureole_memory_core::MemoryMap;
    /// Threads::run(2, |comm| {
    ///     let (dev, rank) = (Host::with_threads(1)?, comm.rank() as u64);
    ///     let (layout, mut values) = (Layout::new(&comm, &[rank], &[1 - rank])?, [rank, 9]);
    ///     MemoryMap::scope(&dev, |map| layout.update(map.write(&mut values)?))?;
    ///     assert_eq!(values, [rank, 1 - rank]);
    ///     Ok::<_, aureole_halo_comm::Error>(())
    /// })?;
    /// # Ok::<(), aureole_halo_comm::Error>(())
    /// ```
    pub fn update<'a, T: Element, B: Backend>(
        &self,
        values: impl Into<ViewMut<'a, T, B>>,
    ) -> Result<()> {
        let (values, items) = (values.into(), self.owned_len() + self.ghost_len());
        if values.len() != items {
            return Err(Error::NotEveryItem { items, given: values.len() });
        }
        let (call, plan) = (self.begin_update::<T>(), self.plan(values.view().backend())?);
        let ((owned, ghosts), mut buffers) = (values.split_at(self.owned_len())?, plan.buffers()?);
        let expected = plan.send(self.comm(), call, owned.view(), &mut buffers)?;
        plan.receive(expected, ghosts, &mut buffers)
    }

    pub(crate) fn begin_update<T: Element>(&self) -> Call {
        self.comm().begin("a ghost update", (self.0.identity, T::TYPE))
    }

    /// The plan for a queue, which its fields share.
    pub(crate) fn plan<B: Backend>(&self, backend: &B) -> Result<Rc<Plan<B>>> {
        let mut plans = self.0.plans.borrow_mut();
        let is_for = |queue: &B| backend.shares_memory_with(queue) && backend.is_same_queue(queue);
        let mut of_this_type =
            plans.iter().filter_map(|plan| plan.clone().downcast::<Plan<B>>().ok());
        if let Some(plan) = of_this_type.find(|plan| is_for(plan.backend())) {
            return Ok(plan);
        }
        let plan = Rc::new(Plan::new(backend, self.0.graph.clone())?);
        plans.push(plan.clone());
        Ok(plan)
    }
}

fn end_to_end(lists: &[(usize, Vec<u32>)]) -> Vec<Neighbour> {
    let mut end = 0;
    let place = |(rank, items): &(usize, Vec<u32>)| {
        end += items.len();
        Neighbour { rank: *rank, places: end - items.len()..end }
    };
    lists.iter().map(place).collect()
}

/// Handles on the same layout are equal. Layouts that were built separately are not.
impl PartialEq for Layout {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Layout({} owned, {} ghosts)", self.owned_len(), self.ghost_len())
    }
}
