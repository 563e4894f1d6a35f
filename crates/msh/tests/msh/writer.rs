//! Writes meshes in every form, including those that Gmsh on a common machine does not.

use aureole_msh::{Error, Mesh};

/// A tag and coordinates.
pub type Node = (u64, [f64; 3]);
/// A type number and node tags.
pub type Element<'a> = (u64, &'a [u64]);

pub const TRIANGLE: u64 = 2;
pub const QUADRANGLE: u64 = 3;
pub const TETRAHEDRON: u64 = 4;

/// The corners of the unit square in order, and a point above the first.
pub const NODES: &[Node] = &[
    (1, [0.0, 0.0, 0.0]),
    (2, [1.0, 0.0, 0.0]),
    (3, [1.0, 1.0, 0.0]),
    (4, [0.0, 1.0, 0.0]),
    (5, [0.0, 0.0, 1.0]),
];

#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub v4: bool,
    pub binary: bool,
    pub big_endian: bool,
    /// The bytes in a tag or a count.
    pub width: usize,
}

pub fn forms() -> impl Iterator<Item = Form> {
    [(false, 4), (true, 4), (true, 8)].into_iter().flat_map(|(v4, width)| {
        [(false, false), (true, false), (true, true)].map(|(binary, big_endian)| Form {
            v4,
            binary,
            big_endian,
            width,
        })
    })
}

/// Parses the mesh in every form.
pub fn parse_each(nodes: &[Node], elements: &[Element]) -> Vec<Result<Mesh, Error>> {
    forms().map(|form| File::new(form).nodes(nodes).elements(elements).parse()).collect()
}

/// The mesh that all forms agree on.
#[track_caller]
pub fn parse(nodes: &[Node], elements: &[Element]) -> Mesh {
    let meshes = parse_each(nodes, elements);
    assert!(meshes.iter().all(|mesh| *mesh == meshes[0]), "{meshes:#?}");
    meshes[0].clone().unwrap()
}

pub struct File {
    form: Form,
    pub bytes: Vec<u8>,
}

impl File {
    pub fn new(form: Form) -> Self {
        let (version, size) = if form.v4 { (4.1, form.width) } else { (2.2, 8) };
        let binary = u8::from(form.binary);
        let header = format!("$MeshFormat\n{version} {binary} {size}\n");
        let mut file = File { form, bytes: header.into() };
        if form.binary {
            file.ints(&[1]).raw("\n");
        }
        file.raw("$EndMeshFormat\n");
        file
    }

    pub fn parse(&self) -> Result<Mesh, Error> {
        Mesh::parse(&self.bytes)
    }

    pub fn raw(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.bytes.extend(bytes.as_ref());
        self
    }

    pub fn ints(&mut self, values: &[u64]) -> &mut Self {
        values.iter().fold(self, |file, &value| file.number(value, value, 4))
    }

    pub fn sizes(&mut self, values: &[u64]) -> &mut Self {
        let width = self.form.width;
        values.iter().fold(self, |file, &value| file.number(value, value, width))
    }

    pub fn reals(&mut self, values: &[f64]) -> &mut Self {
        values.iter().fold(self, |file, value| file.number(value, value.to_bits(), 8))
    }

    fn number(&mut self, text: impl ToString, bits: u64, width: usize) -> &mut Self {
        match (self.form.binary, self.form.big_endian) {
            (false, _) => self.raw(text.to_string()).raw(" "),
            (true, false) => self.raw(&bits.to_le_bytes()[..width]),
            (true, true) => self.raw(&bits.to_be_bytes()[8 - width..]),
        }
    }

    pub fn nodes(&mut self, nodes: &[Node]) -> &mut Self {
        let count = nodes.len() as u64;
        self.raw("$Nodes\n");
        if self.form.v4 {
            self.sizes(&[1, count, 0, 0]).ints(&[3, 1, 0]).sizes(&[count]);
            self.sizes(&nodes.iter().map(|node| node.0).collect::<Vec<_>>());
        } else {
            self.raw(format!("{count}\n"));
        }
        for (tag, point) in nodes {
            if !self.form.v4 {
                self.sizes(&[*tag]);
            }
            self.reals(point);
        }
        self.raw("\n$EndNodes\n")
    }

    /// Puts each element in a block of its own, and tags them from 1.
    pub fn elements(&mut self, elements: &[Element]) -> &mut Self {
        let count = elements.len() as u64;
        self.raw("$Elements\n");
        if self.form.v4 {
            self.sizes(&[count, count, 1, count]);
        } else {
            self.raw(format!("{count}\n"));
        }
        for (tag, &(kind, nodes)) in (1..).zip(elements) {
            match (self.form.v4, self.form.binary) {
                (true, _) => self.ints(&[3, 1, kind]).sizes(&[1, tag]),
                (false, true) => self.ints(&[kind, 1, 2, tag, 7, 7]),
                (false, false) => self.ints(&[tag, kind, 2, 7, 7]),
            };
            self.sizes(nodes);
        }
        self.raw("\n$EndElements\n")
    }
}

/// An MSH 2.2 ASCII file with one triangle, for tests to edit.
pub const V2: &str = "\
$MeshFormat
2.2 0 8
$EndMeshFormat
$Nodes
3
1 0 0 0
2 1.0 0 0
3 0 0.5 0
$EndNodes
$Elements
1
1 2 2 7 7 1 2 3
$EndElements
";

/// The same mesh in MSH 4.1.
pub const V4: &str = "\
$MeshFormat
4.1 0 8
$EndMeshFormat
$Nodes
1 3 1 3
2 1 0 3
1
2
3
0 0 0
1.0 0 0
0 0.5 0
$EndNodes
$Elements
1 1 1 1
2 1 2 1
1 1 2 3
$EndElements
";

/// Parses `text` with every `from` replaced by `to`.
#[track_caller]
pub fn edited(text: &str, from: &str, to: &str) -> Result<Mesh, Error> {
    assert!(text.contains(from), "{from:?} is not in the file");
    Mesh::parse(text.replace(from, to).as_bytes())
}
