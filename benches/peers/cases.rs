//! The cases. Each checks that both sides give the same answer before it times them.

use aureole::prelude::*;
use rayon::prelude::*;

use crate::{
    kernels, memory,
    peer::{Case, Peers},
    table::{SMALL, Table},
};

/// Items that a Rayon task takes at a time.
const CHUNK: usize = 1 << 14;

/// One size of the cases on one backend.
pub struct Bench<'a, B> {
    pub dev: &'a B,
    pub backend: &'static str,
    pub peers: Option<&'a Peers>,
    pub table: &'a mut Table,
    pub n: usize,
}

pub type Run<B> = fn(&mut Bench<'_, B>, &'static str);

/// The cases of a backend, each with its sizes.
pub fn all<B: Backend>(large: usize) -> Vec<(&'static str, Run<B>, Vec<usize>)> {
    // The sizes that are not powers of two count in no mean.
    let mut sizes: Vec<_> =
        SMALL.map(|power| 1 << power).chain([1000, 777_777, 12_345_678, large]).collect();
    sizes.sort_unstable();
    let on_arrays: [(_, Run<B>); 7] = [
        ("sum/f64", sum),
        ("sum-min-max/f64", sum_min_max),
        ("sum-reproducible/f64", reproducible_sum),
        ("partition2/i32", |bench, case| partition(bench, case, |random| random.i32(..))),
        ("partition2/f64", |bench, case| partition(bench, case, |random| random.f64() - 0.5)),
        ("copy/f64", copy),
        ("triad/f64", triad),
    ];
    let mut cases = Vec::from(on_arrays.map(|(case, run)| (case, run, sizes.clone())));
    cases.push((
        "stencil/f64",
        kernels::stencil,
        [10_usize, 50, 127, 400].map(|side| side.pow(3)).into(),
    ));
    for case in ["clone/f64", "copy-from/f64", "fill/f64"] {
        cases.push((case, memory::whole_array, vec![1000, 50_000, 777_777, 12_345_678, large]));
    }
    if B::UNIFIED {
        cases.push(("launch", memory::overhead, vec![1000]));
    } else {
        for case in ["upload/f64", "download/f64", "upload-mapped/f64", "download-mapped/f64"] {
            cases.push((case, memory::mirror, vec![1000, 1 << 19, 12_345_678, 1 << 26]));
        }
        cases.push(("allocate/f64", memory::allocate, vec![1000, 1 << 20]));
        cases.push(("spmv/f64", kernels::sparse_product, vec![1000, 1 << 17, 777_777, 1 << 23]));
        cases.push(("launch", kernels::launch, vec![1, 100]));
        cases.push(("replay", kernels::launch, vec![3, 10, 100]));
    }
    cases
}

impl<B: Backend> Bench<'_, B> {
    fn is_host(&self) -> bool {
        self.backend == "host"
    }

    pub fn random<T: Element>(&self, item: fn(&mut fastrand::Rng) -> T) -> (Vec<T>, Array<T, B>) {
        let mut random = fastrand::Rng::with_seed(self.n as u64);
        let values: Vec<_> = (0..self.n).map(|_| item(&mut random)).collect();
        (values.clone(), Array::from_vec(self.dev, values).unwrap())
    }

    /// The C++ peers of a case that this backend has.
    pub fn open<T: Element>(
        &self,
        case: &str,
        on_host: &[&'static str],
        on_cuda: &[&'static str],
        input: &[T],
    ) -> Vec<(&'static str, Case)> {
        let names = if self.is_host() { on_host } else { on_cuda };
        names.iter().filter_map(|&peer| Some((peer, self.peers?.open(case, peer, input)))).collect()
    }

    pub fn compare<X, Y>(
        &mut self,
        case: &'static str,
        peer: &'static str,
        ours: impl FnMut() -> X,
        theirs: impl FnMut() -> Y,
    ) {
        self.table.compare([case, self.backend, peer], self.n, ours, theirs);
    }
}

fn assert_close(a: f64, b: f64) {
    assert!((a - b).abs() <= 1e-9 * b.abs(), "the two sides disagree: {a} and {b}");
}

fn plain_sum<B: Backend>(x: &Array<f64, B>) -> f64 {
    x.backend().reduce(x.len(), Sum, kernel!([&x], |i| x[i])).unwrap()
}

fn sum<B: Backend>(bench: &mut Bench<'_, B>, case: &'static str) {
    let (values, x) = bench.random(fastrand::Rng::f64);
    assert_close(plain_sum(&x), values.iter().sum());
    for (peer, theirs) in bench.open(case, &["tbb"], &["cub", "cub-mapped", "cub-polled"], &values)
    {
        assert_close(plain_sum(&x), theirs.run());
        bench.compare(case, peer, || plain_sum(&x), || theirs.run());
    }
    if bench.is_host() {
        // Rust does not reorder a float sum, so the peer is given independent lanes by hand.
        let in_lanes = |chunk: &[f64]| {
            let (rows, rest) = chunk.as_chunks::<16>();
            let add =
                |lanes: [f64; 16], row: &[f64; 16]| std::array::from_fn(|k| lanes[k] + row[k]);
            rows.iter().fold([0.0; 16], add).iter().chain(rest).sum::<f64>()
        };
        let theirs = || values.par_chunks(CHUNK).map(in_lanes).sum::<f64>();
        assert_close(plain_sum(&x), theirs());
        bench.compare(case, "rayon", || plain_sum(&x), theirs);
    }
}

fn sum_min_max<B: Backend>(bench: &mut Bench<'_, B>, case: &'static str) {
    let ((values, x), dev) = (bench.random(fastrand::Rng::f64), bench.dev);
    let ours =
        || dev.reduce(x.len(), (Sum, Min, Max), kernel!([&x], |i| (x[i], x[i], x[i]))).unwrap();
    let fold = |pick| values.iter().copied().reduce(pick).unwrap();
    let (sum, least, greatest) = ours();
    assert_close(sum, plain_sum(&x));
    assert_eq!([least, greatest], [f64::min, f64::max].map(fold));
    bench.compare(case, "our-sum", ours, || plain_sum(&x));
}

fn reproducible_sum<B: Backend>(bench: &mut Bench<'_, B>, case: &'static str) {
    let ((_, x), dev) = (bench.random(fastrand::Rng::f64), bench.dev);
    let ours = || dev.reduce(x.len(), ReproducibleSum, kernel!([&x], |i| x[i])).unwrap();
    assert_close(ours(), plain_sum(&x));
    bench.compare(case, "our-sum", ours, || plain_sum(&x));
}

fn partition<B: Backend, T: Number>(
    bench: &mut Bench<'_, B>,
    case: &'static str,
    item: fn(&mut fastrand::Rng) -> T,
) {
    let ((values, x), dev) = (bench.random(item), bench.dev);
    let [mut selected, mut rejected] = [(); 2].map(|()| Array::zeros(dev, x.len()).unwrap());
    let mut ours = |selected: &mut Array<T, B>| {
        dev.partition(&x, selected, &mut rejected, kernel!([], |v: T| v > T::zero())).unwrap()
    };
    let rayon = || values.par_iter().partition::<Vec<T>, Vec<T>, _>(|&&v| v > T::zero());
    let expected = rayon().0;
    let count = ours(&mut selected);
    assert!(selected.host().unwrap()[..count] == expected);

    for (peer, theirs) in bench.open(case, &["tbb"], &["cub"], &values) {
        assert!(theirs.run() == count as f64 && theirs.wrote(&expected));
        bench.compare(case, peer, || ours(&mut selected), || theirs.run());
    }
    if bench.is_host() {
        bench.compare(case, "rayon", || ours(&mut selected), rayon);
    }
}

fn copy<B: Backend>(bench: &mut Bench<'_, B>, case: &'static str) {
    elementwise(bench, case, "memcpy", <[f64]>::copy_from_slice, |x, y| {
        x.backend().for_each(x.len(), kernel!([&x, &mut y], |i| y[i] = x[i])).unwrap();
    });
}

fn triad<B: Backend>(bench: &mut Bench<'_, B>, case: &'static str) {
    let by_hand = |y: &mut [f64], x: &[f64]| y.iter_mut().zip(x).for_each(|(y, x)| *y += 0.5 * x);
    elementwise(bench, case, "cuda", by_hand, |x, y| {
        x.backend().for_each(x.len(), kernel!([&x, &mut y], |i| y[i] += 0.5 * x[i])).unwrap();
    });
}

/// A loop from `x` to `y`, against a GPU peer or against Rayon over chunks.
fn elementwise<B: Backend>(
    bench: &mut Bench<'_, B>,
    case: &'static str,
    cuda_peer: &'static str,
    by_hand: impl Fn(&mut [f64], &[f64]) + Sync,
    launch: impl Fn(&Array<f64, B>, &mut Array<f64, B>),
) {
    let ((values, x), dev) = (bench.random(fastrand::Rng::f64), bench.dev);
    let (mut y, mut expected) = (Array::zeros(dev, x.len()).unwrap(), vec![0.0; x.len()]);
    let rayon = |y: &mut [f64]| {
        y.par_chunks_mut(CHUNK).zip(values.par_chunks(CHUNK)).for_each(|(y, x)| by_hand(y, x));
    };
    let ours = |y: &mut Array<f64, B>| {
        launch(&x, y);
        dev.synchronize().unwrap();
    };
    rayon(&mut expected);
    ours(&mut y);
    assert!(y.host().unwrap() == expected);

    for (peer, theirs) in bench.open(case, &[], &[cuda_peer], &values) {
        theirs.run();
        assert!(theirs.wrote(&expected));
        bench.compare(case, peer, || ours(&mut y), || theirs.run());
    }
    if bench.is_host() {
        bench.compare(case, "rayon", || ours(&mut y), || rayon(&mut expected));
    }
}
