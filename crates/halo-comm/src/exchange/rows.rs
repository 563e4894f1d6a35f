//! Moves rows between an array and its messages, on the host or on a device.

use std::ptr;

use aureole_kernel_lang::{
    PureKernel,
    skeleton::{Address, Grid, Operand, Skeleton, by_value, catch_faults, launch_device},
};
use aureole_memory_core::{
    Backend, Element, Result,
    profile::{Activity, hooks::Span},
};

use super::{Plan, plan::PIECE};
use crate::layout::{Link, Links};

const THREADS: u32 = 256;
/// Enough to fill any GPU. Threads then take several values each.
const MOST_BLOCKS: usize = 1 << 16;

/// An array of rows, on one side.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    /// Where item 0 is, or would be.
    pub(super) first: *mut u8,
    pub(super) bytes: usize,
    /// The alignment of the elements.
    pub(super) align: usize,
}

/// The bytes that a field takes in a link's message. The next starts aligned for any element.
#[inline]
pub(super) fn section_bytes(link: &Link, row_bytes: usize) -> usize {
    (link.len * row_bytes).next_multiple_of(16)
}

impl Rows {
    /// Copies a link's rows into a message if it `PACKS`, and otherwise out of one.
    ///
    /// # Safety
    ///
    /// The host may use the rows and the message in that way.
    #[inline]
    pub(super) unsafe fn move_on_host<const PACKS: bool>(self, link: &Link, mut message: *mut u8) {
        let mut copy = |item: usize, row_bytes: usize, len: usize| {
            let (rows, bytes) = (self.first.wrapping_add(item * row_bytes), len * row_bytes);
            let (from, to) = if PACKS { (rows, message) } else { (message, rows) };
            // SAFETY: the caller's.
            unsafe { ptr::copy_nonoverlapping(from, to, bytes) };
            message = message.wrapping_add(bytes);
        };
        // A copy of a known size is an instruction or two.
        macro_rules! by_size {
            ($($bytes:literal)*) => {
                match self.bytes {
                    bytes if link.singles.is_empty() => link.runs.iter().for_each(|run| copy(run.start, bytes, run.len())),
                    $($bytes => link.singles.iter().for_each(|&item| copy(item as usize, $bytes, 1)),)*
                    bytes => link.singles.iter().for_each(|&item| copy(item as usize, bytes, 1)),
                }
            };
        }
        by_size!(1 2 4 8 12 16 24 32 48)
    }

    /// The same for all the links of one side of the graph, in one launch.
    ///
    /// # Safety
    ///
    /// The plan's queue may use the rows and the messages in that way.
    pub(super) unsafe fn move_on_device<const PACKS: bool>(
        self,
        plan: &Plan<impl Backend>,
        side: &Links,
        messages: Address<usize>,
        label: &'static str,
    ) -> Result<()> {
        // SAFETY: the caller's, and the rows are whole words of this size.
        unsafe {
            match self.align {
                1 => self.move_words::<u8, PACKS>(plan, side, messages, label),
                2 => self.move_words::<u16, PACKS>(plan, side, messages, label),
                4 => self.move_words::<u32, PACKS>(plan, side, messages, label),
                _ => self.move_words::<u64, PACKS>(plan, side, messages, label),
            }
        }
    }

    /// # Safety
    ///
    /// That of [`move_on_device`](Self::move_on_device), and the rows are whole, aligned `T`s.
    unsafe fn move_words<T: Element, const PACKS: bool>(
        self,
        plan: &Plan<impl Backend>,
        side: &Links,
        messages: Address<usize>,
        label: &'static str,
    ) -> Result<()> {
        let (backend, width) = (&plan.backend, self.bytes / size_of::<T>());
        // SAFETY: the caller's. A copy is one entry's, and so is a place in a message.
        unsafe {
            if side.has_long_runs() {
                let (pieces, count) = plan.pieces(side)?;
                let operands = (self.operands::<T, _>(pieces, messages), by_value(count));
                launch::<MoveRuns<PACKS>>(backend, count * PIECE * width, operands, label)
            } else {
                let operands =
                    (self.operands::<T, _>(plan.entries(side)?, messages), by_value(side.len));
                launch::<Move<PACKS>>(backend, side.len * width, operands, label)
            }
        }
    }

    fn operands<T: Element, E: Element>(
        self,
        table: Address<E>,
        messages: Address<usize>,
    ) -> impl Operand + Copy {
        (Address(self.first.cast::<T>()), by_value(self.bytes / size_of::<T>()), table, messages)
    }

    /// Combines a message into a link's rows, one entry after another.
    ///
    /// # Safety
    ///
    /// The host may write the rows and read the message, which are of `T`s.
    #[inline]
    pub(super) unsafe fn combine_on_host<T: Element, R: Verdict<T, BY_ROW>, const BY_ROW: bool>(
        self,
        link: &Link,
        message: *const u8,
        operator: &impl PureKernel<(T, T), R>,
    ) -> Result<()> {
        // SAFETY: the caller's.
        catch_faults(|| unsafe {
            match self.bytes / size_of::<T>() {
                1 => self.combine_rows(1, link, message.cast(), operator),
                width => self.combine_rows(width, link, message.cast(), operator),
            }
        })
    }

    /// # Safety
    ///
    /// That of [`combine_on_host`](Self::combine_on_host), and a row has `width` values.
    #[inline(always)]
    unsafe fn combine_rows<T: Element, R: Verdict<T, BY_ROW>, const BY_ROW: bool>(
        self,
        width: usize,
        link: &Link,
        mut message: *const T,
        operator: &impl PureKernel<(T, T), R>,
    ) {
        let mut combine = |item: usize| {
            let own = self.first.cast::<T>().wrapping_add(item * width);
            for column in 0..if BY_ROW { 1 } else { width } {
                // SAFETY: the caller's.
                unsafe {
                    let (own, other) = (own.add(column), message.add(column));
                    operator.apply((*own, *other)).carry_out(own, other, width);
                }
            }
            message = message.wrapping_add(width);
        };
        for &item in &link.singles {
            combine(item as usize);
        }
        for run in &link.runs {
            run.clone().for_each(&mut combine);
        }
    }

    /// The same for all the owned items that have copies, in one launch and in the same order.
    ///
    /// # Safety
    ///
    /// The plan's queue may write the rows and read the messages, which are of `T`s.
    pub(super) unsafe fn combine_on_device<
        T: Element,
        R: Verdict<T, BY_ROW>,
        const BY_ROW: bool,
    >(
        self,
        plan: &Plan<impl Backend>,
        messages: Address<usize>,
        operator: impl PureKernel<(T, T), R>,
        label: &'static str,
    ) -> Result<()> {
        let (count, order, groups) = plan.groups()?;
        let rows = self.operands::<T, _>(plan.entries(&plan.graph.sent)?, messages);
        let threads = count * if BY_ROW { 1 } else { self.bytes / size_of::<T>() };
        // SAFETY: the caller's. Each value or row has one thread.
        unsafe {
            launch::<Fold<BY_ROW>>(
                &plan.backend,
                threads,
                (rows, (by_value(count), order, groups), operator),
                label,
            )
        }
    }
}

/// What an operator's result means.
pub(super) trait Verdict<T, const BY_ROW: bool>: 'static {
    /// # Safety
    ///
    /// Both are values; or if `BY_ROW`, rows of this width.
    unsafe fn carry_out(self, own: *mut T, other: *const T, width: usize);
}

/// The owner's new value.
impl<T: Element> Verdict<T, false> for T {
    #[inline(always)]
    unsafe fn carry_out(self, own: *mut T, _: *const T, _: usize) {
        // SAFETY: the caller's.
        unsafe { own.write(self) }
    }
}

/// Whether the owner takes the other row.
impl<T: Element> Verdict<T, true> for bool {
    #[inline(always)]
    unsafe fn carry_out(self, own: *mut T, other: *const T, width: usize) {
        // SAFETY: the caller's.
        unsafe { own.copy_from_nonoverlapping(other, if self { width } else { 0 }) }
    }
}

/// # Safety
///
/// The skeleton is sound with these operands, on any grid.
unsafe fn launch<S: Skeleton>(
    backend: &impl Backend,
    threads: usize,
    operands: impl Operand + Copy,
    label: &'static str,
) -> Result<()> {
    if threads == 0 {
        return Ok(());
    }
    let blocks = threads.div_ceil(THREADS as usize).min(MOST_BLOCKS) as u32;
    let mut span = Span::open(Activity::Kernel, label, 0);
    // SAFETY: the caller's.
    unsafe {
        launch_device::<S, _>(
            backend,
            operands,
            Grid { blocks, board: 0, reply: &mut [] },
            &mut span,
        )?
    };
    span.close_launch(backend)
}

struct Move<const PACKS: bool>;

impl<const PACKS: bool> Skeleton for Move<PACKS> {
    const NAME: &'static str = "move_rows";
    const HEADERS: &'static [&'static str] = &[include_str!("rows.cuh")];
    const THREADS: u32 = THREADS;
    const CONSTANTS: &'static [usize] = &[PACKS as usize];
}

struct MoveRuns<const PACKS: bool>;

impl<const PACKS: bool> Skeleton for MoveRuns<PACKS> {
    const NAME: &'static str = "move_runs";
    const HEADERS: &'static [&'static str] = &[include_str!("rows.cuh")];
    const THREADS: u32 = THREADS;
    const CONSTANTS: &'static [usize] = &[PACKS as usize, PIECE];
}

struct Fold<const BY_ROW: bool>;

impl<const BY_ROW: bool> Skeleton for Fold<BY_ROW> {
    const NAME: &'static str = "combine_rows";
    const HEADERS: &'static [&'static str] = &[include_str!("rows.cuh")];
    const THREADS: u32 = THREADS;
    const CONSTANTS: &'static [usize] = &[BY_ROW as usize];
}
