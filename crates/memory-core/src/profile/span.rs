//! One piece of work, from its start until it is entered in the ledgers.

use std::{borrow::Cow, fmt, sync::Arc, time::Instant};

use super::{
    Activity,
    ledger::{Key, Timing},
    process,
    ranges::OpenRange,
    thread::{self, Ledgers},
};
use crate::{Backend, Result, Site};

/// What work is listed under.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Name {
    /// The place that asked for it.
    Site(Site),
    /// A label.
    Text(Cow<'static, str>),
}

impl From<Site> for Name {
    fn from(site: Site) -> Self {
        Self::Site(site)
    }
}

impl From<&'static str> for Name {
    fn from(label: &'static str) -> Self {
        Self::Text(label.into())
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Site(site) => write!(f, "{}:{}", site.file(), site.line()),
            Self::Text(text) => f.write_str(text),
        }
    }
}

/// A point in a queue, at which the device notes the time.
pub trait Timestamp: Send + Sync {
    /// Waits for it, and gives its time on the host's clock.
    fn time(&self) -> Result<Instant>;

    /// A number that tells its queue from the others of this process.
    fn queue(&self) -> usize;
}

/// Work in progress. It costs one load unless something is watching.
pub struct Span(Option<Box<Open>>);

struct Open {
    key: Key,
    bytes: usize,
    ledgers: Ledgers,
    start: Instant,
    stamps: [Option<Arc<dyn Timestamp>>; 2],
    _range: Option<OpenRange>,
}

impl Span {
    /// Starts work that moves or allocates `bytes`.
    #[inline]
    pub fn open(activity: Activity, name: impl Into<Name>, bytes: usize) -> Self {
        Self(if process::is_watched() { Open::new(activity, name.into(), bytes) } else { None })
    }

    pub(super) fn is_on(&self) -> bool {
        self.0.is_some()
    }

    /// Times the work on a device, from the first call to the last, in place of on the host.
    #[inline]
    pub fn stamp(
        &mut self,
        now: impl FnOnce() -> Result<Option<Arc<dyn Timestamp>>>,
    ) -> Result<()> {
        if let Some(open) = self.0.as_mut().filter(|open| !open.ledgers.is_empty()) {
            open.stamps[usize::from(open.stamps[0].is_some())] = now()?;
        }
        Ok(())
    }

    /// Counts the work. A span that is only dropped is work that failed, and does not count.
    #[inline]
    pub fn close(&mut self) {
        if let Some(open) = self.0.take() {
            open.enter();
        }
    }

    /// Counts a launch on `queue`, and waits for it if `AUREOLE_SYNC` is on.
    #[inline]
    pub fn close_launch(mut self, queue: &impl Backend) -> Result<()> {
        self.close();
        if process::waits_after_launches() { queue.synchronize() } else { Ok(()) }
    }
}

impl Open {
    #[cold]
    fn new(activity: Activity, name: Name, bytes: usize) -> Option<Box<Self>> {
        let range = process::ranges().map(|ranges| ranges.open(&activity.title(&name)));
        let ledgers = thread::ledgers();
        if ledgers.is_empty() && range.is_none() {
            return None;
        }
        Some(Box::new(Self {
            key: Key { activity, name, regions: thread::regions() },
            bytes,
            ledgers,
            stamps: [None, None],
            _range: range,
            start: Instant::now(),
        }))
    }

    #[cold]
    fn enter(self) {
        let timing = match self.stamps {
            [Some(start), Some(end)] => Timing::Device([start, end]),
            _ => Timing::Host([self.start, Instant::now()]),
        };
        for ledger in &self.ledgers {
            ledger.add(self.key.clone(), self.bytes, timing.clone());
        }
    }
}
