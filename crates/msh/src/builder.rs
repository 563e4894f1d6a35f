//! Collects the cells of highest dimension and turns them into a [`Mesh`].

use std::iter::zip;

use crate::cursor::Cursor;
use crate::element::{ElementType, Shape};
use crate::error::Error;
use crate::nodes::{NodeTable, Nodes};
use crate::{Conversions, Mesh, quadrangle};

/// The fourth corner of a triangle. No node has this index, as there are at most `u32::MAX`.
const NO_NODE: u32 = u32::MAX;

/// A cell as the file gives it. Its nodes may be defined later in the file.
struct Cell {
    tag: u64,
    offset: usize,
    corners: [u64; 4],
    shape: Shape,
    high_order: bool,
}

#[derive(Default)]
pub(crate) struct Builder {
    pub nodes: Nodes,
    /// The highest dimension so far.
    dim: Option<usize>,
    cells: Vec<Cell>,
    /// The first cell of dimension `dim` that cannot be converted, as tag, offset and name. It is
    /// not an error yet, because a cell of higher dimension may follow.
    unsupported: Option<(u64, usize, &'static str)>,
}

impl Builder {
    /// Reads the node tags of element `tag`.
    #[inline]
    pub fn read_element(
        &mut self,
        cursor: &mut Cursor,
        tag: u64,
        kind: ElementType,
    ) -> Result<(), Error> {
        let offset = cursor.offset();
        let mut corners = [0; 4];
        for i in 0..kind.nodes {
            let node = cursor.unsigned("a node tag")?;
            if let Some(corner) = corners.get_mut(i) {
                *corner = node;
            }
        }

        if Some(kind.dim) < self.dim {
            return Ok(());
        }
        if Some(kind.dim) > self.dim {
            self.dim = Some(kind.dim);
            self.cells.clear();
            self.unsupported = None;
        }
        match kind.shape {
            Some(shape) => {
                let high_order = kind.nodes > shape.corners();
                self.cells.push(Cell { tag, offset, corners, shape, high_order });
            }
            None => self.unsupported = self.unsupported.or(Some((tag, offset, kind.name))),
        }
        Ok(())
    }

    /// Checks and converts the cells. `cursor` serves only to locate errors.
    pub fn finish(self, cursor: &Cursor) -> Result<Mesh, Error> {
        let dim = match self.dim {
            None => {
                return Err(Error::NoCells { found: "no elements" });
            }
            Some(0) => {
                return Err(Error::NoCells { found: "only points" });
            }
            Some(1) => {
                return Err(Error::NoCells { found: "only lines or points" });
            }
            Some(dim) => dim,
        };
        if let Some((element, offset, shape)) = self.unsupported {
            let at = cursor.locate(offset, Some("$Elements"));
            return Err(Error::UnsupportedCell { at, element, shape });
        }

        let nodes = self.nodes.into_table(cursor)?;
        let resolved = self.cells.iter().map(|cell| cell.resolve(&nodes, cursor));
        let resolved = resolved.collect::<Result<Vec<_>, _>>()?;
        let mut conversions = Conversions::default();
        let mut cells = Vec::with_capacity(resolved.len() * (dim + 1));
        for ((cell, &corners), repeated) in zip(self.cells, &resolved).zip(repeats(&resolved)) {
            if repeated {
                conversions.repeated_cells += 1;
                continue;
            }
            conversions.high_order_cells += usize::from(cell.high_order);
            conversions.split_quadrangles += usize::from(cell.shape == Shape::Quadrangle);
            if dim == 3 || corners[3] == NO_NODE {
                cells.extend_from_slice(&corners[..=dim]);
            } else if let Some(halves) = quadrangle::split(corners, &nodes.points) {
                cells.extend_from_slice(halves.as_flattened());
            } else {
                let at = cursor.locate(cell.offset, Some("$Elements"));
                return Err(Error::TwistedQuadrangle { at, element: cell.tag });
            }
        }
        // Half of a quadrangle may repeat a triangle, or half of another quadrangle.
        if conversions.split_quadrangles > 0 {
            let repeated = repeats(cells.as_chunks::<3>().0);
            conversions.repeated_cells += repeated.iter().filter(|&&repeated| repeated).count();
            let kept = zip(cells.chunks(3), repeated).filter(|&(_, repeated)| !repeated);
            cells = kept.flat_map(|(triangle, _)| triangle).copied().collect();
        }
        let points = nodes.into_used(&mut cells);
        Ok(Mesh { dim, points, cells, conversions })
    }
}

impl Cell {
    /// The indices of the corners, which are distinct, padded with [`NO_NODE`].
    #[inline]
    fn resolve(&self, nodes: &NodeTable, cursor: &Cursor) -> Result<[u32; 4], Error> {
        let at = || cursor.locate(self.offset, Some("$Elements"));
        let element = self.tag;
        let collapsed = quadrangle::collapsed(self.corners);
        let tags = match (self.shape, &collapsed) {
            (Shape::Quadrangle, Some(triangle)) => triangle,
            (shape, _) => &self.corners[..shape.corners()],
        };
        let mut indices = [NO_NODE; 4];
        for (i, &node) in tags.iter().enumerate() {
            let Some(index) = nodes.index(node) else {
                return Err(Error::MissingNode { at: at(), element, node });
            };
            if indices.contains(&index) {
                return Err(Error::RepeatedNode { at: at(), element, node });
            }
            indices[i] = index;
        }
        Ok(indices)
    }
}

/// For each cell, whether an earlier one has the same set of corners.
///
/// Sorting beats a hash set here, which misses the cache on every cell of a large mesh.
fn repeats<const N: usize>(cells: &[[u32; N]]) -> Vec<bool> {
    let key = |mut corners: [u32; N]| {
        corners.sort_unstable();
        corners.iter().fold(0, |key, &corner| key << 32 | u128::from(corner))
    };
    let mut order: Vec<_> = cells.iter().copied().map(key).zip(0usize..).collect();
    order.sort_unstable();
    let mut repeated = vec![false; cells.len()];
    for [(previous, _), (key, cell)] in order.array_windows() {
        repeated[*cell] = previous == key;
    }
    repeated
}
