//! What can be exchanged.

use aureole_memory_core::{Array, Backend, Element, Flat, Row, Shaped, View, ViewMut};

use super::{Combine, unpack::Unpacker};
use crate::{Field, Layout, Result, field::Ghosts};

/// What a layout exchanges: `&mut` of a [`Field`] or an [`Array`]; a [`ViewMut`], which may be a mapped slice;
/// the [rows](Flat::rows) of one; or a tuple of up to six of these, which travel as one message.
#[diagnostic::on_unimplemented(
    message = "a layout cannot exchange `{Self}`",
    note = "give it `&mut field`, `&mut array`, `array.rows_mut(width)?`, a `ViewMut`, or a tuple of those"
)]
pub trait Values: Sealed {
    /// The backend of the arrays.
    type Backend: Backend;

    /// Views of the [front](Layout::front_len), in the same form.
    type Owned<'a>
    where
        Self: 'a;

    #[doc(hidden)]
    fn backend(&self) -> &Self::Backend;

    /// The values have at least this many items.
    #[doc(hidden)]
    fn owned(&self, front: usize) -> Self::Owned<'_>;

    #[doc(hidden)]
    fn visit(&mut self, visitor: &mut impl Visitor<Self::Backend>) -> Result<()>;
}

/// [`Values`] whose elements `C` can all [`Combine`].
pub trait Accumulates<C>: Values {
    #[doc(hidden)]
    fn accumulate(&mut self, combine: C, unpacker: &mut Unpacker<'_, Self::Backend>) -> Result<()>;
}

pub trait Sealed {}

/// Is shown each array in turn.
pub trait Visitor<B: Backend> {
    fn visit<T: Element>(&mut self, part: Part<'_, T, B>) -> Result<()>;
}

/// One array of some values.
pub struct Part<'a, T, B: Backend> {
    pub(crate) view: ViewMut<'a, T, B>,
    pub(crate) width: usize,
    /// What a field knows besides.
    pub(crate) field: Option<(&'a Layout, &'a mut Ghosts)>,
}

const IN_RANGE: &str = "the exchange has checked the length";

macro_rules! arrays {
    ($($of:ty, $owned:ty, |$this:ident, $front:ident| $backend:expr, $lent:expr, $part:expr;)*) => {$(
        impl<T: Element, B: Backend> Sealed for $of {}

        impl<T: Element, B: Backend> Values for $of {
            type Backend = B;
            type Owned<'a> = $owned where Self: 'a;

            #[inline]
            fn backend(&self) -> &B {
                let $this = self;
                $backend
            }

            fn owned(&self, $front: usize) -> Self::Owned<'_> {
                let $this = self;
                $lent
            }

            #[inline]
            fn visit(&mut self, visitor: &mut impl Visitor<B>) -> Result<()> {
                let $this = self;
                visitor.visit($part)
            }
        }

        impl<T: Element, B: Backend, C: Combine<T>> Accumulates<C> for $of {
            #[inline]
            fn accumulate(&mut self, combine: C, unpacker: &mut Unpacker<'_, B>) -> Result<()> {
                let $this = self;
                combine.unpack(unpacker, $part)
            }
        }
    )*};
}
arrays! {
    &mut Field<T, B>, View<'a, T, B>, |field, _front| field.view().backend(), field.view(), field.part();
    &mut Array<T, B>, View<'a, T, B>, |array, front| array.view().backend(), array.slice(..front).expect(IN_RANGE),
        Part { view: array.view_mut(), width: 1, field: None };
    ViewMut<'_, T, B>, View<'a, T, B>, |view, front| view.view().backend(), view.view().slice(..front).expect(IN_RANGE),
        Part { view: view.view_mut(), width: 1, field: None };
    Shaped<ViewMut<'_, T, B>, 1, Row>, Shaped<View<'a, T, B>, 1, Row>, |rows, front| rows.view().into_parts().0.backend(),
        rows.view().into_parts().0.slice(..front * rows.width()).and_then(|flat| flat.rows(rows.width())).expect(IN_RANGE),
        Part { width: rows.width(), view: rows.view_mut().into_parts().0, field: None };
}

macro_rules! tuples {
    ($(($($V:ident $k:tt),*))*) => {$(
        impl<$($V: Sealed),*> Sealed for ($($V,)*) {}

        impl<B: Backend, $($V: Values<Backend = B>),*> Values for ($($V,)*) {
            type Backend = B;
            type Owned<'a> = ($($V::Owned<'a>,)*) where Self: 'a;

            #[inline]
            fn backend(&self) -> &B {
                self.0.backend()
            }

            fn owned(&self, front: usize) -> Self::Owned<'_> {
                ($(self.$k.owned(front),)*)
            }

            #[inline]
            fn visit(&mut self, visitor: &mut impl Visitor<B>) -> Result<()> {
                $(self.$k.visit(visitor)?;)*
                Ok(())
            }
        }

        impl<B: Backend, C: Copy, $($V: Accumulates<C, Backend = B>),*> Accumulates<C> for ($($V,)*) {
            #[inline]
            fn accumulate(&mut self, combine: C, unpacker: &mut Unpacker<'_, B>) -> Result<()> {
                $(self.$k.accumulate(combine, unpacker)?;)*
                Ok(())
            }
        }
    )*};
}
tuples! {
    (U 0, V 1)
    (U 0, V 1, W 2)
    (U 0, V 1, W 2, X 3)
    (U 0, V 1, W 2, X 3, Y 4)
    (U 0, V 1, W 2, X 3, Y 4, Z 5)
}
