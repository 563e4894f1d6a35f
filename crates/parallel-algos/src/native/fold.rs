//! Reduces a range on one thread.

use std::{arch::asm, hint, mem::MaybeUninit, ops::Range};

use aureole_kernel_lang::skeleton::IndexBody;
use aureole_memory_core::Value;

use super::{Block, Streams, read_ahead};
use crate::{
    Reducer,
    tuning::{BLOCK, LANES, STREAMS},
};

/// The state of some positions. Its bits depend on their number, and not on the instructions.
///
/// # Safety
///
/// That of [`IndexBody::visit`].
#[inline(always)]
pub(crate) unsafe fn fold<T: Value, R: Reducer<T>, K: IndexBody<T>>(
    reducer: &R,
    body: &K,
    Range { start, end }: Range<usize>,
) -> R::State {
    let rows_end = if R::COMMUTES { end - (end - start) % LANES } else { start };
    let mut state = reducer.identity();
    // SAFETY: the caller's. The body is called once at each position, and only a block's own values are read.
    unsafe {
        if R::COMMUTES && start < rows_end {
            let mut lanes = reducer.open();
            let Block(values) = &mut Block([const { MaybeUninit::<T>::uninit() }; BLOCK]);
            // A loop of a row's length is unrolled, and then stays scalar if it stores or finds indices.
            let is_direct = K::IS_FLAT && !K::WRITES;
            // A block is one round, in which each stream gives two rows.
            const { assert!(BLOCK == STREAMS * 2 * LANES) };
            let streams = Streams::<{ 2 * LANES }>::over(if is_direct { end - start } else { 0 });
            let mut done = 0;
            while start + done < rows_end {
                let len = BLOCK.min(rows_end - start - done);
                if !is_direct {
                    body.visit(
                        start + done..start + done + len,
                        #[inline(always)]
                        |k, value| {
                            hint::assert_unchecked(k < BLOCK);
                            reducer.keep(&mut lanes, k, &value);
                            values[k].write(value);
                        },
                    );
                }
                let (offset, stride) = streams.round(done);
                let (mut first, mut step) = (start + offset, LANES);
                for row in 0..len / LANES {
                    // Nothing is read while a block is ended, so the memory is kept busy in this way.
                    if let Some(array) = body.address().filter(|_| R::ENDS_BLOCKS) {
                        read_ahead(array.at(first), LANES);
                    }
                    for turn in 0..LANES / R::WIDTH {
                        for lane in 0..R::WIDTH {
                            let lane = turn * R::WIDTH + lane;
                            let k = row * LANES + lane;
                            hint::assert_unchecked(k < BLOCK);
                            let value = if is_direct {
                                body.call(first + lane)
                            } else {
                                values[k].assume_init_read()
                            };
                            if is_direct {
                                reducer.keep(&mut lanes, k, &value);
                            }
                            reducer.put(&mut lanes, lane, value);
                        }
                    }
                    reducer.end_row(&mut lanes);
                    (first, step) = (first + step, stride - step);
                    // This keeps LLVM from vectorising across the rows, with gathers.
                    asm!("", options(nomem, nostack, preserves_flags));
                }
                reducer.end_block(&mut lanes, len);
                done += len;
            }
            state = reducer.close(&mut lanes);
        }
        fold_serially(reducer, body, state, rows_end..end)
    }
}

/// Absorbs some positions one by one.
///
/// # Safety
///
/// That of [`IndexBody::visit`].
#[inline(always)]
pub(crate) unsafe fn fold_serially<T: Value, R: Reducer<T>>(
    reducer: &R,
    body: &impl IndexBody<T>,
    mut state: R::State,
    positions: Range<usize>,
) -> R::State {
    for position in positions {
        // SAFETY: the caller's.
        state = reducer.absorb(state, unsafe { body.call(position) });
    }
    state
}

/// Merges states as a tree of neighbouring pairs, as a GPU's lanes do. There is at least one.
#[inline]
pub(crate) fn merge_all<T: Value, R: Reducer<T>>(reducer: &R, states: &mut [R::State]) -> R::State {
    let mut distance = 1;
    while distance < states.len() {
        for first in (0..states.len() - distance).step_by(2 * distance) {
            states[first] = reducer.merge(states[first], states[first + distance]);
        }
        distance *= 2;
    }
    states[0]
}
