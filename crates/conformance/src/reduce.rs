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
        a_reduction_can_write,
        float_sums_repeat,
        reproducible_sums_have_their_known_answers,
        reproducible_sums_are_accurate_in_any_order,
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
    for len in edge_lengths().filter(|&len| len > 0) {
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

fn lengths_are_64_bit<B: Backend>(dev: &B) -> Result {
    let n = (1 << 33) + 1;
    // Each of these floats is nearly the largest slice that a bin takes, so the carries are used.
    let found = dev.reduce(n, (Sum, Max, ReproducibleSum), kernel!([], |i| (1_u8, i, 31.0)))?;
    assert_eq!(found, (n as u64, n - 1, 31.0 * n as f64));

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
