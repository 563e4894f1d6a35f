//! The one way in which a rank waits for another.
//!
//! It spins, then yields its core and keeps the network moving, and at last sleeps. By then it also asks whether
//! the other rank has ended or has made another call, so that a mistake is an error and not a hang.

use std::{
    hint, thread,
    time::{Duration, Instant},
};

use crate::{Comm, Error, Result, comm::Call};

/// Looks before the clock is read.
const LOOKS: u32 = 32;
/// How long a rank spins, unless others want its core.
const SPIN: Duration = Duration::from_micros(30);
/// A yield that takes this long has let another thread run.
const SWITCH: Duration = Duration::from_micros(5);
/// A wait this long is no longer about latency.
const LONG_WAIT: Duration = Duration::from_millis(10);
/// The other rank may fail after it has found nothing to deny.
const BETWEEN_QUESTIONS: Duration = Duration::from_secs(1);
const NAP: Duration = Duration::from_micros(100);

impl Comm {
    /// Waits until `is_over`, which needs rank `other` to have begun `call`.
    #[inline]
    pub(crate) fn wait(
        &self,
        other: usize,
        call: &Call,
        mut is_over: impl FnMut() -> Result<bool>,
    ) -> Result<()> {
        for _ in 0..if self.0.is_crowded.get() { 1 } else { LOOKS } {
            if is_over()? {
                return Ok(());
            }
            hint::spin_loop();
        }
        self.wait_longer(other, call, &mut is_over)
    }

    #[inline(never)]
    fn wait_longer(
        &self,
        other: usize,
        call: &Call,
        is_over: &mut dyn FnMut() -> Result<bool>,
    ) -> Result<()> {
        let (start, mut next_question, mut has_ended) = (Instant::now(), LONG_WAIT, false);
        while !is_over()? {
            let waited = start.elapsed();
            if waited < SPIN && !self.0.is_crowded.get() {
                hint::spin_loop();
                continue;
            }
            if has_ended {
                return Err(Error::RankEnded { rank: self.rank(), other });
            }
            self.poll()?;
            if waited < LONG_WAIT {
                thread::yield_now();
                self.0.is_crowded.set(start.elapsed() - waited > SWITCH);
                continue;
            }
            self.check_denial(other, *call)?;
            if waited >= next_question {
                next_question = waited + BETWEEN_QUESTIONS;
                self.question(other, *call)?;
            }
            has_ended = self.network().has_ended(other)?;
            thread::sleep(NAP);
        }
        Ok(())
    }
}
