//! The solver's results against known ones.

use std::fs;

use aureole_test_support::{Suite, needs, public_mesh};
use serde_json::Value;
use vtkio::model::{Attribute, DataSet, Vtk};

use crate::command::{cube, poisson, square, summary};

pub fn add(suite: &mut Suite) {
    let (meshes, gpu, feature) =
        (needs::meshes(), needs::cuda(), needs::feature("cuda", cfg!(feature = "cuda")));
    suite.add("answers::public_meshes_on_the_host", &[&meshes], || public_meshes("--ranks 2"));
    suite.add("answers::public_meshes_on_cuda", &[&meshes, &gpu, &feature], || {
        public_meshes("--backend cuda")
    });
    suite.add("answers::refinement_converges_at_second_order", &[], convergence);
    suite.add("answers::a_mesh_that_is_all_boundary_gives_zero", &[], all_boundary);
    suite.add("answers::the_output_holds_the_solution", &[], output);
    suite.add("answers::the_summary_tells_of_conversions", &[], text);
}

fn public_meshes(flags: &str) {
    let references: Value =
        serde_json::from_slice(&fs::read(public_mesh("reference.json")).unwrap()).unwrap();
    let mut compared = 0;
    for (name, reference) in references.as_object().unwrap() {
        let found = summary(poisson(flags).arg(public_mesh(name)));
        assert_eq!(found["dim"], reference["dim"], "{name}");
        if reference.get("skipped").is_none() {
            for count in ["nodes", "cells", "boundary_nodes"] {
                assert_eq!(found[count], reference[count], "{count} of {name}");
            }
            for value in ["measure", "u_max", "u_integral"] {
                let ratio = found[value].as_f64().unwrap() / reference[value].as_f64().unwrap();
                assert!((ratio - 1.0).abs() < 1e-7, "{value} of {name}: {found}");
            }
            compared += 1;
        }
    }
    assert!(compared > 0);
}

/// The exact maxima come from the Fourier series of the solutions.
fn convergence() {
    for (mesh, dim, exact) in [(square(), 2, 0.073_671_353_3), (cube(), 3, 0.056_212_829_8)] {
        let errors = [4, 5].map(|refine| {
            let found = summary(poisson(&format!("--refine {refine} --ranks 3")).arg(&mesh));
            let steps = 1_u64 << refine;
            assert_eq!(found["cells"], (1..=u64::from(dim)).product::<u64>() * steps.pow(dim));
            assert_eq!(found["nodes"], (steps + 1).pow(dim));
            assert_eq!(found["boundary_nodes"], (steps + 1).pow(dim) - (steps - 1).pow(dim));
            assert!((found["measure"].as_f64().unwrap() - 1.0).abs() < 1e-12);
            exact - found["u_max"].as_f64().unwrap()
        });
        assert!((3.9..4.1).contains(&(errors[0] / errors[1])), "{errors:?}");
    }
}

fn all_boundary() {
    let found = summary(poisson("--ranks 8").arg(&*cube()));
    assert_eq!([&found["nodes"], &found["boundary_nodes"], &found["iterations"]], [8, 8, 0]);
    assert_eq!([&found["u_max"], &found["u_integral"], &found["seconds_per_iteration"]], [0.0; 3]);
}

fn output() {
    let folder = tempfile::tempdir().unwrap();
    let found = summary(poisson("--refine 1 --ranks 3 --out u.vtu").current_dir(&folder));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1, "no draft is left");
    let DataSet::UnstructuredGrid { pieces, .. } =
        Vtk::import(folder.path().join("u.vtu")).unwrap().data
    else {
        panic!("not an unstructured grid");
    };
    let piece = pieces[0].load_piece_data(None).unwrap();
    let array = |name| match piece.data.point.iter().find(|each| each.name() == name) {
        Some(Attribute::DataArray(array)) => array.data.cast_into::<f64>().unwrap(),
        _ => panic!("no array {name}"),
    };
    let (u, ranks, points) = (array("u"), array("rank"), piece.points.cast_into::<f64>().unwrap());
    assert_eq!(found["nodes"], u.len());
    for rank in 0..3 {
        assert!(ranks.iter().filter(|&&each| each == f64::from(rank)).count() > u.len() / 4);
    }

    // Signed volumes give the right integral only if points, cells and values all fit together.
    let cells = piece.cells.cell_verts.into_xml().0;
    assert_eq!(found["cells"], cells.len() / 4);
    let integral = cells.chunks(4).map(|cell| {
        let at = |corner: usize, axis: usize| points[3 * cell[corner] as usize + axis % 3];
        let edge = |corner, axis| at(corner, axis) - at(0, axis);
        let term =
            |k| edge(1, k) * (edge(2, k + 1) * edge(3, k + 2) - edge(2, k + 2) * edge(3, k + 1));
        (0..3).map(term).sum::<f64>() / 24.0
            * cell.iter().map(|&node| u[node as usize]).sum::<f64>()
    });
    assert!((integral.sum::<f64>() / found["u_integral"].as_f64().unwrap() - 1.0).abs() < 1e-12);
}

fn text() {
    let output = poisson("--refine 2").arg(&*square()).output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(stdout.contains("32 triangles, 25 nodes (16 on the boundary)"), "{stdout}");
    assert_eq!(stderr, "note: quadrangles split into triangles: 1\n");
}
