//! Checked indexing of slices and of views in several dimensions.

use std::{
    marker::PhantomData,
    ops::{Index, IndexMut, Range},
    ptr,
};

use aureole_memory_core::{Element, FaultKind, Row, Single, Site, Type, Value, Width};

use crate::{
    domain::{Dimensions, Rank},
    fault::{raise, raise_index},
    function::{PreludeCall, twins},
};

/// An index that faults where a plain one would panic.
#[derive(Clone, Copy)]
pub struct At<I>(pub I, pub Site);

impl At<usize> {
    #[inline(always)]
    fn below(self, len: usize) -> usize {
        if self.0 < len { self.0 } else { raise_index(self.1, self.0, len) }
    }
}

/// The same for a range, whose end may be open.
#[derive(Clone, Copy)]
pub struct Span(pub usize, pub Option<usize>, pub Site);

impl Span {
    #[inline(always)]
    fn below(self, len: usize) -> Range<usize> {
        let (start, end) = (self.0, self.1.unwrap_or(len));
        if start <= end && end <= len {
            start..end
        } else {
            raise(self.2, FaultKind::Range { start, end, len })
        }
    }
}

macro_rules! slice_index {
    ($($index:ty => $output:ty),*) => {$(
        impl<T> Index<$index> for [T] {
            type Output = $output;

            #[inline(always)]
            fn index(&self, index: $index) -> &$output {
                &self[index.below(self.len())]
            }
        }

        impl<T> IndexMut<$index> for [T] {
            #[inline(always)]
            fn index_mut(&mut self, index: $index) -> &mut $output {
                let index = index.below(self.len());
                &mut self[index]
            }
        }
    )*};
}
slice_index!(At<usize> => T, Span => [T]);

/// The methods that kernels call on slices and arrays.
#[allow(missing_docs)]
pub trait SliceMethods {
    fn len_with_the_device_attribute(&self, _: PreludeCall) -> usize;
    fn is_empty_with_the_device_attribute(&self, _: PreludeCall) -> bool;
}

impl<T> SliceMethods for [T] {
    twins! {
        len_with_the_device_attribute = len() -> usize;
        is_empty_with_the_device_attribute = is_empty() -> bool;
    }
}

/// `slice.read_once(index)`.
#[inline(always)]
pub fn read_once<T: Element>(slice: &[T], index: At<usize>) -> T {
    let item = &slice[index];
    prefetch(ptr::from_ref(item).wrapping_byte_add(AHEAD_BYTES), 1);
    *item
}

/// This saves the solver's product 4% on 2 Zen 1 cores, and its iteration on 3 million rows 13% on 16 of a Xeon.
const AHEAD_BYTES: usize = 2560;

/// Asks a CPU for some items, which need not exist.
#[inline(always)]
pub fn prefetch<T>(first: *const T, len: usize) {
    #[cfg(target_arch = "x86_64")]
    for byte in (0..len * size_of::<T>()).step_by(aureole_memory_core::ALIGNMENT) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: it never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(first.wrapping_byte_add(byte).cast()) };
    }
    _ = (first, len);
}

/// What lies at each index of a [`Grid`].
pub trait Cells: Width + 'static {
    const ARE_ROWS: bool;
    type Cell<T>: ?Sized;
    fn cell<T>(self, first: *mut T) -> *mut Self::Cell<T>;
}

impl Cells for Single {
    const ARE_ROWS: bool = false;
    type Cell<T> = T;

    #[inline(always)]
    fn cell<T>(self, first: *mut T) -> *mut T {
        first
    }
}

impl Cells for Row {
    const ARE_ROWS: bool = true;
    type Cell<T> = [T];

    #[inline(always)]
    fn cell<T>(self, first: *mut T) -> *mut [T] {
        ptr::slice_from_raw_parts_mut(first, self.get())
    }
}

/// A [`Shaped`](aureole_memory_core::Shaped) view, as a kernel or a `#[device]` function reads it:
/// `x[[i, j]]`, with each index checked against its own dimension.
pub struct Grid<'a, T, const D: usize, W = Single> {
    pub(crate) items: *mut T,
    pub(crate) shape: [usize; D],
    pub(crate) width: W,
    pub(crate) borrow: PhantomData<&'a [T]>,
}

/// A view in rows, as a kernel or a `#[device]` function reads it: `x[i]` is a slice.
pub type Rows<'a, T, const D: usize = 1> = Grid<'a, T, D, Row>;

// SAFETY: it stands for a `&[T]`, or for a `&mut [T]` of which each thread takes different elements.
unsafe impl<T: Send + Sync, const D: usize, W: Sync> Sync for Grid<'_, T, D, W> {}

impl<T, const D: usize, W: Copy> Copy for Grid<'_, T, D, W> {}

impl<T, const D: usize, W: Copy> Clone for Grid<'_, T, D, W> {
    fn clone(&self) -> Self {
        *self
    }
}

// SAFETY: this is a grid of these cells.
unsafe impl<T: Value + 'static, const D: usize, W: Cells> Value for Grid<'_, T, D, W> {
    const TYPE: Type = Type::Grid(if W::ARE_ROWS { &Type::Slice(&T::TYPE) } else { &T::TYPE }, D);
    type Static = Grid<'static, T, D, W>;
}

impl<T, const D: usize, W: Cells> Grid<'_, T, D, W> {
    /// The length of each dimension.
    #[inline(always)]
    pub fn shape(&self) -> [usize; D] {
        self.shape
    }

    twins!(pub shape_with_the_device_attribute = shape() -> [usize; D];);

    /// # Safety
    ///
    /// The index lies in the shape.
    #[inline(always)]
    pub(crate) unsafe fn cell(&self, index: &[usize]) -> *mut W::Cell<T> {
        let mut position = 0;
        for (axis, len) in self.shape.iter().enumerate() {
            position = position * len + index[axis];
        }
        // SAFETY: the shape covers the elements exactly.
        self.width.cell(unsafe { self.items.add(position * self.width.get()) })
    }
}

impl<T, W: Cells> Grid<'_, T, 1, W> {
    /// The number of rows or elements.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.shape[0]
    }

    /// Whether there are none.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    twins! {
        pub len_with_the_device_attribute = len() -> usize;
        pub is_empty_with_the_device_attribute = is_empty() -> bool;
    }
}

impl<T, I, const D: usize, W: Cells> Index<At<I>> for Grid<'_, T, D, W>
where
    Rank<D>: Dimensions<D, Index = I>,
{
    type Output = W::Cell<T>;

    #[inline(always)]
    fn index(&self, At(index, site): At<I>) -> &W::Cell<T> {
        let index = Rank::<D>::axes(index);
        for (axis, &len) in self.shape.iter().enumerate() {
            At(index[axis], site).below(len);
        }
        // SAFETY: the index is checked, and a grid that a kernel holds is a shared borrow.
        unsafe { &*self.cell(&index) }
    }
}
