//! Scans.

use std::fmt::Debug;

use aureole_backend_host::Host;
use aureole_memory_core::Instructions;

use crate::{
    Result, Tests, edge_lengths, for_all, guarded, long_edge_lengths, named,
    operators::{Affine, SAME, composition},
    partition::assert_holds,
    prelude::*,
};

pub fn tests<B: Backend>() -> Tests<B> {
    named![
        scans_agree_with_a_serial_loop_at_every_edge,
        scans_agree_with_a_serial_loop_on_random_input,
        scans_keep_their_order_over_every_level_of_tiles,
        float_scans_repeat,
    ]
}

/// Too slow for a simulator.
pub fn large_tests<B: Backend>() -> Tests<B> {
    named![scans_agree_with_a_serial_loop_over_many_tiles, scans_are_64_bit]
}

/// Runs an inclusive scan into an output, and an exclusive one in place, on unaligned views.
fn check<B: Backend, T: Element + PartialEq + Debug>(
    dev: &B,
    items: &[T],
    operation: impl Operation<T> + Copy,
    start: T,
    merge: impl Fn(T, T) -> T,
) -> Result {
    let (len, guard, mut totals) = (items.len(), start, vec![start]);
    items.iter().for_each(|&item| totals.push(merge(totals[totals.len() - 1], item)));
    let (mut x, mut y) = (guarded(dev, items, guard)?, guarded(dev, items, guard)?);
    assert_eq!(dev.inclusive_scan(x.slice(1..=len)?, y.slice_mut(1..)?, operation)?, totals[len]);
    assert_holds(&y, &totals[1..], guard);
    assert_eq!(dev.exclusive_scan_in_place(x.slice_mut(1..=len)?, operation)?, totals[len]);
    assert_holds(&x, &totals[..len], guard);
    Ok(())
}

fn all_agree<B: Backend>(dev: &B, len: usize) -> Result {
    let mut random = fastrand::Rng::with_seed(len as u64);
    let integers = Vec::from_iter((0..len).map(|_| random.i32(..)));
    check(dev, &integers, Sum.starting_at(10), 10, i32::wrapping_add)?;
    let rising = Vec::from_iter((0..len).map(|k| k as f64 * random.f64()));
    check(dev, &rising, Max, f64::NEG_INFINITY, f64::max)?;
    check(dev, &Vec::from_iter((0..len).map(Affine::number)), composition(), SAME, Affine::then)
}

fn scans_agree_with_a_serial_loop_at_every_edge<B: Backend>(dev: &B) -> Result {
    check(dev, &[1, 2], Sum.starting_at(10), 10, i32::wrapping_add)?;
    let outcome =
        dev.inclusive_scan(&Array::<i32, _>::zeros(dev, 3)?, &mut Array::zeros(dev, 2)?, Sum);
    assert_eq!(outcome, Err(DeviceError::OutputTooShort { output: 1, len: 2, needed: 3 }));
    edge_lengths().try_for_each(|len| all_agree(dev, len))
}

fn scans_agree_with_a_serial_loop_on_random_input<B: Backend>(dev: &B) -> Result {
    for_all(8, 0..100_000_usize, |len| {
        check(dev, &Vec::from_iter((0..len).map(|k| k as u8 | 1)), Product, 1, u8::wrapping_mul)?;
        all_agree(dev, len)
    });
    Ok(())
}

fn scans_agree_with_a_serial_loop_over_many_tiles<B: Backend>(dev: &B) -> Result {
    long_edge_lengths().try_for_each(|len| all_agree(dev, len))
}

/// Items of 68 bytes make tiles of 256, and so thousands of tiles from few items.
fn scans_keep_their_order_over_every_level_of_tiles<B: Backend>(dev: &B) -> Result {
    #[derive(Clone, Copy, Element)]
    struct Wide(Affine, [u32; 15]);

    let len = if dev.shape().lanes == 64 { 256 * 400 } else { 256 * 1250 } + 1;
    let then = Operator::new(
        Wide(SAME, [0; 15]),
        kernel!([], |a: Wide, b: Wide| Wide(a.0.then(b.0), [0; 15])),
    );
    let (items, mut found) =
        (kernel!([], |i| Wide(Affine::number(i), [0; 15])), Array::zeros(dev, len)?);
    dev.exclusive_scan(
        (len, items),
        kernel!([&mut found], |total: Wide, i| found[i] = total.0),
        then,
    )?;
    let mut total = SAME;
    for (i, &found) in found.host()?.iter().enumerate() {
        assert_eq!(found, total, "at {i}");
        total = total.then(Affine::number(i));
    }
    Ok(())
}

fn float_scans_repeat<B: Backend>(dev: &B) -> Result {
    fn bits<T: Real>(dev: &impl Backend, len: u32) -> Result<Vec<f64>> {
        let mut x = Array::from_iter(dev, (0..len).map(|k| T::from_f64(f64::from(k).sin())))?;
        dev.inclusive_scan_in_place(&mut x, Sum)?;
        Ok(x.host()?.iter().map(|&total| total.as_()).collect())
    }
    let len = 700_001;
    let (doubles, singles) = (bits::<f64>(dev, len)?, bits::<f32>(dev, len)?);
    let mut total = 0.0;
    for (k, (double, single)) in (0..len).zip(doubles.iter().zip(&singles)) {
        total += f64::from(k).sin();
        assert!((double - total).abs() < 1e-10 && (single - total).abs() < 1e-2, "at {k}");
    }
    assert!(bits::<f64>(dev, len)? == doubles);
    if B::UNIFIED {
        let other = Host::with_threads(2)?.with_instructions(Instructions::Baseline)?;
        assert!(bits::<f64>(&other, len)? == doubles && bits::<f32>(&other, len)? == singles);
    }
    Ok(())
}

fn scans_are_64_bit<B: Backend>(dev: &B) -> Result {
    let (len, mut wrong) = ((1 << 32) + 5, Array::<u32, _>::zeros(dev, 1)?);
    let check = kernel!([&wrong = wrong.atomic()], |total: usize, i| {
        if total != i {
            wrong[0].store(1);
        }
    });
    assert_eq!(dev.exclusive_scan((len, kernel!([], |_| 1)), check, Sum)?, len);
    assert_eq!(wrong.host()?, [0]);
    Ok(())
}
