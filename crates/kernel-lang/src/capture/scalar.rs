//! Scalars captured with `&`, which a kernel sees as their values.

use std::{marker::PhantomData, slice};

use aureole_memory_core::{Answer, Backend, Result, ScalarView, Value};

use super::{Bind, Bound, Capture, Declarations, Read};
use crate::{
    Domain,
    skeleton::{Address, Arguments, Operand},
    source::Source,
};

/// A bound `&scalar`.
#[derive(Clone, Copy)]
pub struct BoundScalar<A>(Address<u32>, PhantomData<A>);

impl<A: Answer, B: Backend, const E: bool> Capture for Read<'_, ScalarView<'_, A, B>, E> {
    type Bound = BoundScalar<A::InKernel>;
}

impl<A: Answer, B: Backend, const E: bool, const D: usize> Bind<B, D>
    for Read<'_, ScalarView<'_, A, B>, E>
{
    #[inline]
    fn bind(self, backend: &B, _: Option<&Domain<D>>) -> Result<Self::Bound> {
        Ok(BoundScalar(Address(self.0.device_ptr(backend, self.1)?.cast_mut()), PhantomData))
    }
}

impl<A: Answer + Value> Bound for BoundScalar<A> {
    type Item = A;

    #[inline(always)]
    unsafe fn item(self, _: &[usize]) -> A {
        // SAFETY: the scalar is current, borrowed, and in native code's reach.
        unsafe { A::load(slice::from_raw_parts(self.0.0, A::WORDS)) }
    }

    #[inline]
    fn pack(&self, arguments: &mut Arguments) {
        self.0.pack(arguments);
    }

    fn declare(k: usize, to: &mut Declarations, source: &mut Source) {
        let (name, words) =
            (source.type_name(A::TYPE), source.parameter("const au::u32* __restrict__"));
        to.statements += &format!("  const auto capture{k} = au::from_words<{name}>({words});\n");
    }
}
