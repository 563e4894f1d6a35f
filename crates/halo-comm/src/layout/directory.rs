//! Finds the owner of each ghost, through a directory that is spread over the ranks.
//!
//! Every id has a home rank, which a hash of the id names. Owners register their ids there, and
//! holders of ghosts ask there, so no rank sees more than its share.

use std::{collections::BTreeMap, hash::BuildHasher};

use bytemuck::{Pod, Zeroable};
use rustc_hash::FxBuildHasher;

use super::mistake::{Mistake, agree};
use crate::{Comm, Result};

/// Ids share a home in runs of this many, so that a rank with nearby ids talks to few homes.
const RUN: u64 = 1 << 12;

/// An id and its position in a rank's owned or ghost ids.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    id: u64,
    rank: u32,
    position: u32,
}

/// Where a ghost's value comes from.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Source {
    owner: u32,
    /// The position in the ghost ids.
    ghost: u32,
    /// The position in the owner's owned ids.
    item: u32,
}

/// The owner of each ghost, and its position among that rank's owned ids. *Collective*, and so are its errors.
pub(super) fn find_sources(
    comm: &Comm,
    owned: &[u64],
    ghosts: &[u64],
) -> Result<Vec<(usize, usize)>> {
    agree(comm, Mistake::in_count(comm, owned.len() + ghosts.len()))?;

    let (owners, questions) = (send_home(comm, owned)?, send_home(comm, ghosts)?);
    let mut mistake = owners
        .windows(2)
        .find(|pair| pair[0].id == pair[1].id)
        .map(|pair| Mistake::owned_twice(pair[0].id, pair[0].rank as usize, pair[1].rank as usize));

    let (mut answers, mut later) =
        (BTreeMap::<usize, Vec<Source>>::new(), owners.into_iter().peekable());
    for Entry { id, rank, position: ghost } in questions {
        while later.next_if(|entry| entry.id < id).is_some() {}
        match later.peek().filter(|entry| entry.id == id) {
            Some(&Entry { rank: owner, position: item, .. }) => {
                answers.entry(rank as usize).or_default().push(Source { owner, ghost, item });
            }
            None => Mistake::unowned(id, rank as usize).note(&mut mistake),
        }
    }
    drop(later);
    agree(comm, mistake)?;
    let mut sources = vec![(0, 0); ghosts.len()];
    for Source { owner, ghost, item } in
        comm.exchange(answers)?.into_iter().flat_map(|(_, list)| list)
    {
        sources[ghost as usize] = (owner as usize, item as usize);
    }
    Ok(sources)
}

/// Sends each id to its home, and returns those whose home this rank is, in order.
fn send_home(comm: &Comm, ids: &[u64]) -> Result<Vec<Entry>> {
    let mut lists = BTreeMap::<usize, Vec<Entry>>::new();
    for (position, &id) in (0..).zip(ids) {
        let home = FxBuildHasher.hash_one(id / RUN) as usize % comm.size();
        lists.entry(home).or_default().push(Entry { id, rank: comm.rank() as u32, position });
    }
    let mut entries =
        Vec::from_iter(comm.exchange(lists)?.into_iter().map(|(_, entries)| entries)).concat();
    entries.sort_unstable();
    Ok(entries)
}
