//! Working memory that a thread keeps from one call to the next.

use std::{
    cell::RefCell,
    marker::PhantomData,
    mem::{self, MaybeUninit},
    slice,
};

use aureole_kernel_lang::skeleton::Address;

#[repr(C, align(64))]
struct Line([MaybeUninit<u8>; 64]);

thread_local! {
    static SPARE: RefCell<Vec<Vec<Line>>> = const { RefCell::new(Vec::new()) };
}

/// Room for some items, from the start of a cache line. They are never dropped.
pub(crate) struct Scratch<T> {
    lines: Vec<Line>,
    len: usize,
    items: PhantomData<T>,
}

impl<T> Scratch<T> {
    pub(crate) fn new(len: usize) -> Self {
        const { assert!(align_of::<T>() <= align_of::<Line>()) };
        let mut lines =
            SPARE.try_with(|spare| spare.borrow_mut().pop()).ok().flatten().unwrap_or_default();
        lines.reserve_exact(len.saturating_mul(size_of::<T>()).div_ceil(size_of::<Line>()));
        Self { lines, len, items: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn address(&mut self) -> Address<T> {
        Address(self.lines.as_mut_ptr().cast())
    }

    /// # Safety
    ///
    /// Every item has been written.
    #[inline]
    pub(crate) unsafe fn items(&mut self) -> &mut [T] {
        // SAFETY: the lines have room, and the caller has filled it.
        unsafe { slice::from_raw_parts_mut(self.address().0, self.len) }
    }

    #[inline]
    pub(crate) fn fill_with(&mut self, item: impl Fn() -> T) -> &mut [T] {
        // SAFETY: every item is written, within the room.
        unsafe {
            (0..self.len).for_each(|k| self.address().at(k).write(item()));
            self.items()
        }
    }
}

impl<T> Drop for Scratch<T> {
    fn drop(&mut self) {
        _ = SPARE.try_with(|spare| spare.borrow_mut().push(mem::take(&mut self.lines)));
    }
}
