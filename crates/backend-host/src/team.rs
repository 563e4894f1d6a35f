//! Rayon's threads, as helpers that join a loop if they come in time.
//!
//! A scope would wait for every thread that it asked for, and waking one takes longer than many loops
//! do. Here the caller offers its work and starts on it, and waits only for those that have taken it up.
//! A helper stays awake for a while after each loop, since loops come in runs.

use std::{
    any::Any,
    hint,
    panic::{self, AssertUnwindSafe},
    ptr,
    sync::{
        Arc,
        atomic::{
            AtomicBool, AtomicPtr, AtomicUsize,
            Ordering::{Acquire, Relaxed, Release, SeqCst},
        },
    },
    thread,
    time::{Duration, Instant},
};

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;
use rayon::ThreadPool;

/// How long a helper looks for the next loop.
const LINGER: Duration = Duration::from_micros(200);
/// After this long a wait lets other threads run, in case there are more than cores.
const SPIN: Duration = Duration::from_micros(10);
/// After this long it sleeps.
const PATIENCE: Duration = Duration::from_millis(2);

/// Takes the number of a thread, of which the caller's is 0.
type Work<'a> = &'a (dyn Fn(usize) + Sync);

pub(crate) struct Team {
    pool: ThreadPool,
    board: Arc<Board>,
    /// Held for the length of an offer.
    turn: Mutex<()>,
}

struct Board {
    offer: CachePadded<Offer>,
    /// For each helper, whether it may be using the offer.
    is_working: Box<[CachePadded<AtomicBool>]>,
    /// The helpers that are looking at the board, or have been sent for.
    awake: CachePadded<AtomicUsize>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

#[derive(Default)]
struct Offer {
    /// Goes up as an offer opens and as it closes, so it is odd while there is one.
    number: AtomicUsize,
    work: AtomicPtr<Work<'static>>,
}

impl Team {
    pub(crate) fn new(pool: ThreadPool) -> Self {
        let is_working = (0..pool.current_num_threads()).map(|_| CachePadded::default()).collect();
        let (offer, awake, panic) = Default::default();
        let board = Arc::new(Board { offer, is_working, awake, panic });
        Self { pool, board, turn: Mutex::new(()) }
    }

    /// The helpers and the caller.
    pub(crate) fn threads(&self) -> usize {
        self.board.is_working.len() + 1
    }

    /// Calls `work` on this thread, and on each helper that comes before that call returns. A panic in any
    /// is passed on once all have returned.
    ///
    /// Returns `false`, and does nothing, if another thread has the team.
    pub(crate) fn try_run(&self, work: Work<'_>) -> bool {
        let Some(_turn) = self.turn.try_lock() else { return false };
        let Board { offer, is_working, panic, .. } = &*self.board;
        offer.work.store(ptr::from_ref(&work).cast_mut().cast(), Relaxed);
        offer.number.fetch_add(1, SeqCst);
        if self.board.enlist() {
            let board = self.board.clone();
            self.pool.spawn(|| board.help());
        }
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| work(0)));
        // A helper says that it is working, and then checks that the offer is open. So either it sees
        // this, or it is seen below.
        offer.number.fetch_add(1, SeqCst);
        for helper in is_working {
            wait_until(Duration::MAX, || !helper.load(SeqCst));
        }
        let helpers = panic.lock().take();
        outcome.err().or(helpers).is_none_or(|payload| panic::resume_unwind(payload))
    }
}

impl Board {
    /// Counts one more helper as awake, unless all are.
    fn enlist(&self) -> bool {
        let one_more = |awake| (awake < self.is_working.len()).then_some(awake + 1);
        self.awake.fetch_update(SeqCst, SeqCst, one_more).is_ok()
    }

    /// Runs on a thread of the pool, which has been enlisted.
    fn help(self: Arc<Self>) {
        // Each wakes two more, so that the caller pays for only one.
        for _ in (0..2).take_while(|_| self.enlist()) {
            let board = self.clone();
            rayon::spawn(|| board.help());
        }
        let helper = rayon::current_thread_index().expect("this is a thread of the pool");
        let mut done = 0;
        loop {
            let new_offer =
                || Some(self.offer.number.load(SeqCst)).filter(|&n| n % 2 == 1 && n != done);
            if !wait_until(LINGER, || new_offer().is_some()) {
                // A caller that still counted this helper has opened its offer by now.
                self.awake.fetch_sub(1, SeqCst);
                if new_offer().is_none() || !self.enlist() {
                    return;
                }
            }
            self.is_working[helper].store(true, SeqCst);
            if let Some(number) = new_offer() {
                done = number;
                // SAFETY: the offer is open, so its caller keeps the work alive until this helper stops.
                let work = unsafe { *self.offer.work.load(Acquire) };
                if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| work(helper + 1))) {
                    *self.panic.lock() = Some(payload);
                }
            }
            self.is_working[helper].store(false, Release);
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
            assert!(team.try_run(&|thread| {
                all.wait();
                seen.fetch_add(1 << thread, Relaxed);
            }));
            assert_eq!(seen.into_inner(), 0b11111);
            thread::sleep(LINGER * (round % 20) / 10);
        }
    }

    #[test]
    fn no_helper_is_left_in_work_that_has_returned() {
        let (team, inside) = (team(), AtomicUsize::new(0));
        for _ in 0..20_000 {
            team.try_run(&|_| {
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
                team.try_run(&|thread| {
                    assert!(!team.try_run(&|_| {}));
                    all.wait();
                    if thread == culprit {
                        panic::resume_unwind(Box::new(thread));
                    }
                })
            }));
            let thrown = outcome.err().map(|payload| *payload.downcast::<usize>().unwrap());
            assert_eq!(thrown, (culprit < 5).then_some(culprit));
        }
    }
}
