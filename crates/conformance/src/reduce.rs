//! Reductions.

use aureole_backend_host::Host;

use crate::{Result, Tests, edge_lengths, named, prelude::*};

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
        kernels_that_loop_are_reduced,
        float_sums_repeat,
    ]
}

/// Too slow for a simulator.
pub fn large_tests<B: Backend>() -> Tests<B> {
    named![lengths_are_64_bit]
}

pub(crate) fn of<B: Backend, T: Element, R: Reducer<T>>(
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

/// Such a kernel's indices are shared out in another way.
fn kernels_that_loop_are_reduced<B: Backend>(dev: &B) -> Result {
    let compose = kernel!([], |a: [u64; 2], b: [u64; 2]| [a[0] * b[0], a[1] * b[0] + b[1]]);
    for len in edge_lengths() {
        let mut visits = Array::<u8, _>::zeros(dev, len)?;
        let triangle = kernel!([&mut visits], |i| {
            let mut sum = 0;
            for k in 0..i as u64 % 5 + 1 {
                sum += k;
            }
            visits[i] += 1;
            [3, sum]
        });
        let triangles = (0..len as u64).map(|i| [3, i % 5 * (i % 5 + 1) / 2]);
        let expected = triangles.fold([1, 0], |a, b| compose.apply((a, b)));
        assert_eq!(dev.reduce(len, Operator::new([1, 0], compose), triangle)?, expected);
        assert_eq!(visits.host()?, vec![1; len]);

        let ones = kernel!([], |i| {
            let (mut rest, mut ones) = (i, 0);
            while rest > 0 {
                rest &= rest - 1;
                ones += 1;
            }
            (ones, f64::from(ones))
        });
        let sum: u32 = (0..len).map(usize::count_ones).sum();
        assert_eq!(
            dev.reduce(len, (Sum, ReproducibleSum), ones)?,
            (i64::from(sum), f64::from(sum))
        );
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
