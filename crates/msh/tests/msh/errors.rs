//! Each refusal names its cause.

use aureole_msh::{Error, Mesh};

use crate::writer::*;

#[track_caller]
fn assert_says(result: Result<Mesh, Error>, phrase: &str) {
    let message = result.expect_err(phrase).to_string();
    assert!(message.contains(phrase), "{message:?} lacks {phrase:?}");
}

#[track_caller]
fn assert_each_says(nodes: &[Node], elements: &[Element], phrase: &str) {
    for result in parse_each(nodes, elements) {
        assert_says(result, phrase);
    }
}

#[test]
fn other_files() {
    assert_eq!(Mesh::parse(b" \n"), Err(Error::Empty));
    assert_says(Mesh::parse(b"\x1f\x8b\x08"), r"starts with `\x1f\x8b\x08`");
    assert_says(Mesh::parse(b"solid cube\n$5\n"), "not a Gmsh MSH file");
    assert_says(Mesh::parse(&V2.as_bytes()[V2.find("$Nodes").unwrap()..]), "$MeshFormat");
}

#[test]
fn other_versions() {
    assert_says(Mesh::parse(b"$NOD\n0\n$ENDNOD\n"), "MSH format 1.0,");
    for (version, phrase) in [("3", "format 3.0,"), ("4", "format 4.0,"), ("5.1", "-format msh41")]
    {
        assert_says(edited(V4, "4.1", version), phrase);
    }
}

#[test]
fn bad_headers() {
    assert_says(edited(V2, "2.2 0 8", "2.2 2 8"), "or 1 (binary), found 2");
    assert_says(edited(V2, "2.2 0 8", "2.2 1 4"), "data size 8, found 4");
    assert_says(edited(V4, "4.1 0 8", "4.1 1 2"), "data size 4 or 8, found 2");
    assert_says(edited(V4, "4.1 0 8", "4.1 1 8"), "byte order, found `$End`");
}

#[test]
fn bad_numbers() {
    for word in ["0,5", "0.5x", "1e", "-", "0x1"] {
        let phrase = format!("line 8 (in $Nodes): expected a y coordinate, found `{word}`");
        assert_says(edited(V2, "0.5", word), &phrase);
    }
    for word in ["-3", "3.5", "+", "18446744073709551616"] {
        let phrase = format!("line 17 (in $Elements): expected a node tag, found `{word}`");
        assert_says(edited(V4, "1 2 3\n", &format!("1 2 {word}\n")), &phrase);
    }
    assert_says(edited(V4, "2 1 0 3", "4 1 0 3"), "from 0 to 3, found 4");
    assert_says(edited(V4, "2 1 0 3", "2 1 2 3"), "0 or 1, found 2");
}

#[test]
fn wrong_counts() {
    assert_says(edited(V2, "$Nodes\n3", "$Nodes\n4"), "a node tag, found `$EndNodes`");
    assert_says(edited(V2, "$Nodes\n3", "$Nodes\n2"), "expected $EndNodes, found `3`");
    assert_says(edited(V4, "1 3 1 3", "1 4 1 3"), "declares 4 entries, but its blocks hold 3");
    assert_says(edited(V2, "2 7 7", "9999 7 7"), "the number of tags is 9999, more than");
    for form in forms() {
        let count = u64::MAX >> (64 - 8 * form.width);
        let mut file = File::new(form);
        match form.v4 {
            true => file.raw("$Nodes\n").sizes(&[0, count, 1, 1]),
            false => file.raw(format!("$Nodes\n{count}\n")),
        };
        assert_says(file.parse(), &format!("nodes is {count}, more than"));
    }
}

#[test]
fn broken_sections() {
    assert_says(edited(V2, "$EndElements\n", "$EndEl"), "it is truncated");
    assert_says(edited(V2, "$Nodes", "$Data\n$Nodes"), "line 4: section $Data has no $EndData");
    assert_says(edited(V2, "$Nodes\n", ""), "start of a section, found `$EndNodes`");
}

#[test]
fn bad_nodes() {
    let triangle: &[Element] = &[(TRIANGLE, &[1, 2, 3])];
    let with = |node| [NODES, &[node]].concat();
    let phrase = "node 2 is at [2.0, 0.0, 0.0], but was defined before at [1.0, 0.0, 0.0]";
    assert_each_says(&with((2, [2.0, 0.0, 0.0])), triangle, phrase);
    for x in [f64::NAN, f64::NEG_INFINITY] {
        assert_each_says(&with((6, [0.0, x, 0.0])), triangle, "not finite");
    }
    assert_says(edited(V2, "0.5", "1e999"), "line 8 (in $Nodes): node 3 is at [0.0, inf, 0.0]");
}

#[test]
fn bad_cells() {
    assert_each_says(&[], &[(TRIANGLE, &[1, 2, 3])], "element 1 names node 1, which no");
    assert_each_says(&[NODES[0], NODES[2]], &[(TRIANGLE, &[1, 2, 3])], "node 2, which no");
    let cases: [(Element, &str); 11] = [
        ((TRIANGLE, &[1, 2, 6]), "element 2 names node 6, which no"),
        ((TRIANGLE, &[0, 1, 2]), "element 2 names node 0, which no"),
        ((TETRAHEDRON, &[1, 2, 5, 5]), "element 2 names node 5 twice"),
        ((QUADRANGLE, &[1, 2, 1, 4]), "element 2 names node 1 twice"),
        ((QUADRANGLE, &[1, 1, 2, 2]), "element 2 names node 2 twice"),
        ((QUADRANGLE, &[1, 2, 4, 3]), "quadrangle 2 crosses itself"),
        ((5, &[1; 8]), "element 2 is a hexahedron"),
        ((13, &[1; 18]), "element 2 is a prism"),
        ((7, &[1; 5]), "element 2 is a pyramid"),
        ((76, &[1]), "element type 76"),
        ((9999, &[1]), "element type 9999"),
    ];
    for (element, phrase) in cases {
        assert_each_says(NODES, &[(TRIANGLE, &[1, 2, 3]), element], phrase);
    }
    assert_each_says(NODES, &[(7, &[1; 5]), (TETRAHEDRON, &[1, 2, 4, 5])], "pyramid");
}

#[test]
fn nothing_to_keep() {
    assert_each_says(NODES, &[], "has no elements");
    assert_each_says(NODES, &[(15, &[1])], "has only points");
    assert_each_says(NODES, &[(15, &[1]), (1, &[1, 2])], "has only lines");
}

#[test]
fn a_cell_is_located_by_line_or_by_byte() {
    assert_says(edited(V2, "1 2 3\n", "1 2 9\n"), "line 12 (in $Elements)");
    let mut file = File::new(Form { v4: true, binary: true, big_endian: false, width: 8 });
    file.nodes(NODES).elements(&[(TRIANGLE, &[1, 2, 9])]);
    let offset = file.bytes.len() - "\n$EndElements\n".len() - 4 * 8;
    assert_says(file.parse(), &format!("byte {offset} (in $Elements)"));
}
