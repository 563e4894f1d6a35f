//! The sizes that the algorithms are tuned by.

pub(crate) fn env(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |v| v.parse().unwrap())
}

/// Values that a CPU thread computes before it hands them to the reducer.
pub(crate) const NATIVE_BATCH: usize = 128;

/// Items in one unit of a native reduction or partition. It depends on the length alone, so that
/// float sums do not depend on the number of threads. A square root gives long loops enough units
/// to balance, while their serial merging stays negligible.
pub(crate) fn native_chunk(len: usize) -> usize {
    (4 * len.isqrt()).next_multiple_of(NATIVE_BATCH)
}

pub(crate) const REDUCE_THREADS: u32 = 512;
pub(crate) const REDUCE_BATCH: usize = 8;

pub(crate) const PARTITION_THREADS: u32 = 512;

/// Items that a GPU thread holds in registers during a partition.
pub(crate) const fn partition_items(item_bytes: usize) -> usize {
    match 96 / item_bytes {
        0 => 1,
        items @ 1..=24 => items,
        _ => 24,
    }
}
