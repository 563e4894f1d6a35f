//! Partition, select and scan.

use std::hint::black_box;

use aureole::prelude::*;
use rayon::{iter::Either, prelude::*};

use crate::{
    cases::{Bench, Cases, Run, Sizes},
    item::{Item, Triple},
};

pub fn cases<B: Backend>(Sizes { all, some }: &Sizes) -> Cases<B> {
    let mut cases: Cases<B> = Vec::new();
    macro_rules! add {
        ($run:ident $name:expr; $($suffix:literal $item:ident $sizes:ident),*) => {
            $(cases.push((concat!($name, $suffix), $run::<B, $item> as Run<B>, $sizes.clone()));)*
        };
    }
    macro_rules! add_all {
        ($($run:ident $name:literal),*) => {$(
            add!($run $name; "/i32" i32 all, "/f64" f64 all, "/struct" Triple some);
            add!($run $name; "-1%/i32" i32 some, "-1%/f64" f64 some, "-1%/struct" Triple some);
            add!($run $name; "-99%/i32" i32 some, "-99%/f64" f64 some, "-99%/struct" Triple some);
        )*};
    }
    add_all!(partition2 "partition2", partition3 "partition3", select "select");
    add!(partition2 "partition2"; "-into/i32" i32 some);
    add!(other_select "select"; "-index/i32" i32 some, "-flagged/f64" f64 some, "-in-place/i32" i32 some);
    add!(scan "scan"; "/i32" i32 all, "/f64" f64 all, "/struct" Triple some, "-kernel/i32" i32 some);
    cases
}

/// The items that a case selects, in a hundred.
fn percent(case: &str) -> i32 {
    case.split(['-', '%']).find_map(|word| word.parse().ok()).unwrap_or(50)
}

fn outputs<T: Element, B: Backend, const N: usize>(like: &Array<T, B>) -> [Array<T, B>; N] {
    [(); N].map(|()| Array::zeros(like.backend(), like.len()).unwrap())
}

fn filtered<T: Item>(items: &[T], test: impl Fn(T) -> bool + Sync) -> Vec<T> {
    items.par_iter().copied().filter(|&item| test(item)).collect()
}

#[track_caller]
fn assert_starts<T: Element + PartialEq>(output: &Array<T, impl Backend>, expected: &[T]) {
    // Through a mapped slice, so that the array gets no pinned side.
    let mut found: Vec<T> = expected.par_iter().rev().copied().collect();
    MemoryMap::scope(output.backend(), |map| {
        map.write(&mut found)?.copy_from(output.slice(..expected.len())?)
    })
    .unwrap();
    assert!(found == expected, "the output is wrong");
}

/// Times `ours` against each C++ peer, which must give the same count and first output.
fn against_peers<B: Backend, T: Item>(
    bench: &mut Bench<'_, B>,
    [case, algorithm]: [&'static str; 2],
    [items, first]: [&[T]; 2],
    mut ours: impl FnMut() -> usize,
) {
    for (peer, theirs) in bench.peers_of(algorithm, items) {
        assert!(theirs.run() == ours() as f64 && theirs.wrote(first), "{peer} disagrees");
        bench.compare(case, peer, &mut ours, || theirs.run());
    }
}

/// A plain loop that sends each item to one of some vectors, or to none.
fn serially<T: Item, const N: usize>(items: &[T], part: impl Fn(T) -> usize) -> impl FnMut() {
    let mut parts = [(); N].map(|()| Vec::new());
    move || {
        parts.iter_mut().for_each(Vec::clear);
        for &item in items {
            match part(item) {
                0 => parts[0].push(item),
                1 if N > 1 => parts[1 % N].push(item),
                _ if N > 2 => parts[2 % N].push(item),
                _ => {}
            }
        }
        black_box(&parts);
    }
}

fn partition2<B: Backend, T: Item>(bench: &mut Bench<'_, B>, case: &'static str) {
    let ((values, x), dev) = (bench.items::<T>(percent(case)), bench.dev);
    let ([mut high, mut rest], expected) = (outputs(&x), filtered(&values, T::is_high));
    let is_into = case.contains("into");
    let mut ours = |high: &mut Array<T, B>| match is_into {
        true => dev.partition_into(&x, high, T::high()).unwrap(),
        false => dev.partition(&x, high, &mut rest, T::high()).unwrap(),
    };
    assert_eq!(ours(&mut high), expected.len());
    assert_starts(&high, &expected);

    against_peers(bench, [case, "partition2"], [&values, &expected], || ours(&mut high));
    let rayon = || values.par_iter().partition::<Vec<T>, Vec<T>, _>(|item| item.is_high());
    let serial = serially::<T, 2>(&values, |item| usize::from(!item.is_high()));
    bench.compare_in_rust(case, || ours(&mut high), Some(rayon), serial);
}

fn partition3<B: Backend, T: Item>(bench: &mut Bench<'_, B>, case: &'static str) {
    let ((values, x), dev) = (bench.items::<T>(percent(case)), bench.dev);
    let ([mut high, mut low, mut rest], expected) = (outputs(&x), filtered(&values, T::is_high));
    let mut ours = |high: &mut Array<T, B>| {
        dev.partition3(&x, high, &mut low, &mut rest, T::high(), T::low()).unwrap()
    };
    assert_eq!(
        ours(&mut high),
        [expected.len(), values.par_iter().filter(|item| item.is_low()).count()]
    );
    assert_starts(&high, &expected);

    against_peers(bench, [case, "partition3"], [&values, &expected], || ours(&mut high)[0]);
    let side = |&item: &T| match item.is_high() {
        true => Either::Left(item),
        false => {
            Either::Right(if item.is_low() { Either::Left(item) } else { Either::Right(item) })
        }
    };
    let rayon = || values.par_iter().partition_map::<Vec<T>, (Vec<T>, Vec<T>), _, _, _>(side);
    let serial =
        serially::<T, 3>(
            &values,
            |item| if item.is_high() { 0 } else { 2 - usize::from(item.is_low()) },
        );
    bench.compare_in_rust(case, || ours(&mut high), Some(rayon), serial);
}

fn select<B: Backend, T: Item>(bench: &mut Bench<'_, B>, case: &'static str) {
    let ((values, x), dev) = (bench.items::<T>(percent(case)), bench.dev);
    let ([mut high], expected) = (outputs(&x), filtered(&values, T::is_high));
    let ours = |high: &mut Array<T, B>| dev.select(&x, high, T::high()).unwrap();
    assert_eq!(ours(&mut high), expected.len());
    assert_starts(&high, &expected);

    against_peers(bench, [case, "select"], [&values, &expected], || ours(&mut high));
    let serial = serially::<T, 1>(&values, |item| usize::from(!item.is_high()));
    bench.compare_in_rust(case, || ours(&mut high), Some(|| filtered(&values, T::is_high)), serial);
}

/// A select by index, by flags or in place. The last is repeated, so both sides soon keep every item.
fn other_select<B: Backend, T: Item + Number>(bench: &mut Bench<'_, B>, case: &'static str) {
    let ((values, mut x), dev, n) = (bench.items::<T>(50), bench.dev, bench.n);
    let (algorithm, expected) = (case.split('/').next().unwrap(), filtered(&values, T::is_high));
    let ([mut high], mut indices) = (outputs(&x), Array::zeros(dev, n).unwrap());
    let mut flags = Array::zeros(dev, n).unwrap();
    dev.for_each(n, kernel!([&x, &mut flags], |i| flags[i] = x[i] > T::zero())).unwrap();
    let mut ours = || match algorithm {
        "select-index" => {
            dev.select_by_index(n, &mut indices, kernel!([&x], |i| x[i] > T::zero())).unwrap()
        }
        "select-flagged" => dev.select_flagged(&x, &flags, &mut high).unwrap(),
        _ => dev.select_in_place(&mut x, T::high()).unwrap(),
    };
    assert_eq!(ours(), expected.len());
    for (peer, theirs) in bench.peers_of(algorithm, &values) {
        assert_eq!(theirs.run(), expected.len() as f64);
        bench.compare(case, peer, &mut ours, || theirs.run());
    }
    let serial = serially::<T, 1>(&values, |item| usize::from(!item.is_high()));
    bench.compare_in_rust(case, ours, Some(|| filtered(&values, T::is_high)), serial);
}

fn scan<B: Backend, T: Item>(bench: &mut Bench<'_, B>, case: &'static str) {
    let ((values, x), dev) = (bench.items::<T>(50), bench.dev);
    let ([mut totals], mut expected) =
        (outputs(&x), Vec::from_par_iter(values.par_iter().copied()));
    let serial = |totals: &mut [T]| {
        let mut total = T::default();
        for (result, &item) in totals.iter_mut().zip(&values) {
            total = total + item;
            *result = total;
        }
    };
    let is_kernel = case.contains("kernel");
    let ours = |totals: &mut Array<T, B>| match is_kernel {
        true => dev.inclusive_scan((x.len(), kernel!([&x], |i| x[i])), totals, T::sum()).unwrap(),
        false => dev.inclusive_scan(&x, totals, T::sum()).unwrap(),
    };
    serial(&mut expected);
    assert_eq!(Some(&ours(&mut totals)), expected.last());
    assert_starts(&totals, &expected);

    for (peer, theirs) in bench.peers_of("scan", &values) {
        theirs.run();
        assert!(theirs.wrote(&expected), "{peer} disagrees");
        bench.compare(case, peer, || ours(&mut totals), || theirs.run());
    }
    bench.compare_in_rust(
        case,
        || ours(&mut totals),
        None::<fn()>,
        || serial(black_box(&mut expected)),
    );
}
