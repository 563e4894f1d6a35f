//! The counters, as a program reads them.

use std::{fmt, iter::Sum, ops::AddAssign, slice, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Name, table::Table};
use crate::{Direction, Space};

/// A kind of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Activity {
    /// A loop or an algorithm, under its kernel's label or line.
    Kernel,
    /// A copy to the device, under the line that needed it.
    Upload,
    /// A copy to the host, under the line that needed it.
    Download,
    /// A copy within the device.
    Copy,
    /// The zeroing of device memory.
    Zeroing,
    /// A block for an array, under `device` or `pinned`. A pool may have served it.
    Allocation,
    /// A block that no pool could serve.
    DriverAllocation,
    /// The compilation of a kernel that no cache had.
    Compilation,
    /// The host's time in communication, with the bytes that it sent.
    Exchange,
    /// The host's time in a [`region`](super::region).
    Region,
}

impl Activity {
    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Upload => "upload",
            Self::Download => "download",
            Self::Copy => "copy",
            Self::Zeroing => "zeroing",
            Self::Allocation => "allocation",
            Self::DriverAllocation => "driver allocation",
            Self::Compilation => "compilation",
            Self::Exchange => "exchange",
            Self::Region => "region",
        }
    }

    /// What a timeline shows.
    pub(super) fn title(self, name: &Name) -> String {
        match self {
            Self::Kernel | Self::Exchange | Self::Region => name.to_string(),
            _ => format!("{} {name}", self.word()),
        }
    }
}

impl From<Direction> for Activity {
    fn from(direction: Direction) -> Self {
        match direction {
            Direction::Up => Self::Upload,
            Direction::Down => Self::Download,
            Direction::Within => Self::Copy,
        }
    }
}

/// How much of something was done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counter {
    /// How many times.
    pub calls: u64,
    /// The bytes moved or allocated.
    pub bytes: u64,
    /// The device's time for what it ran, and the host's for the rest.
    pub time: Duration,
}

impl AddAssign for Counter {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.bytes += other.bytes;
        self.time += other.time;
    }
}

impl Sum for Counter {
    fn sum<I: Iterator<Item = Self>>(counters: I) -> Self {
        let mut total = Self::default();
        counters.for_each(|counter| total += counter);
        total
    }
}

/// The counter of one thing, in one region.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// Its kind.
    pub activity: Activity,
    /// Its label, or `file:line`.
    pub name: String,
    /// The regions that were open around it, outermost first.
    pub regions: Vec<String>,
    /// How much of it was done.
    pub counter: Counter,
}

/// What one rank did. It displays as the table of `AUREOLE_PROFILE`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    entries: Vec<Entry>,
    peak: [usize; 2],
}

impl Report {
    pub(super) fn new(mut entries: Vec<Entry>, peak: [usize; 2]) -> Self {
        entries.sort_by_cached_key(|each| (each.activity, each.name.clone(), each.regions.clone()));
        Self { entries, peak }
    }

    /// Every counter, by activity and then by name.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The sum of the counters of one kind.
    pub fn total(&self, activity: Activity) -> Counter {
        self.entries.iter().filter(|each| each.activity == activity).map(|each| each.counter).sum()
    }

    /// The most bytes that were in use at once, of those that arrays allocated in this time.
    pub fn peak(&self, space: Space) -> usize {
        self.peak[space as usize]
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Table(slice::from_ref(self)).fmt(f)
    }
}
