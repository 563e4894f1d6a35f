//! The ways to make a layout.

use std::{collections::BTreeMap, ops::Range};

use super::{
    Layout, Links, MAKING, directory,
    links::{Link, Lists},
    mistake::{Mistake, agree},
};
use crate::{Comm, Error, Result};

/// What a rank has in common with one other, for [`Layout::from_lists`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Neighbour<'a> {
    /// The other rank, which may be this one.
    pub rank: usize,
    /// The owned items that it has copies of, in the order in which it receives them.
    pub send: &'a [usize],
    /// The copies that it fills first.
    pub receive: &'a [usize],
    /// Those that it fills next.
    pub blocks: &'a [Range<usize>],
}

impl Layout {
    /// Builds a layout from global ids, which may be in any order and have gaps. A rank's items are
    /// numbered locally in the order given, owned ones first. *Collective.*
    ///
    /// Each id needs exactly one owner; otherwise every rank gets the same error. A rank may own
    /// nothing, hold a ghost twice, or hold a ghost of its own item.
    pub fn new(comm: &Comm, owned_ids: &[u64], ghost_ids: &[u64]) -> Result<Self> {
        Self::from_owners(
            comm,
            owned_ids.len(),
            &directory::find_sources(comm, owned_ids, ghost_ids)?,
        )
    }

    /// Builds a layout of `owned` items and then ghosts, from each ghost's owner and its index there.
    /// *Collective*, and so are its errors.
    ///
    /// ```
    /// # use aureole_halo_comm::{Layout, Threads};
    /// // A periodic row of 10 cells on each rank.
    /// Threads::run(3, |comm| {
    ///     let [left, right] = [2, 1].map(|step| (comm.rank() + step) % 3);
    ///     let layout = Layout::from_owners(&comm, 10, &[(left, 9), (right, 0)])?;
    ///     assert_eq!((layout.owned_len(), layout.len()), (10, 12));
    ///     Ok::<_, aureole_halo_comm::Error>(())
    /// })?;
    /// # Ok::<(), aureole_halo_comm::Error>(())
    /// ```
    pub fn from_owners(comm: &Comm, owned: usize, ghosts: &[(usize, usize)]) -> Result<Self> {
        let (rank, len) = (comm.rank(), owned.saturating_add(ghosts.len()));
        let mut mistake = Mistake::in_count(comm, len);
        let (mut lists, mut next) = (BTreeMap::<usize, (Vec<u32>, Vec<_>)>::new(), owned);
        for same in if mistake.is_none() { ghosts } else { &[] }.chunk_by(|a, b| a.0 == b.0) {
            let (owner, most) = (same[0].0, u32::MAX as usize);
            if owner >= comm.size() {
                Mistake::no_such_neighbour(rank, owner, comm.size()).note(&mut mistake);
            } else {
                let ((theirs, ours), mut highest) = (lists.entry(owner).or_default(), 0);
                let known = theirs.len();
                theirs.extend(same.iter().map(|&(_, item)| {
                    highest = highest.max(item);
                    item as u32
                }));
                ours.push(next..next + same.len());
                if highest >= most {
                    theirs.truncate(known);
                    Mistake::no_such_item(rank, owner, highest, most).note(&mut mistake);
                }
            }
            next += same.len();
        }
        let (asked, copies): (Lists, Vec<_>) = lists
            .into_iter()
            .map(|(owner, (theirs, ours))| ((owner, theirs), Link::of_runs(owner, ours)))
            .unzip();
        let sent = comm.exchange(asked)?;
        for (asker, items) in &sent {
            if let Some(&item) = items.iter().max().filter(|&&item| item as usize >= owned) {
                Mistake::no_such_item(*asker, rank, item as usize, owned).note(&mut mistake);
            }
        }
        Self::agreed(comm, len, sent, Links::new(copies), mistake)
    }

    /// Builds a layout of `len` items from lists such as TRUST keeps. An item is owned unless it is received, so
    /// copies may lie anywhere. *Collective*, and so are its errors.
    ///
    /// ```
    /// # use aureole_halo_comm::{Layout, Neighbour, Threads};
    /// Threads::run(2, |comm| {
    ///     let other = Neighbour { rank: 1 - comm.rank(), send: &[0, 2, 3], receive: &[1], blocks: &[4..6] };
    ///     assert_eq!(Layout::from_lists(&comm, 6, &[other])?.owned_len(), 3);
    ///     Ok::<_, aureole_halo_comm::Error>(())
    /// })?;
    /// # Ok::<(), aureole_halo_comm::Error>(())
    /// ```
    pub fn from_lists(comm: &Comm, len: usize, neighbours: &[Neighbour<'_>]) -> Result<Self> {
        let checked = check_lists(comm, len, neighbours);
        let (mut mistake, [sent, copies]) =
            (checked.as_ref().err().copied(), checked.unwrap_or_default());
        let counts = comm.exchange(sent.iter().map(|(rank, items)| (*rank, vec![items.len()])))?;
        let mut both: BTreeMap<_, _> =
            counts.into_iter().map(|(other, sent)| (other, [0, sent[0]])).collect();
        copies.iter().for_each(|(other, items)| both.entry(*other).or_default()[0] = items.len());
        for (other, [expected, sent]) in both.into_iter().filter(|(_, [a, b])| a != b) {
            Mistake::unequal_lists(comm.rank(), other, expected, sent).note(&mut mistake);
        }
        Self::agreed(comm, len, sent, Links::of_lists(copies), mistake)
    }

    /// Joins layouts of one communicator, such as those of a velocity and a pressure. The result has the
    /// [front](Self::front_len) of each in turn, and then the rest of each. *Collective.*
    pub fn join(comm: &Comm, parts: &[&Self]) -> Result<Self> {
        if parts.iter().any(|part| !part.comm().is_same(comm)) {
            return Err(Error::DifferentLayouts);
        }
        let identities: Vec<_> = parts.iter().map(|part| part.0.identity).collect();
        comm.combine(comm.begin("a join of layouts", identities), &mut [], |_, _| {})?;

        let len = parts.iter().map(|part| part.len()).sum();
        let mistake = Mistake::in_count(comm, len);
        let (mut front, mut back) = (0, parts.iter().map(|part| part.front_len()).sum::<usize>());
        let mut sides: [BTreeMap<usize, Vec<u32>>; 2] = Default::default();
        for part in parts.iter().filter(|_| mistake.is_none()) {
            let place = |item: usize| match item.checked_sub(part.front_len()) {
                None => (front + item) as u32,
                Some(past) => (back + past) as u32,
            };
            for (side, Links { links, .. }) in
                sides.iter_mut().zip([&part.0.graph.sent, &part.0.graph.copies])
            {
                links.iter().for_each(|link| {
                    side.entry(link.rank).or_default().extend(link.items().map(place))
                });
            }
            (front, back) = (front + part.front_len(), back + part.len() - part.front_len());
        }
        let [sent, copies] = sides.map(Vec::from_iter);
        Self::agreed(comm, len, sent, Links::of_lists(copies), mistake)
    }

    fn agreed(
        comm: &Comm,
        len: usize,
        sent: Lists,
        copies: Links,
        mistake: Option<Mistake>,
    ) -> Result<Self> {
        agree(
            comm,
            Mistake::in_count(comm, sent.iter().map(|(_, items)| items.len()).sum()).or(mistake),
        )?;
        Ok(Self::assemble(comm, comm.begin(MAKING, ()).number, len, Links::of_lists(sent), copies))
    }
}

/// The items to send and the copies, if this rank's lists agree with themselves.
fn check_lists(
    comm: &Comm,
    len: usize,
    neighbours: &[Neighbour<'_>],
) -> Result<[Lists; 2], Mistake> {
    Mistake::in_count(comm, len).map_or(Ok(()), Err)?;
    let (rank, mut neighbours) = (comm.rank(), neighbours.to_vec());
    neighbours.sort_by_key(|neighbour| neighbour.rank);
    if let Some(pair) = neighbours.windows(2).find(|pair| pair[0].rank == pair[1].rank) {
        return Err(Mistake::listed_twice(rank, pair[0].rank));
    }
    let (mut is_copy, mut sent, mut copies) = (vec![false; len], Lists::new(), Lists::new());
    let outside = |item| Mistake::no_such_item(rank, rank, item, len);
    for &Neighbour { rank: other, receive, blocks, .. } in &neighbours {
        if other >= comm.size() {
            return Err(Mistake::no_such_neighbour(rank, other, comm.size()));
        }
        if let Some(block) = blocks.iter().find(|block| block.start > block.end) {
            return Err(Mistake::bad_block(rank, other, block.start, block.end));
        }
        let claim = |item: usize| match is_copy
            .get_mut(item)
            .map(|is_copy| std::mem::replace(is_copy, true))
        {
            None => Err(outside(item)),
            Some(true) => Err(Mistake::received_twice(rank, item, other)),
            Some(false) => Ok(item as u32),
        };
        let items = receive.iter().copied().chain(blocks.iter().cloned().flatten());
        copies.push((other, items.map(claim).collect::<Result<_, _>>()?));
    }
    for &Neighbour { rank: other, send, .. } in &neighbours {
        let check = |&item: &usize| match is_copy.get(item) {
            None => Err(outside(item)),
            Some(true) => Err(Mistake::not_owned(rank, item, other)),
            Some(false) => Ok(item as u32),
        };
        sent.push((other, send.iter().map(check).collect::<Result<_, _>>()?));
    }
    Ok([sent, copies])
}
