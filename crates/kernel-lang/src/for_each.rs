//! The plain parallel loop.

use aureole_memory_core::{Backend, Form, Result};

use crate::{
    Indices, Kernel,
    skeleton::{Grid, IndexBody, Skeleton, by_value, launch_device, launch_native},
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
                        move |units, _| { body }.visit(units, |_, ()| {}),
                    )
                };
            }
            (0..end).step_by(MOST_INDICES).try_for_each(|start| {
                let len = (end - start).min(MOST_INDICES);
                let blocks = len.div_ceil(THREADS as usize);
                let operands = (by_value(start), by_value(len), body);
                let grid = Grid { blocks: blocks as u32, board: 0, reply: &mut [] };
                // SAFETY: each of these indices has one thread.
                unsafe {
                    if blocks <= FEW_BLOCKS * self.shape().processors {
                        launch_device::<ForEach<true>, _>(self, operands, grid, span)
                    } else {
                        launch_device::<ForEach<false>, _>(self, operands, grid, span)
                    }
                }
            })
        })
    }
}

impl<B: Backend> Loops for B {}

const THREADS: u32 = 256;
/// Indices in one launch. HIP counts the threads of a grid in 32 bits.
const MOST_INDICES: usize = 1 << 31;
/// Up to this many blocks for each multiprocessor leave half of its threads idle.
const FEW_BLOCKS: usize = 4;

/// The compiler saves registers so that many threads can hide each other's waits. If `IS_SHORT` there
/// are too few for that, and it spends them on overlapping each thread's own loads.
struct ForEach<const IS_SHORT: bool>;

impl<const IS_SHORT: bool> Skeleton for ForEach<IS_SHORT> {
    const NAME: &'static str = "for_each";
    const HEADERS: &'static [&'static str] = &[include_str!("for_each.cuh")];
    const THREADS: u32 = THREADS;
    const RESIDENT_BLOCKS: Option<u32> = if IS_SHORT { Some(1) } else { None };
}
