//! A fault in a kernel is an error that names the user's line, and the device stays usable.

use std::assert_matches;

use crate::{Result, Tests, named, prelude::*};

pub fn tests<B: Backend>() -> Tests<B> {
    named![
        what_comes_before_a_fault_happens_once,
        a_bad_index_names_its_line,
        a_short_array_is_refused_before_any_write,
        faults_leave_loops_and_device_functions,
        ranges_shapes_and_arguments_are_checked,
        nothing_is_stored_after_a_failed_read,
        reads_at_a_loops_counter_fail_only_if_reached,
        loops_with_constant_ends_fault_too,
        algorithms_report_faults,
        a_reduction_that_loops_faults_once,
    ]
}

/// The line and kind of the fault that a launch reports, now or at the next wait.
fn fault_of<T>(
    dev: &impl Backend,
    launch: std::result::Result<T, DeviceError>,
) -> (u32, FaultKind) {
    let Err(DeviceError::Fault(fault)) = launch.and_then(|_| dev.synchronize()) else {
        panic!("there was no fault");
    };
    assert_eq!(fault.site.file(), file!());
    assert_eq!(dev.synchronize(), Ok(()), "a fault is reported once");
    (fault.site.line(), fault.kind)
}

fn a_bad_index_names_its_line<B: Backend>(dev: &B) -> Result {
    const N: usize = 1 << 19;
    let x = Array::from_vec(dev, vec![1.0, 2.0, 3.0])?;
    let (mut columns, mut y) = (Array::from_vec(dev, vec![2; N])?, Array::zeros(dev, N)?);
    let gather = |columns: &Array<usize, B>, y: &mut Array<f64, B>| {
        let kernel = kernel!([&x, &columns, &mut y], |k| {
            y[k] = x[columns[k]];
        });
        (line!() - 2, dev.for_each(N, kernel))
    };
    for index in [3, usize::MAX] {
        columns.host_mut()?[N - 7] = index;
        let (line, launch) = gather(&columns, &mut y);
        assert_eq!(fault_of(dev, launch), (line, FaultKind::Index { index, len: 3 }));
    }
    columns.host_mut()?[N - 7] = 2;
    gather(&columns, &mut y).1?;
    assert!(y.host()?.iter().all(|&y| y == 3.0));
    Ok(())
}

fn a_short_array_is_refused_before_any_write<B: Backend>(dev: &B) -> Result {
    for (x_len, y_len) in [(3, 4), (4, 3)] {
        let (x, mut y) =
            (Array::from_vec(dev, vec![1; x_len])?, Array::<u8, _>::zeros(dev, y_len)?);
        let launch = dev.for_each(4, kernel!([&x, &mut y], |i| y[i] = x[i]));
        let message = launch.clone().unwrap_err().to_string();
        assert_eq!(fault_of(dev, launch), (line!() - 2, FaultKind::Index { index: 3, len: 3 }));
        assert!(
            message.contains("faults.rs:")
                && message.ends_with("index 3 is out of bounds for length 3")
        );
        assert_eq!(y.host()?, vec![0; y_len]);
    }
    // A read that an index may never reach is checked only if it does.
    let (x, mut y) = (Array::from_vec(dev, vec![1; 2])?, Array::<u8, _>::zeros(dev, 4)?);
    let guarded = kernel!([&x, &mut y], |i| {
        if i >= 2 {
            return;
        }
        y[i] = x[i];
    });
    dev.for_each(4, guarded)?;
    assert_eq!(y.host()?, [1, 1, 0, 0]);
    Ok(())
}

const CHECKED_LINE: u32 = line!() + 3;
#[device]
fn checked(a: i32, b: i32) -> i32 {
    assert!(a != 7);
    let quotient = a / b;
    [1, 2][quotient as usize]
}

fn faults_leave_loops_and_device_functions<B: Backend>(dev: &B) -> Result {
    let mut y = Array::zeros(dev, 1)?;
    for (a, b, line, kind) in [
        (7, 1, 0, FaultKind::Assertion),
        (1, 0, 1, FaultKind::Division),
        (i32::MIN, -1, 1, FaultKind::Division),
        (4, 2, 2, FaultKind::Index { index: 2, len: 2 }),
    ] {
        // Were a fault to give a default value and go on, this loop would never end.
        let launch = dev.for_each(
            1,
            kernel!([a, b, &mut y], |i| while checked(a, b) == 0 {
                y[i] += 1
            }),
        );
        assert_eq!(fault_of(dev, launch), (CHECKED_LINE + line, kind));
    }
    assert_eq!(y.host()?, [0]);
    Ok(())
}

fn ranges_shapes_and_arguments_are_checked<B: Backend>(dev: &B) -> Result {
    let (x, mut y) = (Array::<u8, _>::zeros(dev, 6)?, Array::zeros(dev, 1)?);
    let kinds = [
        FaultKind::Range { start: 4, end: 3, len: 6 },
        FaultKind::Range { start: 0, end: usize::MAX, len: 6 },
        FaultKind::Index { index: 3, len: 3 },
        FaultKind::Argument,
        FaultKind::Argument,
        FaultKind::Assertion,
    ];
    for (case, kind) in (0..).zip(kinds) {
        let first = line!() + 3;
        let faulty = kernel!([case, &x, &grid = x.shaped([2, 3])?, &mut y], |i| {
            y[i] = match case {
                0 => x[4..i + 3].len(),
                1 => x[..=!i].len(),
                2 => grid[[0, i + 3]] as usize,
                3 => i.clamp(2, 1),
                4 => i.ilog2() as usize,
                _ => panic!("no such case"),
            };
        });
        assert_eq!(fault_of(dev, dev.for_each(1, faulty)), (first + case, kind));
    }
    Ok(())
}

#[device]
fn pick(first: &[u32], second: &[u32], at: usize) -> u32 {
    first[at % 2] + second[at]
}

#[allow(clippy::while_immutable_condition)]
fn nothing_is_stored_after_a_failed_read<B: Backend>(dev: &B) -> Result {
    let (x, z) = (Array::from_vec(dev, vec![1_u32; 2])?, Array::from_vec(dev, vec![1_u32; 3])?);
    let (mut y, mut counts) =
        (Array::from_vec(dev, vec![[7_u32; 2]])?, Array::<u32, _>::zeros(dev, 1)?);
    for case in 0..8 {
        let faulty = kernel!([case, &x, &z, &mut y, &counts = counts.atomic()], |i| {
            let (mut spoiled, own) = (x[1], &mut y[i]);
            if case < 7 {
                spoiled = z[i + 5] + x[9];
            }
            match case {
                0 => own[0] = spoiled,
                1 => *own = [spoiled; 2],
                2 => _ = counts[0].fetch_add(1),
                3 => while spoiled == 0 {},
                4 => {
                    for k in 0..spoiled as u64 - 1 {
                        own[1] ^= k as u32;
                    }
                }
                5 => own[0] = 1 / spoiled,
                _ => own[0] = pick(x, z, 5),
            }
        });
        assert_eq!(fault_of(dev, dev.for_each(1, faulty)).1, FaultKind::Index { index: 5, len: 3 });
    }
    assert_eq!((y.host()?[0], counts.host()?[0]), ([7; 2], 0));
    Ok(())
}

/// A GPU may check a loop's whole range before it starts.
fn reads_at_a_loops_counter_fail_only_if_reached<B: Backend>(dev: &B) -> Result {
    let (x, mut y) = (Array::from_vec(dev, vec![1, 10, 100, 1000])?, Array::zeros(dev, 1)?);
    let mut run = |[start, end, stop]: [i32; 3], is_reversed: bool| {
        y.copy_from_slice(&[0])?;
        let sum = kernel!([start, end, stop, is_reversed, &x, &mut y], |i| {
            if is_reversed {
                for k in (start..=end).rev().step_by(2) {
                    y[i] += x[k as usize];
                }
            } else {
                for k in start..end {
                    if k == stop {
                        break;
                    }
                    y[i] += x[k as usize];
                }
            }
        });
        dev.for_each(1, sum).and_then(|()| Ok(y.host()?[0]))
    };
    assert_eq!(run([0, 4, 9], false), Ok(1111));
    assert_eq!(run([1, 8, 4], false), Ok(1110));
    assert_eq!(run([7, 7, 9], false), Ok(0));
    assert_eq!(run([0, 3, 9], true), Ok(1010));
    assert_eq!(run([-1, 2, 9], true), Ok(101));
    for (ends, is_reversed, index) in [
        ([2, 5, 9], false, 4),
        ([-1, 3, 9], false, usize::MAX),
        ([0, 4, 9], true, 4),
        ([-1, 3, 9], true, usize::MAX),
    ] {
        assert_eq!(fault_of(dev, run(ends, is_reversed)).1, FaultKind::Index { index, len: 4 });
    }
    Ok(())
}

/// A read that went unchecked would be far outside any memory.
fn loops_with_constant_ends_fault_too<B: Backend>(dev: &B) -> Result {
    const FAR: usize = 1 << 50;
    const FURTHER: usize = FAR + 2;
    let (x, mut y) = (Array::from_vec(dev, vec![1_usize; 2])?, Array::from_vec(dev, vec![9; 3])?);
    let sum = kernel!([&x, &mut y], |i| {
        let mut sum = 0;
        for k in FAR..FURTHER {
            sum += x[k];
        }
        y[i] = sum;
    });
    assert_eq!(fault_of(dev, dev.for_each(1, sum)).1, FaultKind::Index { index: FAR, len: 2 });
    assert_eq!(
        fault_of(
            dev,
            dev.for_each(
                1..2,
                kernel!([&x, &mut y], |i| {
                    let mut sum = x[2 * i];
                    for turn in 0..2 {
                        sum += x[turn + sum];
                    }
                    y[i] += sum;
                })
            )
        )
        .1,
        FaultKind::Index { index: 2, len: 2 }
    );
    assert_eq!(y.host()?[1..], [9, 9]);
    Ok(())
}

fn algorithms_report_faults<B: Backend>(dev: &B) -> Result {
    const N: usize = 30_000;
    let x = Array::from_vec(dev, (0..N).collect())?;
    let sum = dev.reduce(N, Sum, kernel!([&x], |i| x[i + 1]));
    assert!(sum.is_err());
    assert_eq!(fault_of(dev, sum), (line!() - 2, FaultKind::Index { index: N, len: N }));

    let (mut a, mut b) = (Array::zeros(dev, N)?, Array::zeros(dev, N)?);
    let count = dev.partition(&x, &mut a, &mut b, kernel!([], |v| 5 / v == 1));
    assert!(count.is_err());
    assert_eq!(fault_of(dev, count), (line!() - 2, FaultKind::Division));

    // Here `v` is a value, so `table[v]` is not an access at the loop's own index.
    let table = Array::from_vec(dev, vec![true; N - 1])?;
    let count = dev.partition(&x, &mut a, &mut b, kernel!([&table], |v| table[v]));
    assert_eq!(fault_of(dev, count), (line!() - 1, FaultKind::Index { index: N - 1, len: N - 1 }));
    assert_eq!(dev.partition(x.slice(..9)?, &mut a, &mut b, kernel!([&table], |v| table[v]))?, 9);
    Ok(())
}

/// A GPU may run a thread again to learn which read failed.
fn what_comes_before_a_fault_happens_once<B: Backend>(dev: &B) -> Result {
    let x = Array::<u32, _>::zeros(dev, 2)?;
    for [early, middle, late] in [[7, 0, 0], [0, 7, 0], [0, 0, 7]] {
        let (mut own, mut shared) =
            (Array::<u32, _>::zeros(dev, 1)?, Array::<u32, _>::zeros(dev, 1)?);
        let count = kernel!([early, middle, late, &x, &mut own, &shared = shared.atomic()], |i| {
            let first = x[early];
            shared[0].fetch_add(1 + first);
            let second = x[middle];
            own[i] += 1 + second;
            own[i] += x[late];
        });
        let outcome = dev.for_each(1, count).and_then(|()| dev.synchronize());
        let kind = FaultKind::Index { index: 7, len: 2 };
        assert_matches!(outcome, Err(DeviceError::Fault(fault)) if fault.kind == kind);
        assert!(
            shared.host()?[0] <= u32::from(early == 0) && own.host()?[0] <= u32::from(late == 7)
        );
    }
    Ok(())
}

fn a_reduction_that_loops_faults_once<B: Backend>(dev: &B) -> Result {
    let (x, mut visits) = (Array::from_vec(dev, vec![1_u32; 5])?, Array::<u8, _>::zeros(dev, 1)?);
    let mut sum = |end: usize, stop: usize| {
        let some = kernel!([end, stop, &x, &mut visits], |i| {
            let mut sum = 0;
            for k in 0..end {
                if k == stop {
                    break;
                }
                sum += x[k];
            }
            visits[i] += 1;
            sum
        });
        (line!() - 5, dev.reduce(1, Sum, some))
    };
    // The loop would pass the end, but stops before it.
    assert_eq!((sum(5, 9).1?, sum(9, 4).1?), (5, 4));
    let (line, launch) = sum(9, 9);
    assert_eq!(fault_of(dev, launch), (line, FaultKind::Index { index: 5, len: 5 }));
    assert_eq!(visits.host()?, [2]);
    Ok(())
}
