//! The plain parallel loop.

use aureole_memory_core::{Backend, Form, Result};

use crate::{
    Indices, Kernel,
    skeleton::{
        Arguments, Grid, IndexBody, Skeleton, SkeletonSource, Source, launch_device, launch_native,
    },
};

/// Parallel loops, on every backend.
pub trait Loops: Backend {
    /// Runs `kernel` once for each index, in no particular order.
    ///
    /// On a GPU the work is queued, and a fault in it is reported by the next call that waits for
    /// the device. After a fault, each element that the kernel writes may be old or new, or
    /// zero if the kernel only overwrites it.
    ///
    /// ```
    /// # use aureole_backend_host::Host;
    /// # use aureole_kernel_lang::{Loops, kernel};
    /// # use aureole_memory_core::Array;
    /// let dev = Host::new()?;
    /// let mut squares = Array::zeros(&dev, 4)?;
    /// dev.for_each(4, kernel!([&mut squares], |i| squares[i] = i * i))?;
    /// assert_eq!(squares.host()?, [0, 1, 4, 9]);
    ///
    /// let mut table = squares.shaped_mut([2, 2])?;
    /// dev.for_each([0..2, 1..2], kernel!([&mut table], |[i, j]| table[[i, j]] = 10 * i + j))?;
    /// assert_eq!(squares.host()?, [0, 1, 4, 11]);
    /// # Ok::<(), aureole_memory_core::Error>(())
    /// ```
    #[inline]
    fn for_each<const D: usize>(
        &self,
        indices: impl Indices<D>,
        kernel: impl Kernel<Self, (), D>,
    ) -> Result<()> {
        let domain = indices.into_domain()?;
        let end = domain.len();
        if end == 0 {
            return Ok(());
        }
        kernel.bind(self, &domain)?.run(self, |body, span| {
            if const { matches!(Self::FORM, Form::Native) } {
                // SAFETY: each unit runs once, and stands for one of the indices.
                return unsafe {
                    launch_native(
                        self,
                        end,
                        end,
                        #[inline(always)]
                        move |units| {
                            domain.visit(
                                units,
                                #[inline(always)]
                                move |index| body.call_at(index),
                            )
                        },
                    )
                };
            }
            (0..end).step_by(ForEach::MOST).try_for_each(|start| {
                let len = (end - start).min(ForEach::MOST);
                let blocks = len.div_ceil(ForEach::THREADS as usize) as u32;
                let grid = Grid { blocks, scratch: 0, reply: &mut [] };
                // SAFETY: each of these indices has one thread.
                unsafe { launch_device(self, body, ForEach { start, len }, grid, span) }
            })
        })
    }
}

impl<B: Backend> Loops for B {}

struct ForEach {
    start: usize,
    len: usize,
}

impl ForEach {
    /// Indices in one launch. HIP counts the threads of a grid in 32 bits.
    const MOST: usize = 1 << 31;
}

impl Skeleton for ForEach {
    const THREADS: u32 = 256;

    fn write(_: &mut Source) -> SkeletonSource {
        SkeletonSource {
            name: "for_each",
            definitions: String::new(),
            parameters: "const au::usize start, const au::usize len".into(),
            statements: "const au::u32 offset = blockIdx.x * blockDim.x + threadIdx.x;\n  \
                         if (offset < len) body(start + offset);"
                .into(),
        }
    }

    fn pack(&self, arguments: &mut Arguments) {
        arguments.push(self.start);
        arguments.push(self.len);
    }
}
