//! The types that kernels compute with, and those that arrays hold.

use std::slice;

/// The structure of a [`Value`], from which its device type is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// A number or `bool`, by its Rust name.
    Scalar(&'static str),
    /// `[T; N]`.
    Array(&'static Type, usize),
    /// A tuple, `()` included.
    Tuple(&'static [Type]),
    /// A struct with `#[derive(Element)]`.
    Struct {
        /// As much of its name as C++ can take.
        name: &'static str,
        /// Its alignment.
        align: usize,
        /// Its fields, which fill it with no gaps.
        members: &'static [Member],
    },
    /// `&T` or `&mut T`.
    Reference(&'static Type),
    /// `&[T]` or `&mut [T]`.
    Slice(&'static Type),
    /// A number that threads update together.
    Atomic(&'static Type),
    /// A view with this many dimensions, of elements or of [`Slice`](Self::Slice)s.
    Grid(&'static Type, usize),
}

/// A field of a struct.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    /// Its name in C++.
    pub name: &'static str,
    /// Its type.
    pub of: Type,
    /// Its first byte.
    pub offset: usize,
    /// Its size.
    pub bytes: usize,
}

/// A type that a kernel can hold in a variable: an [`Element`], or a tuple, array, slice or
/// reference of values.
///
/// # Safety
///
/// [`TYPE`](Self::TYPE) describes `Self` truthfully.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot compute with `{Self}`",
    note = "kernels have numbers, `bool`, structs with `#[derive(Element)]`, and tuples, arrays, \
            slices and references of them"
)]
pub unsafe trait Value: Sized {
    /// The structure of this type.
    const TYPE: Type;
    /// This type, with every lifetime made `'static`.
    type Static: Value + 'static;
}

/// A type that an [`Array`](crate::Array) can hold: a number, `bool`, a struct with
/// `#[derive(Element)]`, or `[T; N]` of them.
///
/// # Safety
///
/// `Self` has the layout of its device type and no padding, is aligned to at most 16 bytes, is not
/// zero-sized, and is valid when all its bytes are zero.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an element type",
    note = "elements are numbers, `bool`, structs with `#[derive(Element)]`, and `[T; N]` of them",
    note = "to use an array in a kernel, capture it as `&name` or `&mut name`"
)]
pub unsafe trait Element: Value<Static = Self> + Copy + Send + Sync + 'static {}

macro_rules! scalars {
    ($($scalar:ident)*) => {$(
        // SAFETY: the device prelude defines a type of this name and meaning.
        unsafe impl Value for $scalar {
            const TYPE: Type = Type::Scalar(stringify!($scalar));
            type Static = Self;
        }
        // SAFETY: a primitive of at most 16 bytes, for which zero is a value.
        unsafe impl Element for $scalar {}
    )*};
}
scalars!(bool u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);

const _: () = assert!(size_of::<usize>() == 8, "Aureole needs a 64-bit target");

// SAFETY: this is an array of `N` values of type `T`.
unsafe impl<T: Value, const N: usize> Value for [T; N] {
    const TYPE: Type = {
        assert!(N > 0, "a kernel's `[T; N]` needs at least one element");
        Type::Array(&T::TYPE, N)
    };
    type Static = [T::Static; N];
}
// SAFETY: both languages lay out an array as its elements in a row. Whatever allocates an element
// evaluates `TYPE`, which refuses `N == 0`.
unsafe impl<T: Element, const N: usize> Element for [T; N] {}

macro_rules! borrows {
    ($($borrow:ty, $kind:ident, $forever:ty;)*) => {$(
        // SAFETY: this is a borrow of that kind. The device leaves mutability to rustc.
        unsafe impl<T: Value> Value for $borrow {
            const TYPE: Type = Type::$kind(&T::TYPE);
            type Static = $forever;
        }
    )*};
}
borrows! {
    &T, Reference, &'static T::Static;
    &mut T, Reference, &'static mut T::Static;
    &[T], Slice, &'static [T::Static];
    &mut [T], Slice, &'static mut [T::Static];
}

macro_rules! tuples {
    ($(($($field:ident)*))*) => {$(
        // SAFETY: this is a tuple of these types.
        unsafe impl<$($field: Value),*> Value for ($($field,)*) {
            const TYPE: Type = Type::Tuple(&[$($field::TYPE),*]);
            type Static = ($($field::Static,)*);
        }
    )*};
}
tuples!(() (A) (A B) (A B C) (A B C D) (A B C D E) (A B C D E F) (A B C D E F G) (A B C D E F G H));

/// The bytes of some elements.
pub fn bytes_of<T: Element>(elements: &[T]) -> &[u8] {
    // SAFETY: elements have no padding.
    unsafe { slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements)) }
}

/// The bytes of some elements, for overwriting.
///
/// # Safety
///
/// The caller leaves valid values of `T` in them.
pub unsafe fn bytes_of_mut<T: Element>(elements: &mut [T]) -> &mut [u8] {
    // SAFETY: elements have no padding, and the caller keeps them valid.
    unsafe { slice::from_raw_parts_mut(elements.as_mut_ptr().cast(), size_of_val(elements)) }
}
