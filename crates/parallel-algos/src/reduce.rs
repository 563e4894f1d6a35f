//! Reduction, natively and on a device.

use std::marker::PhantomData;

use aureole_kernel_lang::{
    Domain, Kernel,
    skeleton::{
        Arguments, Body, Grid, Skeleton, SkeletonSource, Source, Span, launch_device, launch_native,
    },
};
use aureole_memory_core::{Backend, Form, Result, Value};
use smallvec::{SmallVec, smallvec};

use crate::{
    Reducer,
    tuning::{HOST_FOLD_WORDS, LANES, REDUCE_BATCH, REDUCE_THREADS, native_chunk, reduce_blocks},
};

pub(crate) fn reduce<B: Backend, T: Value, R: Reducer<T>, const D: usize>(
    backend: &B,
    domain: &Domain<D>,
    kernel: impl Kernel<B, T, D>,
) -> Result<R::State> {
    if domain.is_empty() {
        return Ok(R::IDENTITY);
    }
    // SAFETY: the kernel is bound for these indices, on a backend of the form that each arm needs.
    kernel.bind(backend, domain)?.run(backend, |body, span| unsafe {
        if const { matches!(B::FORM, Form::Native) } {
            natively::<T, R>(backend, domain.len(), body)
        } else {
            on_device::<T, R>(backend, domain.len(), body, span)
        }
    })
}

/// # Safety
///
/// `body` is bound for `len` indices on `backend`.
unsafe fn natively<T: Value, R: Reducer<T>>(
    backend: &impl Backend,
    len: usize,
    body: impl Body<usize, T>,
) -> Result<R::State> {
    let chunk = native_chunk(len);
    let mut partials: SmallVec<[R::State; 32]> = smallvec![R::IDENTITY; len.div_ceil(chunk)];
    let slots = crate::Disjoint(partials.as_mut_ptr());

    // SAFETY: the chunks are disjoint and cover the indices, and each has a slot of its own.
    unsafe {
        launch_native(
            backend,
            len.div_ceil(chunk),
            len,
            #[inline(always)]
            move |units| {
                for unit in units {
                    let mut next = unit * chunk;
                    let (last, mut lanes) = (next + chunk.min(len - next), R::open());
                    while last - next >= LANES {
                        for lane in 0..LANES {
                            R::put(&mut lanes, lane, body.call(next + lane));
                        }
                        R::end_row(&mut lanes);
                        next += LANES;
                    }
                    if next < last {
                        for lane in 0..last - next {
                            R::put(&mut lanes, lane, body.call(next + lane));
                        }
                        for lane in last - next..LANES {
                            R::put(&mut lanes, lane, R::neutral());
                        }
                        R::end_row(&mut lanes);
                    }
                    slots.at(unit).write(R::close(&mut lanes));
                }
            },
        )?;
    }
    Ok(partials.into_iter().fold(R::IDENTITY, R::merge))
}

/// # Safety
///
/// `body` is bound for `len` indices on `backend`.
unsafe fn on_device<T: Value, R: Reducer<T>>(
    backend: &impl Backend,
    len: usize,
    body: impl Body<usize, T>,
    span: &mut Span,
) -> Result<R::State> {
    let blocks = reduce_blocks(len, backend.shape().processors);
    let folds = blocks > 1 && blocks * R::WORDS > HOST_FOLD_WORDS;
    let (states, scratch) = if folds { (1, 4 + 4 * blocks * R::WORDS) } else { (blocks, 0) };

    let mut reply: SmallVec<[u32; HOST_FOLD_WORDS]> = smallvec![0; states * R::WORDS];
    let grid = Grid { blocks: blocks as u32, scratch, reply: &mut reply };
    let skeleton = Reduce::<T, R> { len, folds, reducer: PhantomData };
    // SAFETY: `au::reduce` calls the body once for each index, and posts this many states.
    unsafe { launch_device(backend, body, skeleton, grid, span)? };
    Ok(reply.chunks_exact(R::WORDS).map(R::load).fold(R::IDENTITY, R::merge))
}

struct Reduce<T, R> {
    len: usize,
    folds: bool,
    reducer: PhantomData<(T, R)>,
}

impl<T: Value, R: Reducer<T>> Skeleton for Reduce<T, R> {
    const THREADS: u32 = REDUCE_THREADS;

    fn write(source: &mut Source) -> SkeletonSource {
        let mut definitions = include_str!("reduce.cuh").to_owned();
        let reducer = R::device_type::<REDUCE_BATCH>(source, &mut definitions);
        SkeletonSource {
            name: "reduce",
            definitions,
            parameters: "const au::usize len, const bool folds".into(),
            statements: format!(
                "au::reduce<{reducer}, {REDUCE_THREADS}, {REDUCE_BATCH}>(launch, len, folds, body);"
            ),
        }
    }

    fn pack(&self, arguments: &mut Arguments) {
        arguments.push(self.len);
        arguments.push(self.folds);
    }
}
