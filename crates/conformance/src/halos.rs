//! Layouts and fields. Every test runs on all the ranks of a communicator of any size.

use crate::{
    Result, named,
    operators::{Affine, composition},
    prelude::*,
};

pub type Tests<B> = Vec<(&'static str, fn(&B, &Comm) -> Result)>;

pub fn tests<B: Backend>() -> Tests<B> {
    named![
        random_layouts_agree_with_a_serial_model,
        updates_finish_in_any_order,
        arrays_and_mapped_slices_are_updated,
        uploads_are_listed_under_the_callers_line,
        stale_ghosts_cannot_be_read,
        reductions_count_each_item_once,
        ranks_are_reduced_in_their_order,
        a_failed_reduction_fails_on_every_rank,
        mistakes_give_every_rank_the_same_error,
        lists_reach_their_ranks,
    ]
}

/// Each rank owns its number, and has a ghost of the next rank's.
fn ring(comm: &Comm) -> Result<(Layout, u64, u64)> {
    let (rank, next) = (comm.rank() as u64, ((comm.rank() + 1) % comm.size()) as u64);
    Ok((Layout::new(comm, &[rank], &[next])?, rank, next))
}

fn arrays_and_mapped_slices_are_updated<B: Backend>(dev: &B, comm: &Comm) -> Result {
    let (layout, rank, next) = ring(comm)?;
    let (mut array, mut slice) = (Array::from_vec(dev, vec![rank, 99])?, [rank, 99]);
    layout.update(&mut array)?;
    MemoryMap::scope(dev, |map| layout.update(map.write(&mut slice)?))?;
    assert_eq!([array.host()?, &slice], [[rank, next]; 2]);
    assert_eq!(
        layout.update(array.slice_mut(1..)?),
        Err(Error::NotEveryItem { items: 2, given: 1 })
    );
    Ok(())
}

fn ranks_are_reduced_in_their_order<B: Backend>(dev: &B, comm: &Comm) -> Result {
    let (start, first) = (Affine::number(99), 3 * comm.rank());
    let found = comm.reduce(
        dev,
        first..first + 3,
        composition().starting_at(start),
        kernel!([], |i| Affine::number(i)),
    )?;
    assert_eq!(found, (0..3 * comm.size()).map(Affine::number).fold(start, Affine::then));
    assert_eq!(
        comm.all_reduce(ArgMax, (comm.rank().min(2), comm.rank()))?,
        Some([(comm.size() - 1).min(2); 2].into())
    );
    Ok(())
}

fn a_failed_reduction_fails_on_every_rank<B: Backend>(_: &B, comm: &Comm) -> Result {
    let sum_below = |limit: usize| {
        let add = kernel!([limit], |a: usize, b| {
            assert!(a + b < limit);
            a + b
        });
        comm.all_reduce(Operator::new(0, add), usize::from(comm.rank() < 2))
    };
    // These fail on the first two ranks, and where their states meet.
    for limit in 1..=comm.size().min(2) {
        match sum_below(limit) {
            Err(Error::Device(DeviceError::Fault(_))) => assert!(comm.rank() < 2),
            other => assert!(matches!(other, Err(Error::RankFailed { other: 0 | 1 }))),
        }
    }
    assert_eq!(sum_below(3)?, comm.size().min(2));
    Ok(())
}

fn uploads_are_listed_under_the_callers_line<B: Backend>(dev: &B, comm: &Comm) -> Result {
    let u = Field::from_vec(dev, &ring(comm)?.0, vec![2.0])?;
    let (line, (dot, report)) = (line!(), profile::measure(|| u.dot(&u)));
    assert_eq!(dot?, 4.0 * comm.size() as f64);
    let uploads = report.entries().iter().filter(|entry| entry.activity == Activity::Upload);
    let expected = (!B::UNIFIED).then(|| format!("{}:{line}", file!()));
    assert!(uploads.map(|entry| &entry.name).eq(&expected), "{report}");
    Ok(())
}

/// Ids are sparse, 64-bit and shuffled. Some ranks own nothing, and ghosts repeat or are one's own.
fn random_layouts_agree_with_a_serial_model<B: Backend>(dev: &B, comm: &Comm) -> Result {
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

fn updates_finish_in_any_order<B: Backend>(dev: &B, comm: &Comm) -> Result {
    let (layout, rank, next) = ring(comm)?;
    let mut a = Field::from_vec(dev, &layout, vec![rank])?;
    let mut b = Field::from_vec(dev, &layout, vec![rank + 10])?;
    let mut sum = Array::zeros(dev, 1)?;
    let (first, second) = (a.begin_update()?, b.begin_update()?);
    dev.for_each(
        1,
        kernel!([&a = first.owned(), &b = second.owned(), &mut sum], |i| sum[i] = a[i] + b[i]),
    )?;
    comm.barrier()?;
    if rank & 1 == 0 {
        first.finish().and(second.finish())?
    } else {
        second.finish().and(first.finish())?
    }
    assert_eq!(a.with_ghosts()?.host()?, [rank, next]);
    assert_eq!(b.with_ghosts()?.host()?, [rank + 10, next + 10]);
    assert_eq!(sum.host()?, [2 * rank + 10]);
    Ok(())
}

fn stale_ghosts_cannot_be_read<B: Backend>(dev: &B, comm: &Comm) -> Result {
    let (layout, rank, next) = ring(comm)?;
    let mut u = Field::<u64, _>::zeros(dev, &layout)?;
    assert_eq!(u.with_ghosts()?.host()?, [0, 0]);
    u.view_mut().into_host()?[0] = 77;
    assert_eq!(u.with_ghosts().err(), Some(Error::StaleGhosts));
    assert_eq!(u.view().len(), 1);

    // The messages of an abandoned update must not be taken for those of the next.
    drop(u.begin_update()?);
    #[allow(clippy::forget_non_drop, reason = "it must stay harmless")]
    std::mem::forget(u.begin_update()?);
    assert_eq!(u.with_ghosts().err(), Some(Error::StaleGhosts));
    u.view_mut().into_host()?[0] = rank;
    u.update()?;
    assert_eq!(u.with_ghosts()?.host()?, [rank, next]);
    Ok(())
}

fn reductions_count_each_item_once<B: Backend>(dev: &B, comm: &Comm) -> Result {
    let values = [1e16, 1.0, -1e16];
    let owned: Vec<_> = (0..3).filter(|id| *id as usize % comm.size() == comm.rank()).collect();
    let layout = Layout::new(comm, &owned, &[0, 1, 1])?;
    let field = |values: [f64; 3]| {
        Field::from_vec(dev, &layout, owned.iter().map(|&id| values[id as usize]).collect())
    };
    let (mut u, v) = (field(values)?, field([3.0, 4.0, 12.0])?);
    u.update()?;
    assert_eq!([u.sum()?, u.min()?, u.max()?, v.norm()?], [1.0, -1e16, 1e16, 13.0]);
    assert_eq!(u.dot(&field([1.0, 5.0, 1.0])?)?, 5.0);

    assert_eq!(u.dot(&Field::zeros(dev, &ring(comm)?.0)?), Err(Error::DifferentLayouts));
    let wrong = Field::from_vec(dev, &layout, vec![0; 9]).unwrap_err();
    assert_eq!(wrong, Error::WrongLength { owned: owned.len(), given: 9 });
    Ok(())
}

fn mistakes_give_every_rank_the_same_error<B: Backend>(dev: &B, comm: &Comm) -> Result {
    let (rank, last) = (comm.rank() as u64, comm.size() - 1);
    let extra: &[u64] = if comm.rank() == last { &[0] } else { &[] };
    let twice = Layout::new(comm, &[&[rank], extra].concat(), &[]).unwrap_err();
    assert_eq!(twice, Error::OwnedTwice { id: 0, first: 0, second: last });
    let unowned = Layout::new(comm, &[rank + 1], extra).unwrap_err();
    assert_eq!(unowned, Error::Unowned { id: 0, rank: last });

    if comm.size() > 1 {
        let layout = Layout::new(comm, &[rank], &[u64::from(rank == 0)])?;
        let outcome = match rank {
            0 => Field::<f64, _>::zeros(dev, &layout)?.update(),
            _ => Field::<u64, _>::zeros(dev, &layout)?.update(),
        };
        assert!(matches!(outcome, Err(Error::Mismatch { .. })), "{outcome:?}");
    }
    Ok(())
}

fn lists_reach_their_ranks<B: Backend>(_: &B, comm: &Comm) -> Result {
    let (rank, size) = (comm.rank(), comm.size());
    let list = |from: usize, to: usize| vec![(10 * from + to) as u32; 100_000 * from];
    let received = comm.exchange((rank..size).map(|to| (to, list(rank, to))))?;
    assert!(received.into_iter().eq((0..=rank).map(|from| (from, list(from, rank)))));
    assert_eq!(comm.exchange([(size, vec![1])]), Err(Error::NoSuchRank { rank: size, size }));
    assert_eq!((comm.node().rank, comm.node().size), (rank, size));
    Ok(())
}
