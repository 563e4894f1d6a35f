//! The node and element sections of MSH 2.

use crate::builder::Builder;
use crate::cursor::Cursor;
use crate::element::ElementType;
use crate::error::Error;
use crate::nodes::Nodes;

/// Reads `$Nodes`, or `$ParametricNodes`, where each node also gives its place on an entity.
pub(crate) fn nodes(cursor: &mut Cursor, nodes: &mut Nodes, parametric: bool) -> Result<(), Error> {
    for _ in 0..total(cursor, "the number of nodes", 4)? {
        let tag = cursor.unsigned("a node tag")?;
        nodes.read(cursor, tag)?;
        if parametric {
            let dim = cursor.dimension()?;
            cursor.int("an entity tag")?;
            // Unlike in version 4, nodes inside a volume have no parameters.
            for _ in 0..if dim == 3 { 0 } else { dim } {
                cursor.real("a parametric coordinate")?;
            }
        }
    }
    Ok(())
}

/// Reads `$Elements`. ASCII gives the type and the number of tags for each element, and binary
/// gives them once for a block.
pub(crate) fn elements(cursor: &mut Cursor, mesh: &mut Builder) -> Result<(), Error> {
    let total = total(cursor, "the number of elements", 2)?;
    let mut found = 0;
    while found < total {
        if cursor.is_binary() {
            let kind = ElementType::read(cursor, false)?;
            let count = cursor.count("the number of elements in a block", 1 + kind.nodes)?;
            let tags = cursor.count("the number of tags", 1)?;
            for _ in 0..count {
                let tag = cursor.unsigned("an element tag")?;
                skip_tags(cursor, tags)?;
                mesh.read_element(cursor, tag, kind)?;
            }
            found += count;
        } else {
            let tag = cursor.unsigned("an element tag")?;
            let mut kind = ElementType::read(cursor, true)?;
            let tags = cursor.count("the number of tags", 1)?;
            skip_tags(cursor, tags)?;
            if kind.nodes == 0 {
                kind.nodes = cursor.count("the number of nodes in an element", 1)?;
            }
            mesh.read_element(cursor, tag, kind)?;
            found += 1;
        }
    }
    cursor.check_total(total, found)
}

/// Reads the count that opens a section, which is a line of text even in a binary file.
fn total(cursor: &mut Cursor, what: &'static str, values: usize) -> Result<usize, Error> {
    let count = cursor.text_integer(what)?;
    if cursor.is_binary() {
        cursor.skip_line();
    }
    cursor.check_count(what, count, values)
}

#[inline]
fn skip_tags(cursor: &mut Cursor, count: usize) -> Result<(), Error> {
    (0..count).try_for_each(|_| cursor.int("a physical, entity or partition tag").map(drop))
}
