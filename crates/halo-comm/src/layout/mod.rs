//! Who owns what.

mod build;
mod directory;
mod links;
mod mistake;
mod owned;

use std::{
    any::Any,
    cell::RefCell,
    fmt,
    rc::{Rc, Weak},
};

use aureole_memory_core::Backend;
pub use build::Neighbour;
pub(crate) use links::{Link, Links};

use crate::{
    Comm,
    exchange::{Plan, Step},
};

const MAKING: &str = "the making of a layout";

/// The items of a distributed mesh, as one rank sees them: those it owns, and its ghosts, which
/// are copies of items that some rank owns. A clone is another handle on the same layout.
#[derive(Clone)]
pub struct Layout(Rc<Items>);

pub(crate) struct Items {
    /// A [`Plan`] for each queue that has used this layout.
    plans: RefCell<Vec<Rc<dyn Any>>>,
    step: Step,
    comm: Comm,
    len: usize,
    front: usize,
    graph: Rc<Graph>,
    /// The number of the collective call that made the layout, which is the same on all ranks.
    identity: u64,
}

/// What an exchange moves, and what a reduction counts.
pub(crate) struct Graph {
    pub(crate) sent: Links,
    pub(crate) copies: Links,
    /// The owned items, unless they all come first.
    pub(crate) scattered: Option<Vec<u32>>,
}

impl Layout {
    /// The copies are all different, and below `len`.
    fn assemble(comm: &Comm, identity: u64, len: usize, sent: Links, copies: Links) -> Self {
        let (owned, mut scattered) = (len - copies.len, None);
        if copies.len > 0 && copies.span.start < owned {
            let mut is_owned = vec![true; len];
            copies.items().for_each(|item| is_owned[item] = false);
            scattered =
                Some(Vec::from_iter((0..len as u32).filter(|&item| is_owned[item as usize])));
        }
        let front = scattered
            .as_ref()
            .and_then(|items| items.last())
            .map_or(owned, |&last| last as usize + 1);
        let graph = Rc::new(Graph { sent, copies, scattered });
        Self(Rc::new(Items {
            plans: RefCell::default(),
            step: Step::default(),
            comm: comm.clone(),
            len,
            front,
            graph,
            identity,
        }))
    }

    /// The communicator.
    pub fn comm(&self) -> &Comm {
        &self.0.comm
    }

    /// The number of this rank's items, owned ones and ghosts.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether this rank has no items.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of items that this rank owns.
    pub fn owned_len(&self) -> usize {
        self.len() - self.ghost_len()
    }

    /// The number of this rank's ghosts, wherever they lie.
    pub fn ghost_len(&self) -> usize {
        self.0.graph.copies.len
    }

    /// The number of items up to the last owned one. That is [`owned_len`](Self::owned_len), unless
    /// [lists](Self::from_lists) have put copies among them. Those are shared items, which each rank that holds
    /// one computes like its own.
    pub fn front_len(&self) -> usize {
        self.0.front
    }

    pub(crate) fn identity(&self) -> u64 {
        self.0.identity
    }

    pub(crate) fn step(&self) -> &Step {
        &self.0.step
    }

    pub(crate) fn graph(&self) -> &Graph {
        &self.0.graph
    }

    /// A handle that may be forgotten, without keeping the communicator from its end.
    pub(crate) fn downgrade(&self) -> Weak<Items> {
        Rc::downgrade(&self.0)
    }

    pub(crate) fn upgrade(handle: &Weak<Items>) -> Self {
        Self(handle.upgrade().expect("an exchange borrows its layout"))
    }

    /// The plan for a queue.
    #[inline]
    pub(crate) fn plan<B: Backend>(&self, backend: &B) -> Rc<Plan<B>> {
        let mut plans = self.0.plans.borrow_mut();
        let is_for = |queue: &B| backend.shares_memory_with(queue) && backend.is_same_queue(queue);
        let mut of_this_type =
            plans.iter().filter_map(|plan| plan.clone().downcast::<Plan<B>>().ok());
        of_this_type.find(|plan| is_for(&plan.backend)).unwrap_or_else(|| {
            let plan = Rc::new(Plan::new(backend, self.comm(), self.0.graph.clone()));
            plans.push(plan.clone());
            plan
        })
    }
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
