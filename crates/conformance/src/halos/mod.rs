//! Layouts, fields and exchanges. Every test runs on all the ranks of a communicator of any size.

mod exchanges;
mod fields;
mod graphs;
mod layouts;

use crate::{Result, prelude::*};

pub type Tests<B> = Vec<(&'static str, fn(&B, &Comm) -> Result)>;

pub fn tests<B: Backend>() -> Tests<B> {
    [layouts::tests(), fields::tests(), exchanges::tests(), graphs::tests()].concat()
}

/// Numbers of thread ranks, with each transport and with mixtures.
pub fn runs() -> [(usize, Routing); 6] {
    use Transport::*;
    [(1, Events, 0), (2, Ipc, 0), (3, Shared, 0), (3, Messages, 0), (4, Events, 0), (7, Events, 3)]
        .map(|(ranks, first, ranks_per_node)| (ranks, Routing { first, ranks_per_node }))
}

pub use graphs::any_ranks_agree_with_a_serial_model;

/// Each rank owns its number, and has a ghost of the next rank's.
fn ring(comm: &Comm) -> Result<(Layout, u64, u64)> {
    let (rank, next) = (comm.rank() as u64, ((comm.rank() + 1) % comm.size()) as u64);
    Ok((Layout::new(comm, &[rank], &[next])?, rank, next))
}
