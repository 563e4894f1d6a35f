//! Shares the units of a task between the calling thread and the workers.

use std::{
    ops::Range,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::{Duration, Instant},
};

use crossbeam_utils::{Backoff, CachePadded};
use rayon::ThreadPool;
use smallvec::SmallVec;

/// A loop of this many items is worth all the threads, however cheap its body.
const LONG_LOOP: usize = 1 << 19;
/// A shorter loop is timed on this fraction of its units, since its body may be anything.
const SAMPLE: usize = 32;
/// The work that pays for waking one thread.
const WORK_PER_THREAD: Duration = Duration::from_micros(15);
/// Pieces in each thread's share. Threads that finish early take pieces from the others.
const PIECES: usize = 8;

type Run<'a> = &'a (dyn Fn(Range<usize>) + Sync);

/// Calls `run` on disjoint ranges that cover `0..units`.
pub(crate) fn share(workers: &ThreadPool, units: usize, items: usize, run: Run<'_>) {
    let all = workers.current_num_threads() + 1;
    if units < 2 {
        return run(0..units);
    }
    if items >= LONG_LOOP {
        return spread(workers, all, 0..units, run);
    }
    let sample = units.div_ceil(SAMPLE);
    let start = Instant::now();
    run(0..sample);
    let ahead = start.elapsed().as_nanos() as usize * (units / sample);
    match (ahead / WORK_PER_THREAD.as_nanos() as usize).min(all).min(units - sample) {
        0 | 1 => run(sample..units),
        threads => spread(workers, threads, sample..units, run),
    }
}

fn spread(workers: &ThreadPool, threads: usize, units: Range<usize>, run: Run<'_>) {
    let piece = units.len().div_ceil(threads * PIECES);
    let taken: SmallVec<[_; 16]> =
        (0..threads).map(|_| CachePadded::new(AtomicUsize::new(0))).collect();

    // A thread starts on the same share in every launch, which may still be in its cache.
    let work = |home: usize| {
        for share in (home..home + threads).map(|share| share % threads) {
            while taken[share].load(Relaxed) < PIECES {
                let next = taken[share].fetch_add(1, Relaxed);
                let offset = (share * PIECES + next).saturating_mul(piece);
                if next < PIECES && offset < units.len() {
                    let start = units.start + offset;
                    run(start..start + piece.min(units.end - start));
                }
            }
        }
    };

    let running = AtomicUsize::new(threads - 1);
    workers.in_place_scope(|scope| {
        for _ in 1..threads {
            scope.spawn(|_| {
                work(workers.current_thread_index().map_or(0, |worker| worker + 1));
                running.fetch_sub(1, Relaxed);
            });
        }
        work(0);
        // The scope would put this thread to sleep, which costs more than the last pieces do.
        let (backoff, start) = (Backoff::new(), Instant::now());
        while running.load(Relaxed) > 0 && start.elapsed() < 8 * WORK_PER_THREAD {
            backoff.snooze();
        }
    });
}

#[cfg(test)]
mod tests {
    use rayon::ThreadPoolBuilder;

    use super::*;

    #[test]
    fn every_unit_runs_exactly_once() {
        let workers = ThreadPoolBuilder::new().num_threads(2).build().unwrap();
        for units in [0, 1, 2, 3, 23, 24, 25, 1000, 100_003] {
            for items in [units, LONG_LOOP] {
                let runs: Vec<_> = (0..units).map(|_| AtomicUsize::new(0)).collect();
                share(&workers, units, items, &|range| {
                    runs[range].iter().for_each(|count| _ = count.fetch_add(1, Relaxed));
                });
                assert!(runs.iter().all(|count| count.load(Relaxed) == 1), "{units} units");
            }
        }
    }
}
