//! Users' kernels and launches, against hand-written CUDA.

use aureole::prelude::*;
use aureole_test_support::heap_allocations;
use rayon::prelude::*;

use crate::cases::Bench;

/// `n` launches of a kernel of one thread, directly or recorded, and then a wait.
pub fn launch<B: Backend>(bench: &mut Bench<'_, B>, case: &'static str) {
    let (dev, n) = (bench.dev, bench.n);
    let mut y = Array::<f64, _>::zeros(dev, 1).unwrap();
    let mut ours = || {
        let mut all =
            || (0..n).try_for_each(|_| dev.for_each(1, kernel!([&mut y], |i| y[i] += 0.5)));
        if case.starts_with("replay") { dev.record(all) } else { all() }.unwrap();
        dev.synchronize().unwrap();
    };
    (0..3).for_each(|_| ours());
    let before = heap_allocations();
    ours();
    assert_eq!(heap_allocations(), before, "a cached launch allocates");
    for (peer, theirs) in bench.open("launch", &[], &["driver"], &vec![0.0; n]) {
        bench.compare(case, peer, &mut ours, || theirs.run());
    }
}

/// A product in sliced ELLPACK, with the pattern of a mesh: 12 to 18 entries in each of `n` rows, in
/// three bands. The kernel is the plain loop that a user would write.
pub fn sparse_product<B: Backend>(bench: &mut Bench<'_, B>, case: &'static str) {
    const HEIGHT: usize = 32;
    let (dev, n) = (bench.dev, bench.n);
    let (mut random, band) = (fastrand::Rng::with_seed(1), n.isqrt());
    let (mut starts, mut columns) = (vec![0_u32], Vec::new());
    for first in (0..n).step_by(HEIGHT) {
        for k in 0..random.usize(12..=18) {
            let near = |row| (row + n + k % 3 * band - band + k / 3 + random.usize(..4)) % n;
            columns.extend((first..first + HEIGHT).map(near).map(|column| column as u32));
        }
        starts.push(columns.len() as u32);
    }
    let [values, x] =
        [columns.len(), n].map(|len| (0..len).map(|_| random.f64()).collect::<Vec<_>>());
    let addresses = [
        n,
        columns.len(),
        starts.as_ptr().addr(),
        columns.as_ptr().addr(),
        values.as_ptr().addr(),
        x.as_ptr().addr(),
    ];
    let peers = bench.open(case, &[], &["cuda"], &addresses);

    let [starts, columns] = [starts, columns].map(|host| Array::from_vec(dev, host).unwrap());
    let [values, x, mut y] =
        [values, x, vec![0.0; n]].map(|host| Array::from_vec(dev, host).unwrap());
    let ours = |y: &mut Array<f64, B>| {
        let product = kernel!([&starts, &columns, &values, &x, &mut y], |row| {
            let (start, end) = (starts[row / HEIGHT] as usize, starts[row / HEIGHT + 1] as usize);
            let mut sum = 0.0;
            for entry in (start + row % HEIGHT..end).step_by(HEIGHT) {
                sum = values[entry].mul_add(x[columns[entry] as usize], sum);
            }
            y[row] = sum;
        });
        dev.for_each(n, product).and_then(|()| dev.synchronize()).unwrap();
    };
    for (peer, theirs) in peers {
        ours(&mut y);
        theirs.run();
        assert!(theirs.wrote(y.host().unwrap()));
        bench.compare(case, peer, || ours(&mut y), || theirs.run());
    }
}

/// A seven-point stencil inside a cube of `n` cells, through views in three dimensions.
pub fn stencil<B: Backend>(bench: &mut Bench<'_, B>, case: &'static str) {
    let ((values, u), dev) = (bench.random(fastrand::Rng::f64), bench.dev);
    let side = (u.len() as f64).cbrt().round() as usize;
    let (mut v, mut expected) = (Array::zeros(dev, u.len()).unwrap(), vec![0.0; u.len()]);
    let ours = |v: &mut Array<f64, B>| {
        let (u, mut v) = (u.shaped([side; 3]).unwrap(), v.shaped_mut([side; 3]).unwrap());
        let sum = kernel!([&u, &mut v], |[i, j, k]| {
            let along = u[[i, j, k - 1]] + u[[i, j, k]] + u[[i, j, k + 1]];
            v[[i, j, k]] =
                along + u[[i, j - 1, k]] + u[[i, j + 1, k]] + u[[i - 1, j, k]] + u[[i + 1, j, k]];
        });
        dev.for_each([(); 3].map(|()| 1..side - 1), sum).and_then(|()| dev.synchronize()).unwrap();
    };
    let rayon = |v: &mut [f64]| {
        v.par_chunks_mut(side * side).enumerate().skip(1).take(side - 2).for_each(|(i, plane)| {
            for j in 1..side - 1 {
                let row = |i, j, k| &values[(i * side + j) * side + k..][..side - 2];
                let [a, b, c] = [0, 1, 2].map(|k| row(i, j, k));
                let [d, e, f, g] =
                    [(i, j - 1), (i, j + 1), (i - 1, j), (i + 1, j)].map(|(i, j)| row(i, j, 1));
                for (k, v) in plane[j * side + 1..][..side - 2].iter_mut().enumerate() {
                    *v = a[k] + b[k] + c[k] + d[k] + e[k] + f[k] + g[k];
                }
            }
        });
    };
    rayon(&mut expected);
    ours(&mut v);
    assert!(v.host().unwrap() == expected);
    for (peer, theirs) in bench.open(case, &[], &["cuda"], &values) {
        theirs.run();
        assert!(theirs.wrote(&expected));
        bench.compare(case, peer, || ours(&mut v), || theirs.run());
    }
    if B::UNIFIED {
        bench.compare(case, "rayon", || ours(&mut v), || rayon(&mut expected));
    }
}
