//! The sizes that the algorithms are tuned by.

/// Values in a row of a native reduction. With 32 or fewer, LLVM unrolls the row before it
/// vectorises, and then gathers across rows, which makes an integer minimum five times slower.
pub(crate) const LANES: usize = 128;

/// Items in one unit of a native reduction or partition. It depends on the length alone, so that
/// float sums do not depend on the number of threads. A square root gives long loops enough units
/// to balance, while their serial merging stays negligible.
pub(crate) fn native_chunk(len: usize) -> usize {
    (8 * len.isqrt()).next_multiple_of(LANES)
}

/// Threads in a block of a reduction. On an H200, 256 are 6% slower on small sums, and 1,024 are 10%
/// slower on small reproducible ones.
pub(crate) const REDUCE_THREADS: u32 = 512;

/// Values that a GPU thread computes before it hands them to the reducer. With 4, a large
/// reproducible sum is 6% slower on an H200.
pub(crate) const REDUCE_BATCH: usize = 8;

/// Blocks in a reduction. Two for each multiprocessor leave the fewest states to merge, which saves
/// 1 to 4 µs at 2^22 items on an H200. Four keep more loads in flight, which saves 2 µs at 2^28.
pub(crate) fn reduce_blocks(len: usize, processors: usize) -> usize {
    let tiles = len.div_ceil(REDUCE_THREADS as usize * REDUCE_BATCH);
    tiles.min(processors * if tiles < 64 * processors { 2 } else { 4 })
}

/// Up to this many words, the blocks post their states and the host merges them. That is 1.4 µs
/// quicker on an H200 than having the last block do it, until the words become many.
pub(crate) const HOST_FOLD_WORDS: usize = 1024;

pub(crate) const PARTITION_THREADS: u32 = 512;

/// Items that a GPU thread holds in registers during a partition.
pub(crate) const fn partition_items(item_bytes: usize) -> usize {
    match 96 / item_bytes {
        0 => 1,
        items @ 1..=24 => items,
        _ => 24,
    }
}
