//! What a launch is given: values, addresses, kernels, and things made of them.

use aureole_memory_core::{Arguments, Backend, Element, Result};

use crate::{capture::ByValue, source::Source};

/// Something that a device program is given, as arguments and as the C++ that puts them together.
/// A tuple stands for its fields, separated by commas.
pub trait Operand {
    /// Appends the arguments.
    fn pack(&self, arguments: &mut Arguments);

    /// Declares a [parameter](Source::parameter) for each argument in turn, and returns a C++ expression
    /// that can also use `launch`. Both depend on the type `Self` and on nothing else.
    fn write(&self, source: &mut Source) -> String;

    /// Notes in the arrays' books that the launch has been made, natively or on a device.
    #[inline]
    fn commit(&self, _backend: &impl Backend) -> Result<()> {
        Ok(())
    }
}

/// An [`Operand`] that a C++ function makes from others.
pub trait Composite {
    /// The function's name.
    const MAKER: &'static str;

    /// Its arguments.
    fn parts(&self) -> impl Operand;
}

impl<C: Composite> Operand for C {
    #[inline]
    fn pack(&self, arguments: &mut Arguments) {
        self.parts().pack(arguments);
    }

    fn write(&self, source: &mut Source) -> String {
        format!("{}({})", C::MAKER, self.parts().write(source))
    }

    #[inline]
    fn commit(&self, backend: &impl Backend) -> Result<()> {
        self.parts().commit(backend)
    }
}

impl<T: Element> Operand for ByValue<T> {
    #[inline]
    fn pack(&self, arguments: &mut Arguments) {
        arguments.push(self.0);
    }

    fn write(&self, source: &mut Source) -> String {
        let name = source.type_name(T::TYPE);
        source.parameter(&format!("const {name}"))
    }
}

/// Memory that the kernels of a launch can reach.
#[derive(Clone, Copy)]
pub struct Address<T>(pub *mut T);

// SAFETY: an address is used only in `unsafe` code, which keeps threads to their own elements.
unsafe impl<T: Send + Sync> Sync for Address<T> {}

impl<T> Address<T> {
    /// The address of an element.
    #[inline(always)]
    pub fn at(self, position: usize) -> *mut T {
        self.0.wrapping_add(position)
    }
}

impl<T: Element> Operand for Address<T> {
    #[inline]
    fn pack(&self, arguments: &mut Arguments) {
        arguments.push(self.0.addr());
    }

    fn write(&self, source: &mut Source) -> String {
        let name = source.type_name(T::TYPE);
        source.parameter(&format!("{name}* const"))
    }
}

macro_rules! tuples {
    ($(($($O:ident $k:tt),*))*) => {$(
        impl<$($O: Operand),*> Operand for ($($O,)*) {
            #[inline]
            fn pack(&self, arguments: &mut Arguments) {
                $(self.$k.pack(arguments);)*
            }

            fn write(&self, source: &mut Source) -> String {
                [$(self.$k.write(source)),*].join(", ")
            }

            #[inline]
            fn commit(&self, backend: &impl Backend) -> Result<()> {
                $(self.$k.commit(backend)?;)*
                Ok(())
            }
        }
    )*};
}
tuples! {
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
}
