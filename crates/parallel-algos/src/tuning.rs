//! The sizes that the algorithms are tuned by, with their measurements. Those that shape a float's
//! rounding depend on lengths and types alone, or on the device, so that results repeat.

use aureole_memory_core::{Instructions, Shape};

/// A power of two near the square root.
#[inline]
fn root(len: usize) -> usize {
    1 << ((usize::BITS - len.leading_zeros()) / 2)
}

// Reductions on a CPU.

/// Values in a row. LLVM keeps this many states in registers. With 64 it keeps them in memory, and a sum of
/// 2^16 `i32`s takes 6.0 µs on one EPYC core, in place of 2.7.
pub(crate) const LANES: usize = 32;

/// The lanes for a user's states of this size, so that they fill no more than half of the registers.
pub(crate) const fn lanes_for(state_bytes: usize) -> usize {
    match 256 / state_bytes {
        0 => 1,
        fit @ 1..LANES => 1 << fit.ilog2(),
        _ => LANES,
    }
}

/// A long range is read in this many places at once, since a core asks for only so many lines ahead of each. On 2
/// Zen 3 cores a minimum of 2^26 items takes up to 30% less than with one, and 23% less with two; prefetching
/// besides costs 10%. A reduction takes two rows from each in turn. With one row, a kernel that reads eight arrays is
/// 25% slower than with one stream.
pub(crate) const STREAMS: usize = 4;

/// A shorter range is read in order, since a stream takes a few pages to get up to speed.
pub(crate) const LEAST_FOR_STREAMS: usize = 8192;

/// Items in one unit. A square root gives long loops enough units to balance, while their serial merging
/// stays negligible. A kernel that `loops` has enough work in fewer.
#[inline]
pub(crate) fn reduce_chunk(len: usize, loops: bool) -> usize {
    (if loops { 1 } else { 16 } * root(len)).max(LANES)
}

// Partition, select and scan on a CPU.

/// Items that are read and classed before they are moved. A reduction buffers as many.
pub(crate) const BLOCK: usize = 256;

/// Items in one unit, which is a multiple of `BLOCK`, and fits the second cache. On 2 EPYC cores, 16 KiB in place
/// of 64 move times by up to 15% either way, and 256 KiB save 15% on a partition of 200 MB.
#[inline]
pub(crate) fn sweep_chunk(len: usize, item_bytes: usize) -> usize {
    let bytes = if len * item_bytes < FAR_BYTES { 64 << 10 } else { 256 << 10 };
    (32 * root(len)).min(bytes / item_bytes).next_multiple_of(BLOCK)
}

/// The most items in one call, whose chunks' totals then take about 1 GiB.
pub(crate) const MOST_SWEPT: usize = 1 << 38;

/// Whether an array takes two loops, in which each thread finds its share in its own cache. On 2 EPYC cores that
/// saves a partition of 9 MB about 15%; on 2 of a Zen 1, with 8 MiB of cache, it costs a scan of 12 MB 20%.
#[inline]
pub(crate) fn is_read_twice(bytes: usize, threads: usize) -> bool {
    threads > 1 && (256 << 10..FAR_BYTES.min(threads * (4 << 20))).contains(&bytes)
}

/// How far ahead a reproducible sum asks for each stream. On 2 Ice Lake cores that saves 20% at 2^26 items.
pub(crate) const READ_AHEAD_BYTES: usize = 1024;

/// How far ahead a partition asks for its output. That saves 20% at 30 MB, and costs 3% in the cache.
pub(crate) const WRITE_AHEAD_BYTES: usize = 2048;

/// An array of this size stays in no cache.
const FAR_BYTES: usize = 32 << 20;

#[inline(always)]
pub(crate) fn is_far<T>(len: usize) -> bool {
    len.saturating_mul(size_of::<T>()) >= FAR_BYTES
}

/// Whether an output is written round the cache. On 2 cores of an EPYC that has only AVX2, that would cost a
/// partition 30%.
#[inline(always)]
pub(crate) fn is_streamed<T>(len: usize, instructions: Instructions) -> bool {
    is_far::<T>(len) && instructions == Instructions::Avx512
}

// Reductions on a GPU.

/// Threads in a block. On an H200, 256 are 6% slower on small sums, and 1,024 are 10% slower on small
/// reproducible ones.
pub(crate) const REDUCE_THREADS: u32 = 512;

/// Values that a thread computes before it hands them to the reducer. With 4, a large reproducible sum is
/// 6% slower on an H200. In order, a thread's values are neighbours, so a batch stays within two sectors.
pub(crate) const fn reduce_batch(value_bytes: usize, commutes: bool) -> usize {
    match if commutes { 192 } else { 64 } / value_bytes {
        0 | 1 => 1,
        2 | 3 => 2,
        4..8 => 4,
        _ => 8,
    }
}

/// Blocks for each multiprocessor. At 2^28 items on an H200, 2 take 481 µs for a sum and 485 for a sum, a
/// minimum and a maximum. With 4, which do not all fit at once, the latter takes 533.
///
/// A kernel that `loops` needs the registers of two threads if it has a large state beside it. With the state in shared
/// memory the solver's product is no faster on an H100, and with it in local memory, 30% slower.
pub(crate) const fn reduce_blocks(state_words: usize, loops: bool) -> usize {
    if loops && state_words > 16 { 1 } else { 2 }
}

/// Up to this many words, the blocks post their states and the host merges them. On an H200 that saves 1 to
/// 2 µs for 100 words, and costs 2 for 768.
pub(crate) const HOST_FOLD_WORDS: usize = 512;

// Segmented reductions.

/// The fewest steps of the path for a CPU's worker. A shorter path would be shared among threads at a loss.
pub(crate) const LEAST_HOST_SHARE: usize = 2048;

/// On a GPU, a segment of up to this many items is left to one thread.
pub(crate) const SHORT_SEGMENT: usize = 32;
pub(crate) const SEGMENT_THREADS: u32 = 256;
pub(crate) const SEGMENT_RESIDENT_BLOCKS: u32 = 4;

/// The steps of the path that a GPU's warp takes. On an H200, twice the warps are 12% slower at 12 million
/// items, and shares below 256 gain nothing on short inputs.
#[inline]
pub(crate) fn segment_share(steps: usize, shape: Shape) -> usize {
    steps.div_ceil(segment_warps(shape)).next_multiple_of(8 * shape.lanes)
}

/// The warps that a GPU runs at once.
#[inline]
fn segment_warps(Shape { lanes, processors }: Shape) -> usize {
    processors * (SEGMENT_RESIDENT_BLOCKS * SEGMENT_THREADS) as usize / lanes
}

/// The warps that each segment gets to itself, or 0 if there are too many segments; and the most items in one
/// for which that holds, which are about what its warps can read while the whole GPU reads the input. On an
/// H100 this saves 2 to 5 µs. Twice the warps for each segment lose up to 20%, and half of them up to 4%.
#[inline]
pub(crate) fn dealt_segments(len: usize, segments: usize, shape: Shape) -> (usize, usize) {
    if segments > segment_warps(shape) {
        return (0, 0);
    }
    let batches = (len / segments).div_ceil(8 * shape.lanes);
    let width = batches.next_power_of_two().min(SEGMENT_THREADS as usize / shape.lanes);
    (width, (len / 96).max(256 * shape.lanes * width))
}

// Partition, select and scan on a GPU. The times are those of a two-way partition of 2^28 `i32`s on an
// H100, by a stand-alone build of the skeleton. With these sizes it takes 770 µs, and a copy 715.

/// Threads in a block. With 128 it takes 805 µs; 384 gain 2% there, and lose 6% in three ways on `f64`s.
pub(crate) const fn sweep_threads(item_bytes: usize) -> u32 {
    match item_bytes {
        ..=128 => 256,
        129..=256 => 128,
        _ => 64,
    }
}

/// Items that a thread holds. With 24 it takes 788 µs, and with 16, 950.
pub(crate) const fn sweep_items(item_bytes: usize) -> usize {
    match 128 / item_bytes {
        0 => 1,
        items @ 1..=32 => items,
        _ => 32,
    }
}

/// With room for 3 blocks it takes 795 µs, and with 5, whose registers spill, 816.
pub(crate) const SWEEP_RESIDENT_BLOCKS: u32 = 4;

/// The tiles, before a block's own group, whose totals it reads singly. With none it takes 847 µs, with
/// 64, 798, and with 224, 784.
pub(crate) const NEAR_TILES: usize = 128;

/// How far ahead a block asks for items. From 32 to 128 tiles do as well; with 256 it takes 847 µs, and with
/// no prefetch 826.
pub(crate) const AHEAD_TILES: usize = 64;

/// With fewer tiles the input may be in the cache already. Prefetching then costs up to 7%.
pub(crate) const PREFETCHED_TILES: usize = 2048;

/// The board's size for this many slots of this many words, after the counter of `board.cuh`.
#[inline]
pub(crate) fn board_bytes(slots: usize, words: usize) -> usize {
    const COUNTER_WORDS: usize = 16;
    (COUNTER_WORDS + slots * words) * size_of::<u64>()
}
