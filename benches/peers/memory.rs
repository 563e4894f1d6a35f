//! Arrays and the pool, against the driver's calls as a C++ code makes them, and against `Vec`.

use std::{hint::black_box, ops::Range, panic::Location};

use aureole::{
    backend::{Launch, Result, Task},
    prelude::*,
};

use crate::cases::Bench;

/// Makes the host's side, or the device's, the only current one, and brings the other up to date.
fn transfer<B: Backend>(dev: &B, mut x: ViewMut<'_, f64, B>, is_upload: bool) -> Result<()> {
    if is_upload {
        black_box(x.host_mut()?);
        x.view().prefetch_to_device(dev).and_then(|()| dev.synchronize())
    } else {
        x.view_mut().into_device_ptr(dev, false, Location::caller())?;
        x.host().map(drop)
    }
}

/// `upload` or `download` of an array, or with `-mapped` of a slice in the memory map.
pub fn mirror<B: Backend>(bench: &mut Bench<'_, B>, case: &'static str) {
    let ((values, mut array), dev) = (bench.random(fastrand::Rng::f64), bench.dev);
    let (is_upload, mut slice) = (case.starts_with("upload"), values.clone());
    let peers = bench.open(
        if is_upload { "upload" } else { "download" },
        &[],
        &["pageable", "pinned"],
        &values,
    );
    MemoryMap::scope(dev, |map| {
        let mut x = if case.contains("mapped") { map.write(&mut slice)? } else { array.view_mut() };
        for (peer, theirs) in peers {
            bench.compare(
                case,
                peer,
                || transfer(dev, x.view_mut(), is_upload).unwrap(),
                || theirs.run(),
            );
        }
        x.host().map(|x| assert!(x == values))
    })
    .unwrap();
}

/// An array of `n` elements is made and dropped.
pub fn allocate<B: Backend>(bench: &mut Bench<'_, B>, case: &'static str) {
    let (dev, n) = (bench.dev, bench.n);
    for (peer, theirs) in bench.open(case, &[], &["malloc", "async"], &vec![0.0; n]) {
        bench.compare(
            case,
            peer,
            || drop(black_box(Array::<f64, _>::zeros(dev, n).unwrap())),
            || theirs.run(),
        );
    }
}

/// `clone`, `copy-from` or `fill`, of an array that is on the device.
pub fn whole_array<B: Backend>(bench: &mut Bench<'_, B>, case: &'static str) {
    let ((values, mut x), dev) = (bench.random(fastrand::Rng::f64), bench.dev);
    let (mut y, mut copy) = (Array::zeros(dev, x.len()).unwrap(), values.clone());
    x.release_host().unwrap();
    let ours = |y: &mut Array<f64, B>| {
        match case {
            "clone/f64" => x.try_clone().map(|clone| *y = clone),
            "copy-from/f64" => y.copy_from(&x),
            _ => y.fill(0.5),
        }
        .and_then(|()| dev.synchronize())
        .unwrap();
    };
    let vector = |copy: &mut Vec<f64>| match case {
        "clone/f64" => *copy = values.clone(),
        "copy-from/f64" => copy.copy_from_slice(&values),
        _ => copy.fill(0.5),
    };
    ours(&mut y);
    vector(&mut copy);
    assert!(y.host().unwrap() == copy);
    if B::UNIFIED {
        bench.compare(case, "vec", || ours(&mut y), || vector(black_box(&mut copy)));
    } else if case != "fill/f64" {
        for (peer, theirs) in bench.open("copy/f64", &[], &["memcpy"], &values) {
            bench.compare(case, peer, || ours(&mut y), || theirs.run());
        }
    }
}

/// `n` loops of one index, against bare calls of the backend. The difference is all that a launch
/// spends on checks, mirrors and the idle profile.
pub fn overhead<B: Backend>(bench: &mut Bench<'_, B>, case: &'static str) {
    struct Nudge(*mut f64);
    // SAFETY: it has one unit.
    unsafe impl Sync for Nudge {}
    impl Task for Nudge {
        fn units(&self) -> usize {
            1
        }

        unsafe fn run(&self, _: Range<usize>) {
            // SAFETY: the number outlives the launch.
            unsafe { *self.0 += 0.5 }
        }
    }
    let (dev, n, mut number) = (bench.dev, bench.n, 0.0);
    let (mut y, task) = (Array::<f64, _>::zeros(dev, 1).unwrap(), Nudge(&raw mut number));
    let ours =
        || (0..n).try_for_each(|_| dev.for_each(black_box(1), kernel!([&mut y], |i| y[i] += 0.5)));
    // SAFETY: the task touches only its own number.
    let bare = || (0..n).try_for_each(|_| unsafe { dev.launch(Launch::Native(black_box(&task))) });
    bench.compare(case, "bare", ours, bare);
}
