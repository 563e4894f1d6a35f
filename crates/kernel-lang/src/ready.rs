//! A kernel whose captures are bound, in its two forms.

use std::ops::Range;

use aureole_memory_core::{Backend, Result, Value};

use crate::{
    Domain,
    capture::{Bound, Declarations},
    closure::Parts,
    domain::{Dimensions, Rank},
    skeleton::{Arguments, Body, IndexBody, Operand},
    source::Source,
};

/// A bound kernel, and the [`Mode`] in which it is called.
pub(crate) struct Ready<C, A, R, F, S, M>(pub(crate) Parts<C, A, R, F, S>, pub(crate) M);

impl<C: Copy, A, R, F: Copy, S: Copy, M: Copy> Copy for Ready<C, A, R, F, S, M> {}

impl<C: Copy, A, R, F: Copy, S: Copy, M: Copy> Clone for Ready<C, A, R, F, S, M> {
    fn clone(&self) -> Self {
        *self
    }
}

/// How a kernel comes by its argument and its own index.
trait Mode {
    #[inline]
    fn pack(&self, _: &mut Arguments) {}

    /// Has the C++ lambda declare `argument`, which is of this type, and `own`. Returns its parameter, and
    /// if its indices follow its positions, the first.
    fn declare(
        argument: &str,
        to: &mut Declarations,
        source: &mut Source,
    ) -> (String, Option<String>);
}

/// It is given any value, and has no index.
#[derive(Clone, Copy)]
pub(crate) struct AnyValue;

impl Mode for AnyValue {
    fn declare(argument: &str, _: &mut Declarations, _: &mut Source) -> (String, Option<String>) {
        (format!("{argument} argument"), None)
    }
}

/// It is given an item and its own index.
#[derive(Clone, Copy)]
pub(crate) struct AtPosition;

impl Mode for AtPosition {
    fn declare(argument: &str, to: &mut Declarations, _: &mut Source) -> (String, Option<String>) {
        to.has_own_index = true;
        to.statements += "  const au::Array<au::usize, 1> own{{argument.tail.head}};\n";
        (format!("{argument} argument"), None)
    }
}

impl<const D: usize> Mode for Domain<D> {
    #[inline]
    fn pack(&self, arguments: &mut Arguments) {
        arguments.push([self.start, self.shape, self.reciprocals]);
    }

    fn declare(_: &str, to: &mut Declarations, source: &mut Source) -> (String, Option<String>) {
        let domain = source.parameter(&format!("const au::Array<au::Array<au::usize, {D}>, 3>"));
        let argument = if D == 1 { "own[0]" } else { "own" };
        to.has_own_index = true;
        let mut own = format!("au::locate(position, {domain})");
        if D > 1 {
            to.statements += &format!(
                "  if (!au::may_hope(fault, au::is_narrow(position, {domain}))) return {{}};\n"
            );
            own = format!("fault.can_rerun ? au::locate(au::u32(position), {domain}) : {own}");
        }
        to.statements +=
            &format!("  const auto own = {own};\n  const auto argument = {argument};\n");
        ("au::usize position".into(), (D == 1).then(|| format!("{domain}[0][0]")))
    }
}

impl<C: Bound, A: Value, R: Value, F, S, M: Mode> Operand for Ready<C, A, R, F, S, M>
where
    S: Fn(&mut Source) -> String,
{
    #[inline]
    fn pack(&self, arguments: &mut Arguments) {
        self.1.pack(arguments);
        self.0.captures.pack(arguments);
    }

    fn write(&self, source: &mut Source) -> String {
        source.origin.get_or_insert(self.0.origin);
        let (mut declared, argument) = (Declarations::default(), source.type_name(A::TYPE));
        let (input, first) = M::declare(&argument, &mut declared, source);
        C::declare(0, &mut declared, source);
        let Declarations { statements, streams, .. } = declared;
        let hint = |data| Some(format!(" au::prefetch({data} + {} + position);", first.as_ref()?));
        let hints: String = streams.iter().filter_map(hint).collect();
        let (result, body) = (source.type_name(R::TYPE), (self.0.source)(source));
        format!(
            "au::reporting(launch, [=](au::Fault& fault, {input}) -> {result} {{\n\
             {statements}  {result} result{{}};\n{body}  }}, [=](au::usize position) {{{hints} }})"
        )
    }

    #[inline]
    fn commit(&self, backend: &impl Backend) -> Result<()> {
        self.0.captures.commit(backend)
    }
}

impl<C: Bound, A: Value, R: Value, F, S> Body<A, R> for Ready<C, A, R, F, S, AnyValue>
where
    F: Fn(A, C::Item) -> R + Copy + Sync,
    S: Fn(&mut Source) -> String + Copy + Sync,
{
    const WRITES: bool = false;

    #[inline(always)]
    unsafe fn call(&self, argument: A) -> R {
        // SAFETY: the caller's; and only `ReadOnly` captures are bound for `AnyValue`.
        (self.0.native)(argument, unsafe { self.0.captures.item(&[]) })
    }
}

impl<C: Bound, T: Value, F, S> Body<(T, usize), ()> for Ready<C, (T, usize), (), F, S, AtPosition>
where
    F: Fn((T, usize), C::Item) + Copy + Sync,
    S: Fn(&mut Source) -> String + Copy + Sync,
{
    const WRITES: bool = C::HAS_OWN_CELLS;

    #[inline(always)]
    unsafe fn call(&self, (item, position): (T, usize)) {
        // SAFETY: the caller's.
        (self.0.native)((item, position), unsafe { self.0.captures.item(&[position]) });
    }
}

impl<C: Bound, A: Value, R: Value, F, S, const D: usize> Body<usize, R>
    for Ready<C, A, R, F, S, Domain<D>>
where
    Rank<D>: Dimensions<D, Index = A>,
    F: Fn(A, C::Item) -> R + Copy + Sync,
    S: Fn(&mut Source) -> String + Copy + Sync,
{
    const WRITES: bool = C::HAS_OWN_CELLS;

    #[inline(always)]
    unsafe fn call(&self, position: usize) -> R {
        let index = self.1.locate(position);
        // SAFETY: the caller's.
        (self.0.native)(Rank::<D>::index(index), unsafe { self.0.captures.item(&index) })
    }
}

impl<C: Bound, A: Value, R: Value, F, S, const D: usize> IndexBody<R>
    for Ready<C, A, R, F, S, Domain<D>>
where
    Rank<D>: Dimensions<D, Index = A>,
    F: Fn(A, C::Item) -> R + Copy + Sync,
    S: Fn(&mut Source) -> String + Copy + Sync,
{
    const IS_FLAT: bool = D == 1;
    const LOOPS: bool = C::LOOPS;

    #[inline(always)]
    unsafe fn visit(&self, positions: Range<usize>, mut take: impl FnMut(usize, R)) {
        self.1.visit(
            positions,
            #[inline(always)]
            |k, index| {
                // SAFETY: the caller's.
                let captures = unsafe { self.0.captures.item(&index) };
                take(k, (self.0.native)(Rank::<D>::index(index), captures));
            },
        );
    }
}
