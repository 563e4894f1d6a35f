//! The plain parallel loop.

use std::ops::Range;

use aureole_memory_core::{Backend, Form, Result};

use crate::{
    Kernel,
    skeleton::{
        Arguments, Body, Grid, Skeleton, SkeletonSource, Source, launch_device, launch_native,
    },
};

/// The indices of a loop: a count `n` for `0..n`, or a range.
pub trait Indices {
    /// The indices, as a range.
    fn into_range(self) -> Range<usize>;
}

impl Indices for usize {
    fn into_range(self) -> Range<usize> {
        0..self
    }
}

impl Indices for Range<usize> {
    fn into_range(self) -> Range<usize> {
        self
    }
}

/// Parallel loops, on every backend.
pub trait Loops: Backend {
    /// Runs `kernel` once for each index, in no particular order.
    ///
    /// On a GPU the work is queued, and a fault in it is reported by the next call that waits for
    /// the device. After a fault, each element that the kernel writes may be old or new.
    ///
    /// ```
    /// # use aureole_backend_host::Host;
    /// # use aureole_kernel_lang::{Loops, kernel};
    /// # use aureole_memory_core::Array;
    /// let dev = Host::new()?;
    /// let mut squares = Array::zeros(&dev, 4)?;
    /// dev.for_each(4, kernel!([&mut squares], |i| squares[i] = i * i))?;
    /// assert_eq!(squares.host()?, [0, 1, 4, 9]);
    /// # Ok::<(), aureole_memory_core::Error>(())
    /// ```
    #[inline]
    fn for_each(&self, indices: impl Indices, kernel: impl Kernel<Self>) -> Result<()> {
        let indices = indices.into_range();
        if indices.is_empty() {
            return Ok(());
        }
        let body = kernel.bind(self, &indices)?;
        let Range { start, end } = indices;

        if const { matches!(Self::FORM, Form::Native) } {
            // SAFETY: each unit runs once, and stands for one of the indices.
            return unsafe {
                launch_native(
                    self,
                    end - start,
                    end - start,
                    #[inline(always)]
                    move |units| {
                        for index in start + units.start..start + units.end {
                            body.call(index);
                        }
                    },
                )
            };
        }
        (start..end).step_by(ForEach::MOST).try_for_each(|start| {
            let len = (end - start).min(ForEach::MOST);
            let blocks = len.div_ceil(ForEach::THREADS as usize) as u32;
            let grid = Grid { blocks, scratch: 0, reply: &mut [] };
            // SAFETY: each of these indices has one thread.
            unsafe { launch_device(self, body, ForEach { start, len }, grid) }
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
