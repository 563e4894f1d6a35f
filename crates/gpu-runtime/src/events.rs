//! A stream's events: reused ones for ordering, and timed ones for the profile.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use aureole_memory_core::{Event, Marker, Result, profile::hooks::Timestamp};
use parking_lot::Mutex;

use crate::Driver;

/// How many of the latest events are kept, to be recorded again once nobody else holds them.
const KEPT: usize = 64;
/// A device gives only differences of time, in single precision, and its clock drifts. So it is set
/// against the host's this often, which takes one wait.
const ANCHOR_LIFETIME: Duration = Duration::from_secs(1);

pub(crate) struct Events<D: Driver> {
    kept: Mutex<VecDeque<Arc<D::Event>>>,
    anchor: Mutex<Option<Arc<Anchor<D>>>>,
    queue: usize,
}

/// An event, and its time on the host's clock.
struct Anchor<D: Driver>(D::Event, Instant);

struct Stamp<D: Driver> {
    event: D::Event,
    anchor: Arc<Anchor<D>>,
    queue: usize,
}

impl<D: Driver> Events<D> {
    pub(crate) fn new() -> Self {
        static QUEUES: AtomicUsize = AtomicUsize::new(0);
        Self {
            kept: Mutex::default(),
            anchor: Mutex::default(),
            queue: QUEUES.fetch_add(1, Relaxed),
        }
    }

    pub(crate) fn record(&self, driver: &D) -> Result<Event> {
        let mut kept = self.kept.lock();
        let spare = kept.iter_mut().position(|event| Arc::get_mut(event).is_some());
        let mut event = match spare.and_then(|position| kept.remove(position)) {
            Some(event) => event,
            None => Arc::new(driver.new_event(false)?),
        };
        driver.record_event(Arc::get_mut(&mut event).expect("nobody else holds it"))?;
        if kept.len() == KEPT {
            kept.pop_front();
        }
        kept.push_back(event.clone());
        Ok(Event::new(event))
    }

    pub(crate) fn timestamp(&self, driver: &D) -> Result<Arc<dyn Timestamp>> {
        let timed = || {
            let mut event = driver.new_event(true)?;
            driver.record_event(&mut event).map(|()| event)
        };
        let mut latest = self.anchor.lock();
        let anchor = match latest.as_ref().filter(|anchor| anchor.1.elapsed() < ANCHOR_LIFETIME) {
            Some(anchor) => anchor.clone(),
            None => {
                let event = timed()?;
                event.wait()?;
                latest.insert(Arc::new(Anchor(event, Instant::now()))).clone()
            }
        };
        Ok(Arc::new(Stamp::<D> { event: timed()?, anchor, queue: self.queue }))
    }
}

impl<D: Driver> Timestamp for Stamp<D> {
    fn time(&self) -> Result<Instant> {
        self.event.wait()?;
        Ok(self.anchor.1 + D::elapsed(&self.anchor.0, &self.event)?)
    }

    fn queue(&self) -> usize {
        self.queue
    }
}
