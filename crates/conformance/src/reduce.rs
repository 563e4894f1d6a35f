//! Reductions.

use aureole_backend_host::Host;
use num_bigint::BigInt;
use num_traits::{Float, Signed};
use proptest::{
    collection::vec,
    prelude::{any, prop_oneof},
};

use crate::{Result, Tests, edge_lengths, for_all, named, prelude::*};

pub fn tests<B: Backend>() -> Tests<B> {
    named![
        tuples_agree_with_a_serial_loop_at_every_edge,
        min_and_max_have_their_rules,
        integers_widen,
        products_and_truths,
        extremes_are_found_at_their_lowest_index,
        a_starting_value_is_taken_once,
        boxes_of_indices_are_reduced,
        arrays_have_shorthands,
        norms_do_not_overflow_or_vanish,
        a_reduction_can_write,
        float_sums_repeat,
        reproducible_sums_have_their_known_answers,
        reproducible_sums_are_accurate_in_any_order,
        a_reproducible_sum_may_meet_its_largest_value_late,
    ]
}

/// Too slow for a simulator.
pub fn large_tests<B: Backend>() -> Tests<B> {
    named![lengths_are_64_bit, long_reproducible_sums_match_the_host]
}

fn of<B: Backend, T: Element, R: Reducer<T>>(
    dev: &B,
    reducer: R,
    values: &[T],
) -> Result<R::Output> {
    let x = Array::from_vec(dev, values.to_vec())?;
    Ok(dev.reduce(x.len(), reducer, kernel!([&x], |i| x[i]))?)
}

fn tuples_agree_with_a_serial_loop_at_every_edge<B: Backend>(dev: &B) -> Result {
    let all = |indices: std::ops::Range<usize>| {
        let values =
            kernel!([], |i| (i + 1, i as i32 + 5, (i as f32 - 5.0, (i % 256) as u8), i as f64));
        dev.reduce(indices, (Sum, Min, (Max, Max), ReproducibleSum), values)
    };
    assert_eq!(all(0..4356)?, (9_489_546, 5, (4350.0, 255), 9_485_190.0));
    assert_eq!(all(0..0)?, (0, i32::MAX, (f32::NEG_INFINITY, 0), 0.0));
    // From 2^17 items on, a CPU reads each unit in several places at once.
    for len in edge_lengths().filter(|&len| len > 0).chain([(1 << 17) - 1, 1 << 17, 150_001]) {
        let sum: usize = (3..3 + len).sum();
        let greatest = (len as f32 - 3.0, (len + 2).min(255) as u8);
        assert_eq!(all(3..3 + len)?, (sum + len, 8, greatest, sum as f64), "{len} items");
    }
    Ok(())
}

fn min_and_max_have_their_rules<B: Backend>(dev: &B) -> Result {
    let both = |values: &[f64]| {
        Ok::<_, Error>([of(dev, Min, values)?, of(dev, Max, values)?].map(f64::to_bits))
    };
    assert_eq!(of(dev, Max, &[i32::MIN])?, i32::MIN);
    assert_eq!(both(&[f64::INFINITY; 2])?, [f64::INFINITY.to_bits(); 2]);
    for place in [0, 1, 700, 4999] {
        let mut values = vec![0.0; 5000];
        values[place] = -0.0;
        assert_eq!(both(&values)?, [-0.0, 0.0].map(f64::to_bits));
        values[place] = -f64::NAN;
        assert_eq!(both(&values)?, [f64::NAN.to_bits(); 2]);
    }
    Ok(())
}

fn integers_widen<B: Backend>(dev: &B) -> Result {
    assert_eq!(of(dev, Sum, &[i32::MAX, 1])?, 2_147_483_648_i64);
    assert_eq!(of(dev, Sum, &[5_i32])?, 5);
    assert_eq!(of::<_, i32, _>(dev, Sum, &[])?, 0);
    assert_eq!(of(dev, Sum, &[u64::MAX, 2])?, 1);
    Ok(())
}

fn products_and_truths<B: Backend>(dev: &B) -> Result {
    for len in edge_lengths() {
        let values =
            kernel!([len], |i| (2 * i as u32 + 1, i % 3 == 0, i + 1 < len, i + 1 == len, 1.0_f32));
        let product = (0..len as u64).fold(1_u64, |product, i| product.wrapping_mul(2 * i + 1));
        let expected = (product, len.div_ceil(3), len == 0, len > 0, 1.0);
        assert_eq!(dev.reduce(len, (Product, Count, All, Any, Product), values)?, expected);
    }
    Ok(())
}

fn extremes_are_found_at_their_lowest_index<B: Backend>(dev: &B) -> Result {
    let both = |values: &[f32]| {
        let x = Array::from_slice(dev, values)?;
        let (least, greatest) =
            dev.reduce(x.len(), (ArgMin, ArgMax), kernel!([&x], |i| ((x[i], i), (x[i], i))))?;
        for (value, index) in least.into_iter().chain(greatest) {
            assert_eq!(value.to_bits(), values[index].to_bits());
        }
        Ok::<_, Error>([least, greatest].map(|found| Some(found?.1)))
    };
    assert_eq!((both(&[1.0; 20])?, both(&[])?), ([Some(0); 2], [None; 2]));
    assert_eq!((both(&[f32::INFINITY; 2])?, both(&[0.0, -0.0])?), ([Some(0); 2], [Some(0); 2]));
    for len in edge_lengths().filter(|&len| len > 0) {
        let mut random = fastrand::Rng::with_seed(len as u64);
        let mut values: Vec<_> = (0..len).map(|_| random.usize(..=len / 3) as f32).collect();
        let extremes = [f32::min, f32::max].map(|pick| values.iter().copied().reduce(pick));
        let firsts = extremes.map(|extreme| values.iter().position(|&v| Some(v) == extreme));
        assert_eq!(both(&values)?, firsts, "{len} items");
        (values[len - 1], values[len / 2]) = (f32::NAN, f32::NAN);
        assert_eq!(both(&values)?, [Some(len / 2); 2], "{len} items");
        // The lowest index need not be the first to come.
        let backwards = kernel!([len], |i| (7_i32, len - i));
        assert_eq!(dev.reduce(len, ArgMax, backwards)?, Some((7, 1)), "{len} items");
    }
    Ok(())
}

fn a_starting_value_is_taken_once<B: Backend>(dev: &B) -> Result {
    for len in [0, 1, 100_000] {
        let reducers = (
            Sum.starting_at(1 << 40),
            Min.starting_at(-1.0),
            ReproducibleSum.starting_at(1e16),
            ArgMax.starting_at(Some((1, 7))),
        );
        let values =
            kernel!([], |i| (1_i32, i as f64, if i == 0 { -1e16 } else { 1.0 }, (1_u8, i + 6)));
        let (sum, first) = if len == 0 { (1e16, 7) } else { (len as f64 - 1.0, 6) };
        assert_eq!(
            dev.reduce(len, reducers, values)?,
            ((1 << 40) + len as i64, -1.0, sum, Some((1, first)))
        );
    }
    Ok(())
}

fn boxes_of_indices_are_reduced<B: Backend>(dev: &B) -> Result {
    for shape @ [a, b, c] in [[2, 2, 2], [2, 2, 300], [40, 30, 3], [5, 131, 130]] {
        let mut visits = Array::<u8, _>::zeros(dev, a * b * c)?;
        let visit = kernel!([&mut visits = visits.shaped_mut(shape)?], |[i, j, k]| {
            visits[[i, j, k]] += 1;
            i * 1_000_000 + j * 1000 + k
        });
        let sum = dev.reduce([1..a, 0..b, 1..c], Sum, visit)?;
        let all = (0..a * b * c).map(|cell| [cell / (b * c), cell / c % b, cell % c]);
        let is_inside = |&[i, _, k]: &[usize; 3]| i > 0 && k > 0;
        assert_eq!(
            sum,
            all.clone().filter(is_inside).map(|[i, j, k]| i * 1_000_000 + j * 1000 + k).sum()
        );
        assert!(visits.host()?.iter().copied().eq(all.map(|index| u8::from(is_inside(&index)))));
    }
    Ok(())
}

fn arrays_have_shorthands<B: Backend>(dev: &B) -> Result {
    let x = Array::from_vec(dev, vec![9, i32::MAX, 1, -2])?;
    let (middle, end) = (x.slice(1..3)?, x.slice(2..)?);
    assert_eq!((middle.sum()?, x.slice(..0)?.sum()?), (2_147_483_648, 0));
    assert_eq!((end.product()?, x.min()?, end.max()?), (-2, -2, 1));
    assert_eq!((middle.arg_min()?, x.arg_max()?), (Some((1, 1)), Some((i32::MAX, 1))));
    assert_eq!(middle.dot(middle)?, i64::from(i32::MAX).pow(2) + 1);
    assert_eq!(x.dot(end), Err(DeviceError::UnequalInputs { first: 4, second: 2 }));

    let flags = Array::from_vec(dev, vec![true, false, true])?;
    assert_eq!((flags.count()?, flags.all()?, flags.any()?), (2, false, true));
    assert_eq!(Array::from_vec(dev, vec![1e16, 1.0, -1e16])?.reproducible_sum()?, 1.0);
    Ok(())
}

fn norms_do_not_overflow_or_vanish<B: Backend>(dev: &B) -> Result {
    fn check<T: Real<Wide = T>>(dev: &impl Backend, exponents: [i32; 7]) -> Result {
        for exponent in exponents {
            let times = |factor: f64| T::from_f64(factor * f64::from(exponent).exp2());
            let x = Array::from_vec(dev, vec![times(3.0), T::zero(), times(-4.0)])?;
            assert_eq!(
                [x.norm()?, x.norm_l1()?, x.norm_max()?],
                [5.0, 7.0, 4.0].map(times),
                "2^{exponent}"
            );
        }
        let odd = Array::from_vec(dev, vec![T::infinity(), T::nan()])?;
        assert_eq!([odd.slice(..0)?.norm()?, odd.slice(..0)?.norm_max()?], [T::zero(); 2]);
        assert!(
            odd.slice(..1)?.norm()?.is_infinite()
                && odd.norm()?.is_nan()
                && odd.norm_max()?.is_nan()
        );
        Ok(())
    }
    check::<f64>(dev, [-1074, -540, -258, 0, 509, 510, 1021])?;
    check::<f32>(dev, [-149, -75, -34, 0, 61, 62, 125])
}

fn a_reduction_can_write<B: Backend>(dev: &B) -> Result {
    for len in edge_lengths() {
        let mut visits = Array::<u8, _>::zeros(dev, len + 2)?;
        let visit = kernel!([&mut visits], |i| {
            visits[i] += 1;
            visits[i]
        });
        assert_eq!(dev.reduce(1..len + 1, Sum, visit)?, len as u64);
        assert_eq!(visits.host()?, [&[0], &vec![1; len][..], &[0]].concat());
    }
    Ok(())
}

fn float_sums_repeat<B: Backend>(dev: &B) -> Result {
    let values: Vec<_> = (0..600_000).map(|k| f64::from(k).sin()).collect();
    let sum = of(dev, Sum, &values)?;
    assert!((sum - values.iter().sum::<f64>()).abs() < 1e-9);
    assert_eq!(of(dev, Sum, &values)?, sum);
    if B::UNIFIED {
        assert_eq!(of(&Host::with_threads(2)?, Sum, &values)?, sum);
    }
    Ok(())
}

fn reproducible_sums_have_their_known_answers<B: Backend>(dev: &B) -> Result {
    let (inf, max, half_ulp) = (f64::INFINITY, f64::MAX, f64::EPSILON / 2.0);
    let cases: [(&[f64], f64); 11] = [
        (&[1e16, 1.0, -1e16], 1.0),
        (&[inf, 1.0], inf),
        (&[-inf, max], -inf),
        (&[inf, -inf], f64::NAN),
        (&[f64::NAN, 1.0], f64::NAN),
        (&[max, max, -max], max),
        (&[max, max], inf),
        (&[5e-324, 5e-324], 1e-323),
        (&[-0.0], 0.0),
        (&[1.0, half_ulp], 1.0),
        (&[-1.0, -half_ulp, -half_ulp / 1e7], -1.0 - f64::EPSILON),
    ];
    for (values, expected) in cases {
        // Far apart, the values meet in a merge rather than in a batch.
        for gap in [0, 5000] {
            let mut values: Vec<_> =
                values.iter().flat_map(|&v| [vec![v], vec![0.0; gap]].concat()).collect();
            for _ in 0..3 {
                assert_eq!(of(dev, ReproducibleSum, &values)?.to_bits(), expected.to_bits());
                values.rotate_left(gap + 1);
            }
        }
    }
    assert_eq!(of(dev, ReproducibleSum, &[1e8_f32, 1.0, -1e8])?, 1.0);
    Ok(())
}

/// A finite float, in units of 2^-1074.
fn exactly(value: f64) -> BigInt {
    let (mantissa, exponent, sign) = value.integer_decode();
    ((BigInt::from(mantissa) * sign) << (exponent + 1075)) >> 1
}

fn reproducible_sums_are_accurate_in_any_order<B: Backend>(dev: &B) -> Result {
    let host = Host::with_threads(1)?;
    // Exponents spread narrowly or widely, anywhere in the range; some values cancel.
    let inputs = (
        0..2030_u64,
        prop_oneof![1..4_u64, 1..150_u64, 1..2030_u64],
        vec(any::<[u64; 2]>(), 1..3000),
    );
    for_all(48, inputs, |(highest, spread, seeds)| {
        let value = |[bits, drop]: [u64; 2]| {
            f64::from_bits(bits & !(0x7ff << 52) | highest.saturating_sub(drop % spread) << 52)
        };
        let mut values: Vec<_> = seeds.iter().copied().map(value).collect();
        values.extend(values.clone().iter().step_by(1 + spread as usize % 2).skip(1).map(|v| -v));
        let sum = of(dev, ReproducibleSum, &values)?;

        let error = (exactly(sum) - values.iter().copied().map(exactly).sum::<BigInt>()).abs();
        let largest = values.iter().map(|&v| exactly(v).abs()).max().unwrap();
        let ulp = exactly(sum.abs().next_up()) - exactly(sum.abs());
        assert!(error <= ulp + ((largest * values.len()) >> 80));

        fastrand::Rng::with_seed(highest).shuffle(&mut values);
        assert_eq!(of(dev, ReproducibleSum, &values)?.to_bits(), sum.to_bits());
        values.sort_by(|a, b| a.abs().total_cmp(&b.abs()));
        assert_eq!(of(&host, ReproducibleSum, &values)?.to_bits(), sum.to_bits());
        Ok(())
    });
    Ok(())
}

/// The large values cancel, and the least one is kept or not by how large they are.
fn a_reproducible_sum_may_meet_its_largest_value_late<B: Backend>(dev: &B) -> Result {
    let mut kept = 0;
    for exponent in (0..40).chain(984..1024) {
        let (large, mut values) = (2_f64.powi(exponent), vec![0.0; 512]);
        values[..3].copy_from_slice(&[
            large.next_down(),
            -large.next_down(),
            large / 2_f64.powi(100),
        ]);
        values[300..302].copy_from_slice(&[large, -large]);
        let late = of(dev, ReproducibleSum, &values)?;
        kept += usize::from(late != 0.0);
        values.reverse();
        assert_eq!(of(dev, ReproducibleSum, &values)?, late, "2^{exponent}");
    }
    assert!((1..80).contains(&kept));
    Ok(())
}

fn lengths_are_64_bit<B: Backend>(dev: &B) -> Result {
    let n = (1 << 33) + 1;
    // Each of these floats is nearly the largest slice that a bin takes, so the carries are used.
    let found = dev.reduce(n, (Count, Max, ReproducibleSum), kernel!([], |i| (true, i, 31.0)))?;
    assert_eq!(found, (n, n - 1, 31.0 * n as f64));

    let n = (1 << 32) + 5;
    let mut x = Array::<u8, _>::zeros(dev, n)?;
    dev.for_each(n, kernel!([&mut x], |i| x[i] += 1 + (i >> 32) as u8))?;
    assert_eq!(dev.reduce(n, Sum, kernel!([&x], |i| x[i]))?, n as u64 + 5);
    Ok(())
}

fn long_reproducible_sums_match_the_host<B: Backend>(dev: &B) -> Result {
    let mut random = fastrand::Rng::with_seed(1);
    let values: Vec<_> =
        (0..20_000_003).map(|_| (random.f64() - 0.5) * 2_f64.powi(random.i32(-90..90))).collect();
    for len in [100_001, 1_000_000, 3_333_333, values.len()] {
        let expected = of(&Host::new()?, ReproducibleSum, &values[..len])?;
        assert_eq!(of(dev, ReproducibleSum, &values[..len])?, expected);
    }
    Ok(())
}
