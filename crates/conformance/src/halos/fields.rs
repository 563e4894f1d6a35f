//! Fields, updates and reductions.

use std::assert_matches;

use super::{Tests, ring};
use crate::{
    Result, named,
    operators::{Affine, composition},
    prelude::*,
};

pub fn tests<B: Backend>() -> Tests<B> {
    named![
        updates_finish_in_any_order,
        arrays_and_mapped_slices_are_updated,
        uploads_are_listed_under_the_callers_line,
        stale_ghosts_cannot_be_read,
        reductions_count_each_item_once,
        ranks_are_reduced_in_their_order,
        a_failed_reduction_fails_on_every_rank,
        lists_reach_their_ranks,
    ]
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
            other => assert_matches!(other, Err(Error::RankFailed { other: 0 | 1 })),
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
    assert_eq!(u.with_ghosts_mut().err(), Some(Error::StaleGhosts));
    assert_eq!(u.accumulate(Sum), Err(Error::StaleGhosts));
    u.fill_ghosts(3)?;
    assert_eq!(u.with_ghosts().err(), Some(Error::StaleGhosts));
    u.accumulate(Sum)?;
    assert_eq!((u.view().host()?, u.with_ghosts().err()), (&[80][..], Some(Error::StaleGhosts)));

    // The messages of an abandoned update must not be taken for those of the next.
    drop(u.begin_update()?);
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
    let signed = field([3.0, -9.0, 1.0])?;
    assert_eq!([signed.norm_l1()?, signed.norm_max()?], [13.0, 9.0]);

    assert_eq!(u.dot(&Field::zeros(dev, &ring(comm)?.0)?), Err(Error::DifferentLayouts));
    let wrong = Field::from_vec(dev, &layout, vec![0; 9]).unwrap_err();
    assert_eq!(wrong, Error::WrongLength { needed: owned.len(), given: 9 });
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
