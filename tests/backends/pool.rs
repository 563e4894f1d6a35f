//! A GPU's pools, seen from its driver.

use std::any::Any;

use aureole::{
    DeviceError,
    Space::{Device, Pinned},
    backend::{Direction, POISON, Result},
    prelude::*,
};
use aureole_conformance::AnyDevice;
use aureole_gpu_runtime::{Driver, Gpu};
use aureole_test_support::{Need, Suite, heap_allocations};

use crate::faulty::{self, Faulty, plan};

const MIB: usize = 1 << 20;

type Test<D> = fn(&Gpu<Faulty<D>>) -> Result<()>;

pub fn add<D: Driver>(suite: &mut Suite, backend: &str, need: &Need) {
    let tests: [(_, Test<D>); 8] = [
        ("scattered_uploads_hold_few_events", |gpu| {
            scattered_uploads_hold_few_events(&erased(gpu))
        }),
        ("a_busy_mapped_slice_is_pinned", |gpu| a_busy_mapped_slice_is_pinned(&erased(gpu))),
        ("is_bounded_and_can_be_trimmed", is_bounded_and_can_be_trimmed),
        ("gives_back_before_it_runs_out", gives_back_before_it_runs_out),
        ("a_lack_of_pinned_memory_only_slows", |gpu| {
            a_lack_of_pinned_memory_only_slows(&erased(gpu))
        }),
        ("a_steady_step_allocates_nothing", |gpu| a_steady_step_allocates_nothing(&erased(gpu))),
        ("a_debug_build_poisons_reused_blocks", |gpu| {
            a_debug_build_poisons_reused_blocks(&erased(gpu))
        }),
        ("is_torn_down_in_any_order", |_| {
            is_torn_down_in_any_order(&|| Gpu::<Faulty<D>>::new().map(AnyDevice::new))
        }),
    ];
    for (name, test) in tests {
        suite.add(&format!("{backend}::pool::{name}"), &[need], move || {
            let _turn = faulty::take_turn();
            test(&Gpu::new().unwrap()).unwrap();
            assert_eq!(plan(|plan| plan.bytes), [0; 2]);
        });
    }
}

fn erased(gpu: &impl Backend) -> AnyDevice {
    AnyDevice::new(gpu.clone())
}

fn bytes(dev: &AnyDevice, len: usize) -> Result<Array<u8, AnyDevice>> {
    Array::zeros(dev, len)
}

/// Leaves this much more memory of each kind to be allocated.
fn leave_room(room: [usize; 2]) {
    plan(|plan| plan.room = Some([0, 1].map(|k| plan.bytes[k] + room[k])));
}

fn is_bounded_and_can_be_trimmed<D: Driver>(gpu: &Gpu<Faulty<D>>) -> Result<()> {
    let (dev, [own, _]) = (erased(gpu), plan(|plan| plan.bytes));
    let held = || plan(|plan| plan.bytes[0]) - own;
    for _ in 0..1000 {
        bytes(&dev, 1)?.resize(10)?;
    }
    assert_eq!(held(), 512);

    gpu.set_pool_limit(Device, 3 * MIB);
    for len in (1..=40).map(|k| k * MIB / 10) {
        drop(bytes(&dev, len)?);
        assert!(held() <= 3 * MIB && held() == gpu.pool_usage(Device).idle);
    }
    let (_kept, _) = (bytes(&dev, MIB)?, Array::<u8, _>::pinned(&dev, 1).map(drop)?);
    assert_eq!(gpu.pool_usage(Pinned).idle, 256);
    gpu.trim();
    let [device, pinned] = [Device, Pinned].map(|space| gpu.pool_usage(space));
    assert_eq!([held(), device.in_use, device.idle, pinned.idle], [MIB, MIB, 0, 0]);
    Ok(())
}

fn gives_back_before_it_runs_out<D: Driver>(gpu: &Gpu<Faulty<D>>) -> Result<()> {
    let queues = [erased(gpu), erased(&gpu.new_queue()?), erased(&Gpu::<Faulty<D>>::new()?)];
    leave_room([8 * MIB, 0]);
    queues.iter().try_for_each(|queue| bytes(queue, 2 * MIB).map(drop))?;
    let _most = [bytes(&queues[0], 6 * MIB)?, bytes(&queues[2], MIB)?];

    let x = Array::from_vec(&queues[0], vec![7_u8; 2 * MIB + 1])?;
    let error = x.prefetch_to_device(&queues[0]).unwrap_err();
    assert_eq!(error, DeviceError::OutOfDeviceMemory { asked: x.len(), free: MIB, held: 7 * MIB });
    assert!(x.host()?.iter().all(|&byte| byte == 7));
    Ok(())
}

fn increment(dev: &AnyDevice, x: &mut Array<u32, AnyDevice>) -> Result<()> {
    dev.for_each(x.len(), kernel!([&mut x], |i| x[i] += 1))
}

fn a_lack_of_pinned_memory_only_slows(dev: &AnyDevice) -> Result<()> {
    leave_room([MIB, 0]);
    let mut x = Array::zeros(dev, 100)?;
    for _ in 0..3 {
        increment(dev, &mut x)?;
        x.host_mut()?[0] += 10;
    }
    x.resize(1000)?;
    assert_eq!(x.host()?[..2], [33, 3]);
    let error = Array::<u8, _>::pinned(dev, 5).err();
    assert_eq!(error, Some(DeviceError::OutOfPinnedMemory { asked: 5, held: 0 }));
    Ok(())
}

fn a_busy_mapped_slice_is_pinned(dev: &AnyDevice) -> Result<()> {
    let mut rows = vec![[0_u32; 1001]; 600];
    for rounds in [0, 2] {
        MemoryMap::scope(dev, |map| {
            let mut x = map.write(&mut rows[1..])?;
            for round in 0..=rounds {
                dev.for_each(599, kernel!([&mut x], |i| x[i][0] += 1))?;
                if round < rounds {
                    x.host_mut()?.as_flattened_mut().iter_mut().for_each(|value| *value += 1);
                    // Another map's copies respect these pages too.
                    let tail = &x.host()?[570..];
                    MemoryMap::scope(dev, |other| other.read(tail)?.prefetch_to_device(dev))?;
                }
            }
            Ok::<_, DeviceError>(())
        })?;
        // Every copy but the first upload, less the odd ends. One round trip does not pay for pinning.
        assert_eq!(
            plan(|plan| (plan.pinned.is_some(), plan.pinned_copies / (2 * MIB))),
            (false, 5 * rounds / 2)
        );
    }
    assert!(
        rows[0] == [0; 1001] && rows[1..].iter().all(|row| row[0] == 6 && row[1..] == [2; 1000])
    );
    Ok(())
}

fn a_steady_step_allocates_nothing(dev: &AnyDevice) -> Result<()> {
    let (side, mut x) = (dev.new_queue()?, Array::from_vec(dev, vec![0; 1000])?);
    let mut step = |launches: bool| {
        let mut temporary = x.try_clone()?;
        x.slice_mut(10..20)?.into_host()?[0] += 1;
        x.prefetch_to_device(&side)?;
        temporary.slice_mut(..500)?.copy_from(x.slice(..500)?)?;
        if launches {
            increment(dev, &mut x)?;
            dev.reduce(1000, Sum, kernel!([&temporary], |i| temporary[i]))?;
        }
        temporary.host().map(drop)
    };
    let counts = || plan(|plan| [plan.allocations, plan.events]);
    // The vector is pinned once, when its small copies have added up.
    (0..50).try_for_each(|_| step(true))?;
    let before = counts();
    (0..200).try_for_each(|_| step(true))?;
    assert_eq!(counts(), before);

    // Whole arrays take nothing from the heap either. The simulator's own launches do.
    let mut step = || {
        let mut temporary = Array::zeros(dev, 1000)?;
        x.host_mut()?[0] += 1;
        x.prefetch_to_device(dev)?;
        temporary.copy_from(&x).and_then(|()| temporary.host().map(drop))
    };
    (0..5).try_for_each(|_| step())?;
    let before = (heap_allocations(), plan(|plan| plan.waits));
    (0..200).try_for_each(|_| step())?;
    assert_eq!((heap_allocations(), plan(|plan| plan.waits)), before);
    Ok(())
}

fn scattered_uploads_hold_few_events(dev: &AnyDevice) -> Result<()> {
    let (side, mut x) = (dev.new_queue()?, Array::zeros(dev, 6000)?);
    let (mut sums, mut model) = (Array::zeros(dev, 2000)?, Vec::new());
    for k in 0..2000 {
        let (queue, at) = (if k % 100 == 99 { dev } else { &side }, k * 7 % 2000 * 3);
        x.slice_mut(at..=at)?.copy_from_slice(&[k as u32])?;
        let before = (k.max(1) - 1) * 7 % 2000 * 3;
        queue.for_each(
            k..k + 1,
            kernel!([at, before, &x, &mut sums], |i| sums[i] = x[at] + x[before]),
        )?;
        model.push((k + k.max(1) - 1) as u32);
    }
    // The kernels above are still queued.
    x.fill(0)?;
    assert_eq!((x.host()?[21], sums.host()?), (0, &model[..]));
    assert!(plan(|plan| plan.events) < 1000, "{} events", plan(|plan| plan.events));
    Ok(())
}

fn a_debug_build_poisons_reused_blocks(dev: &AnyDevice) -> Result<()> {
    Array::<[f32; 3], _>::zeros(dev, 10)?.prefetch_to_device(dev)?;
    drop(Array::<i16, _>::pinned(dev, 60)?);
    let [device, pinned] = [Device, Pinned].map(|space| dev.alloc(120, space).unwrap());
    let mut seen = [[1; 120]; 2];
    // SAFETY: the blocks are this long, and an array has written them before.
    unsafe {
        dev.copy(seen[0].as_mut_ptr(), device.as_ptr(), 120, Direction::Down)?;
        pinned.as_ptr().copy_to(seen[1].as_mut_ptr(), 120);
        dev.free(device, 120, Device);
        dev.free(pinned, 120, Pinned);
    }
    dev.synchronize()?;
    assert_eq!(seen, [[if cfg!(debug_assertions) { POISON } else { 0 }; 120]; 2]);
    Ok(())
}

fn is_torn_down_in_any_order(open: &dyn Fn() -> Result<AnyDevice>) -> Result<()> {
    let before = plan(|plan| plan.bytes);
    for order in 0..120 {
        let dev = open()?;
        let (side, mut x) = (dev.new_queue()?, Array::from_vec(&dev, vec![1; 100])?);
        let mut y = Array::pinned(&side, 100)?;
        increment(&side, &mut x)?;
        increment(&dev, &mut y)?;
        x.prefetch_to_host(&side)?;
        let event = side.record_event()?;
        let mut all: Vec<Box<dyn Any>> =
            vec![Box::new(dev), Box::new(side), Box::new(x), Box::new(y), Box::new(event)];
        (1..=5).rev().fold(order, |order, left| {
            all.remove(order % left);
            order / left
        });
        assert_eq!(plan(|plan| plan.bytes), before, "order {order}");
    }
    Ok(())
}
