//! Counts and times kernels, copies, allocations, compilations and exchanges.
//!
//! | Variable | Effect |
//! |---|---|
//! | `AUREOLE_PROFILE=1` | prints a table on standard error at exit |
//! | `AUREOLE_TRACE=file.json` | writes a timeline that Perfetto opens |
//! | `AUREOLE_SYNC=1` | waits after each launch, so that the launch reports its own fault |
//!
//! [`measure`] gives a program the same counters, and needs no variable.
//!
//! ```
//! # use aureole_backend_host::Host;
//! # use aureole_kernel_lang::{Loops, kernel};
//! use aureole_memory_core::{Array, profile::{self, Activity}};
//!
//! let dev = Host::new()?;
//! let mut x = Array::zeros(&dev, 100)?;
//! let (outcome, report) = profile::measure(|| {
//!     let _region = profile::region("set-up");
//!     dev.for_each(100, kernel!([&mut x], |i| x[i] = i).named("count"))
//! });
//! outcome?;
//! assert_eq!(report.total(Activity::Kernel).calls, 1);
//! assert_eq!(report.total(Activity::Upload).bytes, 0);
//! println!("{report}");
//! # Ok::<(), aureole_memory_core::Error>(())
//! ```

mod ledger;
mod process;
mod ranges;
mod report;
mod span;
mod table;
mod thread;
mod trace;

use std::{borrow::Cow, sync::Arc};

pub(crate) use ledger::Lease;
use ledger::Ledger;
pub use report::{Activity, Counter, Entry, Report};
use span::{Name, Span};

/// What backends, algorithms and communicators report their work with.
pub mod hooks {
    pub use super::{
        process::{absorb, hand_over, start},
        span::{Name, Span, Timestamp},
        thread::{set_rank, settle},
    };
}

/// Runs `work`, and reports what this thread did in it. Calls nest. It waits for the work that was
/// queued, whose times come from the device.
pub fn measure<T>(work: impl FnOnce() -> T) -> (T, Report) {
    let ledger = Arc::new(Ledger::default());
    let value = {
        let _listening = thread::Listening::new(ledger.clone());
        work()
    };
    (value, ledger.report())
}

/// What this rank has done so far, if `AUREOLE_PROFILE` or `AUREOLE_TRACE` is set.
pub fn so_far() -> Option<Report> {
    thread::rank_ledger().map(|ledger| ledger.report())
}

/// Opens a named region on this thread, which lasts until the result is dropped. Regions nest.
pub fn region(name: impl Into<Cow<'static, str>>) -> Region {
    let name = name.into();
    let span = Span::open(Activity::Region, Name::Text(name.clone()), 0);
    Region { _inside: span.is_on().then(|| thread::Inside::new(name)), span }
}

/// An open [`region`].
#[must_use = "a region ends when this is dropped"]
pub struct Region {
    _inside: Option<thread::Inside>,
    span: Span,
}

impl Drop for Region {
    fn drop(&mut self) {
        self.span.close();
    }
}
