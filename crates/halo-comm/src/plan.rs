//! A layout's index lists on one queue, and the two halves of an update.

use std::rc::Rc;

use aureole_kernel_lang::{Loops, kernel};
use aureole_memory_core::{
    Array, Backend, Element, View, ViewMut, bytes_of,
    profile::{Activity, hooks::Span},
};

use crate::{Comm, Result, comm::Call, layout::Graph};

pub(crate) struct Plan<B: Backend> {
    graph: Rc<Graph>,
    packed_items: Array<u32, B>,
    ghost_places: Array<u32, B>,
}

/// The messages of one field. Kernels write and read them in pinned memory, so only the bytes that
/// a neighbour needs cross the bus, and with no copy to launch.
pub(crate) struct Buffers<T, B: Backend> {
    outgoing: Array<T, B>,
    incoming: Array<T, B>,
}

/// The messages that an update has yet to receive. They are discarded if this is dropped.
pub(crate) struct Expected {
    comm: Comm,
    graph: Rc<Graph>,
    call: Call,
    received: usize,
}

impl<B: Backend> Plan<B> {
    pub(crate) fn new(backend: &B, graph: Rc<Graph>) -> Result<Self> {
        Ok(Self {
            packed_items: Array::from_vec(backend, graph.packed_items.clone())?,
            ghost_places: Array::from_vec(backend, graph.ghost_places.clone())?,
            graph,
        })
    }

    pub(crate) fn backend(&self) -> &B {
        self.packed_items.backend()
    }

    pub(crate) fn buffers<T: Element>(&self) -> Result<Buffers<T, B>> {
        Ok(Buffers {
            outgoing: Array::pinned(self.backend(), self.packed_items.len())?,
            incoming: Array::pinned(self.backend(), self.ghost_places.len())?,
        })
    }

    /// Packs for all neighbours in one launch, and sends.
    pub(crate) fn send<T: Element>(
        &self,
        comm: &Comm,
        call: Call,
        owned: View<'_, T, B>,
        Buffers { outgoing, incoming }: &mut Buffers<T, B>,
    ) -> Result<Expected> {
        let expected =
            Expected { comm: comm.clone(), graph: self.graph.clone(), call, received: 0 };
        let items = &self.packed_items;
        let pack =
            kernel!([&items, &owned, &mut outgoing], |k| outgoing[k] = owned[items[k] as usize]);
        self.backend().for_each(items.len(), pack.named("ghost update: pack"))?;
        let outgoing = outgoing.host()?;
        let mut span = Span::open(Activity::Exchange, "ghost update: send", size_of_val(outgoing));
        for neighbour in &self.graph.sends {
            comm.send(neighbour.rank, call, bytes_of(&outgoing[neighbour.places.clone()]))?;
        }
        span.close();
        // Taking it now, while the queue is empty, saves `receive` from waiting for the kernels
        // that are meant to overlap the exchange.
        incoming.host_mut()?;
        Ok(expected)
    }

    /// Receives, and unpacks for all neighbours in one launch.
    pub(crate) fn receive<T: Element>(
        &self,
        mut expected: Expected,
        mut ghosts: ViewMut<'_, T, B>,
        Buffers { incoming, .. }: &mut Buffers<T, B>,
    ) -> Result<()> {
        let buffer = incoming.host_mut()?;
        let mut span = Span::open(Activity::Exchange, "ghost update: receive", 0);
        for neighbour in &self.graph.receives {
            expected.received += 1;
            expected.comm.receive(
                neighbour.rank,
                expected.call,
                &mut buffer[neighbour.places.clone()],
            )?;
        }
        span.close();
        let places = &self.ghost_places;
        let unpack = kernel!([&places, &incoming, &mut ghosts], |k| ghosts[k] =
            incoming[places[k] as usize]);
        Ok(self.backend().for_each(places.len(), unpack.named("ghost update: unpack"))?)
    }
}

impl Drop for Expected {
    fn drop(&mut self) {
        for neighbour in &self.graph.receives[self.received..] {
            self.comm.discard(neighbour.rank, self.call);
        }
    }
}
