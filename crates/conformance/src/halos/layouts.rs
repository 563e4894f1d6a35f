//! The ways to make a layout, and their mistakes.

use std::assert_matches;

use super::{Tests, ring};
use crate::{Result, named, prelude::*};

pub fn tests<B: Backend>() -> Tests<B> {
    named![
        ids_find_their_owners,
        joined_layouts_keep_their_parts,
        mistakes_give_every_rank_the_same_error,
        lists_are_checked,
    ]
}

/// Ids are sparse, 64-bit and shuffled. Some ranks own nothing, and ghosts repeat or are one's own.
fn ids_find_their_owners<B: Backend>(dev: &B, comm: &Comm) -> Result {
    for (seed, count) in [0, 1, 2, 5, 40, 300, 20_000].into_iter().enumerate() {
        let mut everywhere = fastrand::Rng::with_seed(seed as u64);
        let owners = 1 + everywhere.usize(..comm.size());
        let items: Vec<_> =
            (0..count).map(|_| (everywhere.u64(..), everywhere.usize(..owners))).collect();
        let owned: Vec<_> =
            items.iter().filter(|item| item.1 == comm.rank()).map(|item| item.0).collect();
        let mut here = fastrand::Rng::with_seed((100 * seed + comm.rank()) as u64);
        let ghosts: Vec<_> =
            (0..here.usize(..=count)).map(|_| items[here.usize(..count)].0).collect();

        let layout = Layout::new(comm, &owned, &ghosts)?;
        assert_eq!((layout.owned_len(), layout.ghost_len()), (owned.len(), ghosts.len()));
        let value = |id: &u64| [*id as u16, (id >> 16) as u16, 0];
        let mut u = Field::from_vec(dev, &layout, owned.iter().map(value).collect())?;
        for round in 1..4 {
            dev.for_each(owned.len(), kernel!([&mut u], |i| u[i][2] += 1))?;
            u.update()?;
            let expected = owned.iter().chain(&ghosts).map(value).map(|[a, b, _]| [a, b, round]);
            assert!(u.with_ghosts()?.host()?.iter().copied().eq(expected));
        }
    }
    Ok(())
}

fn joined_layouts_keep_their_parts<B: Backend>(dev: &B, comm: &Comm) -> Result {
    let (first, rank, next) = ring(comm)?;
    let second = Layout::from_owners(comm, 2, &[(0, 1), (next as usize, 0)])?;
    let both = Layout::join(comm, &[&first, &second])?;
    let mut u = Field::from_vec(dev, &both, vec![rank, 10 + rank, 20 + rank])?;
    u.update()?;
    assert_eq!(u.with_ghosts()?.host()?, [rank, 10 + rank, 20 + rank, next, 20, 10 + next]);
    assert_eq!(first.update(&mut u), Err(Error::DifferentLayouts));
    assert!(Layout::join(comm, &[])?.is_empty());
    Ok(())
}

fn mistakes_give_every_rank_the_same_error<B: Backend>(_: &B, comm: &Comm) -> Result {
    let (rank, last, size) = (comm.rank() as u64, comm.size() - 1, comm.size());
    let extra: &[u64] = if comm.rank() == last { &[0] } else { &[] };
    let twice = Layout::new(comm, &[&[rank], extra].concat(), &[]).unwrap_err();
    assert_eq!(twice, Error::OwnedTwice { id: 0, first: 0, second: last });
    let unowned = Layout::new(comm, &[rank + 1], extra).unwrap_err();
    assert_eq!(unowned, Error::Unowned { id: 0, rank: last });

    let on_last = |owned, ghost| match comm.rank() == last {
        true => Layout::from_owners(comm, owned, &[ghost]).unwrap_err(),
        false => Layout::from_owners(comm, 3, &[]).unwrap_err(),
    };
    assert_eq!(on_last(3, (size, 0)), Error::NoSuchNeighbour { rank: last, other: size, size });
    assert_eq!(on_last(3, (0, 3)), Error::NoSuchItem { asker: last, rank: 0, item: 3, len: 3 });
    assert_matches!(on_last(3, (0, 1 << 32)), Error::NoSuchItem { item: 0x1_0000_0000, .. });
    assert_eq!(on_last(1 << 40, (0, 0)), Error::TooManyItems { rank: last, items: (1 << 40) + 1 });
    Ok(())
}

#[allow(clippy::single_range_in_vec_init, clippy::reversed_empty_ranges)]
fn lists_are_checked<B: Backend>(_: &B, comm: &Comm) -> Result {
    let (rank, size) = (comm.size() - 1, comm.size());
    // The first rank sends two items to the last.
    let with =
        |receive: &[usize], blocks: &[std::ops::Range<usize>], more: Option<Neighbour<'_>>| {
            let mut lists = Vec::from_iter(more.filter(|_| comm.rank() == rank));
            let send = if comm.rank() == 0 { &[0, 1][..] } else { &[] };
            match comm.rank() {
                own if own == rank => lists.push(Neighbour { rank: 0, send, receive, blocks }),
                0 => lists.push(Neighbour { rank, send, ..Neighbour::default() }),
                _ => {}
            }
            Layout::from_lists(comm, 5, &lists).err()
        };
    let also = |rank| Some(Neighbour { rank, ..Neighbour::default() });
    assert_eq!(with(&[4], &[2..3], None), None);
    for (found, expected) in [
        (with(&[], &[2..5], None), Error::UnequalLists { rank, other: 0, expected: 3, sent: 2 }),
        (with(&[], &[], None), Error::UnequalLists { rank, other: 0, expected: 0, sent: 2 }),
        (
            with(&[], &[4..usize::MAX], None),
            Error::NoSuchItem { asker: rank, rank, item: 5, len: 5 },
        ),
        (with(&[3], &[3..4], None), Error::ReceivedTwice { rank, item: 3, other: 0 }),
        (with(&[2, 3], &[4..2], None), Error::BadBlock { rank, other: 0, start: 4, end: 2 }),
        (with(&[2, 3], &[], also(0)), Error::ListedTwice { rank, other: 0 }),
        (with(&[2, 3], &[], also(size)), Error::NoSuchNeighbour { rank, other: size, size }),
    ] {
        assert_eq!(found, Some(expected));
    }
    let passed_on = Neighbour { rank: comm.rank(), send: &[1], receive: &[1], blocks: &[] };
    let error = Layout::from_lists(comm, 2, &[passed_on]).unwrap_err();
    assert_eq!(error, Error::NotOwned { rank: 0, item: 1, other: 0 });
    Ok(())
}
