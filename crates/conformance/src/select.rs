//! Select.

use std::assert_matches;

use crate::{
    Result, Tests, edge_lengths, for_all, guarded, long_edge_lengths, named,
    partition::{assert_holds, random_items},
    prelude::*,
};

pub fn tests<B: Backend>() -> Tests<B> {
    named![
        selects_agree_with_a_serial_loop_at_every_edge,
        selects_agree_with_a_serial_loop_on_random_input,
        an_input_kernel_runs_once_at_each_index,
        a_fault_ends_a_select,
    ]
}

/// Too slow for a simulator.
pub fn large_tests<B: Backend>() -> Tests<B> {
    named![selects_agree_with_a_serial_loop_over_many_tiles, selected_indices_are_64_bit]
}

fn in_place<B: Backend, T: Number + From<u8>, const N: usize>(
    dev: &B,
    len: usize,
    percent: u8,
) -> Result {
    let ((mut items, guard), limit) = (random_items::<T, N>(len), T::from(percent));
    let kept = Vec::from_iter(items.iter().copied().filter(|item| item[0] < limit));
    let mut x = guarded(dev, &items, guard)?;
    let count = dev
        .select_in_place(x.slice_mut(1..=len)?, kernel!([limit], |item: [T; N]| item[0] < limit))?;
    assert_eq!(count, kept.len());
    items[..count].copy_from_slice(&kept);
    assert_holds(&x, &items, guard);
    Ok(())
}

fn all_forms_agree<B: Backend>(dev: &B, len: usize, percent: u8) -> Result {
    let ((items, guard), limit) = (random_items::<u32, 1>(len), u32::from(percent));
    let places = Vec::from_iter((0..len).filter(|&i| items[i][0] < limit));
    let kept = Vec::from_iter(places.iter().map(|&i| items[i]));
    let (x, flags) =
        (guarded(dev, &items, guard)?, Array::from_iter(dev, items.iter().map(|v| v[0] < limit))?);
    let (x, blank) = (x.slice(1..=len)?, || guarded(dev, &vec![guard; kept.len()], guard));

    let (mut by_value, mut by_flag, mut by_index) =
        (blank()?, blank()?, guarded(dev, &vec![9; kept.len()], 9)?);
    let counts = [
        dev.select(
            x,
            by_value.slice_mut(1..)?,
            kernel!([limit], |item: [u32; 1]| item[0] < limit),
        )?,
        dev.select_flagged(x, &flags, by_flag.slice_mut(1..)?)?,
        dev.select_by_index(
            len,
            by_index.slice_mut(1..)?,
            kernel!([&x, limit], |i| x[i][0] < limit),
        )?,
    ];
    assert_eq!(counts, [kept.len(); 3]);
    assert_holds(&by_value, &kept, guard);
    assert_holds(&by_flag, &kept, guard);
    assert_holds(&by_index, &places, 9);
    in_place::<B, u64, 1>(dev, len, percent)
}

fn selects_agree_with_a_serial_loop_at_every_edge<B: Backend>(dev: &B) -> Result {
    let (x, flags) = (Array::<[u32; 1], _>::zeros(dev, 3)?, Array::zeros(dev, 2)?);
    let outcome = dev.select_flagged(&x, &flags, &mut Array::zeros(dev, 3)?);
    assert_eq!(outcome, Err(DeviceError::UnequalInputs { first: 3, second: 2 }));
    let outcome = dev.select_by_index(usize::MAX, kernel!([], |_, _| {}), kernel!([], |_| true));
    assert_matches!(outcome, Err(DeviceError::TooManyItems { len: usize::MAX, .. }));
    edge_lengths().try_for_each(|len| all_forms_agree(dev, len, 50))
}

fn selects_agree_with_a_serial_loop_on_random_input<B: Backend>(dev: &B) -> Result {
    let percents = proptest::sample::select(&[0, 1, 50, 99, 100][..]);
    for_all(12, (0..30_000_usize, percents), |(len, percent)| {
        all_forms_agree(dev, len, percent)?;
        in_place::<B, u64, 64>(dev, len / 2, percent)
    });
    Ok(())
}

fn selects_agree_with_a_serial_loop_over_many_tiles<B: Backend>(dev: &B) -> Result {
    for (len, percent) in long_edge_lengths().zip([1, 50, 99, 50].into_iter().cycle()) {
        all_forms_agree(dev, len, percent)?;
    }
    in_place::<B, u64, 64>(dev, 300_001, 99)
}

fn selected_indices_are_64_bit<B: Backend>(dev: &B) -> Result {
    let mut found = Array::zeros(dev, 1)?;
    for last in [1 << 31, 1 << 33] {
        assert_eq!(dev.select_by_index(last + 1, &mut found, kernel!([last], |i| i == last))?, 1);
        assert_eq!(found.host()?, [last]);
    }
    let mut wrong = Array::<u32, _>::zeros(dev, 1)?;
    let check = kernel!([&wrong = wrong.atomic()], |from: usize, to| {
        if from != to + 1 {
            wrong[0].store(1);
        }
    });
    assert_eq!(dev.select_by_index(5 << 30, check, kernel!([], |i| i > 0))?, (5 << 30) - 1);
    assert_eq!(wrong.host()?, [0]);
    Ok(())
}

fn an_input_kernel_runs_once_at_each_index<B: Backend>(dev: &B) -> Result {
    let (mut visits, mut kept) = (Array::<u8, _>::zeros(dev, 20_000)?, Array::zeros(dev, 20_000)?);
    let squares = kernel!([&mut visits], |i| {
        visits[i] += 1;
        i * i
    });
    let count = dev.select((1..20_000, squares), &mut kept, kernel!([], |v: usize| v % 2 == 0))?;
    assert!(kept.host()?[..count].iter().copied().eq((1..10_000).map(|k| 4 * k * k)));
    assert!(visits.host()?.iter().copied().eq((0..20_000).map(|i| u8::from(i > 0))));
    Ok(())
}

/// The tiles after the one that fails must not wait for it for ever.
fn a_fault_ends_a_select<B: Backend>(dev: &B) -> Result {
    let (len, mut kept) = (600_000, Array::zeros(dev, 600_000)?);
    let mut select =
        |bad: usize| dev.select_by_index(len, &mut kept, kernel!([bad], |i| nearness(i, bad) > 0));
    for bad in [0, len / 2, len - 1] {
        assert_matches!(select(bad), Err(DeviceError::Fault(fault)) if fault.kind == FaultKind::Division);
    }
    assert_eq!(select(len)?, len);
    Ok(())
}

#[device]
fn nearness(index: usize, bad: usize) -> usize {
    usize::MAX / index.abs_diff(bad)
}
