//! Bad input gets one message that names the cause, and loses nothing.

use std::{fs, process::Command};

use aureole_test_support::{Suite, mpirun, needs};

use crate::command::{cube, cube_corners, executable, mesh_file, poisson};

pub fn add(suite: &mut Suite) {
    let (launcher, mpi) = (needs::mpirun(), needs::feature("mpi", cfg!(feature = "mpi")));
    suite.add("refusals::bad_meshes", &[], bad_meshes);
    suite.add("refusals::bad_options", &[], bad_options);
    suite.add("refusals::a_failed_run_keeps_the_old_output", &[], old_output);
    suite.add("refusals::under_mpi", &[&launcher, &mpi], under_mpi);
}

#[track_caller]
fn refuses(command: &mut Command, cause: &str) {
    let output = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && output.stdout.is_empty(), "{stderr}");
    assert!(stderr.contains(cause) && stderr.matches("error:").count() == 1, "{stderr}");
}

fn bad_meshes() {
    let (corners, run) = (cube_corners(), || poisson("--ranks 3 --refine 2"));
    refuses(run().arg("missing.msh"), "cannot read missing.msh");
    refuses(run().arg(&*mesh_file(&corners, 5, &[[0, 1, 3, 2, 4, 5, 7, 6]])), "hexahedr");
    refuses(
        run().arg(&*mesh_file(&corners, 4, &[[0, 1, 2, 4], [0, 1, 2, 3]])),
        "no area or volume",
    );
    let closed_and_open = [[0, 1, 2], [0, 1, 4], [0, 2, 4], [1, 2, 4], [3, 5, 6]];
    refuses(run().arg(&*mesh_file(&corners, 2, &closed_and_open)), "no boundary");
    let huge = corners.map(|corner| corner.map(|x| x * 1e200));
    refuses(run().arg(&*mesh_file(&huge, 4, &[[0, 1, 2, 4]])), "extreme coordinates");

    let (truncated, whole) = (cube(), fs::read(cube()).unwrap());
    fs::write(&truncated, &whole[..whole.len() - 20]).unwrap();
    refuses(run().arg(&truncated), "$Elements");
}

fn bad_options() {
    refuses(
        &mut poisson("--refine 0 --ranks 2 --max-iterations 3"),
        "no convergence in 3 iterations",
    );
    refuses(&mut poisson("--refine 15"), "refine less");
    refuses(&mut poisson("--rtol nan"), "between 0 and 1");
    refuses(&mut poisson("--ranks 0"), "--ranks");
    // With no iterations allowed, only a check before the solve can give these messages.
    refuses(&mut poisson("--max-iterations 0 --out missing/u.vtu"), "cannot write missing/u.vtu");
    refuses(&mut poisson("--max-iterations 0 --out u.msh"), "must end in .vtu");
    let cause = if cfg!(feature = "cuda") { "CUDA is not available" } else { "--features cuda" };
    refuses(poisson("--backend cuda").env("CUDA_VISIBLE_DEVICES", ""), cause);
}

fn old_output() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("u.vtu"), "old").unwrap();
    refuses(
        poisson("--refine 0 --max-iterations 1 --out u.vtu").current_dir(&folder),
        "no convergence",
    );
    assert_eq!(fs::read(folder.path().join("u.vtu")).unwrap(), b"old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

fn under_mpi() {
    refuses(mpirun(3).arg(executable()).arg("missing.msh"), "cannot read missing.msh");
    refuses(
        mpirun(3).arg(executable()).args(["--refine=0", "--max-iterations=2"]),
        "no convergence",
    );
}
