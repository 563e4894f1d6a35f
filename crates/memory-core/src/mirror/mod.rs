//! The storage of an array, and the state machine that keeps its two sides in step.
//!
//! Everything here rests on the borrows of views: a range is written, on either side, only under an
//! exclusive borrow of it. So nobody holds a slice of a range whose host side is stale, and no queue
//! has been given a range whose device side is stale, and a copy can fill either through `&self`.
//! What the books say changes only once the work that makes it true has been queued.

mod copies;
mod current;
mod device;
mod host;
mod memory;
mod order;
mod pages;
mod runs;
mod storage;

use std::{ops::Range, ptr};

use current::{Current, Side};
pub use device::PendingWrite;
use memory::HostMemory;
use order::Order;
use parking_lot::Mutex;
use runs::Runs;

use crate::{Backend, Element, Event, Result, Space, buffer::Buffer, profile::hooks};

const EVERYTHING: Range<usize> = 0..usize::MAX;
/// Past this many runs, the books of queued work are made coarser, at the price of a wait.
const MOST_RUNS: usize = 64;

/// Where elements can be read with no copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Residence {
    /// On the host. A kernel would upload some.
    Host,
    /// On the device. The host would download some.
    Device,
    /// On either side.
    Both,
    /// Some only on the host, and some only on the device.
    Split,
}

/// What a borrower will do with a range.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    /// Nothing, yet.
    Prefetch,
    Read,
    Update,
    /// Assign to elements without reading them, unless it fails or stops part of the way.
    Overwrite,
    /// Assign to every element or to none, as a copy does.
    Replace,
}

impl Access {
    #[inline]
    fn writes(self) -> bool {
        !matches!(self, Self::Prefetch | Self::Read)
    }
}

/// The end of some queued work on the host side.
#[derive(Clone, PartialEq)]
enum Until {
    Event(Event),
    /// A kernel that uses it in place has no event, and ends with its queue.
    Idle,
}

impl Until {
    fn events(pending: &Runs<Self>, range: Range<usize>) -> impl Iterator<Item = &Event> {
        pending.iter(range).filter_map(|(_, until)| match until {
            Some(Self::Event(event)) => Some(event),
            _ => None,
        })
    }
}

pub(crate) struct Mirror<T, B: Backend> {
    pub(crate) home: B,
    pub(crate) len: usize,
    /// The first element, on a unified backend, which needs nothing in `state`.
    unified: *mut T,
    state: Mutex<State<T, B>>,
}

// SAFETY: the pointers are to elements that the mirror owns or borrows, and a lock guards the books.
unsafe impl<T: Send, B: Backend> Send for Mirror<T, B> {}
// SAFETY: as above.
unsafe impl<T: Send + Sync, B: Backend> Sync for Mirror<T, B> {}

struct State<T, B: Backend> {
    host: Option<HostMemory<T, B>>,
    device: Option<Buffer<T, B>>,
    /// Whether kernels use the host side, which is then the only one.
    in_place: bool,
    current: Current,
    order: Order<B>,
    /// Queued work that writes the host side, and that reads it.
    arriving: Runs<Until>,
    leaving: Runs<Until>,
    /// Whether someone may hold a slice of the host side, which then cannot move.
    is_lent: bool,
    /// How many elements have crossed the bus.
    moved: usize,
}

impl<T: Element, B: Backend> Mirror<T, B> {
    /// `host` holds `len` elements, if it is given.
    fn new(home: &B, len: usize, host: Option<HostMemory<T, B>>, in_place: bool) -> Result<Self> {
        let _ = const { T::TYPE };
        hooks::start()?;
        let mut current = Current::ZEROS;
        current.add(Side::Host, 0..if host.is_some() { len } else { 0 });
        let unified = host.as_ref().map_or(ptr::dangling_mut(), HostMemory::ptr);
        let state = State {
            host,
            device: None,
            in_place: in_place || B::UNIFIED,
            current,
            order: Order::new(home),
            arriving: Runs::Empty,
            leaving: Runs::Empty,
            is_lent: false,
            moved: 0,
        };
        Ok(Self { home: home.clone(), len, unified, state: Mutex::new(state) })
    }

    pub(crate) fn from_vec(home: &B, values: Vec<T>) -> Result<Self> {
        Self::new(home, values.len(), Some(HostMemory::from_vec(values)), false)
    }

    /// # Safety
    ///
    /// The slice outlives the mirror, and is used only through it. If it may not be written, only
    /// shared views of the mirror are made.
    pub(crate) unsafe fn borrowing(home: &B, slice: *mut [T]) -> Result<Self> {
        Self::new(home, slice.len(), Some(HostMemory::Borrowed(slice.cast(), None)), false)
    }

    pub(crate) fn zeros(home: &B, len: usize) -> Result<Self> {
        // SAFETY: they are written at once.
        let mut mirror = unsafe { Self::blank(home, len, B::UNIFIED.then_some(Space::Device))? };
        mirror.clear_new(0..len).map(|()| mirror)
    }

    pub(crate) fn pinned(home: &B, len: usize) -> Result<Self> {
        // SAFETY: they are written at once.
        let mut mirror = unsafe { Self::blank(home, len, Some(Space::Pinned))? };
        mirror.clear_new(0..len).map(|()| mirror)
    }

    /// A mirror with a device side only, or with one side that is used `in_place`.
    ///
    /// # Safety
    ///
    /// The elements are written before they are read.
    unsafe fn blank(home: &B, len: usize, in_place: Option<Space>) -> Result<Self> {
        let buffer = Buffer::new(home, len, in_place.unwrap_or(Space::Device))?;
        if in_place.is_some() {
            return Self::new(home, len, Some(HostMemory::Buffer(buffer)), true);
        }
        let mut mirror = Self::new(home, len, None, false)?;
        mirror.state.get_mut().device = Some(buffer);
        Ok(mirror)
    }

    /// Notes that no slice of the host side is held.
    #[inline]
    pub(crate) fn reclaim(&mut self) {
        self.state.get_mut().is_lent = false;
    }

    pub(crate) fn residence(&self, range: &Range<usize>) -> Residence {
        let state = self.state.lock();
        let is_ready = |side| state.in_place || !state.current.is_stale(side, range);
        match (is_ready(Side::Host), is_ready(Side::Device)) {
            (true, true) => Residence::Both,
            (true, false) => Residence::Host,
            (false, true) => Residence::Device,
            (false, false) => Residence::Split,
        }
    }
}

impl<T: Element, B: Backend> State<T, B> {
    /// The offsets wrap, since a device's addresses may not be the host's.
    #[inline]
    fn host_at(&self, index: usize) -> *mut T {
        self.host.as_ref().expect("the host side is allocated").ptr().wrapping_add(index)
    }

    #[inline]
    fn device_at(&self, index: usize) -> *mut T {
        self.device.as_ref().expect("the device side is allocated").ptr().wrapping_add(index)
    }
}

impl<T, B: Backend> Drop for State<T, B> {
    fn drop(&mut self) {
        // The backend frees its own blocks in the order of the home queue.
        if self.order.come_home().is_err() {
            self.order.drain();
        }
        if !matches!(self.host, Some(HostMemory::Buffer(_))) {
            for pending in [&self.arriving, &self.leaving] {
                Until::events(pending, EVERYTHING).for_each(|event| _ = event.wait());
            }
        }
    }
}
