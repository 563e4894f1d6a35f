//! Every captured array is bound as a [`Grid`], of which a plain view is the simplest.

use aureole_memory_core::{Fault, FaultKind, Result, Site, Value};

use super::Declarations;
use crate::{Domain, Grid, indexing::Cells, skeleton::Arguments, source::Source};

/// Checks a shape against all of a loop's own indices.
#[inline(always)]
pub(super) fn check_covers<const D: usize, const E: usize>(
    shape: [usize; D],
    domain: &Domain<E>,
    site: Site,
) -> Result<()> {
    for (axis, &len) in shape.iter().enumerate().take(E) {
        if domain.end(axis) > len {
            let kind = FaultKind::Index { index: domain.start[axis].max(len), len };
            return Err(Fault { site, kind }.into());
        }
    }
    Ok(())
}

impl<T: Value + 'static, const D: usize, W: Cells> Grid<'_, T, D, W> {
    #[inline]
    pub(super) fn pack(&self, arguments: &mut Arguments) {
        arguments.push(self.items.addr());
        arguments.push(self.shape);
        if W::ARE_ROWS {
            arguments.push(self.width.get());
        }
    }

    /// Declares the C++ variable `grid{k}`, and returns the name of its address.
    pub(super) fn declare(
        k: usize,
        is_restricted: bool,
        to: &mut Declarations,
        source: &mut Source,
    ) -> String {
        let (item, grid) = (source.type_name(T::TYPE), source.type_name(Self::TYPE));
        let restrict = if is_restricted { " __restrict__" } else { "" };
        let data = source.parameter(&format!("{item}*{restrict}"));
        let shape = source.parameter(&format!("const au::Array<au::usize, {D}>"));
        let width = if W::ARE_ROWS { source.parameter("const au::usize") } else { "1".into() };
        to.statements += &format!("  const {grid} grid{k}{{{data}, {shape}, {width}}};\n");
        data
    }
}
