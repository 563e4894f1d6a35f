//! The parts from which the algorithms are built on a CPU.

mod chain;
mod compress;
mod fold;
mod scratch;
mod stream;
mod windows;

pub(crate) use chain::{Pass, Stage, sweep};
pub(crate) use compress::{GROUP, compress, mask_of};
pub(crate) use fold::{fold, fold_serially, merge_all};
pub(crate) use scratch::Scratch;
use stream::read_ahead;
pub(crate) use stream::{Streams, stream};
pub(crate) use windows::Run;

/// Items that are worked on together, from the start of a cache line.
#[repr(align(64))]
pub struct Block<T>(pub(crate) [T; crate::tuning::BLOCK]);
