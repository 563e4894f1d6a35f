//! A driver's stream, with the launches that are being held back to go as one graph.
//!
//! A graph is replayed only when the same launches have just been made again, so it needs no
//! guarantee of its own about the memory that it uses.

use std::{hash::BuildHasher, ops::Range, sync::Arc};

use aureole_memory_core::{Error, Event, Result, bytes_of, profile::hooks::Timestamp};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::{Call, Driver, Geometry, events::Events};

/// A sequence is cut here, so that the device does not wait long for its start.
const MOST_LAUNCHES: usize = 512;
const MOST_GRAPHS: usize = 64;
/// After this many sequences without a graph, the program has moved on and all are forgotten.
const MOST_MISSES: usize = 4096;

pub(crate) struct Stream<D: Driver> {
    recorder: Mutex<Recorder<D>>,
    events: Events<D>,
    /// Work that is given to it directly overtakes the launches that are held back.
    pub(crate) driver: D,
}

struct Recorder<D: Driver> {
    recordings: usize,
    pauses: usize,
    held: Vec<Held<D>>,
    /// Everything about the held launches, their arguments included.
    key: Vec<u8>,
    /// The hashes of sequences that have come once. Only one that comes again is worth a graph.
    seen: FxHashSet<u64>,
    graphs: FxHashMap<Vec<u8>, Recorded<D>>,
    misses: usize,
    replays: usize,
    /// Whatever sent the launches may have had nobody to report to, so the recording's end does too.
    failure: Option<Error>,
}

/// A graph, and the functions that it needs.
type Recorded<D> = (<D as Driver>::Graph, Vec<Arc<<D as Driver>::Function>>);

struct Held<D: Driver> {
    function: Arc<D::Function>,
    geometry: Geometry,
    arguments: Range<usize>,
}

impl<D: Driver> Stream<D> {
    pub(crate) fn new(driver: D) -> Self {
        let (recordings, pauses, held, key, seen, graphs, misses, replays) = Default::default();
        let recorder = Recorder {
            recordings,
            pauses,
            held,
            key,
            seen,
            graphs,
            misses,
            replays,
            failure: None,
        };
        Self { recorder: Mutex::new(recorder), events: Events::new(), driver }
    }

    /// The driver, once it has been given every launch so far.
    #[inline]
    pub(crate) fn flushed(&self) -> Result<&D> {
        self.recorder.lock().flush(&self.driver).map(|()| &self.driver)
    }

    /// Fails if any launch of the current recording was lost, whichever thread was sending it.
    pub(crate) fn confirm(&self) -> Result<()> {
        let mut recorder = self.recorder.lock();
        recorder.flush(&self.driver)?;
        recorder.failure.clone().map_or(Ok(()), Err)
    }

    pub(crate) fn record_event(&self) -> Result<Event> {
        self.events.record(self.flushed()?)
    }

    pub(crate) fn timestamp(&self) -> Result<Option<Arc<dyn Timestamp>>> {
        self.events.timestamp(self.flushed()?).map(Some)
    }

    /// Whatever the outcome, no earlier work runs after this.
    pub(crate) fn synchronize(&self) -> Result<()> {
        let sent = self.flushed().map(drop);
        self.driver.synchronize().and(sent)
    }

    /// # Safety
    ///
    /// That of [`Driver::launch`].
    #[inline]
    pub(crate) unsafe fn launch(
        &self,
        function: &Arc<D::Function>,
        geometry: Geometry,
        arguments: &[u8],
        may_wait: bool,
    ) -> Result<()> {
        let mut recorder = self.recorder.lock();
        if !may_wait || recorder.recordings == 0 || recorder.pauses > 0 {
            recorder.flush(&self.driver)?;
            // SAFETY: the caller's.
            return unsafe { self.driver.launch(Call { function, geometry, arguments }) };
        }
        let Recorder { key, held, .. } = &mut *recorder;
        let Geometry { blocks, threads, shared_bytes } = geometry;
        key.extend(bytes_of(&[Arc::as_ptr(function).addr(), shared_bytes as usize]));
        key.extend(bytes_of(&[blocks, threads]));
        key.extend(arguments);
        let arguments = key.len() - arguments.len()..key.len();
        held.push(Held { function: function.clone(), geometry, arguments });
        if held.len() < MOST_LAUNCHES { Ok(()) } else { recorder.flush(&self.driver) }
    }

    pub(crate) fn begin_recording(&self) {
        self.recorder.lock().recordings += 1;
    }

    pub(crate) fn end_recording(&self) -> Result<()> {
        let mut recorder = self.recorder.lock();
        recorder.recordings = recorder.recordings.saturating_sub(1);
        if recorder.recordings > 0 {
            return Ok(());
        }
        let sent = recorder.flush(&self.driver);
        recorder.failure.take().map_or(sent, Err)
    }

    /// Holds nothing back until the result is dropped.
    pub(crate) fn pause(&self) -> Pause<'_, D> {
        self.recorder.lock().pauses += 1;
        Pause(self)
    }

    pub(crate) fn replays(&self) -> usize {
        self.recorder.lock().replays
    }
}

pub(crate) struct Pause<'a, D: Driver>(&'a Stream<D>);

impl<D: Driver> Drop for Pause<'_, D> {
    fn drop(&mut self) {
        self.0.recorder.lock().pauses -= 1;
    }
}

impl<D: Driver> Recorder<D> {
    #[inline]
    fn flush(&mut self, driver: &D) -> Result<()> {
        if self.held.is_empty() {
            return Ok(());
        }
        let sent = self.send(driver);
        self.held.clear();
        self.key.clear();
        sent.inspect_err(|error| _ = self.failure.get_or_insert_with(|| error.clone()))
    }

    fn send(&mut self, driver: &D) -> Result<()> {
        let (held, key) = (&self.held, &self.key);
        let mut calls = held.iter().map(|Held { function, geometry, arguments }| Call {
            function: &**function,
            geometry: *geometry,
            arguments: &key[arguments.clone()],
        });
        let mut graph = self.graphs.get(key);
        if held.len() > 1 && graph.is_none() {
            self.misses += 1;
            if self.misses > MOST_MISSES {
                if !self.graphs.is_empty() {
                    driver.synchronize()?;
                }
                (self.seen, self.graphs, self.misses) = Default::default();
            }
            let is_repeat = !self.seen.insert(FxBuildHasher.hash_one(key));
            if is_repeat && self.graphs.len() < MOST_GRAPHS {
                // SAFETY: the entry keeps the functions, and these are the arguments of sound launches.
                let graph = unsafe { driver.record(calls.clone())? };
                let functions = || held.iter().map(|held| held.function.clone()).collect();
                self.graphs.extend(graph.map(|graph| (key.clone(), (graph, functions()))));
            }
            graph = self.graphs.get(key);
        }
        // SAFETY: the callers of `launch` vouched for these very launches, and whatever would free
        // their memory flushes first. A graph is dropped only when the stream is idle.
        unsafe {
            match graph {
                Some((graph, _)) => driver.replay(graph).map(|()| self.replays += 1),
                None => calls.try_for_each(|call| driver.launch(call)),
            }
        }
    }
}
