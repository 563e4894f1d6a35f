//! Whose work a thread's is: its rank's, its open regions', and its callers' of `measure`.

use std::{
    borrow::Cow,
    cell::RefCell,
    marker::PhantomData,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use smallvec::SmallVec;

use super::{
    Ledger,
    process::{self, WATCHERS},
};

/// The names of nested regions, outermost first.
pub(super) type Path = Arc<[Cow<'static, str>]>;
pub(super) type Ledgers = SmallVec<Arc<Ledger>, 2>;

#[derive(Default)]
struct Thread {
    /// Looked up at its first use.
    rank: Option<Option<Arc<Ledger>>>,
    measures: Vec<Arc<Ledger>>,
    regions: Path,
    /// A number for each of them, and the last that was given.
    numbers: Vec<u64>,
    opened: u64,
}

thread_local! {
    static THREAD: RefCell<Thread> = RefCell::default();
}

/// A thread that is ending has lost its state, and counts for nothing.
fn with<T: Default>(work: impl FnOnce(&mut Thread) -> T) -> T {
    THREAD.try_with(|thread| work(&mut thread.borrow_mut())).unwrap_or_default()
}

/// Counts this thread's work as that of one of several ranks in this process. Any other's is rank 0's.
pub fn set_rank(rank: usize) {
    with(|thread| thread.rank = Some(process::ledger_of(rank)));
}

pub(super) fn rank_ledger() -> Option<Arc<Ledger>> {
    with(|thread| thread.rank.get_or_insert_with(|| process::ledger_of(0)).clone())
}

pub(super) fn ledgers() -> Ledgers {
    let rank = rank_ledger();
    with(|thread| thread.measures.iter().cloned().chain(rank).collect())
}

pub(super) fn regions() -> Path {
    with(|thread| thread.regions.clone())
}

/// Reads the device's times for all that this thread has queued. A backend calls it as it closes,
/// since its driver may be gone by the time that the process ends.
pub fn settle() {
    if process::is_watched() {
        ledgers().iter().for_each(|ledger| ledger.settle());
    }
}

/// Sends this thread's work to one more ledger, until it is dropped.
pub(super) struct Listening(());

impl Listening {
    pub(super) fn new(ledger: Arc<Ledger>) -> Self {
        WATCHERS.fetch_add(1, Relaxed);
        with(|thread| thread.measures.push(ledger));
        Self(())
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        with(|thread| thread.measures.pop());
        WATCHERS.fetch_sub(1, Relaxed);
    }
}

/// Puts this thread in one more region, until it is dropped.
pub(super) struct Inside {
    number: u64,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Inside {
    pub(super) fn new(name: Cow<'static, str>) -> Self {
        let number = with(|thread| {
            thread.regions = thread.regions.iter().cloned().chain([name]).collect();
            thread.opened += 1;
            thread.numbers.push(thread.opened);
            thread.opened
        });
        Self { number, stays_on_its_thread: PhantomData }
    }
}

impl Drop for Inside {
    /// It need not be the innermost.
    fn drop(&mut self) {
        with(|Thread { regions, numbers, .. }| {
            let others =
                regions.iter().zip(&*numbers).filter(|(_, number)| **number != self.number);
            *regions = others.map(|(name, _)| name.clone()).collect();
            numbers.retain(|&number| number != self.number);
        });
    }
}
