//! The running totals of a rank, or of a call of `measure`.

use std::{
    collections::VecDeque,
    sync::{Arc, Once},
    time::Instant,
};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{
    Activity, Counter, Entry, Name, Report, process,
    span::Timestamp,
    thread::{self, Ledgers, Path},
    trace::Trace,
};
use crate::Space;

/// A device's times are read this far behind the latest launch, so that it never runs out of work.
const MOST_PENDING: usize = 1024;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub(super) activity: Activity,
    pub(super) name: Name,
    pub(super) regions: Path,
}

/// A start and an end.
#[derive(Clone)]
pub(super) enum Timing {
    Host([Instant; 2]),
    Device([Arc<dyn Timestamp>; 2]),
}

#[derive(Default)]
pub(super) struct Ledger {
    /// The timeline that it also writes to, and its rank there.
    trace: Option<(&'static Trace, usize)>,
    books: Mutex<Books>,
}

#[derive(Default)]
struct Books {
    counters: FxHashMap<Key, Counter>,
    pending: VecDeque<(Key, usize, Timing)>,
    /// By `Space`.
    in_use: [usize; 2],
    peak: [usize; 2],
}

impl Ledger {
    pub(super) fn new(trace: Option<(&'static Trace, usize)>) -> Self {
        Self { trace, books: Mutex::default() }
    }

    pub(super) fn add(&self, key: Key, bytes: usize, timing: Timing) {
        let books = &mut *self.books.lock();
        match timing {
            Timing::Host(_) => self.post(books, key, bytes, &timing),
            Timing::Device(_) => {
                // The last times must be read before the device's driver shuts down.
                static ONCE: Once = Once::new();
                ONCE.call_once(process::finish_at_exit);
                books.pending.push_back((key, bytes, timing));
            }
        }
        self.catch_up(books, MOST_PENDING);
    }

    pub(super) fn settle(&self) {
        self.catch_up(&mut self.books.lock(), 0);
    }

    fn catch_up(&self, books: &mut Books, keep: usize) {
        while books.pending.len() > keep
            && let Some((key, bytes, timing)) = books.pending.pop_front()
        {
            self.post(books, key, bytes, &timing);
        }
    }

    fn post(&self, books: &mut Books, key: Key, bytes: usize, timing: &Timing) {
        // Work on a device that has failed still counts, with no time.
        let (times, queue) = match timing {
            Timing::Host([start, end]) => (Some(*start..*end), None),
            Timing::Device([start, end]) => {
                let times = end.time().and_then(|end| Ok(start.time()?..end));
                (times.ok(), Some(end.queue()))
            }
        };
        if let Some(((trace, rank), times)) = self.trace.zip(times.clone()) {
            trace.write(rank, queue, &key, bytes, times);
        }
        let time = times.map(|times| times.end - times.start).unwrap_or_default();
        *books.counters.entry(key).or_default() += Counter { calls: 1, bytes: bytes as u64, time };
    }

    pub(super) fn report(&self) -> Report {
        self.settle();
        let books = self.books.lock();
        let entry = |(Key { activity, name, regions }, &counter): (&Key, _)| Entry {
            activity: *activity,
            name: name.to_string(),
            regions: regions.iter().map(ToString::to_string).collect(),
            counter,
        };
        Report::new(books.counters.iter().map(entry).collect(), books.peak)
    }
}

/// Counts a block as in use, in the ledgers that saw it allocated, until this is dropped.
pub(crate) struct Lease {
    ledgers: Ledgers,
    bytes: usize,
    space: Space,
}

impl Lease {
    #[inline]
    pub(crate) fn new(bytes: usize, space: Space) -> Option<Box<Self>> {
        let ledgers = process::is_watched().then(thread::ledgers).filter(|all| !all.is_empty())?;
        for ledger in &ledgers {
            let (books, space) = (&mut *ledger.books.lock(), space as usize);
            books.in_use[space] += bytes;
            books.peak[space] = books.peak[space].max(books.in_use[space]);
        }
        Some(Box::new(Self { ledgers, bytes, space }))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        for ledger in &self.ledgers {
            ledger.books.lock().in_use[self.space as usize] -= self.bytes;
        }
    }
}
