//! Two-way partition.

use crate::{Result, Tests, edge_lengths, for_all, named, prelude::*};

pub fn tests<B: Backend>() -> Tests<B> {
    named![
        known_answers,
        agrees_with_a_serial_loop_at_every_edge,
        agrees_with_a_serial_loop_on_random_input,
        a_short_output_is_an_error,
    ]
}

/// Too slow for a simulator.
pub fn large_tests<B: Backend>() -> Tests<B> {
    named![agrees_with_a_serial_loop_over_many_tiles]
}

/// Partitions unaligned views by the first word of each item, into outputs that fit exactly.
fn check<B: Backend, T: Number + From<u8>, const N: usize>(
    dev: &B,
    len: usize,
    percent: u8,
) -> Result {
    let mut random = fastrand::Rng::with_seed(len as u64);
    let items: Vec<[T; N]> =
        (0..len + 1).map(|_| [(); N].map(|()| random.u8(..100).into())).collect();
    let (limit, guard) = (T::from(percent), [T::from(200); N]);
    let (high, low): (Vec<_>, Vec<_>) = items[1..].iter().partition(|item| item[0] < limit);

    let input = Array::from_vec(dev, items)?;
    let mut selected = Array::from_vec(dev, vec![guard; high.len() + 2])?;
    let mut rejected = Array::from_vec(dev, vec![guard; low.len() + 2])?;
    let count = dev.partition(
        input.slice(1..)?,
        selected.slice_mut(1..=high.len())?,
        rejected.slice_mut(1..=low.len())?,
        kernel!([limit], |item: [T; N]| item[0] < limit),
    )?;
    assert_eq!(count, high.len(), "{len} items");
    assert!(selected.host()? == [vec![guard], high, vec![guard]].concat(), "{len} items");
    assert!(rejected.host()? == [vec![guard], low, vec![guard]].concat(), "{len} items");
    Ok(())
}

fn known_answers<B: Backend>(dev: &B) -> Result {
    let x = Array::from_vec(dev, vec![1.3, 4.5, -1.2, 3.5, 7.0, 4.2, 2.3, 1.6])?;
    let (mut hot, mut cold) = (Array::from_vec(dev, vec![9.0; 8])?, Array::zeros(dev, 8)?);
    let mut run = |input| dev.partition(input, &mut hot, &mut cold, kernel!([], |v: f64| v > 2.0));
    assert_eq!((run(x.view())?, run(x.slice(..0)?)?), (5, 0));
    assert_eq!(hot.host()?, [4.5, 3.5, 7.0, 4.2, 2.3, 9.0, 9.0, 9.0]);
    assert_eq!(cold.host()?, [1.3, -1.2, 1.6, 0.0, 0.0, 0.0, 0.0, 0.0]);
    Ok(())
}

fn agrees_with_a_serial_loop_at_every_edge<B: Backend>(dev: &B) -> Result {
    edge_lengths()
        .try_for_each(|len| check::<B, i32, 1>(dev, len, 50).and(check::<B, f64, 1>(dev, len, 50)))
}

fn agrees_with_a_serial_loop_on_random_input<B: Backend>(dev: &B) -> Result {
    let percents = proptest::sample::select(&[0, 1, 50, 99, 100][..]);
    for_all(12, (0..30_000_usize, percents), |(len, percent)| {
        check::<B, u8, 3>(dev, len, percent).and(check::<B, f64, 20>(dev, len, percent))
    });
    Ok(())
}

fn agrees_with_a_serial_loop_over_many_tiles<B: Backend>(dev: &B) -> Result {
    for percent in [1, 50, 99] {
        check::<B, i32, 1>(dev, 30_000_001, percent)?;
        check::<B, f64, 20>(dev, 500_001, percent)?;
    }
    Ok(())
}

fn a_short_output_is_an_error<B: Backend>(dev: &B) -> Result {
    let x = Array::from_vec(dev, (1..=100_u32).collect())?;
    for (output, [first, second]) in [("selected", [49, 50]), ("rejected", [50, 49])] {
        let (mut a, mut b) = (Array::zeros(dev, 60)?, Array::zeros(dev, 60)?);
        let outcome = dev.partition(
            &x,
            a.slice_mut(..first)?,
            b.slice_mut(..second)?,
            kernel!([], |v| v & 1 == 0),
        );
        assert_eq!(outcome, Err(DeviceError::OutputTooShort { output, len: 49, needed: 50 }));
        assert!(a.host()?[first..].iter().chain(&b.host()?[second..]).all(|&v| v == 0));
    }
    Ok(())
}
