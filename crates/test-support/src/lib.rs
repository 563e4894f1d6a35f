//! What the workspace's tests need from the machine.

mod counting;

use std::{
    env,
    path::PathBuf,
    process::{self, Command},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

pub use aureole_conformance::{Need, Suite};
pub use counting::{heap_allocations, heap_bytes};

/// The needs, by their names in `AUREOLE_EXPECT`.
pub mod needs {
    use super::*;

    /// An NVIDIA GPU with NVRTC.
    pub fn cuda() -> Need {
        Need::backend("cuda", aureole_backend_cuda::Cuda::new)
    }

    /// The Cargo feature of this name, which the caller passes as `cfg!(feature = ..)`.
    pub fn feature(name: &'static str, enabled: bool) -> Need {
        Need::new(name, enabled.then_some(()).ok_or(format!("built without `--features {name}`")))
    }

    /// `mpirun`.
    pub fn mpirun() -> Need {
        let found = Command::new("mpirun").arg("--version").output();
        Need::new("mpi", found.map(drop).map_err(|error| format!("cannot run mpirun: {error}")))
    }

    /// The public meshes.
    pub fn meshes() -> Need {
        Need::new("meshes", env::var(MESHES).map(drop).map_err(|_| format!("{MESHES} is not set")))
    }
}

const MESHES: &str = "AUREOLE_TEST_MESHES";

/// A file among the public meshes.
pub fn public_mesh(name: &str) -> PathBuf {
    PathBuf::from(env::var_os(MESHES).expect("the test needs the meshes")).join(name)
}

/// Starts `ranks` processes on this machine, which talk through shared memory and loopback only,
/// and are stopped if they hang.
pub fn mpirun(ranks: usize) -> Command {
    // Jobs that start together race to make Open MPI's one folder, so each has its own, which it removes.
    static JOBS: AtomicUsize = AtomicUsize::new(0);
    let folder = format!("aureole-mpi-{}-{}", process::id(), JOBS.fetch_add(1, Relaxed));
    let mut command = Command::new("mpirun");
    command.env("OMPI_MCA_orte_top_session_dir", env::temp_dir().join(folder));
    command.args(["-n", &ranks.to_string()]).envs([
        ("MPIEXEC_TIMEOUT", "300"),
        ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
        ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
        ("OMPI_MCA_btl", "self,vader"),
        ("OMPI_MCA_btl_vader_single_copy_mechanism", "none"),
        ("OMPI_MCA_hwloc_base_binding_policy", "none"),
        ("OMPI_MCA_oob_tcp_if_include", "lo"),
        ("OMPI_MCA_pml", "ob1"),
        ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
        ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
    ]);
    command
}
