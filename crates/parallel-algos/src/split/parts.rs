//! What a partition or a select is put together from: its items, its tests and its outputs.

use std::marker::PhantomData;

use aureole_kernel_lang::skeleton::{Address, Body, Composite, IndexBody, Operand, by_value};
use aureole_memory_core::{Answer, Backend, Element, Result};

use crate::ends::{Put, Sink};

/// The items, and what stands for each between its test and its output.
pub(crate) trait Items: Operand + Copy + Sync {
    type Item;
    type Held: Element;

    /// What stands for the item at `position`, which is `offset` into its chunk.
    ///
    /// # Safety
    ///
    /// That of [`Body::call`].
    unsafe fn hold(&self, position: usize, offset: usize) -> Self::Held;

    /// Writes items of the chunk that starts at `chunk`, as [`Put::put_all`] does.
    ///
    /// # Safety
    ///
    /// That of [`Put::put_all`].
    unsafe fn release(
        &self,
        chunk: usize,
        held: &[Self::Held],
        output: &impl Put<Self::Item>,
        first: usize,
        streamed: bool,
    );

    /// Where all that would be held lies already, if it does.
    #[inline(always)]
    fn address(&self) -> Option<Address<Self::Held>> {
        None
    }

    /// An output's array, if what is held can go straight into it.
    #[inline(always)]
    fn outlet(_output: Address<Self::Item>) -> Option<Address<Self::Held>> {
        None
    }
}

/// Items that are read or made once, and then held.
#[derive(Clone, Copy)]
pub(crate) struct Values<K, T>(K, PhantomData<T>);

impl<K, T> Values<K, T> {
    pub(crate) fn new(input: K) -> Self {
        Self(input, PhantomData)
    }
}

impl<T: Element, K: IndexBody<T>> Items for Values<K, T> {
    type Item = T;
    type Held = T;

    #[inline(always)]
    fn address(&self) -> Option<Address<T>> {
        self.0.address()
    }

    #[inline(always)]
    fn outlet(output: Address<T>) -> Option<Address<T>> {
        Some(output)
    }

    #[inline(always)]
    unsafe fn hold(&self, position: usize, _: usize) -> T {
        // SAFETY: the caller's.
        unsafe { self.0.call(position) }
    }

    #[inline(always)]
    unsafe fn release(
        &self,
        _: usize,
        held: &[T],
        output: &impl Put<T>,
        first: usize,
        streamed: bool,
    ) {
        // SAFETY: the caller's.
        unsafe { output.put_all(held, first, streamed) }
    }
}

/// The indices from this one on.
#[derive(Clone, Copy)]
pub(crate) struct IndicesFrom(pub(crate) usize);

impl Items for IndicesFrom {
    type Item = usize;
    type Held = u32;

    #[inline(always)]
    unsafe fn hold(&self, _: usize, offset: usize) -> u32 {
        offset as u32
    }

    #[inline(always)]
    unsafe fn release(
        &self,
        chunk: usize,
        held: &[u32],
        output: &impl Put<usize>,
        first: usize,
        _: bool,
    ) {
        for (k, &offset) in held.iter().enumerate() {
            // SAFETY: the caller's.
            unsafe { output.call((self.0 + chunk + offset as usize, first + k)) }
        }
    }
}

/// Whether an item belongs to a part.
pub(crate) trait Test<H>: Operand + Copy + Sync {
    /// # Safety
    ///
    /// That of [`Body::call`].
    unsafe fn holds(&self, held: H, position: usize) -> bool;
}

/// A predicate that is given the item.
#[derive(Clone, Copy)]
pub(crate) struct OfValue<K>(pub(crate) K);

impl<H, K: Body<H, bool>> Test<H> for OfValue<K> {
    #[inline(always)]
    unsafe fn holds(&self, held: H, _: usize) -> bool {
        // SAFETY: the caller's.
        unsafe { self.0.call(held) }
    }
}

/// A predicate that is given the item's position.
#[derive(Clone, Copy)]
pub(crate) struct AtPosition<K>(pub(crate) K);

impl<H, K: IndexBody<bool>> Test<H> for AtPosition<K> {
    #[inline(always)]
    unsafe fn holds(&self, _: H, position: usize) -> bool {
        // SAFETY: the caller's.
        unsafe { self.0.call(position) }
    }
}

/// One test or two. An item's part is that of the first which holds, or the one after them all.
pub(crate) trait Tests<H>: Operand + Copy + Sync {
    /// How many items each has taken.
    type Counts: Answer;

    fn counts(counts: [usize; 2]) -> Self::Counts;

    /// # Safety
    ///
    /// That of [`Body::call`].
    unsafe fn part(&self, held: H, position: usize) -> u8;

    const LEN: usize = size_of::<Self::Counts>() / size_of::<usize>();
}

impl<H, A: Test<H>> Tests<H> for (A,) {
    type Counts = usize;

    fn counts([count, _]: [usize; 2]) -> usize {
        count
    }

    #[inline(always)]
    unsafe fn part(&self, held: H, position: usize) -> u8 {
        // SAFETY: the caller's.
        u8::from(!unsafe { self.0.holds(held, position) })
    }
}

impl<H: Copy, A: Test<H>, B: Test<H>> Tests<H> for (A, B) {
    type Counts = [usize; 2];

    fn counts(counts: [usize; 2]) -> [usize; 2] {
        counts
    }

    #[inline(always)]
    unsafe fn part(&self, held: H, position: usize) -> u8 {
        // SAFETY: the caller's.
        unsafe {
            if self.0.holds(held, position) {
                0
            } else {
                2 - u8::from(self.1.holds(held, position))
            }
        }
    }
}

/// The outputs of the first one, two or three parts.
pub(crate) trait Sinks<T>: Operand + Copy + Sync {
    const LEN: usize;

    fn room(&self, part: usize) -> usize;

    /// See [`Put::address`].
    fn address(&self, part: usize) -> Option<Address<T>>;

    /// Calls [`Items::release`] for a part.
    ///
    /// # Safety
    ///
    /// That of [`Put::put_all`].
    unsafe fn take<I: Items<Item = T>>(
        &self,
        part: usize,
        items: (&I, usize, &[I::Held]),
        first: usize,
        streamed: bool,
    );

    fn commit_first(&self, backend: &impl Backend, counts: [usize; 3]) -> Result<()>;
}

macro_rules! sinks {
    ($($len:literal: ($($P:ident $k:tt),*))*) => {$(
        impl<T, $($P: Put<T>),*> Sinks<T> for ($(Sink<$P>,)*) {
            const LEN: usize = $len;

            #[inline(always)]
            fn room(&self, part: usize) -> usize {
                [$(self.$k.room),*][part]
            }

            #[inline(always)]
            fn address(&self, part: usize) -> Option<Address<T>> {
                [$(self.$k.put.address().map(|array| array.0)),*][part].map(Address)
            }

            #[inline(always)]
            unsafe fn take<I: Items<Item = T>>(
                &self,
                part: usize,
                (items, chunk, held): (&I, usize, &[I::Held]),
                first: usize,
                streamed: bool,
            ) {
                $(if part == $k {
                    // SAFETY: the caller's.
                    unsafe { items.release(chunk, held, &self.$k.put, first, streamed) }
                })*
            }

            #[inline]
            fn commit_first(&self, backend: &impl Backend, counts: [usize; 3]) -> Result<()> {
                $(self.$k.put.commit_first(backend, counts[$k])?;)*
                Ok(())
            }
        }
    )*};
}
sinks! {
    1: (A 0)
    2: (A 0, B 1)
    3: (A 0, B 1, C 2)
}

/// The fields of a tuple, as one operand.
pub(crate) struct List<O>(pub(crate) O);

macro_rules! wrappers {
    ($($wrapper:ident<$O:ident $(, $T:ident)?> $maker:literal)*) => {$(
        impl<$O: Operand + Copy, $($T)?> Composite for $wrapper<$O, $($T)?> {
            const MAKER: &'static str = $maker;

            #[inline]
            fn parts(&self) -> impl Operand {
                self.0
            }
        }
    )*};
}
wrappers! {
    Values<K, T> "au::values"
    OfValue<K> "au::of_value"
    AtPosition<K> "au::at_position"
    List<O> "au::list"
}

impl Composite for IndicesFrom {
    const MAKER: &'static str = "au::indices";

    #[inline]
    fn parts(&self) -> impl Operand {
        by_value(self.0)
    }
}
