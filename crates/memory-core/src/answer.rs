//! Small results, as the 32-bit words in which they travel.

use std::mem;

use crate::{Element, Value, bytes_of};

/// What an algorithm can return: an [`Element`], or a tuple or `Option` of answers.
///
/// # Safety
///
/// [`load`](Self::load) reads what [`store`](Self::store) wrote, in either type: `Self`, or
/// [`InKernel`](Self::InKernel). The words are those of each element in turn, padded with zeros.
pub unsafe trait Answer: Copy + Send + Sync + 'static {
    /// What a kernel sees. It has no `Option`, so that is a pair of the value, or zeros, and whether
    /// there is one.
    type InKernel: Answer + Value;

    /// The number of words.
    const WORDS: usize;

    /// The same answer, as a kernel sees it.
    fn in_kernel(self) -> Self::InKernel;

    /// Writes the first [`WORDS`](Self::WORDS) words.
    fn store(self, words: &mut [u32]);

    /// Reads the first [`WORDS`](Self::WORDS) words.
    ///
    /// # Safety
    ///
    /// They are zeros, or hold an answer of this type.
    unsafe fn load(words: &[u32]) -> Self;
}

// SAFETY: both methods copy the element's bytes.
unsafe impl<T: Element> Answer for T {
    type InKernel = T;
    const WORDS: usize = size_of::<T>().div_ceil(size_of::<u32>());

    #[inline(always)]
    fn in_kernel(self) -> T {
        self
    }

    #[inline(always)]
    fn store(self, words: &mut [u32]) {
        let words = &mut words[..Self::WORDS];
        words.fill(0);
        // SAFETY: the words have room, and an element has no padding.
        unsafe { words.as_mut_ptr().cast::<T>().write_unaligned(self) }
    }

    #[inline(always)]
    unsafe fn load(words: &[u32]) -> T {
        let bytes = bytes_of(&words[..Self::WORDS]);
        // SAFETY: there are enough bytes, and the caller vouches for them.
        unsafe { bytes.as_ptr().cast::<T>().read_unaligned() }
    }
}

// SAFETY: these are the words of the pair.
unsafe impl<A: Answer> Answer for Option<A> {
    type InKernel = (A::InKernel, bool);
    const WORDS: usize = A::WORDS + 1;

    #[inline(always)]
    fn in_kernel(self) -> Self::InKernel {
        // SAFETY: what a kernel sees is made of elements, which are valid as zeros.
        (self.map_or(unsafe { mem::zeroed() }, A::in_kernel), self.is_some())
    }

    #[inline]
    fn store(self, words: &mut [u32]) {
        self.in_kernel().store(words);
    }

    #[inline]
    unsafe fn load(words: &[u32]) -> Self {
        // SAFETY: the caller's.
        let (answer, is_some) = unsafe { <(A, bool)>::load(words) };
        is_some.then_some(answer)
    }
}

macro_rules! tuples {
    ($(($($A:ident $k:tt),*))*) => {$(
        // SAFETY: both methods take the fields in turn.
        unsafe impl<$($A: Answer),*> Answer for ($($A,)*) {
            type InKernel = ($($A::InKernel,)*);
            const WORDS: usize = 0 $(+ $A::WORDS)*;

            #[inline(always)]
            fn in_kernel(self) -> Self::InKernel {
                ($(self.$k.in_kernel(),)*)
            }

            #[inline(always)]
            fn store(self, mut words: &mut [u32]) {
                $(self.$k.store(words.split_off_mut(..$A::WORDS).expect("room for the answer"));)*
            }

            #[inline(always)]
            unsafe fn load(mut words: &[u32]) -> Self {
                // SAFETY: the caller's.
                unsafe { ($($A::load(words.split_off(..$A::WORDS).expect("a whole answer")),)*) }
            }
        }
    )*};
}
tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}
