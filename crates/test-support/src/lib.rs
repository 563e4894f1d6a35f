//! Tests that need something a machine may lack.
//!
//! Such a test is reported as ignored, with the reason. If `AUREOLE_EXPECT` names what it needs (a
//! list such as `cuda,mpi,meshes`), it fails instead.

use std::{
    env,
    path::PathBuf,
    process::{Command, ExitCode},
};

use libtest_mimic::{Arguments, Completion, Trial};

/// Something that a test needs, by its name in `AUREOLE_EXPECT`, and why it is missing if it is.
#[derive(Clone)]
pub struct Need(&'static str, Result<(), String>);

impl Need {
    /// Anything that is there or not.
    pub fn new(name: &'static str, found: Result<(), String>) -> Self {
        Self(name, found)
    }

    /// An NVIDIA GPU with NVRTC.
    pub fn cuda() -> Self {
        Self("cuda", aureole_backend_cuda::Cuda::new().map(drop).map_err(|error| error.to_string()))
    }

    /// The Cargo feature of this name, which the caller passes as `cfg!(feature = ..)`.
    pub fn feature(name: &'static str, enabled: bool) -> Self {
        Self(name, if enabled { Ok(()) } else { Err(format!("built without `--features {name}`")) })
    }

    /// `mpirun`.
    pub fn mpirun() -> Self {
        let found = Command::new("mpirun").arg("--version").output();
        Self("mpi", found.map(drop).map_err(|error| format!("cannot run mpirun: {error}")))
    }

    /// The public meshes.
    pub fn meshes() -> Self {
        Self("meshes", env::var(MESHES).map(drop).map_err(|_| format!("{MESHES} is not set")))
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
    let mut command = Command::new("mpirun");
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

/// The tests of one executable.
#[derive(Default)]
pub struct Suite(Vec<Trial>);

impl Suite {
    /// Adds a test, which fails by panicking.
    pub fn add(&mut self, name: &str, needs: &[&Need], test: impl FnOnce() + Send + 'static) {
        let expected = env::var("AUREOLE_EXPECT").unwrap_or_default();
        let is_expected = |name| expected.split(',').any(|each| each.trim() == name);
        let missing = needs
            .iter()
            .filter_map(|Need(name, found)| Some((is_expected(*name), found.clone().err()?)));
        // What is missing and not expected comes first, since it excuses the test.
        let missing = missing.min();
        self.0.push(Trial::ignorable_test(name, move || match missing {
            None => {
                test();
                Ok(Completion::Completed)
            }
            Some((false, reason)) => Ok(Completion::ignored_with(format!("skipped: {reason}"))),
            Some((true, reason)) => {
                Err(format!("AUREOLE_EXPECT asks for this test, but: {reason}").into())
            }
        }));
    }

    /// Runs the tests that the command line picks.
    pub fn run(self) -> ExitCode {
        libtest_mimic::run(&Arguments::from_args(), self.0).exit_code()
    }
}
