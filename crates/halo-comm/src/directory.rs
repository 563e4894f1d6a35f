//! Finds the owner of each ghost, through a directory that is spread over the ranks.
//!
//! Every id has a home rank, which a hash of the id names. Owners register their ids there, and
//! holders of ghosts ask there, so no rank sees more than its share.

use std::{collections::BTreeMap, hash::BuildHasher};

use bytemuck::{Pod, Zeroable};
use rustc_hash::FxBuildHasher;

use crate::{Comm, Error, Result};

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
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Source {
    pub(crate) owner: u32,
    /// The position in the ghost ids.
    pub(crate) ghost: u32,
    /// The position in the owner's owned ids.
    pub(crate) item: u32,
}

/// The source of each ghost, in no particular order. *Collective*, and so are its errors.
pub(crate) fn find_sources(comm: &Comm, owned: &[u64], ghosts: &[u64]) -> Result<Vec<Source>> {
    let items = (owned.len() + ghosts.len()) as u64;
    let too_many = items > u64::from(u32::MAX);
    agree(comm, too_many.then_some([TOO_MANY_ITEMS, items, comm.rank() as u64, 0]))?;

    let mut owners = send_home(comm, owned)?;
    let questions = send_home(comm, ghosts)?;
    owners.sort_unstable();
    let mut mistake = owners
        .windows(2)
        .find(|pair| pair[0].id == pair[1].id)
        .map(|pair| [OWNED_TWICE, pair[0].id, pair[0].rank.into(), pair[1].rank.into()]);

    let mut answers = BTreeMap::<usize, Vec<Source>>::new();
    for Entry { id, rank, position: ghost } in questions {
        match owners.binary_search_by_key(&id, |entry| entry.id).map(|found| owners[found]) {
            Ok(Entry { rank: owner, position: item, .. }) => {
                answers.entry(rank as usize).or_default().push(Source { owner, ghost, item });
            }
            Err(_) => mistake = mistake.into_iter().chain([[UNOWNED, id, rank.into(), 0]]).min(),
        }
    }
    agree(comm, mistake)?;
    Ok(comm.exchange(answers)?.into_iter().flat_map(|(_, sources)| sources).collect())
}

/// Sends each id to its home, and returns those whose home this rank is.
fn send_home(comm: &Comm, ids: &[u64]) -> Result<Vec<Entry>> {
    let mut lists = BTreeMap::<usize, Vec<Entry>>::new();
    for (position, &id) in (0..).zip(ids) {
        let home = FxBuildHasher.hash_one(id / RUN) as usize % comm.size();
        lists.entry(home).or_default().push(Entry { id, rank: comm.rank() as u32, position });
    }
    Ok(comm.exchange(lists)?.into_iter().flat_map(|(_, entries)| entries).collect())
}

/// A kind of mistake, then an id or a count, then up to two ranks.
type Mistake = [u64; 4];

const TOO_MANY_ITEMS: u64 = 0;
const OWNED_TWICE: u64 = 1;
const UNOWNED: u64 = 2;
const NO_MISTAKE: Mistake = [u64::MAX; 4];

/// Gives every rank the same error, if any rank has found a mistake.
fn agree(comm: &Comm, mistake: Option<Mistake>) -> Result<()> {
    let mut first = mistake.unwrap_or(NO_MISTAKE);
    let read = |words: &[u32]| bytemuck::pod_read_unaligned::<Mistake>(bytemuck::cast_slice(words));
    let call = comm.begin("the making of a layout", ());
    comm.combine(call, bytemuck::cast_slice_mut(&mut first), |ours, theirs| {
        if read(theirs) < read(ours) {
            ours.copy_from_slice(theirs);
        }
    })?;
    let [kind, id, rank, other] = first;
    let (rank, other) = (rank as usize, other as usize);
    match kind {
        TOO_MANY_ITEMS => Err(Error::TooManyItems { rank, items: id }),
        OWNED_TWICE => Err(Error::OwnedTwice { id, first: rank, second: other }),
        UNOWNED => Err(Error::Unowned { id, rank }),
        _ => Ok(()),
    }
}
