//! Random graphs, against a serial model.

use std::collections::BTreeMap;

use aureole_halo_comm::Threads;
use proptest::sample::select;

use super::Tests;
use crate::{Opener, Result, for_all, named, prelude::*};

pub fn tests<B: Backend>() -> Tests<B> {
    named![random_graphs_agree_with_a_serial_model]
}

fn random_graphs_agree_with_a_serial_model<B: Backend>(dev: &B, comm: &Comm) -> Result {
    (0..4).try_for_each(|seed| check(dev, comm, seed))
}

pub fn any_ranks_agree_with_a_serial_model<B: Backend>(open: &Opener<B>) {
    let inputs = (1..=8_usize, select(&Transport::ALL), 0..4_usize, 0..u64::MAX);
    for_all(24, inputs, |(ranks, (first, _), ranks_per_node, seed)| {
        Threads::run_with(ranks, Routing { first, ranks_per_node }, |comm| {
            check(&open()?, &comm, seed)
        })
        .map(drop)
    });
}

/// A rank and one of its items.
type Place = (usize, usize);

/// Each rank's number of items; and each copy with its owner, in the order in which they are combined. Some ranks
/// own nothing, and copies lie anywhere, singly or in runs.
fn graph(ranks: usize, random: &mut fastrand::Rng) -> (Vec<usize>, Vec<[Place; 2]>) {
    let lens = Vec::from_iter((0..ranks).map(|_| random.choice([0, 1, 7, 90, 700]).unwrap()));
    let (mut owned, mut runs) = (Vec::new(), Vec::new());
    for (rank, &len) in lens.iter().enumerate() {
        let (longest, share, mut start) = (random.choice([1, 60]).unwrap(), random.u8(..5), 0);
        while start < len {
            let run = start..len.min(start + random.usize(1..=longest));
            start = run.end;
            if random.u8(..4) < share {
                runs.push((rank, run))
            } else {
                owned.extend(run.map(|item| (rank, item)))
            }
        }
    }
    random.shuffle(&mut runs);
    runs.sort_by_key(|run| run.0);
    let mut edges = Vec::new();
    for (rank, run) in runs.into_iter().filter(|_| !owned.is_empty()) {
        let owners = owned.iter().cycle().skip(random.usize(..owned.len()));
        edges.extend(run.zip(owners).map(|(item, &owner)| [(rank, item), owner]));
    }
    (lens, edges)
}

fn check<B: Backend>(dev: &B, comm: &Comm, seed: u64) -> Result {
    let (rank, mut random) = (comm.rank(), fastrand::Rng::with_seed(seed));
    let ((lens, edges), width) =
        (graph(comm.size(), &mut random), random.choice([1, 3, 40]).unwrap());
    let mut lists = BTreeMap::<usize, [Vec<usize>; 2]>::new();
    for &[copy, owner] in &edges {
        for (side, own, other) in
            [(0, owner, copy), (1, copy, owner)].into_iter().filter(|end| end.1.0 == rank)
        {
            lists.entry(other.0).or_default()[side].push(own.1);
        }
    }
    let neighbours = lists.iter().rev().map(|(&rank, [send, receive])| Neighbour {
        rank,
        send,
        receive,
        blocks: &[],
    });
    let layout = Layout::from_lists(comm, lens[rank], &Vec::from_iter(neighbours))?;

    // These floats' sums depend on their order.
    let mut floats = Vec::from_iter(
        lens.iter().map(|len| Vec::from_iter((0..len * width).map(|_| random.f32().powi(9)))),
    );
    let mut bytes =
        Vec::from_iter(lens.iter().map(|&len| Vec::from_iter((0..len).map(|_| random.u8(..)))));
    let (mut x, mut y) =
        (Array::from_slice(dev, &floats[rank])?, Array::from_slice(dev, &bytes[rank])?);
    let mut own_choice = fastrand::Rng::with_seed(seed ^ rank as u64);
    for _ in 0..6 {
        if own_choice.bool() {
            x.host_mut().and(y.host_mut())?;
        } else {
            x.prefetch_to_device(dev)?;
        }
        let (accumulates, values) = (random.bool(), (&mut y, x.rows_mut(width)?));
        if accumulates {
            layout.accumulate(values, Sum)?
        } else {
            layout.update(values)?
        }
        for &[copy, owner] in &edges {
            let ([to, from], kept) =
                if accumulates { ([owner, copy], 1) } else { ([copy, owner], 0) };
            bytes[to.0][to.1] = (kept * bytes[to.0][to.1]).wrapping_add(bytes[from.0][from.1]);
            for column in 0..width {
                let (to_item, from_item) = (to.1 * width + column, from.1 * width + column);
                floats[to.0][to_item] =
                    f32::from(kept) * floats[to.0][to_item] + floats[from.0][from_item];
            }
        }
        assert!(x.host()? == floats[rank] && y.host()? == bytes[rank]);
    }

    let is_owned = |place: Place| edges.iter().all(|edge| edge[0] != place);
    let places =
        lens.iter().enumerate().flat_map(|(rank, &len)| (0..len).map(move |item| (rank, item)));
    let owned = Vec::from_iter(places.filter(|&place| is_owned(place)));
    let expected = owned.iter().map(|&(rank, item)| u64::from(bytes[rank][item])).sum();
    assert_eq!(
        layout.reduce(dev, (Sum, Count), kernel!([&y], |i| (y[i], true)))?,
        (expected, owned.len())
    );
    let numbers =
        Field::from_rows(dev, &layout, width, Vec::from_iter(0..layout.front_len() * width))?;
    let expected =
        owned.iter().flat_map(|&(_, item)| item * width..(item + 1) * width).sum::<usize>();
    assert_eq!(numbers.reduce(Sum)?, expected);
    Ok(())
}
