//! Reductions, whole and in segments.

use std::{array, hint::black_box};

use aureole::prelude::*;
use rayon::prelude::*;

use crate::{
    cases::{Bench, CHUNK, Cases, Sizes},
    item::{Item, Triple, triple_sum},
};

pub fn cases<B: Backend>(Sizes { all, some }: &Sizes) -> Cases<B> {
    vec![
        ("sum/i32", sum::<B, i32>, all.clone()),
        ("sum/f64", sum::<B, f64>, all.clone()),
        ("sum/struct", sum::<B, Triple>, some.clone()),
        ("sum-in-order/struct", ordered_sum, some.clone()),
        ("sum-later/f64", deferred_sum, some.clone()),
        ("sum-stored/f64", deferred_sum, some.clone()),
        ("sum-min-max/f64", sum_min_max, all.clone()),
        ("sum-reproducible/f64", reproducible_sum, all.clone()),
        ("min/i32", extreme::<B, i32>, some.clone()),
        ("min/f64", extreme::<B, f64>, all.clone()),
        ("max/i32", extreme::<B, i32>, some.clone()),
        ("max/f64", extreme::<B, f64>, some.clone()),
        ("argmax/i32", extreme::<B, i32>, some.clone()),
        ("argmax/f64", extreme::<B, f64>, some.clone()),
        ("segments-of-10/f64", segments, some.clone()),
        ("segments-of-200/f64", segments, some.clone()),
        ("segments-of-5000/f64", segments, some.clone()),
        ("segments-one-huge/f64", segments, some.clone()),
    ]
}

/// Rust does not reorder floats, so a peer is given independent lanes by hand.
fn in_lanes<T: Copy, S: Copy>(
    items: &[T],
    nothing: S,
    lift: impl Fn(T) -> S,
    merge: impl Fn(S, S) -> S,
) -> S {
    let (rows, rest) = items.as_chunks::<16>();
    let add = |lanes: [S; 16], row: &[T; 16]| array::from_fn(|k| merge(lanes[k], lift(row[k])));
    let lanes = rows.iter().fold([nothing; 16], add);
    lanes.into_iter().chain(rest.iter().map(|&item| lift(item))).fold(nothing, &merge)
}

fn plain_sum<T: Item, B: Backend>(x: &Array<T, B>) -> T::Wide {
    x.backend().reduce(x.len(), T::sum(), kernel!([&x], |i| x[i])).unwrap()
}

fn sum<B: Backend, T: Item>(bench: &mut Bench<'_, B>, case: &'static str) {
    let ((values, x), zero) = (bench.items::<T>(50), T::Wide::default());
    let of_chunk = |chunk: &[T]| in_lanes(chunk, zero, T::Wide::from, |a, b| a + b);
    let rayon = || values.par_chunks(CHUNK).map(of_chunk).reduce(|| zero, |a, b| a + b);
    assert_eq!(plain_sum(&x), rayon());
    for (peer, theirs) in bench.peers_of("sum", &values) {
        assert_eq!(plain_sum(&x).key(), theirs.run());
        bench.compare(case, peer, || plain_sum(&x), || theirs.run());
    }
    let serial = || black_box(&values).iter().fold(zero, |sum, &item| sum + item.into());
    bench.compare_in_rust(case, || plain_sum(&x), Some(rayon), serial);
}

/// No peer takes an operator that does not commute.
fn ordered_sum<B: Backend>(bench: &mut Bench<'_, B>, case: &'static str) {
    let (_, x) = bench.items::<Triple>(50);
    let ours = || x.reduce_with(triple_sum()).unwrap();
    assert_eq!(ours(), plain_sum(&x));
    bench.compare(case, "our-sum", ours, || plain_sum(&x));
}

/// A sum that is waited for later, or that is left on the device and only waited out.
fn deferred_sum<B: Backend>(bench: &mut Bench<'_, B>, case: &'static str) {
    let ((values, x), dev) = (bench.items::<f64>(50), bench.dev);
    let (mut stored, items) = (Scalar::new(dev, 0.0).unwrap(), || kernel!([&x], |i| x[i]));
    let later = || dev.later().reduce(x.len(), Sum, items()).unwrap().wait().unwrap();
    let store = |stored: &mut Scalar<f64, B>| {
        dev.storing(stored).reduce(x.len(), Sum, items()).and_then(|()| dev.synchronize()).unwrap();
    };
    store(&mut stored);
    for (peer, theirs) in bench.open("sum/f64", &["openmp"], &["cub-mapped"], &values) {
        assert_eq!([later(), stored.get().unwrap()], [theirs.run(); 2]);
        match case {
            "sum-later/f64" => bench.compare(case, peer, later, || theirs.run()),
            _ => bench.compare(case, peer, || store(&mut stored), || theirs.run()),
        }
    }
}

fn sum_min_max<B: Backend>(bench: &mut Bench<'_, B>, case: &'static str) {
    let ((_, x), dev) = (bench.random(fastrand::Rng::f64), bench.dev);
    let ours =
        || dev.reduce(x.len(), (Sum, Min, Max), kernel!([&x], |i| (x[i], x[i], x[i]))).unwrap();
    assert_eq!(ours(), (plain_sum(&x), x.min().unwrap(), x.max().unwrap()));
    bench.compare(case, "our-sum", ours, || plain_sum(&x));
}

fn reproducible_sum<B: Backend>(bench: &mut Bench<'_, B>, case: &'static str) {
    let (_, x) = bench.random(fastrand::Rng::f64);
    let ours = || x.reproducible_sum().unwrap();
    assert!((ours() / plain_sum(&x) - 1.0).abs() < 1e-9);
    bench.compare(case, "our-sum", ours, || plain_sum(&x));
}

/// The best item of a chunk, given the chunk's first index, and its own index if that is wanted.
type OfChunk<'a, T> = &'a (dyn Fn(&[T], usize) -> (T, usize) + Sync);

/// `min`, `max` or `argmax`.
fn extreme<B: Backend, T: Item + Number>(bench: &mut Bench<'_, B>, case: &'static str) {
    let (values, x) = bench.random(|random| T::new(random.i32(..)));
    let mut against = |ours: &dyn Fn() -> f64,
                       of_slice: OfChunk<'_, T>,
                       serial: &dyn Fn() -> f64| {
        let (is_min, is_arg) = (case.starts_with("min"), case.starts_with("arg"));
        let better =
            |a: (T, usize), b: (T, usize)| if (b.0 < a.0) == is_min && b.0 != a.0 { b } else { a };
        let rayon = || {
            let chunks =
                values.par_chunks(CHUNK).enumerate().map(|(k, chunk)| of_slice(chunk, k * CHUNK));
            let (value, index) = chunks.reduce_with(better).unwrap();
            if is_arg { index as f64 } else { value.key() }
        };
        assert_eq!([ours(), serial()], [rayon(); 2]);
        for (peer, theirs) in bench.peers_of(case.split('/').next().unwrap(), &values) {
            assert_eq!(ours(), theirs.run());
            bench.compare(case, peer, ours, || theirs.run());
        }
        bench.compare_in_rust(case, ours, Some(rayon), serial);
    };
    let (lesser, greater) =
        (|a: T, b: T| if b < a { b } else { a }, |a: T, b: T| if b > a { b } else { a });
    let first_greatest = |items: &[T], first: usize| {
        let pairs = items.iter().copied().zip(first..);
        pairs.reduce(|a, b| if b.0 > a.0 { b } else { a }).unwrap()
    };
    match &case[..3] {
        "min" => against(
            &|| x.min().unwrap().key(),
            &|chunk, _| (in_lanes(chunk, T::HIGHEST, |v| v, lesser), 0),
            &|| black_box(&values).iter().copied().fold(T::HIGHEST, lesser).key(),
        ),
        "max" => against(
            &|| x.max().unwrap().key(),
            &|chunk, _| (in_lanes(chunk, T::LOWEST, |v| v, greater), 0),
            &|| black_box(&values).iter().copied().fold(T::LOWEST, greater).key(),
        ),
        _ => against(&|| x.arg_max().unwrap().unwrap().1 as f64, &first_greatest, &|| {
            first_greatest(black_box(&values), 0).1 as f64
        }),
    }
}

/// Segments of random sizes with a mean; or half of the items in one, among others of a few.
fn segments<B: Backend>(bench: &mut Bench<'_, B>, case: &'static str) {
    let ((values, x), dev, n) = (bench.items::<f64>(50), bench.dev, bench.n as i32);
    let mean: Option<i32> = case.split(['-', '/']).nth(2).and_then(|word| word.parse().ok());
    let (mut random, mut offsets) = (fastrand::Rng::with_seed(1), vec![0]);
    while let Some(&last) = offsets.last().filter(|&&last| last < n) {
        let is_huge = mean.is_none() && (n / 4..n / 2).contains(&last);
        offsets
            .push(n.min(last + if is_huge { n / 2 } else { random.i32(1..2 * mean.unwrap_or(4)) }));
    }
    let (ends, count) = (Array::from_slice(dev, &offsets).unwrap(), offsets.len() - 1);
    let (mut sums, mut expected) = (Array::zeros(dev, count).unwrap(), vec![0.0; count]);
    let ours = |sums: &mut Array<f64, B>| {
        dev.reduce_segments(&x, &ends, sums, Sum).and_then(|()| dev.synchronize()).unwrap();
    };
    let of_segment = |(sum, ends): (&mut f64, &[i32])| {
        *sum = match &values[ends[0] as usize..ends[1] as usize] {
            short if short.len() < 32 => short.iter().sum(),
            long => in_lanes(long, 0.0, |v| v, |a, b| a + b),
        };
    };
    let rayon =
        |sums: &mut [f64]| sums.par_iter_mut().zip(offsets.par_windows(2)).for_each(of_segment);
    rayon(&mut expected);
    ours(&mut sums);
    assert!(sums.host().unwrap() == expected);

    let addresses = [values.len(), count, values.as_ptr().addr(), offsets.as_ptr().addr()];
    for (peer, theirs) in bench.open("segments", &[], &["cub"], &addresses) {
        theirs.run();
        assert!(theirs.wrote(&expected));
        bench.compare(case, peer, || ours(&mut sums), || theirs.run());
    }
    let mut other = expected.clone();
    let serial = || other.iter_mut().zip(offsets.windows(2)).for_each(of_segment);
    bench.compare_in_rust(case, || ours(&mut sums), Some(|| rayon(&mut expected)), serial);
}
