//! Gmsh's element types.

use crate::cursor::Cursor;
use crate::error::Error;

/// The shapes that become simplices. At every order, their corners are their first nodes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    Triangle,
    Quadrangle,
    Tetrahedron,
}

impl Shape {
    pub fn corners(self) -> usize {
        match self {
            Shape::Triangle => 3,
            Shape::Quadrangle | Shape::Tetrahedron => 4,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ElementType {
    pub name: &'static str,
    pub dim: usize,
    /// `None` for a type that can only be skipped.
    pub shape: Option<Shape>,
    pub nodes: usize,
}

impl ElementType {
    /// Reads a type's number. Polygons and polyhedra, whose `nodes` is 0, are accepted only if
    /// `counted`, that is, if each such element gives its own number of nodes.
    #[inline]
    pub fn read(cursor: &mut Cursor, counted: bool) -> Result<Self, Error> {
        let number = cursor.int("an element type")?;
        usize::try_from(number)
            .ok()
            .and_then(|index| *BY_NUMBER.get(index)?)
            .filter(|kind| counted || kind.nodes > 0)
            .ok_or_else(|| Error::UnknownElementType { at: cursor.location(), number })
    }
}

/// A name, a dimension, a shape, and each member's type number and count of nodes.
type Family = (&'static str, usize, Option<Shape>, &'static [(usize, usize)]);

/// The manual lists only the common types; the full numbering is that of `GmshDefines.h`.
#[rustfmt::skip]
const FAMILIES: &[Family] = &[
    ("point", 0, None, &[(15, 1), (133, 1)]),
    ("line", 1, None, &[
        (1, 2), (8, 3), (26, 4), (27, 5), (28, 6), (62, 7), (63, 8), (64, 9), (65, 10), (66, 11),
        (67, 2), (70, 2), (84, 1), (134, 2),
    ]),
    ("triangle", 2, Some(Shape::Triangle), &[
        (2, 3), (9, 6), (20, 9), (21, 10), (22, 12), (23, 15), (24, 15), (25, 21), (42, 28),
        (43, 36), (44, 45), (45, 55), (46, 66), (52, 18), (53, 21), (54, 24), (55, 27), (56, 30),
        (138, 4),
    ]),
    ("quadrangle", 2, Some(Shape::Quadrangle), &[
        (3, 4), (10, 9), (16, 8), (36, 16), (37, 25), (38, 36), (39, 12), (40, 16), (41, 20),
        (47, 49), (48, 64), (49, 81), (50, 100), (51, 121), (57, 24), (58, 28), (59, 32), (60, 36),
        (61, 40),
    ]),
    ("tetrahedron", 3, Some(Shape::Tetrahedron), &[
        (4, 4), (11, 10), (29, 20), (30, 35), (31, 56), (32, 22), (33, 28), (71, 84), (72, 120),
        (73, 165), (74, 220), (75, 286), (79, 34), (80, 40), (81, 46), (82, 52), (83, 58),
        (137, 16), (139, 5),
    ]),
    ("hexahedron", 3, None, &[
        (5, 8), (12, 27), (17, 20), (88, 1), (92, 64), (93, 125), (94, 216), (95, 343), (96, 512),
        (97, 729), (98, 1000), (99, 32), (100, 44), (101, 56), (102, 68), (103, 80), (104, 92),
        (105, 104),
    ]),
    ("prism", 3, None, &[
        (6, 6), (13, 18), (18, 15), (89, 1), (90, 40), (91, 75), (106, 126), (107, 196), (108, 288),
        (109, 405), (110, 550), (111, 24), (112, 33), (113, 42), (114, 51), (115, 60), (116, 69),
        (117, 78),
    ]),
    ("pyramid", 3, None, &[
        (7, 5), (14, 14), (19, 13), (118, 30), (119, 55), (120, 91), (121, 140), (122, 204),
        (123, 285), (124, 385), (125, 21), (126, 29), (127, 37), (128, 45), (129, 53), (130, 61),
        (131, 69), (132, 1),
    ]),
    ("trihedron", 3, None, &[(140, 4)]),
    ("polygon", 2, None, &[(34, 0), (69, 0)]),
    ("polyhedron", 3, None, &[(35, 0)]),
    ("one-node surface cell", 2, None, &[(85, 1), (86, 1)]),
    ("one-node volume cell", 3, None, &[(87, 1)]),
    ("piece of a cut surface cell", 2, None, &[(68, 3), (135, 3)]),
    ("piece of a cut volume cell", 3, None, &[(136, 4)]),
];

/// MSH 2.2 gives a type for every element, so the look-up has to be direct.
static BY_NUMBER: [Option<ElementType>; 141] = {
    let mut table = [None; 141];
    let mut families = FAMILIES;
    while let [(name, dim, shape, members), others @ ..] = families {
        let mut members = *members;
        while let [(number, nodes), others @ ..] = members {
            assert!(table[*number].is_none(), "two types have one number");
            table[*number] = Some(ElementType { name, dim: *dim, shape: *shape, nodes: *nodes });
            members = others;
        }
        families = others;
    }
    table
};
