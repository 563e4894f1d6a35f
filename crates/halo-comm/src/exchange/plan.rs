//! What a layout keeps for one queue: its lists on the device, and a route for each shape of exchange.

use std::{
    cell::{OnceCell, RefCell},
    ops::Range,
    panic::Location,
    rc::Rc,
};

use aureole_kernel_lang::skeleton::Address;
use aureole_memory_core::{Array, Backend, Element, Result};

use super::route::Route;
use crate::{
    Comm,
    layout::{Graph, Links},
};

/// The most rows in a piece of a run. A warp then moves one piece of single values.
pub(super) const PIECE: usize = 32;

/// Which way values go.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Way {
    Update,
    Accumulate,
}

impl Way {
    /// The items that are packed, and those that are unpacked.
    #[inline]
    pub(super) fn ends(self, graph: &Graph) -> [&Links; 2] {
        match self {
            Self::Update => [&graph.sent, &graph.copies],
            Self::Accumulate => [&graph.copies, &graph.sent],
        }
    }

    /// The names of the exchange, and of its steps in the profile.
    #[inline]
    pub(super) fn names(self) -> [&'static str; 5] {
        macro_rules! steps {
            ($call:literal $name:literal) => {
                [
                    $call,
                    concat!($name, ": pack"),
                    concat!($name, ": send"),
                    concat!($name, ": receive"),
                    concat!($name, ": unpack"),
                ]
            };
        }
        match self {
            Self::Update => steps!("a ghost update" "ghost update"),
            Self::Accumulate => steps!("an accumulation" "accumulation"),
        }
    }
}

pub(crate) struct Plan<B: Backend> {
    /// By a hash of their shapes.
    pub(super) routes: RefCell<Vec<(u64, Route<B>)>>,
    pub(crate) backend: B,
    pub(super) comm: Comm,
    pub(super) graph: Rc<Graph>,
    /// These two are for the items that are sent, and for the copies.
    entries: [OnceCell<Table<[u32; 2], B>>; 2],
    pieces: [OnceCell<Table<[u32; 4], B>>; 2],
    groups: OnceCell<(Table<u32, B>, Table<u32, B>)>,
    scattered: OnceCell<Table<u32, B>>,
}

/// A list that kernels read, and that never changes.
pub(super) struct Table<T, B: Backend> {
    array: Array<T, B>,
    pub(super) address: Address<T>,
}

impl<T: Element, B: Backend> Table<T, B> {
    pub(super) fn new(backend: &B, items: impl IntoIterator<Item = T>) -> Result<Self> {
        let array = Array::from_iter(backend, items)?;
        Ok(Self {
            address: Address(array.view().device_ptr(backend, Location::caller())?.cast_mut()),
            array,
        })
    }
}

fn cached<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(made) => Ok(made),
        None => make().map(|made| cell.get_or_init(|| made)),
    }
}

impl<B: Backend> Plan<B> {
    pub(crate) fn new(backend: &B, comm: &Comm, graph: Rc<Graph>) -> Self {
        let (routes, entries, pieces, groups, scattered) = Default::default();
        Self {
            routes,
            backend: backend.clone(),
            comm: comm.clone(),
            graph,
            entries,
            pieces,
            groups,
            scattered,
        }
    }

    /// Each item of one side of the graph, with the number of its link.
    pub(super) fn entries(&self, side: &Links) -> Result<Address<[u32; 2]>> {
        let entries = (0..)
            .zip(&side.links)
            .flat_map(|(number, link)| link.items().map(move |item| [item as u32, number]));
        let cell = &self.entries[self.number_of(side)];
        Ok(cached(cell, || Table::new(&self.backend, entries))?.address)
    }

    /// The runs of one side, cut into pieces, and their number. Each has its first item, the number of its link,
    /// its first entry and its length.
    pub(super) fn pieces(&self, side: &Links) -> Result<(Address<[u32; 4]>, usize)> {
        let pieces = (0..).zip(&side.links).flat_map(|(number, link)| {
            let cut = |run: &Range<usize>| {
                let end = run.end;
                run.clone()
                    .step_by(PIECE)
                    .map(move |item| (item as u32, PIECE.min(end - item) as u32))
            };
            let singles = link.singles.iter().map(|&item| (item, 1));
            singles.chain(link.runs.iter().flat_map(cut)).map(move |piece| (number, piece))
        });
        let pieces = pieces.scan(0, |end, (number, (item, len))| {
            *end += len;
            Some([item, number, *end - len, len])
        });
        let table =
            cached(&self.pieces[self.number_of(side)], || Table::new(&self.backend, pieces))?;
        Ok((table.address, table.array.len()))
    }

    fn number_of(&self, side: &Links) -> usize {
        usize::from(std::ptr::eq(side, &self.graph.copies))
    }

    /// The number of owned items that have copies; the entries that are sent, with those of each item together
    /// and still in order; and where each item's begin.
    pub(super) fn groups(&self) -> Result<(usize, Address<u32>, Address<u32>)> {
        let (order, starts) = cached(&self.groups, || {
            let mut entries: Vec<_> = self.graph.sent.items().zip(0..).collect();
            entries.sort_unstable();
            let ends = entries.chunk_by(|a, b| a.0 == b.0).scan(0, |end, group| {
                *end += group.len() as u32;
                Some(*end)
            });
            let starts = Table::new(&self.backend, [0].into_iter().chain(ends))?;
            Ok((Table::new(&self.backend, entries.iter().map(|entry| entry.1))?, starts))
        })?;
        Ok((starts.array.len() - 1, order.address, starts.address))
    }

    /// The owned items, if they do not all come first.
    pub(crate) fn scattered(&self) -> Result<Address<u32>> {
        let items = self.graph.scattered.iter().flatten().copied();
        Ok(cached(&self.scattered, || Table::new(&self.backend, items))?.address)
    }
}
