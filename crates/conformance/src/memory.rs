//! The four required methods, called directly.

use std::{
    ops::Range,
    sync::atomic::{AtomicU8, Ordering::Relaxed},
};

use aureole_memory_core::{ALIGNMENT, Direction, Form, Launch, Space, Task};

use crate::{Result, Tests, named, prelude::*};

pub fn tests<B: Backend>() -> Tests<B> {
    named![blocks_are_aligned_and_apart, copies_and_zeroing_keep_their_order, each_unit_runs_once]
}

fn blocks_are_aligned_and_apart<B: Backend>(dev: &B) -> Result {
    for space in [Space::Device, Space::Pinned] {
        let blocks =
            [0, 1, 1, 1000, 1 << 20].map(|bytes| (dev.alloc(bytes, space).unwrap(), bytes));
        let mut ranges = blocks.map(|(block, bytes)| (block.addr().get(), bytes));
        ranges.sort_unstable();
        assert!(ranges.iter().all(|(start, _)| start % ALIGNMENT == 0));
        assert!(ranges.windows(2).all(|pair| pair[0].0 + pair[0].1 <= pair[1].0));
        for (block, bytes) in blocks {
            // SAFETY: it was allocated with these arguments.
            unsafe { dev.free(block, bytes, space) };
        }
    }
    Ok(())
}

fn copies_and_zeroing_keep_their_order<B: Backend>(dev: &B) -> Result {
    let (block, from, mut to) = (dev.alloc(8, Space::Device)?, [1_u8, 2, 3, 4, 5, 6, 7, 8], [9; 8]);
    // SAFETY: every range lies in its block, and the host waits before it reads.
    unsafe {
        dev.copy(block.as_ptr(), from.as_ptr(), 8, Direction::Up)?;
        dev.set_bytes(block.as_ptr().wrapping_add(3), 0, 2)?;
        dev.copy(block.as_ptr().wrapping_add(6), block.as_ptr(), 2, Direction::Within)?;
        dev.copy(to.as_mut_ptr(), block.as_ptr().wrapping_add(1), 7, Direction::Down)?;
        dev.free(block, 8, Space::Device);
    }
    dev.synchronize()?;
    assert_eq!(to, [2, 3, 0, 0, 6, 1, 2, 9]);
    Ok(())
}

struct Counted(Vec<AtomicU8>);

impl Task for Counted {
    fn units(&self) -> usize {
        self.0.len()
    }

    unsafe fn run(&self, units: Range<usize>) {
        self.0[units].iter().for_each(|runs| _ = runs.fetch_add(1, Relaxed));
    }
}

/// A backend of the device form refuses native work.
fn each_unit_runs_once<B: Backend>(dev: &B) -> Result {
    for units in [0, 1, 7, 1_000_003] {
        let task = Counted((0..units).map(|_| AtomicU8::new(0)).collect());
        // SAFETY: the task touches only its own atomics.
        let launched = unsafe { dev.launch(Launch::Native(&task)) };
        assert_eq!(launched.is_ok(), B::FORM == Form::Native);
        assert!(task.0.iter().all(|runs| runs.load(Relaxed) == u8::from(launched.is_ok())));
    }
    Ok(())
}
