//! An array makes exactly the copies that are due. On a unified backend, that is none.

use crate::{Result, Tests, named, prelude::*};

pub fn tests<B: Backend>() -> Tests<B> {
    named![
        each_access_in_each_state_copies_what_is_due,
        touching_a_part_moves_only_that_part,
        what_a_kernel_overwrites_is_not_uploaded,
        what_a_kernel_may_keep_is_uploaded,
        a_write_only_view_starts_as_zeros,
        a_fault_exposes_no_unwritten_memory,
        partition_uploads_no_output,
        zeros_never_cross_the_bus,
        storage_changes_stay_on_their_side,
        releasing_a_side_keeps_the_elements,
        a_prefetch_is_the_only_copy,
        scattered_writes_share_their_uploads,
        a_reader_is_not_forgotten_among_many_runs,
        a_held_slice_outlives_later_downloads,
        a_vector_is_taken_and_given_back_with_no_copy,
    ]
}

pub fn large_tests<B: Backend>() -> Tests<B> {
    named![more_than_2_to_the_32_elements_make_the_round_trip, the_profile_counts_2_gib]
}

/// Runs `work`, and checks its uploads and downloads: how many, and of how many `u32`s in all.
#[track_caller]
pub fn moves<B: Backend, T>(
    _: &B,
    [up, down]: [(u64, u64); 2],
    work: impl FnOnce() -> std::result::Result<T, DeviceError>,
) -> Result<T> {
    let (value, report) = profile::measure(work);
    let seen = [Activity::Upload, Activity::Download].map(|way| report.total(way));
    let expected = if B::UNIFIED { [NONE; 2] } else { [up, down] };
    let value = value?;
    assert_eq!(seen.map(|copies| (copies.calls, copies.bytes / 4)), expected, "{report}");
    Ok(value)
}

pub const NONE: (u64, u64) = (0, 0);

/// The kernels that the tests of memory share, since each is compiled on its own.
pub mod on {
    use super::*;

    type Result<T = ()> = std::result::Result<T, DeviceError>;

    /// A hash of the elements, which depends on their order.
    pub fn read<'a, B: Backend>(dev: &B, x: impl Into<View<'a, u32, B>>) -> Result<u64> {
        let x = x.into();
        dev.reduce(x.len(), Sum, kernel!([&x], |i| x[i] as u64 * (2 * i as u64 + 1)))
    }

    pub fn hash(x: &[u32]) -> u64 {
        (0..).zip(x).map(|(i, &x)| u64::from(x) * (2 * i + 1)).sum()
    }

    pub fn add<'a, B: Backend>(dev: &B, x: impl Into<ViewMut<'a, u32, B>>, amount: u32) -> Result {
        let mut x = x.into();
        dev.for_each(x.len(), kernel!([amount, &mut x], |i| x[i] += amount))
    }

    pub fn set<'a, B: Backend>(
        dev: &B,
        x: impl Into<ViewMut<'a, u32, B>>,
        indices: std::ops::Range<usize>,
        value: u32,
    ) -> Result {
        let mut x = x.into();
        dev.for_each(indices, kernel!([value, &mut x], |i| x[i] = value))
    }
}

fn is_on<B: Backend>(x: &Array<u32, B>, side: Residence) -> bool {
    x.residence() == if B::UNIFIED { Residence::Both } else { side }
}

fn each_access_in_each_state_copies_what_is_due<B: Backend>(dev: &B) -> Result {
    use Residence::{Both, Device, Host};
    const UP: [(u64, u64); 2] = [(1, 4), NONE];
    const DOWN: [(u64, u64); 2] = [NONE, (1, 4)];
    const STAY: [(u64, u64); 2] = [NONE; 2];
    // The device reads, updates and overwrites; the host reads and writes.
    let table = [
        [(UP, Both), (UP, Device), (STAY, Device), (STAY, Host), (STAY, Host)], // host only
        [(UP, Both), (UP, Device), (STAY, Device), (STAY, Host), (STAY, Host)], // host newer
        [(STAY, Both), (STAY, Device), (STAY, Device), (STAY, Both), (STAY, Host)], // both
        [(STAY, Device), (STAY, Device), (STAY, Device), (DOWN, Both), (DOWN, Host)], // device newer
    ];
    for (state, row) in table.into_iter().enumerate() {
        for (access, (copies, after)) in row.into_iter().enumerate() {
            let mut x = Array::from_vec(dev, vec![if state % 2 == 0 { 7 } else { 0 }; 4])?;
            match state {
                0 => {}
                1 => on::read(dev, &x).and_then(|_| x.copy_from_slice(&[7; 4]))?,
                2 => on::read(dev, &x).map(drop)?,
                _ => on::add(dev, &mut x, 7)?,
            }
            let (value, report) = profile::measure(|| {
                moves(dev, copies, || match access {
                    0 => on::read(dev, &x).map(|hash| (hash / 16) as u32),
                    1 => on::add(dev, &mut x, 1).map(|()| 8),
                    2 => on::set(dev, &mut x, 0..4, 9).map(|()| 9),
                    3 => x.host().map(|x| x[3]),
                    _ => x.host_mut().map(|x| x.fill(5)).map(|()| 5),
                })
            });
            let allocates = !B::UNIFIED && state == 0 && access < 3;
            assert_eq!(report.peak(Space::Device), if allocates { 16 } else { 0 });
            assert!(is_on(&x, after), "state {state}, access {access}");
            assert_eq!([value?; 4], [[7, 8, 9, 7, 5][access]; 4]);
            assert_eq!(x.host()?, [[7, 8, 9, 7, 5][access]; 4]);
            moves(dev, STAY, || x.host().map(drop))?;
        }
    }
    Ok(())
}

fn touching_a_part_moves_only_that_part<B: Backend>(dev: &B) -> Result {
    let mut x = Array::from_vec(dev, vec![0; 4])?;
    on::set(dev, &mut x, 0..4, 1)?;
    let hash = moves(dev, [(1, 2), (1, 2)], || {
        assert_eq!(x.slice(1..3)?.host()?, [1, 1]);
        x.slice_mut(1..3)?.into_host()?.fill(2);
        assert!(is_on(&x, Residence::Split));
        on::read(dev, &x)
    })?;
    assert_eq!(hash, on::hash(&[1, 2, 2, 1]));
    assert_eq!(moves(dev, [NONE, (2, 2)], || x.to_vec())?, [1, 2, 2, 1]);

    // A loop's own indices say which part of a whole array it writes.
    let mut table = Array::from_iter(dev, 0..12_u32)?;
    moves(dev, [(1, 6), (1, 6)], || {
        let mut rows = table.rows_mut(3)?;
        dev.for_each(1..3, kernel!([&mut rows], |i| rows[i][1] = 0))?;
        table.host().map(drop)
    })?;
    assert_eq!(table.host()?, [0, 1, 2, 3, 0, 5, 6, 0, 8, 9, 10, 11]);

    let (_, report) = profile::measure(|| on::add(dev, x.slice_mut(4..4)?, 1));
    assert!(report.entries().is_empty(), "{report}");
    Ok(())
}

fn what_a_kernel_overwrites_is_not_uploaded<B: Backend>(dev: &B) -> Result {
    let [mut a, mut b, mut c, mut d] = [(); 4].map(|()| Array::from_iter(dev, 1..=4_u32).unwrap());
    moves(dev, [NONE; 2], || {
        let all = kernel!([&mut a, &mut b, &mut c, &mut d], |i| {
            (a[i], _) = (10, 0);
            a[i] += 1;
            if i == 0 {
                b[i] = 20
            } else if i == 1 {
                b[i] = 21
            } else {
                b[i] = 22
            }
            match i {
                0 => c[i] = 30,
                _ => c[i] = 31,
            }
            d[i] = 40;
            if i == 0 {
                return;
            }
            d[i] *= 2;
        });
        dev.for_each(2, all)
    })?;
    let all = moves(dev, [NONE, (4, 8)], || Ok([a.host()?, b.host()?, c.host()?, d.host()?]))?;
    assert_eq!(all, [[11, 11, 3, 4], [20, 21, 3, 4], [30, 31, 3, 4], [40, 80, 3, 4]]);
    Ok(())
}

fn what_a_kernel_may_keep_is_uploaded<B: Backend>(dev: &B) -> Result {
    let mut all = [(); 8].map(|()| Array::from_vec(dev, vec![1_u32, 2]).unwrap());
    let [a, b, c, d, e, f, g, h] = &mut all;
    moves(dev, [(8, 16), NONE], || {
        let some = kernel!([&mut a, &mut b, &mut c, &mut d, &mut e, &mut f, &mut g, &mut h], |i| {
            a[i] = 9 * a[i] / 2 + 5;
            if i == 0 {
                b[i] = 9;
            }
            for _ in i..1 {
                c[i] = 9;
            }
            'early: {
                if i == 1 {
                    break 'early;
                }
                d[i] = 9;
            }
            match i {
                0 => e[i] = 9,
                _ => {}
            }
            let _ = i == 0 && {
                f[i] = 9;
                true
            };
            if i == 0 {
                g[i] = 9
            } else {
                g[i] += 0
            }
            if i == 1 {
                return;
            }
            h[i] = 9;
        });
        dev.for_each(2, some)
    })?;
    assert_eq!(all[0].host()?, [9, 14]);
    assert!(all[1..].iter().all(|x| x.host().unwrap() == [9, 2]));

    // So are the cells between the rows of a box.
    let mut x = Array::from_iter(dev, 0..9_u32)?;
    let mut grid = x.shaped_mut([3, 3])?;
    for (indices, up) in [([0..2, 1..2], (1, 4)), ([2..3, 0..3], NONE)] {
        moves(dev, [up, NONE], || {
            dev.for_each(indices, kernel!([&mut grid], |[i, j]| grid[[i, j]] = 9))
        })?;
    }
    assert_eq!(x.host()?, [0, 9, 2, 3, 9, 5, 9, 9, 9]);
    Ok(())
}

fn a_write_only_view_starts_as_zeros<B: Backend>(dev: &B) -> Result {
    let (mut x, mut y) = (Array::from_iter(dev, 1..=4_u32)?, Array::from_iter(dev, 1..=6_u32)?);
    moves(dev, [NONE; 2], || {
        let mut rows = y.rows_mut(2)?;
        let some = kernel!([&mut x = x.write_only(), &mut y = rows.write_only()], |i| {
            if i == 1 {
                x[i] += 7;
            }
            y[i][i] = 8;
        });
        dev.for_each(2, some)
    })?;
    assert_eq!([x.host()?, y.host()?], [&[0, 7, 3, 4][..], &[8, 0, 0, 8, 5, 6]]);
    moves(dev, [NONE; 2], || {
        on::set(dev, &mut x, 0..4, 1)?;
        x.slice_mut(..2)?.into_host_filled(2)?[0] = 3;
        x.slice_mut(2..)?.copy_from_slice(&[4, 5])
    })?;
    assert_eq!(x.host()?, [3, 2, 4, 5]);
    assert_eq!(x.copy_from_slice(&[1]), Err(DeviceError::DifferentLengths { from: 1, to: 4 }));
    Ok(())
}

fn a_fault_exposes_no_unwritten_memory<B: Backend>(dev: &B) -> Result {
    let mut x = Array::from_vec(dev, vec![5_u32; 300])?;
    let launch = dev.for_each(300, kernel!([&mut x], |i| x[i] = 7 / (i as u32 % 2)));
    assert!(launch.and_then(|()| x.host().map(drop)).is_err());
    assert!(x.host()?.iter().all(|value| [0, 5, 7].contains(value)));
    Ok(())
}

fn partition_uploads_no_output<B: Backend>(dev: &B) -> Result {
    let [x, mut odd, mut even] = [(); 3].map(|()| Array::from_iter(dev, 1..=5_u32).unwrap());
    let is_odd = kernel!([], |value: u32| value % 2 == 1);
    moves(dev, [(1, 5), NONE], || dev.partition(&x, &mut odd, &mut even, is_odd))?;
    let outputs = moves(dev, [NONE, (2, 5)], || Ok([odd.host()?, even.host()?]))?;
    assert_eq!(outputs, [[1, 3, 5, 4, 5], [2, 4, 3, 4, 5]]);
    Ok(())
}

fn zeros_never_cross_the_bus<B: Backend>(dev: &B) -> Result {
    let mut x = Array::zeros(dev, 6)?;
    let hash = moves(dev, [(1, 2), NONE], || {
        x.slice_mut(2..4)?.into_host()?[0] = 3;
        on::read(dev, &x)
    })?;
    assert_eq!(hash, on::hash(&[0, 0, 3, 0, 0, 0]));
    Ok(())
}

fn storage_changes_stay_on_their_side<B: Backend>(dev: &B) -> Result {
    for side in [Residence::Host, Residence::Device] {
        let (mut x, mut y) = (Array::from_vec(dev, vec![1, 2])?, Array::from_vec(dev, vec![9; 4])?);
        if side == Residence::Device {
            on::add(dev, &mut x, 0)?;
        }
        let mut clone = moves(dev, [NONE; 2], || {
            x.resize(4)?;
            y.slice_mut(1..)?.copy_from(x.slice(..3)?)?;
            x.try_clone()
        })?;
        assert!(is_on(&x, side) && is_on(&clone, side));
        moves(dev, [NONE; 2], || clone.slice_mut(1..3)?.fill(7))?;
        assert!(is_on(&clone, side));
        assert_eq!(
            [x.host()?, y.host()?, clone.host()?],
            [[1, 2, 0, 0], [9, 1, 2, 0], [1, 7, 7, 0]]
        );
        x.resize(1).and_then(|()| x.resize(3))?;
        assert_eq!((on::read(dev, &x)?, x.host()?), (1, &[1, 0, 0][..]));
        assert!(matches!(x.resize(usize::MAX), Err(DeviceError::TooLarge { .. })) && x.len() == 3);
    }

    let mut x = Array::zeros(dev, 0)?;
    let (grown, report) = profile::measure(|| {
        (0..2000).try_for_each(|len| {
            x.resize(len + 1).and_then(|()| on::set(dev, &mut x, len..len + 1, 3))
        })
    });
    assert!(report.total(Activity::Allocation).bytes < 8 * 4 * 2000, "{report}");
    assert_eq!(grown.and_then(|()| x.host())?, [3; 2000]);
    Ok(())
}

fn releasing_a_side_keeps_the_elements<B: Backend>(dev: &B) -> Result {
    let mut x = Array::from_iter(dev, 1..=4)?;
    on::set(dev, &mut x, 0..1, 9)?;
    moves(dev, [(1, 3), NONE], || x.release_host())?;
    assert!(is_on(&x, Residence::Device));
    moves(dev, [NONE, (1, 4)], || x.release_device())?;
    assert!(is_on(&x, Residence::Host));
    assert_eq!((on::read(dev, &x)?, x.host()?), (on::hash(&[9, 2, 3, 4]), &[9, 2, 3, 4][..]));
    Ok(())
}

fn a_prefetch_is_the_only_copy<B: Backend>(dev: &B) -> Result {
    for queue in [dev.clone(), dev.new_queue()?] {
        let mut x = Array::from_iter(dev, 1..=4)?;
        moves(dev, [(1, 4), NONE], || x.prefetch_to_device(&queue))?;
        moves(dev, [NONE; 2], || on::add(dev, &mut x, 1))?;
        moves(dev, [NONE, (1, 4)], || x.prefetch_to_host(&queue))?;
        assert_eq!(moves(dev, [NONE; 2], || x.host())?, [2, 3, 4, 5]);
    }
    Ok(())
}

fn scattered_writes_share_their_uploads<B: Backend>(dev: &B) -> Result {
    let (mut x, mut model) = (Array::from_vec(dev, vec![1; 3000])?, vec![1; 3000]);
    on::read(dev, &x)?;
    for index in (0..1000).map(|k| k * 7 % 1000 * 3) {
        x.slice_mut(index..=index)?.into_host()?[0] = 2;
        model[index] = 2;
    }
    assert_eq!(moves(dev, [(17, 2966), NONE], || on::read(dev, &x))?, on::hash(&model));
    Ok(())
}

fn a_reader_is_not_forgotten_among_many_runs<B: Backend>(dev: &B) -> Result {
    let [reader, writer] = [dev.new_queue()?, dev.new_queue()?];
    let (mut x, mut copy) = (Array::from_vec(dev, vec![1_u32; 400])?, Array::zeros(&reader, 1)?);
    reader.for_each(1, kernel!([&x = x.slice(..1)?, &mut copy], |i| copy[i] = x[i]))?;
    (1..200).try_for_each(|k| on::set(&writer, &mut x, 2 * k..2 * k + 1, 1))?;
    on::read(&writer, &x)?;
    on::set(&writer, &mut x, 0..400, 9)?;
    assert_eq!([x.host()?[0], copy.host()?[0]], [9, 1]);
    Ok(())
}

fn a_held_slice_outlives_later_downloads<B: Backend>(dev: &B) -> Result {
    // After an upload of the whole, downloading it all would move the host side to pinned memory.
    let mut x = Array::from_iter(dev, 1..=4)?;
    on::read(dev, &x)?;
    on::set(dev, &mut x, 2..4, 7)?;
    let front = x.slice(..2)?.host()?;
    assert_eq!((x.host()?, x.host()?.as_ptr()), (&[1, 2, 7, 7][..], front.as_ptr()));

    let mut x = Array::from_iter(dev, 1..=4)?;
    let (front, mut back) = x.split_at_mut(2)?;
    let front = front.into_host()?;
    for _ in 0..3 {
        on::add(dev, &mut back, 1)?;
        back.host_mut()?[0] += 10;
        front[0] += 100;
    }
    assert_eq!(x.host()?, [301, 2, 36, 7]);
    Ok(())
}

fn a_vector_is_taken_and_given_back_with_no_copy<B: Backend>(dev: &B) -> Result {
    let values = vec![1, 2, 3];
    let (address, mut x) = (values.as_ptr(), Array::from_vec(dev, values)?);
    assert_eq!(x.host()?.as_ptr(), address);
    on::add(dev, &mut x, 1)?;
    let values = x.take_vec()?;
    assert_eq!((values.as_ptr(), &values[..], x.len()), (address, &[2, 3, 4][..], 0));

    for mut x in [Array::zeros(dev, 2)?, Array::pinned(dev, 2)?, Array::from_slice(dev, &[0, 0])?] {
        on::set(dev, &mut x, 1..2, 7)?;
        assert_eq!(x.take_vec()?, [0, 7]);
    }
    Ok(())
}

fn more_than_2_to_the_32_elements_make_the_round_trip<B: Backend>(dev: &B) -> Result {
    const LEN: usize = (1 << 32) + 1001;
    let mut x = Array::from_iter(dev, (0..LEN).map(|i| (i % 251) as u8))?;
    dev.for_each(LEN, kernel!([&mut x], |i| x[i] += 1))?;
    assert_eq!(x.slice(LEN - 1..)?.host()?, [((LEN - 1) % 251 + 1) as u8]);
    assert!(x.host()?.iter().enumerate().all(|(i, &value)| usize::from(value) == i % 251 + 1));
    Ok(())
}

fn the_profile_counts_2_gib<B: Backend>(dev: &B) -> Result {
    let x = Array::from_vec(dev, vec![1.0_f64; 1 << 28])?;
    let (copied, report) = profile::measure(|| x.prefetch_to_device(dev));
    assert_eq!(copied.map(|()| report.total(Activity::Upload).bytes)?, 1 << 31);
    assert!(
        report.to_string().lines().any(|row| row.starts_with("upload") && row.contains(" 2 GiB "))
    );
    Ok(())
}
