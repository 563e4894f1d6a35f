//! Orders the work of several queues on one array.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::{Backend, Result, mirror::Access};

/// The queues that may have work pending on an array. Its home, which allocates, copies and frees
/// it, always counts among them.
pub(crate) struct Order<B: Backend> {
    pub(crate) home: B,
    /// Whether `away` names any queue. It can change under a shared borrow only by a reader being
    /// added, which the home's own reads need not see.
    has_travelled: AtomicBool,
    away: Mutex<Away<B>>,
}

struct Away<B> {
    /// The queue that wrote last, unless it is the home.
    writer: Option<B>,
    /// Those that have since been made to follow the writer.
    readers: Vec<B>,
}

impl<B: Backend> Order<B> {
    pub(crate) fn new(home: &B) -> Self {
        let away = Mutex::new(Away { writer: None, readers: Vec::new() });
        Self { home: home.clone(), has_travelled: AtomicBool::new(false), away }
    }

    /// Makes the work that `queue` is about to be given follow all that it could race with. A write
    /// needs every earlier use to have been queued already.
    #[inline]
    pub(crate) fn enter(&self, queue: &B, access: Access) -> Result<()> {
        if B::UNIFIED || (!self.has_travelled.load(Relaxed) && queue.is_same_queue(&self.home)) {
            return Ok(());
        }
        self.follow(queue, access)
    }

    #[cold]
    fn follow(&self, queue: &B, access: Access) -> Result<()> {
        let Away { writer, readers } = &mut *self.away.lock();
        let is_other = |other: &&B| !other.is_same_queue(queue);
        let wait_for = |other: &B| queue.wait_event(&other.record_event()?);
        if access == Access::Write {
            let others =
                writer.iter().chain(&*readers).filter(|other| !other.is_same_queue(&self.home));
            others.chain([&self.home]).filter(is_other).try_for_each(wait_for)?;
            *writer = (!queue.is_same_queue(&self.home)).then(|| queue.clone());
            readers.clear();
        } else {
            let writer = writer.as_ref().unwrap_or(&self.home);
            if readers.iter().chain([writer]).all(|other| is_other(&other)) {
                wait_for(writer)?;
                readers.push(queue.clone());
            }
        }
        self.has_travelled.store(writer.is_some() || !readers.is_empty(), Relaxed);
        Ok(())
    }

    /// Makes the home follow every other queue, so that it can free the memory. Returns whether it
    /// could.
    pub(crate) fn come_home(&self) -> bool {
        self.enter(&self.home, Access::Write).is_ok()
    }
}
