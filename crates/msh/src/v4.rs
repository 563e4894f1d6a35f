//! The node and element sections of MSH 4.1.

use crate::builder::Builder;
use crate::cursor::Cursor;
use crate::element::ElementType;
use crate::error::Error;
use crate::nodes::Nodes;

/// Reads `$Nodes`, where a block lists all its tags and then all its coordinates.
pub(crate) fn nodes(cursor: &mut Cursor, nodes: &mut Nodes) -> Result<(), Error> {
    const FLAG: &str = "a parametric flag of 0 or 1";
    blocks(cursor, "the number of nodes", |cursor, dim| {
        let parameters = match cursor.int(FLAG)? {
            0 => 0,
            1 => dim,
            other => return Err(cursor.unexpected(FLAG, other)),
        };
        let count = cursor.count("the number of nodes in a block", 4)?;
        let tags = (0..count).map(|_| cursor.unsigned("a node tag"));
        for tag in tags.collect::<Result<Vec<_>, _>>()? {
            nodes.read(cursor, tag)?;
            for _ in 0..parameters {
                cursor.real("a parametric coordinate")?;
            }
        }
        Ok(count)
    })
}

/// Reads `$Elements`.
pub(crate) fn elements(cursor: &mut Cursor, mesh: &mut Builder) -> Result<(), Error> {
    // The type settles the dimension, so a writer that has no real entities is read correctly.
    blocks(cursor, "the number of elements", |cursor, _| {
        let kind = ElementType::read(cursor, false)?;
        let count = cursor.count("the number of elements in a block", 1 + kind.nodes)?;
        for _ in 0..count {
            let tag = cursor.unsigned("an element tag")?;
            mesh.read_element(cursor, tag, kind)?;
        }
        Ok(count)
    })
}

/// Reads a section that has a block for each entity. `block` is given the entity's dimension,
/// reads what follows the entity's tag, and returns the number of entries.
fn blocks(
    cursor: &mut Cursor,
    what: &'static str,
    mut block: impl FnMut(&mut Cursor, usize) -> Result<usize, Error>,
) -> Result<(), Error> {
    let blocks = cursor.count("the number of blocks", 4)?;
    let total = cursor.count(what, 2)?;
    cursor.unsigned("the smallest tag")?;
    cursor.unsigned("the largest tag")?;
    let mut found = 0;
    for _ in 0..blocks {
        let dim = cursor.dimension()?;
        cursor.int("an entity tag")?;
        found += block(cursor, dim)?;
    }
    cursor.check_total(total, found)
}
