//! Reduces a range on one thread.

use std::{arch::asm, mem::MaybeUninit, ops::Range, ptr};

use aureole_kernel_lang::skeleton::IndexBody;
use aureole_memory_core::Value;

use super::{Block, read_ahead};
use crate::{
    Reducer,
    tuning::{BLOCK, LANES},
};

/// The state of some positions. Its bits depend on their number, and not on the instructions. An array that
/// `is_far` is in no cache.
///
/// # Safety
///
/// That of [`IndexBody::visit`].
#[inline(always)]
pub(crate) unsafe fn fold<T: Value, R: Reducer<T>, K: IndexBody<T>>(
    reducer: &R,
    body: &K,
    Range { mut start, end }: Range<usize>,
    is_far: bool,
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
            while start < rows_end {
                let len = BLOCK.min(rows_end - start);
                if !is_direct {
                    body.visit(
                        start..start + len,
                        #[inline(always)]
                        |k, value| _ = values.get_unchecked_mut(k).write(value),
                    );
                }
                for row in 0..len / LANES {
                    if let Some(array) = body.address().filter(|_| is_far) {
                        read_ahead(array.at(start + row * LANES), LANES);
                    }
                    for lane in 0..LANES {
                        let k = row * LANES + lane;
                        let value = match is_direct {
                            true if !R::ENDS_BLOCKS => body.call(start + k),
                            true => ptr::read(values[k].write(body.call(start + k))),
                            false => values[k].assume_init_read(),
                        };
                        reducer.put(&mut lanes, lane, value);
                    }
                    // This keeps LLVM from vectorising across the rows, with gathers.
                    asm!("", options(nomem, nostack, preserves_flags));
                }
                if R::ENDS_BLOCKS {
                    reducer.end_block(&mut lanes, len, |k| values[..len][k].assume_init_read());
                }
                start += len;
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
