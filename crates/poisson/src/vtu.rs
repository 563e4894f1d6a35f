//! Writes a grid in VTK's XML format.

use std::io::{self, Write};

use base64::{prelude::BASE64_STANDARD, write::EncoderWriter};
use bytemuck::Pod;
use quick_xml::Writer;

use crate::Grid;

const BYTE_ORDER: &str = if cfg!(target_endian = "little") { "LittleEndian" } else { "BigEndian" };

/// VTK's numbers for these cells.
const TRIANGLE: u8 = 5;
const TETRAHEDRON: u8 = 10;

type Attributes<'a> = &'a [(&'a str, &'a str)];

impl Grid {
    /// Writes a VTK unstructured grid, with `u` and `rank` on the points. A cell has the `rank` of
    /// its first point, which shows the parts with sharp edges.
    pub fn write_vtu(&self, writer: impl Write) -> io::Result<()> {
        let file = [
            ("type", "UnstructuredGrid"),
            ("version", "1.0"),
            ("byte_order", BYTE_ORDER),
            ("header_type", "UInt64"),
        ];
        let (points, cells) =
            (self.points.len().to_string(), (self.cells.len() / self.corners).to_string());
        let piece = [("NumberOfPoints", &*points), ("NumberOfCells", &*cells)];
        element(&mut Writer::new(writer), "VTKFile", &file, |xml| {
            element(xml, "UnstructuredGrid", &[], |xml| {
                element(xml, "Piece", &piece, |xml| self.write_piece(xml))
            })
        })
    }

    fn write_piece(&self, xml: &mut Writer<impl Write>) -> io::Result<()> {
        let Self { points, u, ranks, corners, cells } = self;
        let count = cells.len() / corners;
        element(xml, "PointData", &[("Scalars", "u")], |xml| {
            array(xml, "u", "Float64", u)?;
            array(xml, "rank", "UInt32", ranks)
        })?;
        element(xml, "CellData", &[], |xml| {
            let ranks = cells.chunks(*corners).map(|cell| ranks[cell[0] as usize]);
            array(xml, "rank", "UInt32", &Vec::from_iter(ranks))
        })?;
        element(xml, "Points", &[], |xml| {
            data(xml, &[("type", "Float64"), ("NumberOfComponents", "3")], points)
        })?;
        element(xml, "Cells", &[], |xml| {
            array(xml, "connectivity", "UInt64", cells)?;
            let ends = (1..=count).map(|cell| (cell * corners) as u64);
            array(xml, "offsets", "UInt64", &Vec::from_iter(ends))?;
            array(
                xml,
                "types",
                "UInt8",
                &vec![if *corners == 3 { TRIANGLE } else { TETRAHEDRON }; count],
            )
        })
    }
}

fn element<W: Write>(
    xml: &mut Writer<W>,
    name: &str,
    attributes: Attributes<'_>,
    content: impl FnOnce(&mut Writer<W>) -> io::Result<()>,
) -> io::Result<()> {
    xml.create_element(name)
        .with_attributes(attributes.iter().copied())
        .write_inner_content(content)
        .map(drop)
}

fn array(
    xml: &mut Writer<impl Write>,
    name: &str,
    kind: &str,
    values: &[impl Pod],
) -> io::Result<()> {
    data(xml, &[("Name", name), ("type", kind)], values)
}

/// The number of bytes and then the bytes, as one run of Base64.
fn data(
    xml: &mut Writer<impl Write>,
    attributes: Attributes<'_>,
    values: &[impl Pod],
) -> io::Result<()> {
    element(xml, "DataArray", &[attributes, &[("format", "binary")]].concat(), |xml| {
        let mut encoder = EncoderWriter::new(xml.get_mut(), &BASE64_STANDARD);
        encoder.write_all(&(size_of_val(values) as u64).to_ne_bytes())?;
        encoder.write_all(bytemuck::cast_slice(values))?;
        encoder.finish().map(drop)
    })
}
