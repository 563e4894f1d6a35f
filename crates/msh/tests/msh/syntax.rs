//! Different ways to write one mesh.

use aureole_msh::Mesh;

use crate::writer::*;

#[track_caller]
fn assert_same(text: &str, from: &str, to: &str) {
    let expected = Mesh {
        dim: 2,
        points: vec![[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.5, 0.0]],
        cells: vec![0, 1, 2],
        conversions: Default::default(),
    };
    assert_eq!(edited(text, from, to), Ok(expected), "{from:?} written as {to:?}");
}

#[test]
fn white_space_does_not_matter() {
    for text in [V2, V4] {
        for line_end in ["\r\n", "\r", "\n\n", " \t\n", "\n  "] {
            assert_same(text, "\n", line_end);
        }
        assert_same(text, " ", "\t ");
        assert_same(text, "$EndElements\n", "$EndElements");
        assert_same(text, "$MeshFormat", "\u{feff}$MeshFormat");
    }
}

#[test]
fn numbers_have_many_spellings() {
    for text in [V2, V4] {
        for one in ["+1", "1.", "1E+00", "10e-1", "1.0D+00", "0.1d1", "001"] {
            assert_same(text, "1.0", one);
        }
        assert_same(text, "0.5", ".5");
        assert_same(text, "1 2 3\n", "+1 02 +003\n");
    }
}

#[test]
fn all_of_version_2_is_read() {
    for version in ["2", "2.0", "2.1", "2.200000"] {
        assert_same(V2, "2.2", version);
    }
    for tags in ["0", "1 7", "6 7 7 3 1 -2 -3"] {
        assert_same(V2, "2 7 7", tags);
    }
}

#[test]
fn comments_may_be_anywhere_between_sections() {
    let comment = "$Comments\nends at $EndComments\n$Nodes\n$EndCommentsNot\n$EndComments\n";
    for text in [V2, V4] {
        for section in ["$MeshFormat", "$Nodes", "$Elements"] {
            for extra in [comment, "# costs $5\n", "$Empty\r\n\t$EndEmpty\r\n"] {
                assert_same(text, section, &format!("{extra}{section}"));
            }
        }
    }
}

#[test]
fn sections_may_be_repeated_empty_or_out_of_order() {
    let elements: [Element; 2] = [(TRIANGLE, &[1, 2, 3]), (TRIANGLE, &[1, 3, 4])];
    for form in forms() {
        let mut file = File::new(form);
        file.elements(&elements[..1]).nodes(&NODES[2..]).nodes(&[]).elements(&[]);
        file.raw(File::new(form).bytes).nodes(&NODES[..3]).elements(&elements[1..]);
        assert_eq!(file.parse(), Ok(parse(NODES, &elements)), "{form:?}");
    }
}

#[test]
fn an_empty_block_does_not_raise_the_dimension() {
    assert_same(V4, "1 1 1 1\n", "3 1 1 1\n3 1 4 0\n3 2 5 0\n");
}

#[test]
fn binary_data_in_other_sections_is_skipped() {
    let elements: [Element; 1] = [(TRIANGLE, &[1, 2, 3])];
    for form in forms().filter(|form| form.binary) {
        let mut file = File::new(form);
        file.nodes(NODES).raw(b"$NodeData\n\0\xff\n$Nodes\n$End\x01$EndNodeData\n");
        assert_eq!(file.elements(&elements).parse(), Ok(parse(NODES, &elements)));
    }
}

#[test]
fn parametric_nodes_have_a_parameter_for_each_dimension() {
    for form in forms().filter(|form| form.v4) {
        let mut file = File::new(form);
        file.raw("$Nodes\n").sizes(&[4, 4, 1, 4]);
        for (dim, (tag, point)) in NODES[..4].iter().enumerate() {
            file.ints(&[dim as u64, 1, 1]).sizes(&[1, *tag]);
            file.reals(point).reals(&[f64::NAN; 3][..dim]);
        }
        let elements: [Element; 1] = [(QUADRANGLE, &[1, 2, 3, 4])];
        file.raw("\n$EndNodes\n").elements(&elements);
        assert_eq!(file.parse(), Ok(parse(NODES, &elements)), "{form:?}");
    }
}
