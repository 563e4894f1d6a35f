//! Sums whose bits do not depend on the order of their terms.

use aureole_backend_host::Host;
use num_bigint::BigInt;
use num_traits::{Float, Signed};
use proptest::{
    collection::vec,
    prelude::{any, prop_oneof},
};

use crate::{Result, Tests, for_all, named, prelude::*, reduce::of};

pub fn tests<B: Backend>() -> Tests<B> {
    named![
        reproducible_sums_have_their_known_answers,
        reproducible_sums_are_accurate_in_any_order,
        a_reproducible_sum_may_meet_its_largest_value_late,
        reproducible_totals_carry,
    ]
}

/// Too slow for a simulator.
pub fn large_tests<B: Backend>() -> Tests<B> {
    named![long_reproducible_sums_match_the_host]
}

/// The sum, which is the same if the values come three at a time.
fn sum_of<B: Backend>(dev: &B, values: &[f64]) -> Result<f64> {
    let (sum, padded) = (of(dev, ReproducibleSum, values)?, [values, &[0.0; 2]].concat());
    assert_eq!(of(dev, ReproducibleTerms, padded.as_chunks::<3>().0)?.to_bits(), sum.to_bits());
    Ok(sum)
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
                assert_eq!(sum_of(dev, &values)?.to_bits(), expected.to_bits());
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
        let sum = sum_of(dev, &values)?;

        let error = (exactly(sum) - values.iter().copied().map(exactly).sum::<BigInt>()).abs();
        let largest = values.iter().map(|&v| exactly(v).abs()).max().unwrap();
        let ulp = exactly(sum.abs().next_up()) - exactly(sum.abs());
        assert!(error <= ulp + ((largest * values.len()) >> 80));

        fastrand::Rng::with_seed(highest).shuffle(&mut values);
        assert_eq!(sum_of(dev, &values)?.to_bits(), sum.to_bits());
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
        let late = sum_of(dev, &values)?;
        kept += usize::from(late != 0.0);
        values.reverse();
        assert_eq!(sum_of(dev, &values)?, late, "2^{exponent}");
    }
    assert!((1..80).contains(&kept));
    Ok(())
}

/// Each value is nearly the largest slice that a bin takes, so that a part of them overflows a low word.
fn reproducible_totals_carry<B: Backend>(dev: &B) -> Result {
    const LEN: usize = 400_000;
    for value in [31.0, -31.0] {
        assert_eq!(sum_of(dev, &vec![value; LEN])?, value * LEN as f64);
    }
    Ok(())
}

fn long_reproducible_sums_match_the_host<B: Backend>(dev: &B) -> Result {
    let mut random = fastrand::Rng::with_seed(1);
    let values: Vec<_> =
        (0..20_000_003).map(|_| (random.f64() - 0.5) * 2_f64.powi(random.i32(-90..90))).collect();
    for len in [100_001, 1_000_000, 3_333_333, values.len()] {
        let expected = of(&Host::new()?, ReproducibleSum, &values[..len])?;
        assert_eq!(sum_of(dev, &values[..len])?, expected);
    }
    Ok(())
}
