//! Scan, natively and on a device.

use std::{marker::PhantomData, ops::Range, slice};

use aureole_kernel_lang::skeleton::{Address, IndexBody, Prepared, Skeleton, catch_faults};
use aureole_memory_core::{Answer, Backend, Element, Form, Instructions, Result, Site, ViewMut};

use crate::{
    Delivers, Input, Operation, Output, Reducer,
    device::{self, COMMON, SWEEP, check_size},
    ends::{Load, Put, Sink, open_for_all, open_in_place},
    native::{self, Pass, Run, Stage, fold},
    reduce::of_nothing,
    reducer::OnDevice,
    tuning::{
        AHEAD_TILES, NEAR_TILES, SWEEP_RESIDENT_BLOCKS, is_streamed, sweep_items, sweep_threads,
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
    const { check_size::<T>() };
    let (backend, reducer) = (launcher.queue(), operation.reducer());
    if len == 0 {
        return of_nothing(launcher, reducer, |nothing| reducer.finish(nothing));
    }
    // SAFETY: the caller's, on a backend of the form that each arm needs.
    ends.run(backend, |(input, output), span| unsafe {
        if const { matches!(<L::Backend>::FORM, Form::Native) } {
            let mut total = reducer.identity();
            let (output, last) = (output.put, Address(&raw mut total));
            let pass = Chunks::<T, O, _, _, IS_INCLUSIVE> { reducer, input, output, len, last };
            native::sweep(backend, len, pass)?;
            launcher.ready(total)
        } else {
            let operands = (OnDevice::new(reducer, 1), input, output);
            let read = |words: &[u32]| catch_faults(|| reducer.finish(T::load(words)));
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

/// A chunk is read for its total, and then scanned from the cache. Its stage holds the items of a kernel,
/// and the results that do not go straight to an array.
struct Chunks<T: Element, O: Operation<T>, I, P, const IS_INCLUSIVE: bool> {
    reducer: O::Reducer,
    input: I,
    output: P,
    len: usize,
    /// Receives the total of all, from the last chunk. No other needs that chunk's own.
    last: Address<T>,
}

impl<T: Element, O: Operation<T>, I: Copy, P: Copy, const C: bool> Copy for Chunks<T, O, I, P, C> {}

impl<T: Element, O: Operation<T>, I: Copy, P: Copy, const C: bool> Clone for Chunks<T, O, I, P, C> {
    fn clone(&self) -> Self {
        *self
    }
}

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
        len
    }

    #[inline(always)]
    fn keeps_stage(&self) -> bool {
        self.input.address().is_none()
    }

    #[inline(always)]
    unsafe fn read(
        &self,
        positions: Range<usize>,
        Stage { items: stage, .. }: Stage<T>,
        _: Instructions,
    ) -> T {
        // SAFETY: the caller's.
        unsafe {
            let items = match self.input.address() {
                Some(array) => Load(Address(array.at(positions.start))),
                None => {
                    self.input.visit(
                        positions.clone(),
                        #[inline(always)]
                        |k, item| stage.at(k).write(item),
                    );
                    Load(stage)
                }
            };
            if positions.end == self.len {
                self.identity()
            } else {
                fold(&self.reducer, &items, 0..positions.len())
            }
        }
    }

    #[inline(always)]
    unsafe fn write(
        &self,
        positions: Range<usize>,
        Stage { items: stage, .. }: Stage<T>,
        before: T,
        _: T,
        instructions: Instructions,
    ) {
        let (first, len, streamed) =
            (positions.start, positions.len(), is_streamed::<T>(self.len, instructions));
        let array = self.output.address().filter(|_| !streamed);
        let [from, to] =
            [self.input.address(), array].map(|end| end.map_or(stage.0, |array| array.at(first)));
        // This brings in the starting value.
        let (reducer, before) = (&self.reducer, self.reducer.finish(before));
        // SAFETY: the caller's. Each end is the stage, or this chunk of an array.
        unsafe {
            let through = Run { reducer, from, to, len, before, is_inclusive: IS_INCLUSIVE }
                .scan(O::IS_CHEAP, instructions);
            if positions.end == self.len {
                self.last.0.write(through);
            }
            if array.is_none() {
                self.output.put_all(slice::from_raw_parts(stage.0, len), first, streamed);
            }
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
