//! Exchanges with known answers.

use std::{assert_matches, thread, time::Duration};

use super::{Tests, ring};
use crate::{Result, named, prelude::*};

pub fn tests<B: Backend>() -> Tests<B> {
    named![
        each_operation_has_its_answer,
        many_of_one_shape_can_be_in_flight,
        an_exchange_follows_a_slow_kernel,
        runs_are_received_in_order_with_kernels,
        values_stay_on_their_side,
        different_types_or_widths_are_an_error,
        one_ranks_error_is_no_wrong_value_on_another,
        a_kernels_fault_leaves_the_ranks_in_step,
        different_queues_are_an_error,
        a_dropped_exchange_still_arrives,
    ]
}

fn each_operation_has_its_answer<B: Backend>(dev: &B, comm: &Comm) -> Result {
    // Rank 0 owns an item, of which the next two ranks hold copies. With fewer, the last holds both.
    let holders = [0, 1, 2].map(|rank: usize| rank.min(comm.size() - 1));
    let own = Vec::from_iter((0..3).filter(|&k| holders[k] == comm.rank()));
    let owned = usize::from(comm.rank() == 0);
    let layout = Layout::from_owners(comm, owned, &vec![(0, 0); own.len() - owned])?;
    macro_rules! check {
        ($given:expr, |$x:ident| $exchange:expr, $expected:expr) => {{
            let ours = |all: [&[f64]; 3]| Vec::from_iter(own.iter().flat_map(|&k| all[k]).copied());
            let mut $x = Array::from_vec(dev, ours($given))?;
            $x.prefetch_to_device(dev)?;
            $exchange?;
            assert_eq!(format!("{:?}", $x.host()?), format!("{:?}", ours($expected)));
        }};
    }
    let given: [&[f64]; 3] = [&[1.0], &[2.0], &[4.0]];
    check!(given, |x| layout.update(&mut x), [&[1.0]; 3]);
    check!(given, |x| layout.accumulate(&mut x, Sum), [&[7.0], &[2.0], &[4.0]]);
    check!(given, |x| layout.accumulate_and_update(&mut x, Sum), [&[7.0]; 3]);
    check!(given, |x| layout.accumulate(&mut x, Max), [&[4.0], &[2.0], &[4.0]]);
    check!(given, |x| layout.accumulate(&mut x, Min), given);
    let digits = kernel!([base = 10.0], |owner: f64, copy: f64| owner * base + copy);
    check!(given, |x| layout.accumulate_and_update(&mut x, digits), [&[124.0]; 3]);
    check!(
        [&[9.0], &[f64::NAN], &[2.0]],
        |x| layout.accumulate_and_update(&mut x, Max),
        [&[f64::NAN]; 3]
    );
    for (first, winner) in [(5.0, [3.0, 20.0]), (3.0, [3.0, 10.0])] {
        check!(
            [&[first, 10.0], &[3.0, 20.0], &[3.0, 30.0]],
            |x| layout.accumulate_and_update(x.rows_mut(2)?, LeastFirst),
            [&winner; 3]
        );
    }
    Ok(())
}

fn many_of_one_shape_can_be_in_flight<B: Backend>(dev: &B, comm: &Comm) -> Result {
    let (layout, rank, next) = ring(comm)?;
    let mut random = fastrand::Rng::with_seed(rank);
    for round in 0..3 {
        let field = |k: u64| Field::from_vec(dev, &layout, vec![100 * k + 10 * round + rank]);
        let mut fields = (0..7).map(field).collect::<Result<Vec<_>>>()?;
        fields.iter().step_by(2).try_for_each(|field| field.view().prefetch_to_device(dev))?;
        let mut pending = fields.iter_mut().map(Field::begin_update).collect::<Result<Vec<_>>>()?;
        drop(pending.remove(0));
        comm.barrier()?;
        random.shuffle(&mut pending);
        pending.into_iter().try_for_each(|each| each.finish())?;
        for (k, field) in (0..).zip(&fields).skip(1) {
            assert_eq!(field.with_ghosts()?.host()?[1], 100 * k + 10 * round + next);
        }
    }
    Ok(())
}

fn an_exchange_follows_a_slow_kernel<B: Backend>(dev: &B, comm: &Comm) -> Result {
    let (mut u, mut seen) = (Field::<u64, _>::zeros(dev, &ring(comm)?.0)?, Array::zeros(dev, 1)?);
    for value in 1..=7 {
        let slow = kernel!([value, turns = 200_000 * (comm.rank() % 2), &mut u], |i| {
            let mut state = value;
            for _ in 0..turns {
                state = state * state + 2;
            }
            u[i] = if state == 0 { 0 } else { value };
        });
        dev.for_each(1, slow)?;
        u.update()?;
        dev.for_each(
            1,
            kernel!([&u = u.with_ghosts()?, &mut seen], |i| seen[i] = 10_u64 * seen[i] + u[1]),
        )?;
    }
    assert_eq!(seen.host()?, [1_234_567]);
    Ok(())
}

/// MPI receives such ghosts in place, which must wait for a slow kernel that reads them, and for their upload.
fn runs_are_received_in_order_with_kernels<B: Backend>(dev: &B, comm: &Comm) -> Result {
    const LEN: usize = 1000;
    let next = (comm.rank() + 1) % comm.size();
    let layout = Layout::from_owners(comm, LEN, &Vec::from_iter((0..LEN).map(|k| (next, k))))?;
    let [mut x, mut y, mut seen] =
        [2 * LEN, 2 * LEN, LEN].map(|len| Array::<u64, _>::zeros(dev, len).unwrap());
    for value in 1..=5 {
        x.slice_mut(LEN..)?.host_mut()?.fill(9);
        dev.for_each(LEN, kernel!([value, &mut x], |i| x[i] = value))?;
        // This one has the other slot, and the other buffer.
        let meanwhile = (value % 2 == 0).then(|| layout.begin_update(&mut y)).transpose()?;
        for _ in 0..2 {
            layout.update(&mut x)?;
            let slow = kernel!([turns = 100_000 * (comm.rank() % 2), &x, &mut seen], |i| {
                let mut state = 1_usize;
                for _ in 0..if i == 0 { turns } else { 0 } {
                    state = state * state + 2;
                }
                seen[i] = 10_u64 * seen[i] + x[LEN + if state == 0 { 0 } else { i }];
            });
            dev.for_each(LEN, slow)?;
            dev.for_each(LEN, kernel!([&mut x], |i| x[i] += 1))?;
        }
        meanwhile.map(|update| update.finish()).transpose()?;
    }
    assert_eq!(seen.host()?, [1_223_344_556; LEN]);
    Ok(())
}

/// No part of the array crosses the bus, and each message is packed or copied once.
fn values_stay_on_their_side<B: Backend>(dev: &B, comm: &Comm) -> Result {
    const GHOSTS: usize = 1 << 17;
    let next = (comm.rank() + 1) % comm.size();
    let layout =
        Layout::from_owners(comm, 2 * GHOSTS, &Vec::from_iter((0..GHOSTS).map(|k| (next, 2 * k))))?;
    let mut on_host = Array::from_iter(dev, 0..layout.len())?;
    let mut on_device = Array::zeros(dev, layout.len())?;
    dev.for_each(layout.len(), kernel!([&mut on_device], |i| on_device[i] = i))?;
    layout.update(&mut on_device)?;
    let (outcome, report) =
        profile::measure(|| layout.update(&mut on_device).and(layout.update(&mut on_host)));
    outcome?;
    let bytes = |activity| {
        report
            .entries()
            .iter()
            .filter(|each| each.activity == activity)
            .map(|each| each.counter.bytes)
            .sum::<u64>()
    };
    assert_eq!(
        [Activity::Upload, Activity::Download, Activity::Exchange].map(bytes),
        [0, 0, 2 << 20],
        "{report}"
    );
    assert!(
        B::UNIFIED
            || (on_host.residence(), on_device.residence()) == (Residence::Host, Residence::Device)
    );
    for x in [on_host, on_device] {
        assert!(x.host()?[2 * GHOSTS..].iter().copied().eq((0..GHOSTS).map(|k| 2 * k)));
    }
    Ok(())
}

/// Each rank owns one item, and has ghosts of all the others.
fn all_to_all(comm: &Comm) -> Result<Layout> {
    let others = (0..comm.size()).filter(|&other| other != comm.rank());
    Layout::from_owners(comm, 1, &Vec::from_iter(others.map(|other| (other, 0))))
}

/// The shapes may be new, or have been exchanged before. If the odd rank is early, it has given up by the time that
/// the others ask it.
fn different_types_or_widths_are_an_error<B: Backend>(dev: &B, comm: &Comm) -> Result {
    for (are_known, by_width, is_early) in
        [(false, false, false), (true, false, true), (true, true, false)]
    {
        let layout = all_to_all(comm)?;
        let exchange = |is_other: bool| match (is_other, by_width) {
            (false, _) => Field::<u64, _>::zeros(dev, &layout)?.update(),
            (true, false) => Field::<f64, _>::zeros(dev, &layout)?.update(),
            (true, true) => Field::<u64, _>::zero_rows(dev, &layout, 2)?.update(),
        };
        if are_known {
            exchange(false).and(exchange(true))?;
        }
        if is_early && comm.rank() != 1 {
            thread::sleep(Duration::from_millis(30));
        }
        let outcome = exchange(comm.rank() == 1);
        assert!(comm.size() == 1 || matches!(outcome, Err(Error::Mismatch { .. })), "{outcome:?}");
        comm.barrier()?;
    }
    Ok(())
}

/// The last rank goes on to its next exchange, whose messages look like those that the others wait for.
fn one_ranks_error_is_no_wrong_value_on_another<B: Backend>(dev: &B, comm: &Comm) -> Result {
    for is_known in [false, true] {
        let (layout, last) = (all_to_all(comm)?, comm.size() - 1);
        let mut x = Array::<u64, _>::zeros(dev, layout.len())?;
        if is_known {
            layout.update(&mut x)?;
        }
        let first = layout.update(x.slice_mut(usize::from(comm.rank() == last)..)?);
        if comm.rank() == last {
            assert_eq!(first, Err(Error::NotEveryItem { items: last + 1, given: last }));
        } else {
            assert_matches!(first, Err(Error::RankFailed { .. }));
        }
        assert_eq!(layout.update(&mut x).is_ok(), last == 0);
        comm.barrier()?;
    }
    Ok(())
}

fn a_kernels_fault_leaves_the_ranks_in_step<B: Backend>(dev: &B, comm: &Comm) -> Result {
    let (layout, rank, next) = ring(comm)?;
    let mut u = Field::from_vec(dev, &layout, vec![rank])?;
    u.view().prefetch_to_device(dev)?;
    for _ in 0..3 {
        let launched = dev.for_each(1, kernel!([rank], |_i| assert!(rank != 0)));
        u.update()?;
        // Thread ranks may have queues that share their faults.
        assert!(comm.all_reduce(Any, launched.and(dev.synchronize()).is_err())?);
    }
    assert_eq!(u.with_ghosts()?.host()?, [rank, next]);
    Ok(())
}

fn different_queues_are_an_error<B: Backend>(dev: &B, comm: &Comm) -> Result {
    let (layout, other) = (all_to_all(comm)?, dev.new_queue()?);
    let update = |queue: &B| Field::<u64, _>::zeros(queue, &layout)?.update();
    update(dev).and(update(&other))?;
    let outcome = update(if comm.rank() == 1 { &other } else { dev });
    let is_alike = comm.size() == 1 || dev.is_same_queue(&other);
    assert!(if is_alike {
        outcome.is_ok()
    } else {
        matches!(outcome, Err(Error::Mismatch { .. }))
    });
    comm.barrier()
}

/// The sender's layout has gone before the receiver starts.
fn a_dropped_exchange_still_arrives<B: Backend>(dev: &B, comm: &Comm) -> Result {
    let (layout, rank, next) = ring(comm)?;
    let mut x = Array::from_vec(dev, vec![rank, 99])?;
    layout.update(&mut Array::<u64, _>::zeros(dev, 2)?)?;
    if rank == 0 {
        drop(layout.begin_update(&mut x)?);
        drop(layout);
    } else {
        std::thread::sleep(std::time::Duration::from_millis(20));
        layout.update(&mut x)?;
        assert_eq!(x.host()?, [rank, next]);
    }
    comm.barrier()
}
