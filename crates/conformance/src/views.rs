//! Loops and views in several dimensions, rows, and atomics.

use std::assert_matches;

use crate::{Result, Tests, named, prelude::*};

pub fn tests<B: Backend>() -> Tests<B> {
    named![
        a_stencil_visits_each_index_of_its_box_once,
        four_dimensions_and_reductions_have_their_indices,
        rows_have_a_run_time_width,
        chunks_are_arrays,
        reading_once_is_reading,
        bad_shapes_are_errors,
        atomics_lose_no_update,
        float_atomics_have_their_rules,
    ]
}

#[device]
fn cross(u: Grid<'_, u64, 3>, [i, j, k]: [usize; 3]) -> u64 {
    u[[i - 1, j, k]] + 2 * u[[i, j + 1, k]] + 3 * u[[i, j, k - 1]] + u.shape()[1] as u64
}

fn a_stencil_visits_each_index_of_its_box_once<B: Backend>(dev: &B) -> Result {
    for shape @ [nx, ny, nz] in [[2, 2, 2], [1, 5, 5], [7, 300, 3], [90, 80, 101]] {
        let values: Vec<_> = (0..(nx * ny * nz) as u64).map(|k| k * k).collect();
        let (u, mut v) = (Array::from_vec(dev, values.clone())?, Array::zeros(dev, values.len())?);
        let stencil =
            kernel!([&u = u.shaped(shape)?, &mut v = v.shaped_mut(shape)?], |[i, j, k]| {
                v[[i, j, k]] += u[[i, j, k]] + cross(u, [i, j, k]);
            });
        dev.for_each([1..nx, 0..ny - 1, 1..nz], stencil)?;
        let expected = (0..values.len()).map(|p| match (p / (ny * nz), p / nz % ny, p % nz) {
            (1.., j, 1..) if j < ny - 1 => {
                values[p] + values[p - ny * nz] + 2 * values[p + nz] + 3 * values[p - 1] + ny as u64
            }
            _ => 0,
        });
        assert!(v.host()?.iter().copied().eq(expected), "{shape:?}");
    }
    Ok(())
}

fn four_dimensions_and_reductions_have_their_indices<B: Backend>(dev: &B) -> Result {
    let mut x = Array::<[usize; 4], _>::zeros(dev, 120)?;
    let mut shaped = x.shaped_mut([2, 3, 4, 5])?;
    dev.for_each(shaped.shape(), kernel!([&mut shaped], |index| shaped[index] = index))?;
    assert!(x.host()?.iter().copied().eq((0..120).map(|p| [p / 60, p / 20 % 3, p / 5 % 4, p % 5])));

    const FAR: usize = 1 << 40;
    let found = dev.reduce(
        [FAR..FAR + 70, 3..103],
        (Sum, Max),
        kernel!([], |[i, j]| ((i - FAR) * j, i + j)),
    )?;
    assert_eq!(found, (2415 * 5250, FAR + 171));
    Ok(())
}

#[device]
fn difference(to: &mut [f32], from: Rows<'_, f32>, row: usize) {
    for k in 0..to.len() {
        to[k] = from[row][k] - from[(row + 1) % from.len()][k];
    }
}

fn rows_have_a_run_time_width<B: Backend>(dev: &B) -> Result {
    for width in [1, 3, 40] {
        let x = Array::from_vec(dev, (0..6 * width).map(|k| k as f32).collect())?;
        let mut y = Array::zeros(dev, x.len())?;
        let rows = kernel!([&x = x.rows(width)?, &mut y = y.rows_mut(width)?], |i| {
            difference(&mut y[i], x, i);
            y[i][0] = x[i].len() as f32;
        });
        dev.for_each(5, rows)?;
        let row = [vec![width as f32], vec![-(width as f32); width - 1]].concat();
        assert_eq!(y.host()?, [row.repeat(5), vec![0.0; width]].concat());

        let mut cells = y.rows_mut(width)?.shaped([2, 3])?;
        dev.for_each(
            [2, 3],
            kernel!([width, &mut cells], |[i, j]| cells[[i, j]][width - 1] = (10 * i + j) as f32),
        )?;
        assert!(y.host()?.chunks(width).map(|row| row[width - 1] as u8).eq([0, 1, 2, 10, 11, 12]));
    }
    Ok(())
}

fn reading_once_is_reading<B: Backend>(dev: &B) -> Result {
    let (bytes, wide) =
        (Array::from_iter(dev, 1..5_u8)?, Array::from_iter(dev, (1..5).map(f64::from))?);
    let words = Array::from_iter(dev, 0..13_u32)?;
    let sums = |end: usize| {
        let all = kernel!([end, &bytes, &wide, &triples = words.slice(1..)?.chunks::<3>()?], |i| {
            let mut sum = 0.0;
            for k in i..end {
                sum += wide.read_once(k);
            }
            (bytes.read_once(i), triples.read_once(3 - i)[2], sum)
        });
        dev.reduce(2, (Sum, Sum, Sum), all)
    };
    assert_eq!(sums(4)?, (1 + 2, 12 + 9, 10.0 + 9.0));
    let kind = FaultKind::Index { index: 4, len: 4 };
    assert_matches!(sums(5), Err(DeviceError::Fault(fault)) if fault.kind == kind);
    Ok(())
}

fn chunks_are_arrays<B: Backend>(dev: &B) -> Result {
    let x = Array::from_iter(dev, 0..13_u16)?;
    let triples = x.slice(1..)?.chunks::<3>()?;
    let last = |len| {
        let both = kernel!([&triples, &table = triples.view().shaped([2, 2])?], |i| {
            (triples[i][2], table[[1, 0]][i % 3])
        });
        dev.reduce(len, (Sum, Max), both)
    };
    assert_eq!(last(4)?, (3 + 6 + 9 + 12, 9));
    assert_matches!(last(5), Err(DeviceError::Fault(_)));
    assert_eq!(x.chunks::<3>().err(), Some(DeviceError::BadWidth { width: 3, len: 13 }));
    assert!(x.chunks::<0>().is_err());

    let mut y = Array::from_vec(dev, vec![7; 13])?;
    let mut turn = |rows| {
        let y = y.slice_mut(1..)?;
        dev.for_each(
            rows,
            kernel!([&triples, &mut y = y.chunks_mut::<3>()?], |i| y[i] =
                [triples[i][2], y[i][1], 0]),
        )
    };
    turn(1..3)?;
    assert_matches!(turn(0..5), Err(DeviceError::Fault(_)));
    assert_eq!(y.host()?, [7, 7, 7, 7, 6, 7, 0, 9, 7, 0, 7, 7, 7]);
    assert!(y.chunks_mut::<3>().is_err());
    Ok(())
}

fn bad_shapes_are_errors<B: Backend>(dev: &B) -> Result {
    let mut x = Array::<u8, _>::zeros(dev, 6)?;
    assert_eq!(x.shaped([2, 4]).err(), Some(DeviceError::BadShape { shape: vec![2, 4], len: 6 }));
    assert!(x.shaped([(1 << 63) + 3, 2]).is_err() && x.rows(4).is_err() && x.rows(0).is_err());
    let mut fill = |shape: [usize; 2]| {
        dev.for_each(shape, kernel!([&mut x = x.shaped_mut([2, 3])?], |at| x[at] = 1))
    };
    assert_matches!(fill([1 << 32, 1 << 32]), Err(DeviceError::TooManyIndices { .. }));
    assert_matches!(fill([3, 2]), Err(DeviceError::Fault(fault)) if fault.kind == FaultKind::Index { index: 2, len: 2 });
    fill([9, 0])?;
    assert_eq!(x.host()?, [0; 6]);
    Ok(())
}

#[device]
fn add_by_exchange<T: AtomicNumber>(cell: &Atomic<T>, amount: T) {
    let mut seen = (cell.load(), false);
    while !seen.1 {
        seen = cell.compare_exchange(seen.0, seen.0 + amount);
    }
}

fn atomics_lose_no_update<B: Backend>(dev: &B) -> Result {
    fn check<B: Backend, T: AtomicNumber + From<u16>>(dev: &B) -> Result {
        const N: u16 = 3000;
        let values = Array::from_vec(dev, (0..N).map(|k| T::from(1 + k % 50)).collect())?;
        let mut cells = Array::from_vec(dev, [0, 0, 99, 0, N, 0, 0, 7].map(T::from).to_vec())?;
        let update = kernel!([&values, &cells = cells.atomic().shaped([2, 4])?], |i| {
            cells[[0, 0]].fetch_add(values[i]);
            cells[[0, 2]].fetch_min(values[i]);
            cells[[0, 3]].fetch_max(values[i]);
            cells[[1, 1]].store(T::one());
            cells[[1, 2]].fetch_add(cells[[1, 3]].swap(T::zero()));
            add_by_exchange(&cells[[0, 1]], T::one());
            cells[[1, 0]].fetch_sub(T::one())
        });
        assert_eq!(dev.reduce(values.len(), Min, update)?, T::one());
        let sum = T::from(1275) * T::from(60);
        assert_eq!(cells.host()?, [&[sum], &[N, 1, 50, 0, 1, 7, 0].map(T::from)[..]].concat());
        Ok(())
    }
    check::<B, i32>(dev).and(check::<B, i64>(dev)).and(check::<B, u32>(dev))?;
    check::<B, u64>(dev).and(check::<B, f32>(dev)).and(check::<B, f64>(dev))?;

    // Long enough that every thread takes part.
    let mut counts = Array::<usize, _>::zeros(dev, 3)?;
    dev.for_each(
        600_000,
        kernel!([&counts = counts.atomic()], |i| _ = counts[i % 3].fetch_add(1)),
    )?;
    assert_eq!(counts.host()?, [200_000; 3]);
    Ok(())
}

fn float_atomics_have_their_rules<B: Backend>(dev: &B) -> Result {
    let tiny = f32::from_bits(1);
    let mut x = Array::from_vec(dev, vec![0.0, -0.0, 1.0, 0.0])?;
    dev.for_each(
        5,
        kernel!([tiny, &x = x.atomic()], |i| {
            x[0].fetch_min(-0.0);
            x[1].fetch_max(0.0);
            x[2].fetch_max(if i == 2 { f32::NAN } else { 3.0 });
            x[3].fetch_add(tiny);
        }),
    )?;
    assert!(
        x.host()?
            .iter()
            .map(|v| v.to_bits())
            .eq([-0.0, 0.0, f32::NAN, 5.0 * tiny].map(f32::to_bits))
    );
    Ok(())
}
