//! An array makes exactly the copies that are due, and survives those that fail.

use std::{
    mem,
    panic::Location,
    ptr::NonNull,
    sync::{Arc, Mutex},
};

use aureole_memory_core::{
    Array, Backend, Direction, Direction::*, Error, Launch, Result, Space, Task, heap,
};

/// A device with memory of its own, which logs its copies and fails on request.
#[derive(Clone, Default)]
struct Logged(Arc<Mutex<Log>>);

#[derive(Default)]
struct Log {
    copies: Vec<Direction>,
    blocks: Vec<Space>,
    /// The allocations and copies that succeed before one fails.
    fails_after: Option<usize>,
}

impl Logged {
    fn copies(&self) -> Vec<Direction> {
        mem::take(&mut self.0.lock().unwrap().copies)
    }

    fn attempt(&self, record: impl FnOnce(&mut Log)) -> Result<()> {
        let mut log = self.0.lock().unwrap();
        let fails = log.fails_after == Some(0);
        log.fails_after = log.fails_after.and_then(|left| left.checked_sub(1));
        if fails {
            return Err(Error::Unsupported("a planned failure"));
        }
        record(&mut log);
        Ok(())
    }
}

// SAFETY: each method does its work at once, in host memory.
unsafe impl Backend for Logged {
    const UNIFIED: bool = false;

    fn alloc(&self, bytes: usize, space: Space) -> Result<NonNull<u8>> {
        self.attempt(|log| log.blocks.push(space))?;
        heap::alloc(bytes)
    }

    unsafe fn free(&self, block: NonNull<u8>, bytes: usize, space: Space) {
        let blocks = &mut self.0.lock().unwrap().blocks;
        blocks.remove(blocks.iter().position(|&each| each == space).unwrap());
        // SAFETY: the caller's.
        unsafe { heap::free(block, bytes) }
    }

    unsafe fn copy(&self, to: *mut u8, from: *const u8, len: usize, way: Direction) -> Result<()> {
        self.attempt(|log| log.copies.push(way))?;
        // SAFETY: the caller's.
        unsafe { to.copy_from_nonoverlapping(from, len) };
        Ok(())
    }

    unsafe fn launch(&self, _: Launch<'_, impl Task>) -> Result<()> {
        Err(Error::Unsupported("launches"))
    }
}

fn device_read(x: &Array<u32, Logged>) -> Result<u32> {
    // SAFETY: this device's memory is the host's, and the array has an element.
    x.view().device_ptr(x.backend(), Location::caller()).map(|first| unsafe { *first })
}

fn device_add(x: &mut Array<u32, Logged>, amount: u32) -> Result<()> {
    let dev = x.backend().clone();
    // SAFETY: as above.
    x.view_mut()
        .into_device_ptr(&dev, false, Location::caller())
        .map(|first| unsafe { *first += amount })
}

#[test]
fn a_side_is_copied_only_when_it_is_stale() -> Result<()> {
    let dev = Logged::default();
    let mut x = Array::from_vec(&dev, vec![1])?;
    x.host_mut()?[0] += 1;
    assert_eq!(dev.0.lock().unwrap().blocks, []);

    assert_eq!((device_read(&x)?, device_read(&x)?, x.host()?[0]), (2, 2, 2));
    assert_eq!(dev.copies(), [Up]);
    device_add(&mut x, 5)?;
    assert_eq!((device_read(&x)?, dev.copies()), (7, vec![]));
    assert_eq!((x.host()?[0], x.host()?[0], device_read(&x)?), (7, 7, 7));
    assert_eq!(dev.copies(), [Down]);

    x.host_mut()?[0] += 1;
    device_add(&mut x, 1)?;
    x.host_mut()?[0] += 1;
    assert_eq!((x.host()?[0], dev.copies()), (10, vec![Up, Down]));
    drop(x);
    assert_eq!(dev.0.lock().unwrap().blocks, []);
    Ok(())
}

#[test]
fn zeros_get_a_pinned_host_side_only_when_it_is_read() -> Result<()> {
    let dev = Logged::default();
    let mut x = Array::zeros(&dev, 1)?;
    device_add(&mut x, 7)?;
    assert_eq!(dev.0.lock().unwrap().blocks, [Space::Device]);
    assert_eq!((x.host()?[0], dev.copies()), (7, vec![Down]));
    assert_eq!(dev.0.lock().unwrap().blocks, [Space::Device, Space::Pinned]);
    Ok(())
}

#[test]
fn a_vector_is_pinned_only_when_its_traffic_pays_for_it() -> Result<()> {
    let dev = Logged::default();
    let mut x = Array::from_vec(&dev, vec![1; 100])?;
    device_add(&mut x, 7)?;
    assert_eq!(x.slice(..1)?.host()?, [8]);
    assert_eq!(dev.0.lock().unwrap().blocks, [Space::Device]);
    device_add(&mut x, 1)?;
    assert_eq!(x.host()?[..2], [9, 1]);
    assert_eq!(dev.0.lock().unwrap().blocks, [Space::Device, Space::Pinned]);
    Ok(())
}

#[test]
fn a_failed_allocation_or_copy_loses_nothing() -> Result<()> {
    // The steps make two allocations and four copies. Each fails in turn, and is tried again.
    for successes in 0..6 {
        let dev = Logged::default();
        dev.0.lock().unwrap().fails_after = Some(successes);
        let (mut x, mut failures) = (Array::from_vec(&dev, vec![1])?, 0);
        for step in 0..4 {
            let mut add = || match step % 2 {
                0 => device_add(&mut x, 10),
                _ => x.host_mut().map(|x| x[0] += 100),
            };
            add().inspect_err(|_| failures += 1).or_else(|_| add())?;
        }
        assert_eq!((x.host()?[0], failures), (221, 1));
    }
    Ok(())
}
