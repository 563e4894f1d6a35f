//! The C++ skeletons, and the launch of the single pass that partition, select and scan share.

use aureole_kernel_lang::skeleton::{
    Address, Grid, Operand, Skeleton, Span, by_value, launch_device,
};
use aureole_memory_core::{Error, Result};

use crate::{
    Delivers,
    tuning::{PREFETCHED_TILES, board_bytes},
};

/// What every skeleton needs.
pub(crate) const COMMON: &str = concat!(
    include_str!("device/reducers.cuh"),
    include_str!("device/warp.cuh"),
    include_str!("device/board.cuh"),
    include_str!("device/ends.cuh"),
);
pub(crate) const SWEEP: &str = include_str!("device/sweep.cuh");

/// Refuses a type of which a block's shared memory cannot hold one for each thread. It holds on a CPU too, so
/// that a program compiles for every backend or for none.
pub(crate) const fn check_size<T>() {
    assert!(
        size_of::<T>() <= 512,
        "an item or a reducer's state has at most 512 bytes; partition or select larger items by index"
    );
}

/// Launches a skeleton that is built on `au::sweep`, and whose first constant is a thread's items. Its
/// totals have `words` words, from which `read` makes the result if the host is to have it.
///
/// # Safety
///
/// The operands are bound for `len` positions, which are some, and the pass concludes with an `A`.
#[inline]
#[track_caller]
pub(crate) unsafe fn sweep<S: Skeleton, A, L: Delivers<A> + ?Sized>(
    launcher: &L,
    len: usize,
    operands: impl Operand,
    span: &mut Span,
    words: usize,
    read: impl FnOnce(&[u32]) -> Result<A>,
) -> Result<L::Reply> {
    let tiles = len.div_ceil(S::THREADS as usize * S::CONSTANTS[0]);
    // HIP counts the threads of a grid in 32 bits.
    if tiles > (u32::MAX / S::THREADS) as usize {
        let most = (u32::MAX / S::THREADS) as usize * S::THREADS as usize * S::CONSTANTS[0];
        return Err(Error::TooManyItems { len, most });
    }
    // Each level of the tree has at most a 32nd of the nodes below.
    let board = if tiles > 1 { board_bytes(tiles + tiles / 31, words) } else { 0 };
    let launch = |destination, reply: &mut [u32]| {
        let common = (Address(destination), by_value(len), by_value(tiles >= PREFETCHED_TILES));
        let grid = Grid { blocks: tiles as u32, board, reply };
        // SAFETY: the caller's. There is a block for each tile, and room for the tree.
        unsafe { launch_device::<S, _>(launcher.queue(), (common, operands), grid, span) }
    };
    // SAFETY: `au::deliver` writes the result, or posts the total.
    unsafe { launcher.deliver(words, launch, read) }
}
