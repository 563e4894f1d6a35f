//! Several reductions in one pass.

use aureole_kernel_lang::skeleton::{Arguments, Source};
use aureole_memory_core::Value;

use super::Reducer;

macro_rules! tuples {
    ($(($($R:ident $T:ident $k:tt),*))*) => {$(
        // SAFETY: `au::Each` applies each reducer to its field, as these methods do.
        unsafe impl<$($T: Value, $R: Reducer<$T>),*> Reducer<($($T,)*)> for ($($R,)*) {
            type State = ($($R::State,)*);
            type Output = ($($R::Output,)*);
            const COMMUTES: bool = $($R::COMMUTES)&*;
            const ENDS_BLOCKS: bool = $($R::ENDS_BLOCKS)|*;

            #[inline(always)]
            fn identity(&self) -> Self::State {
                ($(self.$k.identity(),)*)
            }

            #[inline(always)]
            fn absorb(&self, state: Self::State, value: ($($T,)*)) -> Self::State {
                ($(self.$k.absorb(state.$k, value.$k),)*)
            }

            #[inline(always)]
            fn merge(&self, a: Self::State, b: Self::State) -> Self::State {
                ($(self.$k.merge(a.$k, b.$k),)*)
            }

            #[inline(always)]
            fn finish(&self, state: Self::State) -> Self::Output {
                ($(self.$k.finish(state.$k),)*)
            }

            fn resume(&self, output: Self::Output) -> Self::State {
                ($(self.$k.resume(output.$k),)*)
            }

            type Lanes = ($($R::Lanes,)*);

            #[inline(always)]
            fn open(&self) -> Self::Lanes {
                ($(self.$k.open(),)*)
            }

            #[inline(always)]
            fn put(&self, lanes: &mut Self::Lanes, lane: usize, value: ($($T,)*)) {
                $(self.$k.put(&mut lanes.$k, lane, value.$k);)*
            }

            #[inline(always)]
            fn end_row(&self, lanes: &mut Self::Lanes) {
                $(self.$k.end_row(&mut lanes.$k);)*
            }

            #[inline(always)]
            fn keep(&self, lanes: &mut Self::Lanes, k: usize, value: &($($T,)*)) {
                $(self.$k.keep(&mut lanes.$k, k, &value.$k);)*
            }

            #[inline(always)]
            unsafe fn end_block(&self, lanes: &mut Self::Lanes, len: usize) {
                // SAFETY: the caller's.
                unsafe { $(self.$k.end_block(&mut lanes.$k, len);)* }
            }

            #[inline(always)]
            fn close(&self, lanes: &mut Self::Lanes) -> Self::State {
                ($(self.$k.close(&mut lanes.$k),)*)
            }

            #[inline]
            fn pack(&self, arguments: &mut Arguments) {
                $(self.$k.pack(arguments);)*
            }

            fn write(&self, source: &mut Source, batch: usize) -> String {
                format!("au::each({})", [$(self.$k.write(source, batch)),*].join(", "))
            }
        }
    )*};
}
tuples! {
    (A U 0, B V 1)
    (A U 0, B V 1, C W 2)
    (A U 0, B V 1, C W 2, D X 3)
    (A U 0, B V 1, C W 2, D X 3, E Y 4)
    (A U 0, B V 1, C W 2, D X 3, E Y 4, F Z 5)
}
