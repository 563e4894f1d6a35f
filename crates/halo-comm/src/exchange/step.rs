//! Keeps an exchange that fails on one rank from becoming a hang or a wrong value on another.
//!
//! Messages are matched by their order alone. So a rank that has refused an exchange may make the next only if its
//! neighbours refused it too, and one that has failed half way may make no more.

use std::cell::{OnceCell, RefCell};

use super::Way;
use crate::{
    Error, Layout, Result,
    comm::{Call, FAILED, REFUSED},
};

/// Whether a layout's exchanges are in step with its neighbours'.
#[derive(Default)]
pub(crate) struct Step {
    /// The refused calls, each with a neighbour that has yet to confirm it.
    unconfirmed: RefCell<Vec<(usize, Call)>>,
    failure: OnceCell<Error>,
}

impl Layout {
    /// Fails for good, unless all earlier exchanges were made or refused by this rank and its neighbours alike.
    #[inline]
    pub(super) fn check_step(&self) -> Result<()> {
        let Step { unconfirmed, failure } = self.step();
        if unconfirmed.borrow().is_empty() && failure.get().is_none() {
            Ok(())
        } else {
            self.confirm()
        }
    }

    #[cold]
    fn confirm(&self) -> Result<()> {
        let Step { unconfirmed, failure } = self.step();
        for (other, call) in unconfirmed.take() {
            if let Err(error) = self.comm().receive::<u8>(other, call, &mut []) {
                failure.get_or_init(|| error);
            }
        }
        failure.get().map_or(Ok(()), |error| Err(error.clone()))
    }

    /// Uses up the call of an exchange that has sent nothing. It does not wait.
    #[cold]
    pub(super) fn refuse(&self, way: Way) -> Result<()> {
        let (comm, Step { unconfirmed, failure }) = (self.comm(), self.step());
        if failure.get().is_some() {
            comm.begin_signed(way.names()[0], FAILED);
            return Ok(());
        }
        let call = comm.begin_signed(way.names()[0], REFUSED);
        for link in way.ends(self.graph()).into_iter().flat_map(|side| &side.links) {
            unconfirmed.borrow_mut().push((link.rank, call));
            comm.send(link.rank, call, &[])?;
            // Later on, the neighbour may have forgotten the call.
            comm.question(link.rank, call)?;
        }
        Ok(())
    }

    /// Gives up on an exchange that may have sent some of its messages.
    #[cold]
    pub(super) fn fail(&self, call: Call, error: &Error) {
        self.comm().disown(call);
        self.step().failure.get_or_init(|| error.clone());
    }
}
