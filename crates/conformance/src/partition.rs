//! Partitions.

use std::fmt::Debug;

use crate::{Result, Tests, edge_lengths, for_all, guarded, long_edge_lengths, named, prelude::*};

pub fn tests<B: Backend>() -> Tests<B> {
    let mut tests = named![
        partitions_have_their_known_answers,
        partitions_agree_with_a_serial_loop_at_every_edge,
        partitions_agree_with_a_serial_loop_on_random_input,
        indices_reach_their_setters,
        a_short_output_is_an_error,
    ];
    if B::UNIFIED {
        tests.extend::<Tests<B>>(named![items_beyond_the_caches_are_partitioned]);
    }
    tests
}

/// Too slow for a simulator.
pub fn large_tests<B: Backend>() -> Tests<B> {
    named![partitions_agree_with_a_serial_loop_over_many_tiles]
}

/// Items whose words are below 100, and a guard that is unlike all of them.
pub fn random_items<T: Number + From<u8>, const N: usize>(len: usize) -> (Vec<[T; N]>, [T; N]) {
    let mut random = fastrand::Rng::with_seed(len as u64);
    ((0..len).map(|_| [(); N].map(|()| random.u8(..100).into())).collect(), [T::from(200); N])
}

/// Checks that an output holds exactly these items between its guards.
#[track_caller]
pub fn assert_holds<T: Element + PartialEq + Debug>(
    output: &Array<T, impl Backend>,
    items: &[T],
    guard: T,
) {
    let (found, expected) = (output.host().unwrap(), [&[guard], items, &[guard]].concat());
    let wrong = (0..expected.len()).find(|&k| found[k] != expected[k]);
    assert_eq!(wrong.map(|k| (k, found[k], expected[k])), None, "among {} items", items.len());
}

/// Partitions unaligned views by the first word of each item, into outputs that fit exactly.
fn in_two<B: Backend, T: Number + From<u8>, const N: usize>(
    dev: &B,
    len: usize,
    percent: u8,
) -> Result {
    let ((items, guard), limit) = (random_items::<T, N>(len), T::from(percent));
    let (low, high): (Vec<_>, Vec<_>) = items.iter().partition(|item| item[0] < limit);
    let input = guarded(dev, &items, guard)?;
    let [mut a, mut b] =
        [&low, &high].map(|part| guarded(dev, &vec![guard; part.len()], guard).unwrap());
    let count = dev.partition(
        input.slice(1..=len)?,
        a.slice_mut(1..=low.len())?,
        b.slice_mut(1..=high.len())?,
        kernel!([limit], |item: [T; N]| item[0] < limit),
    )?;
    assert_eq!(count, low.len(), "{len} items");
    assert_holds(&a, &low, guard);
    assert_holds(&b, &high, guard);
    Ok(())
}

fn in_one<B: Backend, T: Number + From<u8>, const N: usize>(
    dev: &B,
    len: usize,
    percent: u8,
) -> Result {
    let ((items, guard), limit) = (random_items::<T, N>(len), T::from(percent));
    let (mut low, high): (Vec<_>, Vec<_>) = items.iter().partition(|item| item[0] < limit);
    let (input, mut output) =
        (guarded(dev, &items, guard)?, guarded(dev, &vec![guard; len], guard)?);
    let is_low = kernel!([limit], |item: [T; N]| item[0] < limit);
    assert_eq!(
        dev.partition_into(input.slice(1..=len)?, output.slice_mut(1..)?, is_low)?,
        low.len()
    );
    low.extend(high.iter().rev());
    assert_holds(&output, &low, guard);
    Ok(())
}

/// The second test holds for all that the first does.
fn in_three<B: Backend, T: Number + From<u8>, const N: usize>(
    dev: &B,
    len: usize,
    percent: u8,
) -> Result {
    let ((items, guard), limits) =
        (random_items::<T, N>(len), [percent, percent / 2 + 50].map(T::from));
    let part_of = |item: &[T; N]| limits.iter().take_while(|&&limit| item[0] >= limit).count();
    let parts =
        [0, 1, 2].map(|k| Vec::from_iter(items.iter().copied().filter(|item| part_of(item) == k)));
    let mut outputs =
        parts.each_ref().map(|part| guarded(dev, &vec![guard; part.len()], guard).unwrap());
    let [a, b, c] = outputs.each_mut().map(|output| output.slice_mut(1..).unwrap());
    let counts = dev.partition3(
        guarded(dev, &items, guard)?.slice(1..=len)?,
        a,
        b,
        c,
        kernel!([limits], |item: [T; N]| item[0] < limits[0]),
        kernel!([limits], |item: [T; N]| item[0] < limits[1]),
    )?;
    assert_eq!(counts, [parts[0].len(), parts[1].len()], "{len} items");
    outputs.iter().zip(&parts).for_each(|(output, part)| assert_holds(output, part, guard));
    Ok(())
}

fn numbers_agree<B: Backend>(dev: &B, len: usize, percent: u8) -> Result {
    in_two::<B, i32, 1>(dev, len, percent)?;
    in_two::<B, f64, 1>(dev, len, percent)?;
    in_one::<B, i32, 1>(dev, len, percent)?;
    in_three::<B, i32, 1>(dev, len, percent)
}

fn partitions_have_their_known_answers<B: Backend>(dev: &B) -> Result {
    let in_one = |items: &[f64]| {
        let (x, mut y) = (Array::from_slice(dev, items)?, Array::zeros(dev, items.len())?);
        let count = dev.partition_into(&x, &mut y, kernel!([], |v: f64| v > 2.0))?;
        Ok::<_, Error>((y.to_vec()?, count))
    };
    let mixed = [1.3, 4.5, -1.2, 3.5, 7.0, 4.2, 2.3, 1.6];
    assert_eq!(in_one(&mixed)?, (vec![4.5, 3.5, 7.0, 4.2, 2.3, 1.6, -1.2, 1.3], 5));
    assert_eq!(in_one(&[1.3, -1.2, 0.5])?, (vec![0.5, -1.2, 1.3], 0));
    assert_eq!(in_one(&[3.5, 2.3, 4.5, 5.6])?, (vec![3.5, 2.3, 4.5, 5.6], 4));
    assert_eq!((in_one(&[3.0, 1.0])?.1, in_one(&[])?.1), (1, 0));

    let x = Array::from_vec(dev, vec![1.3, 4.5, -1.2, 3.5, 7.0, 4.2, 9.5])?;
    let [mut a, mut b, mut c] = [(); 3].map(|()| Array::from_vec(dev, vec![0.5; 4]).unwrap());
    let (is_high, is_low) = (kernel!([], |v: f64| v > 6.0), kernel!([], |v: f64| v < 3.0));
    assert_eq!(dev.partition3(&x, &mut a, &mut b, &mut c, is_high, is_low)?, [2, 2]);
    let expected = [[7.0, 9.5, 0.5, 0.5], [1.3, -1.2, 0.5, 0.5], [4.5, 3.5, 4.2, 0.5]];
    assert_eq!([a.host()?, b.host()?, c.host()?], expected);
    Ok(())
}

fn partitions_agree_with_a_serial_loop_at_every_edge<B: Backend>(dev: &B) -> Result {
    edge_lengths().try_for_each(|len| numbers_agree(dev, len, 50))
}

fn partitions_agree_with_a_serial_loop_on_random_input<B: Backend>(dev: &B) -> Result {
    let percents = proptest::sample::select(&[0, 1, 50, 99, 100][..]);
    for_all(12, (0..30_000_usize, percents), |(len, percent)| {
        numbers_agree(dev, len, percent)?;
        in_two::<B, u8, 3>(dev, len, percent)?;
        in_two::<B, u32, 3>(dev, len, percent)?;
        in_two::<B, u32, 5>(dev, len, percent)?;
        in_three::<B, f64, 20>(dev, len, percent)
    });
    Ok(())
}

/// A CPU reads these once, and streams them out.
fn items_beyond_the_caches_are_partitioned<B: Backend>(dev: &B) -> Result {
    in_three::<B, f64, 20>(dev, 210_001, 30)?;
    // A unit has enough of these to be read in several places at once.
    if B::UNIFIED { in_two::<B, u32, 5>(dev, 1_700_001, 50) } else { Ok(()) }
}

fn partitions_agree_with_a_serial_loop_over_many_tiles<B: Backend>(dev: &B) -> Result {
    for (len, percent) in long_edge_lengths().zip([1, 50, 99, 50].into_iter().cycle()) {
        numbers_agree(dev, len, percent)?;
    }
    in_three::<B, f64, 20>(dev, 500_001, 30)
}

fn indices_reach_their_setters<B: Backend>(dev: &B) -> Result {
    for len in edge_lengths() {
        let (indices, ids) =
            (5..5 + len, Array::from_iter(dev, (0..5 + len).map(|i| 7 * i as u32))?);
        let of_class = |class| Vec::from_iter(indices.clone().filter(|i| i % 3 == class));
        let [zeros, ones, twos] = [0, 1, 2].map(of_class);

        // The second test would divide by zero where the first holds, and it marks where it has run.
        let (mut visits, mut kept) =
            (Array::from_vec(dev, vec![9_u8; 5 + len])?, Array::zeros(dev, len)?);
        let (mut pairs, mut rest) = (Array::zeros(dev, 2 * ones.len())?, Array::zeros(dev, len)?);
        let counts = dev.partition3_by_index(
            indices.clone(),
            kernel!([&ids, &mut kept], |from: usize, to| kept[to] = ids[from]),
            kernel!([&mut pairs = pairs.rows_mut(2)?], |from: usize, to| (
                pairs[to][0],
                pairs[to][1]
            ) = (from, to)),
            &mut rest,
            kernel!([], |i| i % 3 == 0),
            kernel!([&mut visits], |i| {
                visits[i] = 1;
                2 / (i % 3) == 2
            }),
        )?;
        assert_eq!(counts, [zeros.len(), ones.len()]);
        assert!(
            kept.host()?[..zeros.len()].iter().copied().eq(zeros.iter().map(|&i| 7 * i as u32))
        );
        assert!(
            pairs
                .host()?
                .iter()
                .copied()
                .eq(ones.iter().enumerate().flat_map(|(to, &from)| [from, to]))
        );
        assert_eq!(rest.host()?[..twos.len()], twos);
        assert!(visits.host()?.iter().copied().eq((0..5 + len).map(|i| if i < 5 || i % 3 == 0 {
            9
        } else {
            1
        })));

        let (mut all, mut others) =
            (Array::zeros(dev, len)?, Vec::from_iter(indices.clone().filter(|i| i % 3 != 0)));
        let keep = kernel!([&mut all], |from: usize, to| all[to] = from);
        assert_eq!(
            dev.partition_into_by_index(indices.clone(), keep, kernel!([], |i| i % 3 == 0))?,
            zeros.len()
        );
        let count = dev.partition_by_index(
            indices.clone(),
            kernel!([], |_, _| {}),
            &mut rest,
            kernel!([], |i| i % 3 == 0),
        )?;
        assert_eq!(rest.host()?[..len - count], others);
        others.reverse();
        assert_eq!(all.host()?, [zeros, others].concat());
    }
    Ok(())
}

fn a_short_output_is_an_error<B: Backend>(dev: &B) -> Result {
    let x = Array::from_vec(dev, (1..=20_000_u32).collect())?;
    let is_even = || kernel!([], |v: u32| v & 1 == 0);
    for (output, [first, second]) in [(1, [9999, 10_000]), (2, [10_000, 0])] {
        let (mut a, mut b) = (Array::zeros(dev, 20_000)?, Array::zeros(dev, 20_000)?);
        let keep = kernel!([&mut b = b.slice_mut(..second)?], |v: u32, to| b[to] = v);
        let outcome = dev.partition(&x, a.slice_mut(..first)?, keep, is_even());
        let len = first.min(second);
        assert_eq!(outcome, Err(DeviceError::OutputTooShort { output, len, needed: 10_000 }));
        assert!(a.host()?[first..].iter().chain(&b.host()?[second..]).all(|&v| v == 0));
    }
    let outcome = dev.partition_into(&x, &mut Array::zeros(dev, 3)?, is_even());
    assert_eq!(outcome, Err(DeviceError::OutputTooShort { output: 1, len: 3, needed: 20_000 }));
    Ok(())
}
