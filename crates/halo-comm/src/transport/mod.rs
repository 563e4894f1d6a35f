//! The ways that bytes travel between ranks. Everything above them is written once.

pub(crate) mod mailbox;
#[cfg(feature = "mpi")]
pub(crate) mod mpi;
pub(crate) mod routing;
pub(crate) mod threads;

use std::{any::Any, ptr::NonNull, sync::Arc};

use aureole_memory_core::GpuVendor;

use crate::Result;

/// Whatever owns some memory, and frees it when dropped.
pub(crate) type Owner = Arc<dyn Any + Send + Sync>;

/// What joins the ranks. It has letters, which any rank can send at any time; channels, which are set up in
/// pairs; and memory that the ranks of a node share.
pub(crate) trait Network {
    /// Starts sending a letter to another rank, without waiting for it. Letters from one rank arrive in order.
    fn send(&self, to: usize, letter: Vec<u8>) -> Result<()>;

    /// The next letter that has arrived, and its sender. Asking keeps the channels moving too.
    fn poll(&self) -> Result<Option<(usize, Vec<u8>)>>;

    /// Whether a rank is known to have ended. If so, `poll` can already return all that it sent.
    /// Asking again and again, between polls, finds out in the end.
    fn has_ended(&self, rank: usize) -> Result<bool>;

    /// A number that no channel into this rank has.
    fn new_tag(&self) -> Result<u64>;

    /// Makes one end of a channel.
    ///
    /// # Safety
    ///
    /// The owner keeps both buffers valid, and they are on the host unless [`takes`](Self::takes) allows more.
    /// The other end has as many bytes.
    unsafe fn channel(&self, end: End, owner: Owner) -> Result<Box<dyn Channel>>;

    /// Whether channels can use the memory of this vendor's GPUs.
    fn takes(&self, vendor: GpuVendor) -> bool;

    /// Whether all the ranks are in this process.
    fn is_one_process(&self) -> bool;

    /// Whether a rank can reach this one's shared memory.
    fn is_near(&self, rank: usize) -> bool;

    /// Some shared memory, aligned to 128 bytes, and its number for [`reach`](Self::reach); if there is room.
    fn allocate(&self, bytes: usize) -> Option<(u64, Owner)>;

    /// The address of shared memory that this rank or a near one has allocated.
    fn reach(&self, rank: usize, number: u64) -> NonNull<u8>;

    /// Whether shared memory is still there. A program may end MPI before it drops its layouts.
    fn is_open(&self) -> bool {
        true
    }

    /// Keeps something until all ranks have ended, or `is_done` holds, which is asked now and then.
    fn keep(&self, remains: Remains);
}

/// Memory that another rank may still be using.
pub(crate) struct Remains {
    pub(crate) is_done: Box<dyn Fn() -> bool + Send>,
    pub(crate) _owners: Vec<Owner>,
}

impl Remains {
    /// Adds to those that are kept, and frees the ones that are done.
    fn renew(kept: &mut Vec<Self>, new: Option<Self>) {
        kept.extend(new);
        kept.retain(|remains| !(remains.is_done)());
    }
}

/// One end of a channel, which moves messages of one size, from or to either of two buffers.
pub(crate) struct End {
    pub(crate) sends: bool,
    /// Whether no message comes back, to keep the sender from running ahead without limit.
    #[cfg_attr(not(feature = "mpi"), expect(dead_code, reason = "threads have no eager sends"))]
    pub(crate) is_one_way: bool,
    #[cfg_attr(not(feature = "mpi"), expect(dead_code, reason = "threads' tags are unique"))]
    pub(crate) other: usize,
    /// The receiver's number for the channel.
    pub(crate) tag: u64,
    pub(crate) buffers: [*mut u8; 2],
    pub(crate) bytes: usize,
}

/// Messages arrive in the order in which they are started. Dropping an end is safe at any time.
pub(crate) trait Channel {
    /// # Safety
    ///
    /// The buffer's last message is done, and until this one is, nothing else writes it or reads what it receives.
    unsafe fn start(&mut self, buffer: usize) -> Result<()>;

    /// Whether this end takes [`receive_at`](Self::receive_at).
    fn can_land(&self) -> bool {
        false
    }

    /// Starts a buffer's next message in other memory of the same size and kind.
    ///
    /// # Safety
    ///
    /// That of [`start`](Self::start). The memory stays until the message is done or [withdrawn](Self::withdraw),
    /// and no other message is started before then.
    unsafe fn receive_at(&mut self, _buffer: usize, _memory: *mut u8) -> Result<()> {
        unreachable!("this end cannot land its messages")
    }

    /// Returns once nothing more will be written to the memory of [`receive_at`](Self::receive_at).
    fn withdraw(&mut self) {}

    /// Whether the last message of a buffer, if any, has left it or filled it.
    fn is_done(&mut self, buffer: usize) -> Result<bool>;
}
