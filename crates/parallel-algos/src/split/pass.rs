//! The one algorithm behind every partition and select, natively and on a device.

use std::{marker::PhantomData, ops::Range, slice};

use aureole_kernel_lang::skeleton::{Address, Prepared, Skeleton};
use aureole_memory_core::{Answer, Backend, Error, Form, Instructions, Result};

use super::parts::{Items, List, Sinks, Tests};
use crate::{
    Delivers,
    device::{self, COMMON, SWEEP, check_size},
    native::{self, Block, GROUP, Pass, Stage, Streams, compress, mask_of},
    tuning::{
        AHEAD_TILES, BLOCK, NEAR_TILES, SWEEP_RESIDENT_BLOCKS, is_far, is_streamed, sweep_items,
        sweep_threads,
    },
};

/// Sends each item to the output of its part, if that has one, and delivers the tests' counts.
///
/// # Safety
///
/// The tests and the items are bound for `len` positions on the launcher's backend, and
/// each output for its room. They are apart, unless `IS_IN_PLACE`, when the one output is the input.
#[inline]
pub(super) unsafe fn split<const IS_IN_PLACE: bool, L, I, T, S>(
    launcher: &L,
    len: usize,
    parts: Prepared<((T, I), S)>,
) -> Result<L::Reply>
where
    L: Delivers<T::Counts> + ?Sized,
    I: Items,
    T: Tests<I::Held>,
    S: Sinks<I::Item>,
{
    const { check_size::<I::Held>() };
    if len == 0 {
        return launcher.ready(T::counts([0; 2]));
    }
    let backend = launcher.queue();
    parts.run(backend, |((tests, items), sinks), span| {
        let pass = Chunks::<I, T, S, IS_IN_PLACE> { items, tests, sinks, len };
        let finish = |taken: [usize; 2]| {
            let counts = Chunks::<I, T, S, IS_IN_PLACE>::with_rest(taken, len);
            if let Some(part) = (0..S::LEN).find(|&part| counts[part] > sinks.room(part)) {
                let (len, needed) = (sinks.room(part), counts[part]);
                return Err(Error::OutputTooShort { output: part + 1, len, needed });
            }
            sinks.commit_first(backend, counts).map(|()| T::counts(taken))
        };
        // SAFETY: the caller's, on a backend of the form that each arm needs.
        unsafe {
            if const { matches!(<L::Backend>::FORM, Form::Native) } {
                return launcher.ready(finish(native::sweep(backend, len, pass)?)?);
            }
            let read = |words: &[u32]| {
                let mut taken = [0; 2];
                for (count, words) in taken.iter_mut().zip(words.chunks(usize::WORDS)) {
                    *count = usize::load(words);
                }
                finish(taken)
            };
            let (operands, words) = ((items, List(tests), List(sinks)), T::Counts::WORDS);
            device::sweep::<Split<I::Held, IS_IN_PLACE>, _, _>(
                launcher, len, operands, span, words, read,
            )
        }
    })
}

/// A chunk's notes are a mask for each output. Its stage has the items on their way to an output that they cannot
/// go straight into, and then those that are held.
#[derive(Clone, Copy)]
struct Chunks<I, T, S, const IS_IN_PLACE: bool> {
    items: I,
    tests: T,
    sinks: S,
    len: usize,
}

/// The class of the padding in a block.
const NO_PART: u8 = 3;

impl<I: Items, T: Tests<I::Held>, S: Sinks<I::Item>, const IS_IN_PLACE: bool>
    Chunks<I, T, S, IS_IN_PLACE>
{
    /// Where the items lie until the end, if they do.
    #[inline(always)]
    fn array(&self) -> Option<Address<I::Held>> {
        self.items.address().filter(|_| !IS_IN_PLACE)
    }

    /// The size of each part of `len` items.
    #[inline(always)]
    fn with_rest([first, second]: [usize; 2], len: usize) -> [usize; 3] {
        if T::LEN == 1 { [first, len - first, 0] } else { [first, second, len - first - second] }
    }
}

impl<I: Items, T: Tests<I::Held>, S: Sinks<I::Item>, const IS_IN_PLACE: bool> Pass
    for Chunks<I, T, S, IS_IN_PLACE>
{
    type Total = [usize; 2];
    type Staged = I::Held;

    const NOTES: usize = S::LEN;

    #[inline(always)]
    fn identity(&self) -> [usize; 2] {
        [0; 2]
    }

    #[inline(always)]
    fn merge(&self, a: [usize; 2], b: [usize; 2]) -> [usize; 2] {
        [a[0] + b[0], a[1] + b[1]]
    }

    fn stage_len(len: usize) -> usize {
        2 * len
    }

    #[inline(always)]
    fn keeps_stage(&self) -> bool {
        self.array().is_none()
    }

    #[inline(always)]
    unsafe fn read(
        &self,
        positions: Range<usize>,
        Stage { items: stage, notes }: Stage<I::Held>,
        instructions: Instructions,
    ) -> [usize; 2] {
        let (Block(parts), mut counts) = (&mut Block([NO_PART; BLOCK]), [0; 3]);
        let is_far = self.items.address().is_some() && is_far::<I::Held>(self.len);
        let blocks = Streams::<BLOCK>::over(if is_far { positions.len() } else { 0 });
        for offset in (0..positions.len().div_ceil(BLOCK)).map(|k| blocks.turn(k)) {
            let (start, len) = (positions.start + offset, BLOCK.min(positions.len() - offset));
            // SAFETY: the caller's.
            unsafe {
                // LLVM reads one field of each item with shuffles only from such a base, and otherwise with gathers.
                let array = self.array().map(|array| array.0.add(start));
                let held = stage.at(positions.len() + offset);
                for (k, part) in parts[..len].iter_mut().enumerate() {
                    let item = match array {
                        Some(array) => *array.add(k),
                        None => {
                            let item = self.items.hold(start + k, offset + k);
                            held.add(k).write(item);
                            item
                        }
                    };
                    *part = self.tests.part(item, start + k);
                }
                let padded = &mut parts[..len.next_multiple_of(GROUP)];
                padded[len..].fill(NO_PART);
                for (group, parts) in (offset / GROUP..).zip(padded.as_chunks().0) {
                    for (part, count) in counts.iter_mut().enumerate().take(S::LEN) {
                        let mask = mask_of(parts, part as u8, instructions);
                        notes.at(group * S::LEN + part).write(mask);
                        *count += mask.count_ones() as usize;
                    }
                }
            }
        }
        [counts[0], counts[1]]
    }

    #[inline(always)]
    unsafe fn write(
        &self,
        positions: Range<usize>,
        Stage { items: stage, notes }: Stage<I::Held>,
        before: [usize; 2],
        own: [usize; 2],
        instructions: Instructions,
    ) {
        let (firsts, counts) =
            (Self::with_rest(before, positions.start), Self::with_rest(own, positions.len()));
        let items =
            self.array().map_or(stage.at(positions.len()), |array| array.at(positions.start));
        let streamed = is_streamed::<I::Item>(self.len, instructions);
        for part in 0..S::LEN {
            let (first, count) = (firsts[part], counts[part]);
            let fitting = count.min(self.sinks.room(part).saturating_sub(first));
            if fitting == 0 {
                continue;
            }
            let outlet = self
                .sinks
                .address(part)
                .and_then(I::outlet)
                .filter(|_| !streamed && fitting == count);
            // SAFETY: the counts give each chunk its own positions of each output, within the room.
            unsafe {
                let mut to = outlet.map_or(stage.0, |output| output.at(first));
                let end = to.add(count);
                for group in 0..positions.len().div_ceil(GROUP) {
                    let mask = *notes.at(group * S::LEN + part);
                    to = compress(items.add(group * GROUP), mask, to..end, instructions);
                }
                if outlet.is_none() {
                    let held = slice::from_raw_parts(stage.0, fitting);
                    self.sinks.take(part, (&self.items, positions.start, held), first, streamed);
                }
            }
        }
    }
}

struct Split<H, const IS_IN_PLACE: bool>(PhantomData<H>);

impl<H, const IS_IN_PLACE: bool> Skeleton for Split<H, IS_IN_PLACE> {
    const NAME: &'static str = "split";
    const HEADERS: &'static [&'static str] = &[COMMON, SWEEP, include_str!("../device/split.cuh")];
    const THREADS: u32 = sweep_threads(size_of::<H>());
    const CONSTANTS: &'static [usize] =
        &[sweep_items(size_of::<H>()), NEAR_TILES, AHEAD_TILES, IS_IN_PLACE as usize];
    const RESIDENT_BLOCKS: Option<u32> = Some(SWEEP_RESIDENT_BLOCKS);
}
