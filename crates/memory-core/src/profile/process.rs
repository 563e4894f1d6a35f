//! What the whole process shares: the variables, each rank's ledger, and the report at exit.

use std::{
    collections::BTreeMap,
    env,
    io::{self, Write},
    mem,
    sync::{
        Arc, LazyLock, Once,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
};

use parking_lot::Mutex;

use super::{Ledger, Report, ranges::Ranges, table::Table, trace::Trace};
use crate::{Error, Result};

/// The reasons to look at what the program does. The variables count as one until they are known to
/// be off, so that a launch needs only this one load.
pub(super) static WATCHERS: AtomicUsize = AtomicUsize::new(1);

static SETTINGS: LazyLock<Result<Settings>> = LazyLock::new(Settings::read);
static RANKS: Mutex<BTreeMap<usize, Arc<Ledger>>> = Mutex::new(BTreeMap::new());
static OTHER_PROCESSES: Mutex<Vec<Report>> = Mutex::new(Vec::new());
static IS_HANDED_OVER: AtomicBool = AtomicBool::new(false);

struct Settings {
    prints: bool,
    waits: bool,
    trace: Option<Trace>,
    ranges: Option<Ranges>,
}

impl Settings {
    fn read() -> Result<Self> {
        let (prints, waits) = (switch("AUREOLE_PROFILE")?, switch("AUREOLE_SYNC")?);
        let (trace, ranges) = (Trace::from_env()?, Ranges::attached());
        if prints || trace.is_some() {
            finish_at_exit();
        } else if !waits && ranges.is_none() {
            WATCHERS.fetch_sub(1, Relaxed);
        }
        Ok(Self { prints, waits, trace, ranges })
    }
}

fn switch(name: &'static str) -> Result<bool> {
    match &*env::var_os(name).unwrap_or_default().to_string_lossy() {
        "" | "0" => Ok(false),
        "1" => Ok(true),
        value => Err(Error::Variable { name, value: value.into(), problem: "use 1 or 0".into() }),
    }
}

#[inline]
pub(super) fn is_watched() -> bool {
    WATCHERS.load(Relaxed) != 0
}

/// Reads the variables, if that has not been done, and refuses a bad value.
#[inline]
pub fn start() -> Result<()> {
    if is_watched() { SETTINGS.as_ref().map(drop).map_err(Error::clone) } else { Ok(()) }
}

/// Whether `AUREOLE_SYNC` is on.
#[inline]
pub(super) fn waits_after_launches() -> bool {
    is_watched() && SETTINGS.as_ref().is_ok_and(|settings| settings.waits)
}

pub(super) fn ranges() -> Option<&'static Ranges> {
    SETTINGS.as_ref().ok()?.ranges.as_ref()
}

/// The ledger of one of this process's ranks, if the variables ask for one.
pub(super) fn ledger_of(rank: usize) -> Option<Arc<Ledger>> {
    let Settings { prints, trace, .. } = SETTINGS.as_ref().ok()?;
    let new = || Arc::new(Ledger::new(trace.as_ref().map(|trace| (trace, rank))));
    (*prints || trace.is_some()).then(|| RANKS.lock().entry(rank).or_insert_with(new).clone())
}

fn reports() -> Vec<Report> {
    RANKS.lock().values().map(|ledger| ledger.report()).collect()
}

/// This process's figures, if it would print them, for another to [`absorb`] and print in its place.
pub fn hand_over() -> Option<Vec<u8>> {
    ledger_of(0).filter(|_| SETTINGS.as_ref().is_ok_and(|settings| settings.prints))?;
    IS_HANDED_OVER.store(true, Relaxed);
    postcard::to_vec(&reports()).ok()
}

/// Adds what another process has [handed over](hand_over) to the table that this one prints.
pub fn absorb(figures: &[u8]) {
    let reports: Vec<Report> = postcard::from_bytes(figures).unwrap_or_default();
    OTHER_PROCESSES.lock().extend(reports);
    // This process's own variables may be off.
    static ONCE: Once = Once::new();
    ONCE.call_once(finish_at_exit);
}

/// The handlers run last to first, so this puts the report before the end of all that has started.
pub(super) fn finish_at_exit() {
    // SAFETY: it takes any function.
    unsafe { libc::atexit(finish) };
}

extern "C" fn finish() {
    static IS_FINISHED: AtomicBool = AtomicBool::new(false);
    let (Ok(settings), false) = (&*SETTINGS, IS_FINISHED.swap(true, Relaxed)) else { return };
    let (own, mut text) = (reports(), String::new());
    let mut all = mem::take(&mut *OTHER_PROCESSES.lock());
    if settings.prints && !IS_HANDED_OVER.load(Relaxed) {
        all.extend(own);
    }
    if !all.is_empty() {
        text += &Table(&all).to_string();
    }
    if let Some(Err(error)) = settings.trace.as_ref().map(Trace::finish) {
        text += &format!("aureole: {error}\n");
    }
    _ = io::stderr().write_all(text.as_bytes());
}
