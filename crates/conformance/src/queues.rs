//! Several queues, events, and record and replay.

use std::assert_matches;

use proptest::{collection::vec, prelude::any};

use crate::{Result, Tests, for_all, named, prelude::*};

pub fn tests<B: Backend>() -> Tests<B> {
    named![
        arrays_order_the_queues_that_use_them,
        freed_memory_waits_for_other_queues,
        events_mark_the_work_before_them,
        a_fault_spoils_what_other_queues_derive,
        recorded_steps_give_what_direct_ones_do,
        recording_survives_errors_and_faults,
    ]
}

/// Returns `value`, after long enough on a GPU for a wrongly ordered queue to get ahead.
#[device]
fn slowly(value: u32) -> u32 {
    let mut state = value | 1;
    for _ in 0..20_000 {
        state = state * state + 2;
    }
    if state == 0xdead_beef { 0 } else { value }
}

fn mix<B: Backend>(
    queue: &B,
    from: &Array<u32, B>,
    to: &mut Array<u32, B>,
    is_slow: bool,
) -> Result {
    let kernel = kernel!([is_slow, &from, &mut to], |i| {
        let at = if is_slow { slowly(i as u32) as usize } else { i };
        to[i] = 3 * to[i] + from[at] + 1;
    });
    Ok(queue.for_each(1, kernel)?)
}

fn mixed(from: u32, to: u32) -> u32 {
    to.wrapping_mul(3).wrapping_add(from).wrapping_add(1)
}

/// Runs random steps on three arrays, and on a model of them.
fn run_steps<B: Backend>(
    queues: &[B],
    arrays: &mut [Array<u32, B>; 3],
    model: &mut [u32; 3],
    steps: &[Step],
) -> Result {
    for &(action, queue, to, offset, is_slow) in steps {
        let (queue, from) = (&queues[queue % queues.len()], (to + offset) % 3);
        match action {
            0 => assert_eq!(arrays[to].host()?[0], model[to]),
            1 => (arrays[to].host_mut()?[0], model[to]) = (model[from], model[from]),
            2 => (arrays[to], model[to]) = (Array::zeros(queue, 1)?, 0),
            3 => assert_eq!(queue.reduce(1, Max, kernel!([&x = arrays[to]], |i| x[i]))?, model[to]),
            _ => {
                let [source, target] = arrays.get_disjoint_mut([from, to]).unwrap();
                mix(queue, source, target, is_slow)?;
                model[to] = mixed(model[from], model[to]);
            }
        }
    }
    Ok(())
}

type Step = (u8, usize, usize, usize, bool);

fn check_steps<B: Backend>(
    dev: &B,
    run: impl Fn(&mut [Array<u32, B>; 3], &mut [u32; 3], &[Step]) -> Result,
) {
    for_all(
        60,
        vec((0..12_u8, 0..3_usize, 0..3_usize, 1..3_usize, any::<bool>()), 0..30),
        |steps| {
            let mut arrays =
                [Array::zeros(dev, 1)?, Array::from_vec(dev, vec![5])?, Array::pinned(dev, 1)?];
            let mut model = [0, 5, 0];
            run(&mut arrays, &mut model, &steps)?;
            assert_eq!(arrays.map(|array| array.host().unwrap()[0]), model);
            Ok(())
        },
    );
}

fn arrays_order_the_queues_that_use_them<B: Backend>(dev: &B) -> Result {
    let queues = [dev.clone(), dev.new_queue()?, dev.new_queue()?];
    check_steps(dev, |arrays, model, steps| run_steps(&queues, arrays, model, steps));
    Ok(())
}

fn freed_memory_waits_for_other_queues<B: Backend>(dev: &B) -> Result {
    let other = dev.new_queue()?;
    for new in [Array::zeros, Array::pinned] {
        let (mut x, mut y) = (new(dev, 1)?, Array::zeros(&other, 1)?);
        x.host_mut()?[0] = 7;
        mix(&other, &x, &mut y, true)?;
        drop(x);
        assert_eq!((new(dev, 1)?.host()?[0], y.host()?[0]), (0, 8));
    }
    // An array keeps its queues alive.
    let mut y = Array::zeros(&dev.new_queue()?, 1)?;
    mix(&dev.new_queue()?, &Array::zeros(&other, 1)?, &mut y, true)?;
    assert_eq!(y.host()?, [1]);
    Ok(())
}

fn events_mark_the_work_before_them<B: Backend>(dev: &B) -> Result {
    let (other, x, mut y) = (dev.new_queue()?, Array::zeros(dev, 1)?, Array::pinned(dev, 1)?);
    let cell = y.host()?.as_ptr();
    for round in 0..2 {
        mix(dev, &x, &mut y, true)?;
        let event = dev.record_event()?;
        if round == 0 {
            event.wait()?
        } else {
            other.wait_event(&event).and(other.synchronize())?
        }
        // SAFETY: pinned memory does not move, and the kernel that writes it is over.
        assert_eq!(unsafe { cell.read_volatile() }, [1, 4][round]);
        assert!(event.is_passed()?);
    }
    Ok(())
}

fn a_fault_spoils_what_other_queues_derive<B: Backend>(dev: &B) -> Result {
    let (mut x, mut y) = (Array::zeros(dev, 1)?, Array::zeros(dev, 1)?);
    let mut run = || {
        dev.new_queue()?.for_each(1, kernel!([&mut x], |i| x[i] = 1 / i as u32))?;
        mix(dev, &x, &mut y, false)?;
        Ok(y.host()?[0])
    };
    assert_matches!(run(), Err(Error::Device(DeviceError::Fault(_))));
    Ok(dev.synchronize()?)
}

fn recorded_steps_give_what_direct_ones_do<B: Backend>(dev: &B) -> Result {
    let queues = [dev.clone(), dev.clone(), dev.new_queue()?];
    check_steps(dev, |arrays, model, steps| {
        for round in 0..5 {
            dev.record(|| queues[2].record(|| run_steps(&queues, arrays, model, steps)))?;
            // The same kernels then have other arguments.
            if round == 2 {
                arrays.swap(0, 1);
                model.swap(0, 1);
            }
        }
        Ok(())
    });
    Ok(())
}

fn recording_survives_errors_and_faults<B: Backend>(dev: &B) -> Result {
    let (mut divisor, mut y) = (Array::from_vec(dev, vec![1_u32])?, Array::zeros(dev, 1)?);
    for round in 0..6 {
        divisor.host_mut()?[0] = u32::from(round != 4);
        let outcome = dev.record(|| {
            dev.for_each(1, kernel!([&mut y], |i| y[i] += 10))?;
            dev.for_each(1, kernel!([&divisor, &mut y], |i| y[i] /= divisor[i]))
        });
        assert_eq!(outcome.and_then(|()| dev.synchronize()).is_err(), round == 4);
    }
    let early =
        dev.record(|| mix(dev, &divisor, &mut y, false).and(Err::<(), _>(Error::StaleGhosts)));
    assert_eq!((early, y.host()?[0]), (Err(Error::StaleGhosts), mixed(1, 60)));
    Ok(())
}
