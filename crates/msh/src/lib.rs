//! Reads Gmsh MSH 2.2 and 4.1 files, ASCII or binary, into a mesh of triangles or tetrahedra.
//!
//! [`Mesh::parse`] is the one entry point. It keeps the cells of the highest dimension and their
//! corners, and drops everything else: boundary cells, physical groups, partitions and fields.
//! It does not panic on any input, and its memory is proportional to the length of the input.

#![forbid(unsafe_code)]

mod builder;
mod cursor;
mod element;
mod error;
mod nodes;
mod quadrangle;
mod sections;
mod v2;
mod v4;

pub use error::{Error, Location, Position};

/// A mesh of simplices.
#[derive(Clone, Debug, PartialEq)]
pub struct Mesh {
    /// The highest dimension of any cell: 2 for triangles, 3 for tetrahedra.
    ///
    /// Triangles need not lie in one plane.
    pub dim: usize,
    /// The nodes that are a corner of some cell, in ascending order of tag. All are finite.
    pub points: Vec<[f64; 3]>,
    /// `dim + 1` distinct indices into `points` for each cell, in the file's order and with the
    /// file's orientation. No two cells have the same set of corners.
    pub cells: Vec<u32>,
    /// How the file's cells differ from `cells`.
    pub conversions: Conversions,
}

/// What was done to the file's cells of highest dimension to make them distinct simplices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Conversions {
    /// Quadrangles that were replaced by two triangles, or by one if a side was collapsed.
    pub split_quadrangles: usize,
    /// Cells of second or higher order that were reduced to their corners.
    pub high_order_cells: usize,
    /// Cells that were dropped because an earlier one has the same corners. A repeated
    /// quadrangle counts once here, and no repeated cell is in the other two counts.
    pub repeated_cells: usize,
}

impl Mesh {
    /// Reads the contents of a `.msh` file.
    ///
    /// # Errors
    ///
    /// If the bytes are not a complete MSH 2 or 4.1 file, or if the cells of highest dimension are
    /// not valid triangles, quadrangles or tetrahedra. [`Error`] lists the causes.
    ///
    /// # Examples
    ///
    /// A square made of one quadrangle, with a boundary line:
    ///
    /// ```
    /// use aureole_msh::Mesh;
    ///
    /// let mesh = Mesh::parse(b"
    ///     $MeshFormat
    ///     2.2 0 8
    ///     $EndMeshFormat
    ///     $Nodes
    ///     4
    ///     10 0 0 0
    ///     20 1 0 0
    ///     30 1 1 0
    ///     40 0 1 0
    ///     $EndNodes
    ///     $Elements
    ///     2
    ///     1 1 0 10 20
    ///     2 3 0 10 20 30 40
    ///     $EndElements
    /// ")?;
    /// assert_eq!(mesh.dim, 2);
    /// assert_eq!(mesh.points[2], [1.0, 1.0, 0.0]);
    /// assert_eq!(mesh.cells, [0, 1, 2, 0, 2, 3]);
    /// assert_eq!(mesh.conversions.split_quadrangles, 1);
    /// # Ok::<(), aureole_msh::Error>(())
    /// ```
    pub fn parse(bytes: &[u8]) -> Result<Mesh, Error> {
        let mut cursor = cursor::Cursor::new(bytes);
        sections::read(&mut cursor)?.finish(&cursor)
    }
}
