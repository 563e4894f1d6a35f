//! Every backend, and any number of threads and ranks, gives the same bits.

use std::{path::PathBuf, process::Command};

use aureole_test_support::{Need, Suite, mpirun, needs, public_mesh};

use crate::command::{executable, poisson, summary};

/// A number of MPI processes, or 0 for none, and the flags.
type Run = (usize, &'static str);

pub fn add(suite: &mut Suite) {
    let (gpu, cuda) = (needs::cuda(), needs::feature("cuda", cfg!(feature = "cuda")));
    let (launcher, mpi) = (needs::mpirun(), needs::feature("mpi", cfg!(feature = "mpi")));
    let amd = cfg_select! {
        feature = "hip" => Need::backend("hip", aureole::Hip::new),
        _ => needs::feature("hip", false),
    };
    let meshes = needs::meshes();
    let groups: [(&str, &[&Need], &[Run]); 5] = [
        ("threads", &[], &[(0, "--threads 2"), (0, "--ranks 3"), (0, "--ranks 4 --threads 2")]),
        ("mpi", &[&launcher, &mpi], &[(1, ""), (2, ""), (3, ""), (4, "")]),
        ("cuda", &[&gpu, &cuda], &[(0, "--backend cuda"), (0, "--backend cuda --ranks 2")]),
        ("hip", &[&amd], &[(0, "--backend hip"), (0, "--backend hip --ranks 2")]),
        ("cuda_mpi", &[&gpu, &cuda, &launcher, &mpi], &[(2, "--backend cuda")]),
    ];
    for (group, needs, runs) in groups {
        let (built_in, solid) = (runs.to_vec(), runs.to_vec());
        suite.add(&format!("same_bits::built_in::{group}"), needs, move || {
            compare(None, 1, &built_in)
        });
        suite.add(
            &format!("same_bits::solid::{group}"),
            &[needs, &[&meshes]].concat(),
            move || {
                [0, if cfg!(debug_assertions) { 1 } else { 2 }]
                    .into_iter()
                    .for_each(|refine| compare(Some(public_mesh("solid.msh")), refine, &solid));
            },
        );
    }
}

fn compare(mesh: Option<PathBuf>, refine: u32, runs: &[Run]) {
    let results = |command: &mut Command| {
        let mut found = summary(command.args(&mesh).args(["--refine", &refine.to_string()]));
        assert!(found["seconds_per_iteration"].take().as_f64() > Some(0.0));
        found
    };
    let expected = results(&mut poisson("--threads 1"));
    for &(processes, flags) in runs {
        let found = match processes {
            0 => results(&mut poisson(flags)),
            _ => results(mpirun(processes).arg(executable()).args(flags.split_whitespace())),
        };
        assert_eq!(found, expected, "{processes} processes, {flags}");
    }
}
