//! Segmented reductions.

use std::assert_matches;

use proptest::{collection::vec, prelude::prop_oneof};

use crate::{
    Result, Tests, edge_lengths, for_all, guarded, named,
    operators::{Affine, SAME, composition},
    partition::assert_holds,
    prelude::*,
};

pub fn tests<B: Backend>() -> Tests<B> {
    named![
        segments_agree_with_a_serial_loop_at_every_edge,
        segments_agree_with_a_serial_loop_on_random_sizes,
        few_segments_may_be_even_or_not,
        segments_take_any_reducer,
        bad_offsets_are_an_error,
    ]
}

/// Too slow for a simulator.
pub fn large_tests<B: Backend>() -> Tests<B> {
    named![one_huge_segment_among_millions, segments_are_64_bit]
}

/// Reduces segments of these sizes, with items before and after them, in any order and in their own.
fn check<B: Backend>(dev: &B, sizes: &[usize]) -> Result {
    let mut offsets = vec![3_u32];
    sizes.iter().for_each(|&size| offsets.push(offsets[offsets.len() - 1] + size as u32));
    let (len, ranges) =
        (offsets[sizes.len()] as usize + 2, offsets.windows(2).map(|ends| ends[0]..ends[1]));
    let (x, offsets) = (Array::from_iter(dev, 0..len as u32)?, Array::from_slice(dev, &offsets)?);

    let mut sums = guarded(dev, &vec![9; sizes.len()], 9)?;
    dev.reduce_segments(&x, &offsets, sums.slice_mut(1..)?, Sum)?;
    assert_holds(&sums, &Vec::from_iter(ranges.clone().map(|range| range.map(u64::from).sum())), 9);

    let (start, mut maps) =
        (Affine::number(1 << 40), guarded(dev, &vec![SAME; sizes.len()], SAME)?);
    let items = (len, kernel!([], |i| Affine::number(i)));
    dev.reduce_segments(items, &offsets, maps.slice_mut(1..)?, composition().starting_at(start))?;
    let compose = |range: std::ops::Range<u32>| {
        range.map(|i| Affine::number(i as usize)).fold(start, Affine::then)
    };
    assert_holds(&maps, &Vec::from_iter(ranges.map(compose)), SAME);
    Ok(())
}

fn segments_agree_with_a_serial_loop_at_every_edge<B: Backend>(dev: &B) -> Result {
    check(dev, &Vec::from_iter(edge_lengths()))?;
    for len in edge_lengths().filter(|&len| len < 10_000) {
        [vec![len], vec![0; len], vec![1; len]].iter().try_for_each(|sizes| check(dev, sizes))?;
    }
    Ok(())
}

fn segments_agree_with_a_serial_loop_on_random_sizes<B: Backend>(dev: &B) -> Result {
    let size =
        prop_oneof![100 => 0..3_usize, 30 => 0..70_usize, 3 => 0..1500_usize, 1 => 0..20_000_usize];
    for_all(24, vec(size, 0..600), |sizes| check(dev, &sizes));
    Ok(())
}

fn few_segments_may_be_even_or_not<B: Backend>(dev: &B) -> Result {
    for mean in [100, 400, 900, 3000] {
        check(dev, &Vec::from_iter((0..21).map(|k| k * mean / 10)))?;
    }
    check(dev, &[3, 0, 140_000, 5, 700])
}

fn one_huge_segment_among_millions<B: Backend>(dev: &B) -> Result {
    let tiny = || (0..2_000_000).map(|k| k % 4);
    check(dev, &Vec::from_iter(tiny().chain([30_000_001]).chain(tiny())))
}

fn segments_are_64_bit<B: Backend>(dev: &B) -> Result {
    let len = (1 << 33) + 5;
    let (offsets, mut counts) =
        (Array::from_vec(dev, vec![0, 1, len - 2, len])?, Array::zeros(dev, 3)?);
    dev.reduce_segments((len, kernel!([], |_| true)), &offsets, &mut counts, Count)?;
    assert_eq!(counts.host()?, [1, len - 3, 2]);
    Ok(())
}

fn segments_take_any_reducer<B: Backend>(dev: &B) -> Result {
    let mut values = vec![0.0; 9000];
    (values[1], values[4000], values[8999]) = (1e16, 1.0, -1e16);
    let (x, offsets) =
        (Array::from_vec(dev, values)?, Array::from_vec(dev, vec![0_i64, 1, 1, 9000])?);
    let (mut sums, mut places) = (Array::zeros(dev, 3)?, Array::zeros(dev, 3)?);
    let keep = kernel!(
        [&mut sums, &mut places],
        |(sum, ((_, place), is_found)): (f64, ((f64, usize), bool)), s| {
            sums[s] = sum;
            places[s] = if is_found { place as i32 } else { -1 };
        }
    );
    dev.reduce_segments(
        (9000, kernel!([&x], |i| (x[i], (x[i], i)))),
        &offsets,
        keep,
        (ReproducibleSum, ArgMin),
    )?;
    assert_eq!((sums.host()?, places.host()?), (&[0.0, 0.0, 1.0][..], &[0, -1, 8999][..]));
    Ok(())
}

fn bad_offsets_are_an_error<B: Backend>(dev: &B) -> Result {
    let x = Array::<u8, _>::zeros(dev, 5000)?;
    let run = |offsets: Vec<i32>| {
        let mut sums = Array::zeros(dev, offsets.len())?;
        dev.reduce_segments(&x, &Array::from_vec(dev, offsets)?, &mut sums, Sum)?;
        dev.synchronize()
    };
    let bad = |start, end| Err(DeviceError::BadOffsets { range: start..end, len: 5000 });
    assert_eq!(run(vec![0, 4000, 3000, 5000]), bad(4000, 3000));
    assert_eq!(run(vec![0, 5001]), bad(0, 5001));
    assert_eq!(run(vec![-1, 7]), bad(usize::MAX, 7));
    assert_eq!(run(vec![-90, -7]), bad(usize::MAX - 89, usize::MAX - 6));
    for_all(24, vec(-9..5100, 20..2000), |offsets| {
        assert_matches!(run(offsets), Err(DeviceError::BadOffsets { .. }));
        Ok(())
    });
    Ok(run(vec![]).and(run(vec![0, 5000]))?)
}
