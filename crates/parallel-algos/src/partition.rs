//! Stable two-way partition, natively and on a device.

use std::panic::Location;

use aureole_kernel_lang::{
    ValueKernel,
    skeleton::{
        Arguments, Body, Grid, Skeleton, SkeletonSource, Source, Span, launch_device, launch_native,
    },
};
use aureole_memory_core::{Backend, Element, Error, Form, Result, View, ViewMut};
use smallvec::{SmallVec, smallvec};

use crate::{
    Disjoint,
    tuning::{PARTITION_THREADS, native_chunk, partition_items},
};

/// Items whose answers share a mask.
const GROUP: usize = u64::BITS as usize;

#[track_caller]
pub(crate) fn partition<B: Backend, T: Element>(
    backend: &B,
    input: View<'_, T, B>,
    selected: ViewMut<'_, T, B>,
    rejected: ViewMut<'_, T, B>,
    predicate: impl ValueKernel<B, T, bool>,
) -> Result<usize> {
    if input.is_empty() {
        return Ok(0);
    }
    let (predicate, site) = (predicate.bind_values(backend)?, Location::caller());
    let (len, room) = (input.len(), [selected.len(), rejected.len()]);
    let input = Disjoint(input.device_ptr(backend, site)?.cast_mut());
    let (selected, front) = selected.into_device_part(backend, 0..room[0].min(len), true, site)?;
    let (rejected, back) = rejected.into_device_part(backend, 0..room[1].min(len), true, site)?;
    let job = Partition { input, len, outputs: [selected, rejected].map(Disjoint), room };
    predicate.run(backend, |predicate, span| {
        // SAFETY: the three arrays are ready and borrowed, and the predicate is bound.
        let count = unsafe {
            if const { matches!(B::FORM, Form::Native) } {
                job.natively(backend, predicate)?
            } else {
                job.on_device(backend, predicate, span)?
            }
        };
        front.commit_first(backend, count)?;
        back.commit_first(backend, len - count).map(|()| count)
    })
}

#[derive(Clone, Copy)]
struct Partition<T> {
    input: Disjoint<T>,
    len: usize,
    /// The selected items, then the rejected ones.
    outputs: [Disjoint<T>; 2],
    room: [usize; 2],
}

impl<T: Element> Partition<T> {
    fn check_room(&self, selected: usize) -> Result<usize> {
        let parts = [("selected", selected), ("rejected", self.len - selected)];
        match parts.into_iter().zip(self.room).find(|&((_, needed), len)| needed > len) {
            Some(((output, needed), len)) => Err(Error::OutputTooShort { output, len, needed }),
            None => Ok(selected),
        }
    }

    /// One pass records the answers as masks, and another moves the items. Neither branches on an
    /// answer.
    ///
    /// # Safety
    ///
    /// The arrays and the predicate are ready on `backend`.
    unsafe fn natively(
        self,
        backend: &impl Backend,
        predicate: impl Body<T, bool>,
    ) -> Result<usize> {
        let Self { input, len, outputs, .. } = self;
        let (groups, chunk) = (len.div_ceil(GROUP), native_chunk(len) / GROUP);
        let chunks = groups.div_ceil(chunk);
        let groups_of = move |unit: usize| unit * chunk..groups.min((unit + 1) * chunk);
        let len_of = move |group: usize| GROUP.min(len - group * GROUP);
        let mut masks: SmallVec<[u64; 64]> = smallvec![0; groups];
        let mut counts: SmallVec<[usize; 32]> = smallvec![0; chunks];

        let (mask_slots, count_slots) =
            (Disjoint(masks.as_mut_ptr()), Disjoint(counts.as_mut_ptr()));
        // SAFETY: each unit reads its own items, and writes its own masks and count.
        unsafe {
            launch_native(
                backend,
                chunks,
                len,
                #[inline(always)]
                move |units| {
                    for unit in units {
                        let mut count = 0;
                        for group in groups_of(unit) {
                            let mut mask = 0;
                            for k in 0..len_of(group) {
                                mask |=
                                    u64::from(predicate.call(*input.at(group * GROUP + k))) << k;
                            }
                            count += mask.count_ones() as usize;
                            *mask_slots.at(group) = mask;
                        }
                        *count_slots.at(unit) = count;
                    }
                },
            )?;
        }

        let mut selected = 0;
        for count in &mut counts {
            (*count, selected) = (selected, selected + *count);
        }
        self.check_room(selected)?;

        let (masks, selected_before) = (&masks[..], &counts[..]);
        // SAFETY: the counts give each unit its own range of each output, within the room.
        unsafe {
            launch_native(
                backend,
                chunks,
                len,
                #[inline(always)]
                move |units| {
                    for unit in units {
                        let before = selected_before[unit];
                        let mut next = [before, unit * chunk * GROUP - before];
                        for group in groups_of(unit) {
                            let all = u64::MAX >> (GROUP - len_of(group));
                            for (part, mut mask) in [(0, masks[group]), (1, masks[group] ^ all)] {
                                while mask != 0 {
                                    let item = group * GROUP + mask.trailing_zeros() as usize;
                                    *outputs[part].at(next[part]) = *input.at(item);
                                    next[part] += 1;
                                    mask &= mask - 1;
                                }
                            }
                        }
                    }
                },
            )?;
        }
        Ok(selected)
    }

    /// # Safety
    ///
    /// The arrays and the predicate are ready on `backend`.
    unsafe fn on_device(
        self,
        backend: &impl Backend,
        predicate: impl Body<T, bool>,
        span: &mut Span,
    ) -> Result<usize> {
        let tiles = self.len.div_ceil(PARTITION_THREADS as usize * partition_items(size_of::<T>()));
        let blocks = i32::try_from(tiles)
            .map_err(|_| Error::TooLarge { len: self.len, element_bytes: size_of::<T>() })?;
        let mut count = [0; 2];
        let scratch = (1 + tiles) * size_of::<u64>();
        let grid = Grid { blocks: blocks as u32, scratch, reply: &mut count };
        // SAFETY: `au::partition` has a block for each tile, writes only within the room, and posts
        // the count as two words.
        unsafe { launch_device(backend, predicate, self, grid, span)? };
        self.check_room(count[0] as usize | (count[1] as usize) << 32)
    }
}

impl<T: Element> Skeleton for Partition<T> {
    const THREADS: u32 = PARTITION_THREADS;

    fn write(source: &mut Source) -> SkeletonSource {
        let (item, items) = (source.type_name(T::TYPE), partition_items(size_of::<T>()));
        SkeletonSource {
            name: "partition",
            definitions: include_str!("partition.cuh").into(),
            parameters: format!(
                "const {item}* __restrict__ input, const au::usize len,\n    \
                 const au::Output<{item}> selected, const au::Output<{item}> rejected"
            ),
            statements: format!(
                "au::partition<{PARTITION_THREADS}, {items}>(launch, input, len, selected, rejected, body);"
            ),
        }
    }

    fn pack(&self, arguments: &mut Arguments) {
        arguments.push([self.input.0.addr(), self.len]);
        for (output, room) in self.outputs.into_iter().zip(self.room) {
            arguments.push([output.0.addr(), room]);
        }
    }
}
