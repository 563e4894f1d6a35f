//! The memory that the ranks of a node share.
//!
//! Making and freeing a window are collective, and dropping a layout is not. So a session has one window, in
//! which each rank manages a part. Pages that are never touched cost nothing.

use std::{
    cell::RefCell,
    ffi::c_int,
    mem::MaybeUninit,
    ops::Range,
    ptr::{self, NonNull},
    sync::Arc,
};

use mpi::ffi::{self, MPI_Aint, MPI_Comm, MPI_Win};
use parking_lot::Mutex;
use range_alloc::RangeAllocator;

use super::call;
use crate::{
    Node, Result,
    transport::{Owner, Remains},
};

/// The most that a rank takes. A message that finds no room goes through MPI.
const MOST_BYTES: u64 = 1 << 30;
/// The ranks of a node take at most one part in this many of the free shared memory.
const SHARE: u64 = 4;
const PAGE: u64 = 4096;
const ALIGNMENT: usize = 128;

pub(super) struct Window {
    node: MPI_Comm,
    window: Option<MPI_Win>,
    /// Each rank of the node, in order, with the aligned start of its part.
    ranks: Vec<(usize, *mut u8)>,
    place: usize,
    free: Arc<Mutex<RangeAllocator<usize>>>,
    remains: RefCell<Vec<Remains>>,
}

/// Gives its bytes back when it is dropped.
struct Lease(Range<usize>, Arc<Mutex<RangeAllocator<usize>>>);

impl Drop for Lease {
    fn drop(&mut self) {
        self.1.lock().free_range(self.0.clone());
    }
}

/// MPI libraries back their windows with files here. Touching more than fits would be a bus error.
fn free_shared_memory() -> u64 {
    let mut status = MaybeUninit::<libc::statvfs>::zeroed();
    // SAFETY: the path ends in a zero, and the output is valid, with zeros if the call fails.
    let status = unsafe {
        libc::statvfs(c"/dev/shm".as_ptr(), status.as_mut_ptr());
        status.assume_init()
    };
    status.f_bavail.saturating_mul(status.f_frsize)
}

impl Window {
    /// *Collective.*
    ///
    /// # Safety
    ///
    /// `comm` is valid, and this is the caller's rank in it.
    pub(super) unsafe fn new(comm: MPI_Comm, rank: c_int) -> Result<Self> {
        // SAFETY: the caller's, and each output has room for what its call writes.
        unsafe {
            let (mut node, mut size, mut place, no_info) =
                (ffi::RSMPI_COMM_NULL, 0, 0, ffi::RSMPI_INFO_NULL);
            call!(MPI_Comm_split_type(
                comm,
                ffi::RSMPI_COMM_TYPE_SHARED,
                rank,
                no_info,
                &mut node
            ))?;
            call!(MPI_Comm_size(node, &mut size))?;
            call!(MPI_Comm_rank(node, &mut place))?;
            let own = [rank as u64, free_shared_memory()];
            let (mut all, word) = (vec![[0_u64; 2]; size as usize], ffi::RSMPI_UINT64_T);
            call!(MPI_Allgather(
                own.as_ptr().cast(),
                2,
                word,
                all.as_mut_ptr().cast(),
                2,
                word,
                node
            ))?;

            let free = all.iter().map(|&[_, free]| free).min().unwrap_or(0);
            let bytes = (free / SHARE / size as u64).min(MOST_BYTES) / PAGE * PAGE;
            let (mut window, mut start) = (ffi::RSMPI_WIN_NULL, ptr::null_mut::<u8>());
            let start_at = (&raw mut start).cast();
            // A library may have no shared windows. If it fails on one rank, it does on all.
            let is_made = bytes > 0
                && call!(MPI_Win_allocate_shared(
                    bytes as MPI_Aint,
                    1,
                    no_info,
                    node,
                    start_at,
                    &mut window
                ))
                .is_ok();
            let mut ranks = Vec::new();
            for (place, &[rank, _]) in (0..).zip(&all) {
                let (mut len, mut unit, mut start) = (0, 0, ptr::null_mut::<u8>());
                if is_made {
                    call!(MPI_Win_shared_query(
                        window,
                        place,
                        &mut len,
                        &mut unit,
                        (&raw mut start).cast()
                    ))?;
                }
                // Every process maps whole pages, so all skip the same bytes.
                ranks.push((
                    rank as usize,
                    start.wrapping_add(start.addr().wrapping_neg() % ALIGNMENT),
                ));
            }
            let usable = (bytes as usize).saturating_sub(ALIGNMENT);
            let free = Arc::new(Mutex::new(RangeAllocator::new(0..usable)));
            let (window, remains) = (is_made.then_some(window), RefCell::default());
            Ok(Self { node, window, ranks, place: place as usize, free, remains })
        }
    }

    pub(super) fn node(&self) -> Node {
        Node { rank: self.place, size: self.ranks.len() }
    }

    fn start_of(&self, rank: usize) -> Option<NonNull<u8>> {
        NonNull::new(self.ranks[self.ranks.binary_search_by_key(&rank, |each| each.0).ok()?].1)
    }

    /// Whether a rank has a part.
    pub(super) fn has(&self, rank: usize) -> bool {
        self.start_of(rank).is_some()
    }

    pub(super) fn allocate(&self, bytes: usize) -> Option<(u64, Owner)> {
        self.window?;
        self.keep(None);
        let range =
            self.free.lock().allocate_range(bytes.checked_next_multiple_of(ALIGNMENT)?).ok()?;
        Some((range.start as u64, Arc::new(Lease(range, self.free.clone()))))
    }

    pub(super) fn reach(&self, rank: usize, offset: u64) -> NonNull<u8> {
        // SAFETY: the offset was allocated in that rank's part.
        unsafe { self.start_of(rank).expect("the rank is near").add(offset as usize) }
    }

    pub(super) fn keep(&self, remains: Option<Remains>) {
        Remains::renew(&mut self.remains.borrow_mut(), remains);
    }

    /// *Collective.*
    ///
    /// # Safety
    ///
    /// No rank uses the window again.
    pub(super) unsafe fn free(&mut self) -> Result<()> {
        self.remains.get_mut().clear();
        // SAFETY: the caller's.
        unsafe {
            if let Some(window) = &mut self.window.take() {
                call!(MPI_Win_free(window))?;
            }
            call!(MPI_Comm_free(&mut self.node))
        }
    }
}
