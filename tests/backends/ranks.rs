//! Runs the halo tests under `mpirun`, and checks how a job fails.

use std::{env, panic, process::Output};

use aureole::{Error, Result, prelude::*};
use aureole_test_support::{Need, Suite, mpirun, needs};

/// Tells a process that `mpirun` started what to do.
const JOB: &str = "AUREOLE_TEST_JOB";

pub fn add(suite: &mut Suite, backend: &'static str, need: &Need) {
    let [feature, launcher] = mpi_needs();
    for ranks in 1..=4 {
        let needs = [need, &feature, &launcher];
        suite.add(&format!("{backend}::mpi{ranks}::halos"), &needs, move || {
            let Output { status, stdout, stderr } = run_job(ranks, backend);
            assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
            assert_eq!(String::from_utf8_lossy(&stdout).matches("passed").count(), ranks);
        });
    }
}

fn mpi_needs() -> [Need; 2] {
    [needs::feature("mpi", cfg!(feature = "mpi")), needs::mpirun()]
}

fn run_job(ranks: usize, job: &str) -> Output {
    mpirun(ranks).arg(env::current_exe().unwrap()).env(JOB, job).output().unwrap()
}

/// Rank 1 ends in the way that `how` says, while the others wait for it.
fn fail(comm: &Comm, how: &str) -> Result<()> {
    match how {
        _ if comm.rank() != 1 => comm.barrier(),
        "error" => Err(Error::Start("rank 1 gives up".into())),
        "panic" => panic!("rank 1 gives up"),
        _ => Ok(()),
    }
}

pub fn add_failures(suite: &mut Suite) {
    suite.add("threads::a_failure_ends_the_job_with_its_cause", &[], || {
        let run = |how| Threads::run(3, |comm| fail(&comm, how));
        assert_eq!(run("error"), Err(Error::Start("rank 1 gives up".into())));
        assert_eq!(run("return"), Err(Error::RankEnded { rank: 0, other: 1 }));
        let payload = panic::catch_unwind(|| run("panic")).unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&"rank 1 gives up"));
        assert!(matches!(Threads::run(0, |comm| comm.barrier()), Err(Error::Start(_))));
    });
    let [feature, launcher] = mpi_needs();
    for (how, message) in
        [("error", "gives up"), ("panic", "gives up"), ("return", "which has ended")]
    {
        suite.add(
            &format!("mpi3::a_rank_that_ends_by_{how}_ends_the_job"),
            &[&feature, &launcher],
            move || {
                let Output { status, stderr, .. } = run_job(3, how);
                let stderr = String::from_utf8_lossy(&stderr);
                assert!(
                    !status.success() && stderr.contains(message) && !stderr.contains("time limit"),
                    "{stderr}"
                );
            },
        );
    }
    let large = Need::new(
        "large",
        env::var("AUREOLE_TEST_LARGE")
            .map(drop)
            .map_err(|_| "it takes 12 GiB; set AUREOLE_TEST_LARGE".into()),
    );
    suite.add("mpi2::a_message_over_2_gib_arrives", &[&feature, &launcher, &large], || {
        let Output { status, stderr, .. } = run_job(2, "large");
        assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
    });
}

/// Does this process's part, if `run_job` started it.
#[cfg(feature = "mpi")]
pub fn as_mpi_rank() -> Option<std::process::ExitCode> {
    use aureole_conformance::AnyDevice;

    fn all<B: Backend>(dev: B, comm: &Comm) -> Result<()> {
        aureole_conformance::check_halos(&dev, comm).map(|()| println!("passed"))
    }
    fn large(comm: &Comm) -> Result<()> {
        let list = || 0..(1_u64 << 28) + 5;
        let received = comm.exchange((comm.rank() == 0).then(|| (1, list().collect())))?;
        assert!(comm.rank() == 0 || received[0].1.iter().copied().eq(list()));
        Ok(())
    }
    let job = env::var(JOB).ok()?;
    let run = || {
        // The session's own handle is dropped first, and the communicator must outlive it.
        let comm = Mpi::init()?.world();
        assert!(Mpi::init().is_err());
        match job.as_str() {
            "host1" => all(aureole_backend_host::Host::with_threads(1)?, &comm),
            "sim32" => all(AnyDevice::new(aureole_backend_sim::Sim::<32>::new()?), &comm),
            "cuda" => all(AnyDevice::new(aureole_backend_cuda::Cuda::new()?), &comm),
            "large" => large(&comm),
            how => fail(&comm, how),
        }
    };
    Some(std::process::Termination::report(run().map_err(|error| error.to_string())))
}
