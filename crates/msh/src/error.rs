//! Why a file is refused, and where.

use std::fmt;

/// The reason that a file could not be read as a mesh.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No `$MeshFormat` section comes before the mesh data.
    #[error(
        "not a Gmsh MSH file: expected a $MeshFormat section first, but the file starts with \
         {start}; unpack it if it is compressed, or export the mesh from Gmsh with `-format msh41`"
    )]
    NotMsh {
        /// The first bytes, quoted.
        start: String,
    },
    /// The input has nothing but white space.
    #[error("the file is empty; export the mesh again")]
    Empty,
    /// The format's version is neither 2.x nor 4.1.
    #[error(
        "the file is in MSH format {version:?}, but only 2.2 and 4.1 are read; convert it with \
         `gmsh old.msh -save -format msh41 -o new.msh`"
    )]
    UnsupportedVersion {
        /// The version that the file declares.
        version: f64,
    },
    /// A value is misspelt, out of range or out of place.
    #[error("{at}: expected {expected}, found {found}; correct the file or export the mesh again")]
    Unexpected {
        /// Where the value is.
        at: Location,
        /// What the format requires there.
        expected: &'static str,
        /// The value as text.
        found: String,
    },
    /// The input ends in the middle of the mesh data.
    #[error(
        "{at}: expected {expected}, but the file ends; it is truncated, so copy or export it again"
    )]
    Truncated {
        /// The end of the input.
        at: Location,
        /// What the format requires there.
        expected: &'static str,
    },
    /// A section has no end marker.
    #[error(
        "{at}: section ${name} has no $End{name}; the file is truncated or corrupt, so copy or \
         export it again"
    )]
    UnclosedSection {
        /// Where the section starts.
        at: Location,
        /// The section's name.
        name: String,
    },
    /// A count is larger than the rest of the input could hold.
    #[error(
        "{at}: {what} is {count}, more than the remaining {remaining} bytes can hold; the file is \
         truncated or corrupt, so copy or export it again"
    )]
    CountTooLarge {
        /// Where the count is.
        at: Location,
        /// What it counts.
        what: &'static str,
        /// Its value.
        count: u64,
        /// The number of bytes after it.
        remaining: usize,
    },
    /// A section's blocks do not add up to the total in its header.
    #[error(
        "{at}: the section declares {declared} entries, but its blocks hold {found}; correct the \
         count or export the mesh again"
    )]
    CountMismatch {
        /// The end of the last block that was read.
        at: Location,
        /// The total in the header.
        declared: usize,
        /// The sum over the blocks.
        found: usize,
    },
    /// An element type has no known number of nodes, so nothing after it can be read.
    #[error(
        "{at}: element type {number} is not one of Gmsh's types with a fixed number of nodes; \
         check the counts before it, or mesh with triangles or tetrahedra"
    )]
    UnknownElementType {
        /// Where the type is given.
        at: Location,
        /// The type's number.
        number: i64,
    },
    /// A cell of the highest dimension is not a triangle, a quadrangle or a tetrahedron.
    #[error(
        "{at}: element {element} is a {shape}, but only triangles, quadrangles and tetrahedra are \
         read; mesh again without Recombine, or split the cells into simplices"
    )]
    UnsupportedCell {
        /// Where the first such cell is.
        at: Location,
        /// Its tag.
        element: u64,
        /// The name of its shape.
        shape: &'static str,
    },
    /// No cell has dimension 2 or 3.
    #[error(
        "the file has {found}, but triangles, quadrangles or tetrahedra are needed; mesh with \
         `gmsh -2` or `gmsh -3`, and if there are physical groups, put the surface or volume in one"
    )]
    NoCells {
        /// What the file has instead.
        found: &'static str,
    },
    /// A corner of a cell is not among the nodes.
    #[error(
        "{at}: element {element} names node {node}, which no $Nodes section defines; add the node \
         or export the whole mesh as one file"
    )]
    MissingNode {
        /// Where the cell is.
        at: Location,
        /// The cell's tag.
        element: u64,
        /// The node's tag.
        node: u64,
    },
    /// A cell has the same node at two corners.
    #[error("{at}: element {element} names node {node} twice; remove the element or mesh again")]
    RepeatedNode {
        /// Where the cell is.
        at: Location,
        /// The cell's tag.
        element: u64,
        /// The node's tag.
        node: u64,
    },
    /// Neither diagonal divides a quadrangle into two triangles that lie inside it.
    #[error(
        "{at}: quadrangle {element} crosses itself or is degenerate; list four distinct corners \
         in order around it"
    )]
    TwistedQuadrangle {
        /// Where the quadrangle is.
        at: Location,
        /// Its tag.
        element: u64,
    },
    /// One tag is given to two different points.
    #[error(
        "{at}: node {node} is at {second:?}, but was defined before at {first:?}; give each node \
         its own tag"
    )]
    ConflictingNode {
        /// Where the later definition is.
        at: Location,
        /// The tag.
        node: u64,
        /// The earlier coordinates.
        first: [f64; 3],
        /// The later coordinates.
        second: [f64; 3],
    },
    /// A coordinate is infinite or not a number.
    #[error("{at}: node {node} is at {point:?}, which is not finite; correct it or mesh again")]
    NonFiniteNode {
        /// Where the node is.
        at: Location,
        /// Its tag.
        node: u64,
        /// Its coordinates.
        point: [f64; 3],
    },
    /// The nodes cannot be numbered with 32 bits.
    #[error("the file has {count} nodes, but at most {} are read; use a coarser mesh", u32::MAX)]
    TooManyNodes {
        /// The number of distinct nodes.
        count: usize,
    },
}

/// A place in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    /// The line or byte.
    pub position: Position,
    /// The enclosing section, such as `$Nodes`, if it is one that is read.
    pub section: Option<&'static str>,
}

/// A distance from the start of a file, in the unit that suits its encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// A line of an ASCII file, counted from 1.
    Line(usize),
    /// An offset into a binary file, counted from 0.
    Byte(usize),
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.position {
            Position::Line(line) => write!(f, "line {line}")?,
            Position::Byte(offset) => write!(f, "byte {offset}")?,
        }
        self.section.map_or(Ok(()), |name| write!(f, " (in {name})"))
    }
}

/// Makes bytes from a file short and safe to print on a terminal.
pub(crate) fn excerpt(bytes: &[u8]) -> String {
    const LIMIT: usize = 40;
    let more = if bytes.len() > LIMIT { "..." } else { "" };
    format!("{}{more}", bytes[..bytes.len().min(LIMIT)].escape_ascii())
}
