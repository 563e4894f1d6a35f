//! The outline of a file, which all versions share: a header, then named sections in any order.

use crate::builder::Builder;
use crate::cursor::{Cursor, Encoding, ends_word};
use crate::error::{Error, excerpt};
use crate::{v2, v4};

#[derive(Clone, Copy)]
enum Version {
    V2,
    V4,
}

/// Collects the nodes and elements of all sections.
pub(crate) fn read(cursor: &mut Cursor) -> Result<Builder, Error> {
    let start = cursor.rest().trim_ascii_start();
    if start.is_empty() {
        return Err(Error::Empty);
    }
    let not_msh = || Error::NotMsh { start: format!("`{}`", excerpt(start)) };
    let mut version = loop {
        match next_section(cursor).ok_or_else(not_msh)? {
            b"MeshFormat" => break header(cursor)?,
            // Version 1 has no header.
            b"NOD" | b"NOE" => return Err(Error::UnsupportedVersion { version: 1.0 }),
            b"Nodes" | b"ParametricNodes" | b"Elements" => return Err(not_msh()),
            name => skip(cursor, name).map_err(|_| not_msh())?,
        }
    };

    let mut mesh = Builder::default();
    while let Some(name) = next_section(cursor) {
        match (name, version) {
            // Gmsh repeats the header when it appends a view to a file.
            (b"MeshFormat", _) => version = header(cursor)?,
            (b"Nodes", _) => within(cursor, "$Nodes", "$EndNodes", |cursor| match version {
                Version::V2 => v2::nodes(cursor, &mut mesh.nodes, false),
                Version::V4 => v4::nodes(cursor, &mut mesh.nodes),
            })?,
            (b"ParametricNodes", Version::V2) => {
                within(cursor, "$ParametricNodes", "$EndParametricNodes", |cursor| {
                    v2::nodes(cursor, &mut mesh.nodes, true)
                })?
            }
            (b"Elements", _) => {
                within(cursor, "$Elements", "$EndElements", |cursor| match version {
                    Version::V2 => v2::elements(cursor, &mut mesh),
                    Version::V4 => v4::elements(cursor, &mut mesh),
                })?
            }
            _ => skip(cursor, name)?,
        }
    }
    Ok(mesh)
}

/// Finds the next section and returns its name. Text between sections is ignored, as in Gmsh.
fn next_section<'a>(cursor: &mut Cursor<'a>) -> Option<&'a [u8]> {
    loop {
        match cursor.word() {
            [] => return None,
            [b'$', name @ ..] => return Some(name),
            _ => cursor.skip_line(),
        }
    }
}

/// Reads the rest of a section with `body`, and checks that the section ends there.
fn within<T>(
    cursor: &mut Cursor,
    name: &'static str,
    end: &'static str,
    body: impl FnOnce(&mut Cursor) -> Result<T, Error>,
) -> Result<T, Error> {
    cursor.section = Some(name);
    cursor.skip_line();
    let value = body(cursor)?;
    if cursor.word() != end.as_bytes() {
        return Err(cursor.unexpected_word(end));
    }
    cursor.section = None;
    Ok(value)
}

/// Reads `$MeshFormat` and sets the cursor's encoding.
fn header(cursor: &mut Cursor) -> Result<Version, Error> {
    const FILE_TYPE: &str = "a file type of 0 (ASCII) or 1 (binary)";
    const BYTE_ORDER: &str = "the binary integer 1 that shows the byte order";

    cursor.encoding = Encoding::Ascii;
    within(cursor, "$MeshFormat", "$EndMeshFormat", |cursor| {
        let version = match cursor.text_real("a format version")? {
            2.0..=2.2 => Version::V2,
            4.1 => Version::V4,
            // The version may itself be cut short.
            _ if cursor.rest().is_empty() => return Err(cursor.unexpected_word(FILE_TYPE)),
            version => return Err(Error::UnsupportedVersion { version }),
        };
        let binary = match cursor.int(FILE_TYPE)? {
            0 => false,
            1 => true,
            other => return Err(cursor.unexpected(FILE_TYPE, other)),
        };
        let data_size = cursor.int("a data size")?;
        if binary {
            // The data size is that of a `double` in version 2, and of a `size_t` in version 4.
            let wide = match (version, data_size) {
                (Version::V2, 8) | (Version::V4, 4) => false,
                (Version::V4, 8) => true,
                (Version::V2, _) => return Err(cursor.unexpected("data size 8", data_size)),
                (Version::V4, _) => return Err(cursor.unexpected("data size 4 or 8", data_size)),
            };
            cursor.skip_line();
            let big_endian = match cursor.little_endian(BYTE_ORDER)? {
                [1, 0, 0, 0] => false,
                [0, 0, 0, 1] => true,
                other => {
                    return Err(cursor.unexpected(BYTE_ORDER, format!("`{}`", excerpt(&other))));
                }
            };
            cursor.encoding = Encoding::Binary { big_endian, wide };
        }
        Ok(version)
    })
}

/// Moves past the end marker of a section, which needs no knowledge of what the section holds.
fn skip(cursor: &mut Cursor, name: &[u8]) -> Result<(), Error> {
    let marker = [b"$End", name].concat();
    let rest = cursor.rest();
    // A comment may mention the marker within a line, but binary data may run straight into it.
    let starts_line = |at: usize| {
        let before = rest[..at].iter().rfind(|b| !b" \t".contains(b));
        matches!(before, Some(b'\n' | b'\r'))
    };
    let found = memchr::memmem::find_iter(rest, &marker)
        .find(|&at| ends_word(rest, at + marker.len()) && (cursor.is_binary() || starts_line(at)));
    match found {
        Some(at) => cursor.advance(at + marker.len()),
        None if name.starts_with(b"End") => {
            return Err(cursor.unexpected_word("the start of a section"));
        }
        None => {
            return Err(Error::UnclosedSection { at: cursor.location(), name: excerpt(name) });
        }
    }
    Ok(())
}
