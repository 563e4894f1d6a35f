//! Rayon's threads, as helpers that join a loop if they come in time.
//!
//! A scope would wait for every thread that it asked for, and waking one takes longer than many loops
//! do. Here each thread has a share of the loop, in pieces. The caller offers them, works through its own
//! share, takes what is left of the others, and waits only for pieces that have been taken. A helper stays
//! awake for a while after each loop, since loops come in runs.
//!
//! A short loop's time goes on moving cache lines between cores. So a share's counts run on from one loop
//! to the next, and an offer writes one line.

use std::{
    any::Any,
    cell::UnsafeCell,
    hint, mem,
    ops::Range,
    panic::{self, AssertUnwindSafe},
    sync::{
        Arc,
        atomic::{
            AtomicBool, AtomicU64, AtomicUsize,
            Ordering::{Acquire, Relaxed, Release, SeqCst},
        },
    },
    thread,
    time::{Duration, Instant},
};

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;
use rayon::ThreadPool;

/// How long a helper that has done its share leaves the others alone. A look would only slow a short loop.
const GRACE: Duration = Duration::from_micros(1);
/// How long a helper looks for the next loop.
const LINGER: Duration = Duration::from_micros(200);
/// After this long a wait lets other threads run, in case there are more than cores.
const SPIN: Duration = Duration::from_micros(10);
/// After this long it sleeps.
const PATIENCE: Duration = Duration::from_millis(2);

/// Does some units of a loop.
pub(crate) type Run<'a> = &'a (dyn Fn(Range<usize>) + Sync);

pub(crate) struct Team {
    pool: ThreadPool,
    board: Arc<Board>,
    /// Held for the length of an offer.
    turn: Mutex<()>,
}

struct Board {
    offer: CachePadded<Offer>,
    /// The caller's, and then each helper's. A thread has the same in every loop, which may still be in its
    /// cache.
    shares: Box<[CachePadded<Share>]>,
    /// The helpers that are looking at the board, or have been sent for.
    awake: CachePadded<AtomicUsize>,
    has_panicked: AtomicBool,
    panics: Mutex<Vec<Box<dyn Any + Send>>>,
}

struct Offer {
    /// The pieces of a share, in all loops up to this one.
    end: AtomicU64,
    work: UnsafeCell<Work>,
}

// SAFETY: the work is written only when every piece has been finished, and read only by the holder of a piece.
unsafe impl Sync for Offer {}

struct Work {
    run: Run<'static>,
    units: Range<usize>,
    /// The pieces of each share.
    pieces: usize,
}

/// Counts of pieces, in all loops so far.
#[derive(Default)]
struct Share {
    taken: AtomicU64,
    finished: AtomicU64,
}

impl Team {
    pub(crate) fn new(pool: ThreadPool) -> Self {
        let shares = (0..=pool.current_num_threads()).map(|_| CachePadded::default()).collect();
        let (end, awake, has_panicked, panics) = Default::default();
        let work = UnsafeCell::new(Work { run: &drop, units: 0..0, pieces: 0 });
        let offer = CachePadded::new(Offer { end, work });
        let board = Arc::new(Board { offer, shares, awake, has_panicked, panics });
        Self { pool, board, turn: Mutex::new(()) }
    }

    /// The helpers and the caller.
    pub(crate) fn threads(&self) -> usize {
        self.board.shares.len()
    }

    /// Calls `run` on ranges that cover `units`. Each thread has this many `pieces`, which are cut as if the units started
    /// at 0, so that the shares stay where they are. A panic in any is passed on once all have returned.
    ///
    /// Returns `false`, and does nothing, if another thread has the team.
    pub(crate) fn try_run(&self, units: Range<usize>, pieces: usize, run: Run<'_>) -> bool {
        let Some(_turn) = self.turn.try_lock() else { return false };
        let board = &*self.board;
        let end = board.offer.end.load(Relaxed) + pieces as u64;
        // SAFETY: all earlier pieces are finished, and nothing returns or unwinds from here until these are.
        unsafe {
            let run = mem::transmute::<Run<'_>, Run<'static>>(run);
            *board.offer.work.get() = Work { run, units, pieces };
        }
        board.offer.end.store(end, SeqCst);
        if board.enlist() {
            let board = self.board.clone();
            self.pool.spawn(|| board.help());
        }
        (0..self.threads()).for_each(|share| board.take_from(share, end));
        for share in &board.shares {
            wait_until(Duration::MAX, || share.finished.load(Acquire) == end);
        }
        if board.has_panicked.load(Relaxed) {
            board.has_panicked.store(false, Relaxed);
            let first = mem::take(&mut *board.panics.lock()).swap_remove(0);
            panic::resume_unwind(first);
        }
        true
    }
}

impl Work {
    /// The first unit of one of all the pieces. Where there are few units, they are spread over all the shares.
    fn start_of(&self, piece: usize, all: usize) -> usize {
        let (each, longer) = (self.units.end / all, self.units.end % all);
        self.units.start.max(piece * each + piece * longer / all)
    }
}

impl Board {
    /// Does what is left of a share of the offer that ends at `end`. Of an offer that is over, nothing is.
    fn take_from(&self, share: usize, end: u64) {
        let Share { taken, finished } = &*self.shares[share];
        while let Ok(number) = taken.try_update(Relaxed, Relaxed, |n| (n < end).then_some(n + 1)) {
            // SAFETY: this is a piece of that offer, so its caller keeps the work as it is until it is finished.
            let work = unsafe { &*self.offer.work.get() };
            let piece = (share + 1) * work.pieces - (end - number) as usize;
            let all = self.shares.len() * work.pieces;
            let units = work.start_of(piece, all)..work.start_of(piece + 1, all);
            if !units.is_empty()
                && !self.has_panicked.load(Relaxed)
                && let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| (work.run)(units)))
            {
                self.has_panicked.store(true, Relaxed);
                self.panics.lock().push(payload);
            }
            finished.fetch_add(1, Release);
        }
    }

    /// Counts one more helper as awake, unless all are.
    fn enlist(&self) -> bool {
        let one_more = |awake| (awake + 1 < self.shares.len()).then_some(awake + 1);
        self.awake.try_update(SeqCst, SeqCst, one_more).is_ok()
    }

    /// Runs on a thread of the pool, which has been enlisted.
    fn help(self: Arc<Self>) {
        // Each wakes two more, so that the caller pays for only one.
        for _ in (0..2).take_while(|_| self.enlist()) {
            let board = self.clone();
            rayon::spawn(|| board.help());
        }
        let home = 1 + rayon::current_thread_index().expect("this is a thread of the pool");
        loop {
            let end = self.offer.end.load(SeqCst);
            self.take_from(home, end);
            let has_new_offer = || self.offer.end.load(SeqCst) != end;
            if wait_until(GRACE, has_new_offer) {
                continue;
            }
            (home + 1..self.shares.len())
                .chain(0..home)
                .for_each(|share| self.take_from(share, end));
            if !wait_until(LINGER, has_new_offer) {
                // A caller that still counted this helper has made its offer by now.
                self.awake.fetch_sub(1, SeqCst);
                if !has_new_offer() || !self.enlist() {
                    return;
                }
            }
        }
    }
}

/// Returns whether `is_over` held within the `limit`.
#[inline]
fn wait_until(limit: Duration, is_over: impl Fn() -> bool) -> bool {
    let mut start = None;
    loop {
        for _ in 0..32 {
            if is_over() {
                return true;
            }
            hint::spin_loop();
        }
        match start.get_or_insert_with(Instant::now).elapsed() {
            waited if waited > limit => return false,
            waited if waited > PATIENCE => thread::sleep(waited / 32),
            waited if waited > SPIN => thread::yield_now(),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use rayon::ThreadPoolBuilder;

    use super::*;

    fn team() -> Team {
        Team::new(ThreadPoolBuilder::new().num_threads(4).build().unwrap())
    }

    #[test]
    fn every_helper_joins_long_work_whether_awake_asleep_or_leaving() {
        let (team, all) = (team(), Barrier::new(5));
        for round in 0..200 {
            let seen = AtomicUsize::new(0);
            assert!(team.try_run(0..5, 1, &|units| {
                all.wait();
                seen.fetch_add(1 << units.start, Relaxed);
            }));
            assert_eq!(seen.into_inner(), 0b11111);
            thread::sleep(LINGER * (round % 20) / 10);
        }
    }

    #[test]
    fn no_helper_is_left_in_work_that_has_returned() {
        let (team, inside) = (team(), AtomicUsize::new(0));
        for _ in 0..20_000 {
            team.try_run(0..10, 2, &|_| {
                inside.fetch_add(1, SeqCst);
                thread::yield_now();
                inside.fetch_sub(1, SeqCst);
            });
            assert_eq!(inside.load(SeqCst), 0);
        }
    }

    #[test]
    fn a_panic_on_any_thread_reaches_the_caller_and_spoils_nothing() {
        let (team, all) = (team(), Barrier::new(5));
        for culprit in [0, 3, 9] {
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
                team.try_run(0..5, 1, &|units| {
                    assert!(!team.try_run(0..1, 1, &|_| {}));
                    all.wait();
                    if units.start == culprit {
                        panic::resume_unwind(Box::new(culprit));
                    }
                })
            }));
            let thrown = outcome.err().map(|payload| *payload.downcast::<usize>().unwrap());
            assert_eq!(thrown, (culprit < 5).then_some(culprit));
        }
    }
}
