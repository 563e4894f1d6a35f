//! Scan, natively and on a device.

use std::{marker::PhantomData, ops::Range, slice};

use aureole_kernel_lang::skeleton::{
    Address, IndexBody, PREFETCH_ITEMS, Prepared, Skeleton, catch_faults,
};
use aureole_memory_core::{Answer, Backend, Element, Form, Instructions, Result, Site, ViewMut};

use crate::{
    Delivers, Input, Operation, Output, Reducer,
    device::{self, COMMON, SWEEP},
    ends::{Put, Sink, open_for_all, open_in_place},
    native::{self, Pass, scan_in_place},
    reducer::OnDevice,
    tuning::{
        AHEAD_ITEMS, AHEAD_TILES, BLOCK, MOST_ITEM_BYTES, NEAR_TILES, PREFETCHED_LEN,
        SWEEP_RESIDENT_BLOCKS, sweep_items, sweep_threads,
    },
};

#[inline]
pub(crate) fn scan<const IS_INCLUSIVE: bool, L: Delivers<T> + ?Sized, T: Element>(
    launcher: &L,
    input: impl Input<L::Backend, T>,
    output: impl Output<L::Backend, T>,
    operation: impl Operation<T>,
    site: Site,
) -> Result<L::Reply> {
    let (len, items) = input.open(launcher.queue(), site)?;
    let ends = items.and(open_for_all(output, launcher.queue(), len, site)?);
    // SAFETY: both ends are bound for this length.
    unsafe { run::<IS_INCLUSIVE, _, _, _>(launcher, len, ends, operation) }
}

#[inline]
pub(crate) fn in_place<const IS_INCLUSIVE: bool, L: Delivers<T> + ?Sized, T: Element>(
    launcher: &L,
    items: ViewMut<'_, T, L::Backend>,
    operation: impl Operation<T>,
    site: Site,
) -> Result<L::Reply> {
    let (len, ends) = (items.len(), open_in_place(items, launcher.queue(), site)?);
    // SAFETY: both ends have this length, and a position is written by the thread or warp that read it.
    unsafe { run::<IS_INCLUSIVE, _, _, _>(launcher, len, ends, operation) }
}

/// # Safety
///
/// Both ends are bound for `len` positions on the launcher's backend.
#[inline]
unsafe fn run<const IS_INCLUSIVE: bool, L: Delivers<T> + ?Sized, T: Element, O: Operation<T>>(
    launcher: &L,
    len: usize,
    ends: Prepared<(impl IndexBody<T>, Sink<impl Put<T>>)>,
    operation: O,
) -> Result<L::Reply> {
    const { assert!(size_of::<T>() <= MOST_ITEM_BYTES, "a scan's items have at most 512 bytes") };
    let (backend, reducer) = (launcher.queue(), operation.reducer());
    let finish = |total| catch_faults(|| reducer.finish(total));
    if len == 0 {
        return launcher.ready(finish(reducer.identity())?);
    }
    // SAFETY: the caller's, on a backend of the form that each arm needs.
    ends.run(backend, |(input, output), span| unsafe {
        if const { matches!(<L::Backend>::FORM, Form::Native) } {
            let pass =
                Chunks::<T, O, _, _, IS_INCLUSIVE> { reducer, input, output: output.put, len };
            launcher.ready(finish(native::sweep(backend, len, pass)?)?)
        } else {
            let operands = (OnDevice::new(reducer, 1), input, output);
            let read = |words: &[u32]| finish(T::load(words));
            device::sweep::<Scan<T, IS_INCLUSIVE>, _, _>(
                launcher,
                len,
                operands,
                span,
                T::WORDS,
                read,
            )
        }
    })
}

/// A chunk's stage has [`LEAD`] items, and then the scan of the chunk alone.
struct Chunks<T: Element, O: Operation<T>, I, P, const IS_INCLUSIVE: bool> {
    reducer: O::Reducer,
    input: I,
    output: P,
    len: usize,
}

impl<T: Element, O: Operation<T>, I: Copy, P: Copy, const C: bool> Copy for Chunks<T, O, I, P, C> {}

impl<T: Element, O: Operation<T>, I: Copy, P: Copy, const C: bool> Clone for Chunks<T, O, I, P, C> {
    fn clone(&self) -> Self {
        *self
    }
}

/// The items before a chunk's in its stage, of which the last is the identity. They keep it aligned.
const LEAD: usize = 16;

impl<T: Element, O: Operation<T>, I: IndexBody<T>, P: Put<T>, const IS_INCLUSIVE: bool> Pass
    for Chunks<T, O, I, P, IS_INCLUSIVE>
{
    type Total = T;
    type Staged = T;

    #[inline(always)]
    fn identity(&self) -> T {
        self.reducer.identity()
    }

    #[inline(always)]
    fn merge(&self, a: T, b: T) -> T {
        self.reducer.merge(a, b)
    }

    fn stage_len(len: usize) -> usize {
        LEAD + len
    }

    #[inline(always)]
    unsafe fn read(&self, positions: Range<usize>, stage: Address<T>, _: Instructions) -> T {
        let (len, padded) = (positions.len(), positions.len().next_multiple_of(LEAD));
        // SAFETY: the caller's. A chunk has whole blocks, so there is room for the padding.
        unsafe {
            for start in positions.clone().step_by(BLOCK) {
                if self.len >= PREFETCHED_LEN {
                    for k in (0..BLOCK).step_by(PREFETCH_ITEMS) {
                        self.input.prefetch(start + AHEAD_ITEMS + k);
                    }
                }
                let block = Address(stage.at(LEAD + start - positions.start));
                self.input.visit(
                    start..positions.end.min(start + BLOCK),
                    #[inline(always)]
                    |k, item| block.at(k).write(item),
                );
            }
            stage.at(LEAD - 1).write(self.identity());
            (len..padded).for_each(|k| stage.at(LEAD + k).write(self.identity()));
            let items = slice::from_raw_parts_mut(stage.at(LEAD), padded);
            scan_in_place(&self.reducer, items, O::IS_CHEAP);
            items[len - 1]
        }
    }

    #[inline(always)]
    unsafe fn write(&self, positions: Range<usize>, stage: Address<T>, before: T, _: T) {
        // This brings in the starting value.
        let before = self.reducer.finish(before);
        // SAFETY: the caller's.
        unsafe {
            let first = stage.at(if IS_INCLUSIVE { LEAD } else { LEAD - 1 });
            let results = slice::from_raw_parts_mut(first, positions.len());
            for result in &mut *results {
                *result = self.merge(before, *result);
            }
            self.output.put_all(results, positions.start, self.len.saturating_mul(size_of::<T>()));
        }
    }
}

struct Scan<T, const IS_INCLUSIVE: bool>(PhantomData<T>);

impl<T, const IS_INCLUSIVE: bool> Skeleton for Scan<T, IS_INCLUSIVE> {
    const NAME: &'static str = "scan";
    const HEADERS: &'static [&'static str] = &[COMMON, SWEEP, include_str!("device/scan.cuh")];
    const THREADS: u32 = sweep_threads(size_of::<T>());
    const CONSTANTS: &'static [usize] =
        &[(sweep_items(size_of::<T>()) - 1) | 1, NEAR_TILES, AHEAD_TILES, IS_INCLUSIVE as usize];
    const RESIDENT_BLOCKS: Option<u32> = Some(SWEEP_RESIDENT_BLOCKS);
}
