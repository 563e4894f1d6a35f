//! The cases. Each checks that both sides give the same answer before it times them.

use aureole::prelude::*;
use rayon::prelude::*;

use crate::{
    kernels, memory,
    peer::{Case, Peers},
    reductions, sweeps,
    table::{SMALL, Table},
};

/// Items that a Rayon task takes at a time.
pub const CHUNK: usize = 1 << 14;

/// One size of the cases on one backend.
pub struct Bench<'a, B> {
    pub dev: &'a B,
    pub backend: &'static str,
    pub peers: Option<&'a Peers>,
    pub table: &'a mut Table,
    pub n: usize,
}

pub type Run<B> = fn(&mut Bench<'_, B>, &'static str);

pub type Cases<B> = Vec<(&'static str, Run<B>, Vec<usize>)>;

/// The sizes of a main case, and those of a variant.
pub struct Sizes {
    pub all: Vec<usize>,
    pub some: Vec<usize>,
}

/// The cases of a backend, each with its sizes.
pub fn all<B: Backend>(large: usize) -> Cases<B> {
    // The sizes that are not powers of two count in no mean.
    let mut sizes: Vec<_> =
        SMALL.map(|power| 1 << power).chain([1000, 777_777, 12_345_678, large]).collect();
    sizes.sort_unstable();
    let sizes = Sizes { all: sizes, some: vec![1000, 50_001, 777_777, 12_345_678, large] };
    let mut cases = reductions::cases::<B>(&sizes);
    cases.extend(sweeps::cases::<B>(&sizes));
    cases
        .extend([("copy/f64", copy as _, sizes.all.clone()), ("triad/f64", triad as _, sizes.all)]);
    cases.push((
        "stencil/f64",
        kernels::stencil,
        [10_usize, 50, 127, 400].map(|side| side.pow(3)).into(),
    ));
    for case in ["clone/f64", "copy-from/f64", "fill/f64"] {
        cases.push((case, memory::whole_array, sizes.some.clone()));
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
    pub fn is_host(&self) -> bool {
        self.backend == "host"
    }

    /// The same items on the host and in an array.
    pub fn random<T: Element>(
        &self,
        item: impl Fn(&mut fastrand::Rng) -> T + Sync,
    ) -> (Vec<T>, Array<T, B>) {
        let make = || {
            let seeded =
                |i| item(&mut fastrand::Rng::with_seed(fastrand::Rng::with_seed(i as u64).u64(..)));
            (self.n..2 * self.n).into_par_iter().map(seeded).collect()
        };
        (make(), Array::from_vec(self.dev, make()).unwrap())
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
        names
            .iter()
            .filter_map(|&peer| Some((peer, self.peers?.open(case, peer, input)?)))
            .collect()
    }

    /// Compares with Rust on the host: `parallel` at every size, and `serial` at the smallest.
    pub fn compare_in_rust<X, Y, Z>(
        &mut self,
        case: &'static str,
        mut ours: impl FnMut() -> X,
        parallel: Option<impl FnMut() -> Y>,
        serial: impl FnMut() -> Z,
    ) {
        if let Some(parallel) = parallel.filter(|_| self.is_host()) {
            self.compare(case, "rayon", &mut ours, parallel);
        }
        if self.is_host() && self.n <= 1000 {
            self.compare(case, "serial", ours, serial);
        }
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
