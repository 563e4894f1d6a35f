//! Runs the halo tests under `mpirun`, and checks how a job fails.

use std::{assert_matches, env, panic, process::Output};

use aureole::{Error, Result, prelude::*};
use aureole_test_support::{Need, Suite, mpirun, needs};

/// Tells a process that `mpirun` started what to do.
const JOB: &str = "AUREOLE_TEST_JOB";

pub fn add(suite: &mut Suite, backend: &'static str, need: &Need) {
    let [feature, launcher] = mpi_needs();
    // The ranks, the first transport, the ranks of a pretend node, and the way from rank 0 to the last.
    let on_node = if backend == "cuda" { "Ipc" } else { "Shared" };
    let to_itself = if backend == "host1" { "Shared" } else { "Events" };
    let between_nodes = if is_gpu_aware(backend) { "GpuAware" } else { "Messages" };
    let on_device = (backend == "cuda").then_some((3, "gpu-aware", "0", between_nodes));
    for (ranks, transport, per_node, used) in [
        (1, "events", "0", to_itself),
        (2, "events", "0", on_node),
        (3, "shared", "0", "Shared"),
        (3, "messages", "0", "Messages"),
        (4, "events", "2", between_nodes),
    ]
    .into_iter()
    .chain(on_device)
    {
        let needs = [need, &feature, &launcher];
        suite.add(&format!("{backend}::mpi{ranks}::halos_from_{transport}"), &needs, move || {
            let variables = [
                (JOB, backend),
                ("AUREOLE_TRANSPORT", transport),
                ("AUREOLE_RANKS_PER_NODE", per_node),
            ];
            let Output { status, stdout, stderr } =
                mpirun(ranks).arg(env::current_exe().unwrap()).envs(variables).output().unwrap();
            assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
            let stdout = String::from_utf8_lossy(&stdout);
            assert_eq!(stdout.matches("passed").count(), ranks);
            assert!(stdout.contains(&format!("[({}, {used})]", ranks - 1)), "{stdout}");
        });
    }
}

fn is_gpu_aware(backend: &str) -> bool {
    backend == "cuda" && env::var("AUREOLE_EXPECT").is_ok_and(|list| list.contains("gpu-aware"))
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
        "exchange" => {
            let (dev, next) =
                (aureole_backend_host::Host::with_threads(1)?, (comm.rank() + 1) % comm.size());
            let mut u = Field::<u8, _>::zero_rows(
                &dev,
                &Layout::from_owners(comm, 1, &[(next, 0)])?,
                1 << 20,
            )?;
            (0..if comm.rank() == 1 { 3 } else { 9 }).try_for_each(|_| u.update())
        }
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
        assert_matches!(run("exchange"), Err(Error::RankEnded { other: 1, .. }));
        let payload = panic::catch_unwind(|| run("panic")).unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&"rank 1 gives up"));
        assert_matches!(Threads::run(0, |comm| comm.barrier()), Err(Error::Start(_)));
    });
    let [feature, launcher] = mpi_needs();
    for (how, message) in [
        ("error", "gives up"),
        ("panic", "gives up"),
        ("return", "which has ended"),
        ("exchange", "which has ended"),
    ] {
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
    suite.add(
        "mpi3::a_rank_that_leaves_messages_behind_ends_the_job",
        &[&feature, &launcher],
        || {
            let variables = [(JOB, "exchange"), ("AUREOLE_TRANSPORT", "messages")];
            let stderr =
                mpirun(3).arg(env::current_exe().unwrap()).envs(variables).output().unwrap().stderr;
            let stderr = String::from_utf8_lossy(&stderr);
            assert!(
                stderr.contains("which has ended") && !stderr.contains("time limit"),
                "{stderr}"
            );
        },
    );
    suite.add("mpi4::a_programs_communicator_is_adopted", &[&feature, &launcher], || {
        let Output { status, stderr, .. } = run_job(4, "adopted");
        assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
    });
    suite.add("mpi1::an_mpi_with_cuda_switched_off_is_not_aware", &[&feature, &launcher], || {
        let variables = [(JOB, "unaware"), ("OMPI_MCA_opal_cuda_support", "0")];
        let Output { status, stderr, .. } =
            mpirun(1).arg(env::current_exe().unwrap()).envs(variables).output().unwrap();
        assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
    });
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
        aureole_conformance::check_halos(&dev, comm)?;
        let layout = Layout::from_owners(comm, 1, &[((comm.rank() + 1) % comm.size(), 0)])?;
        Field::<u64, _>::zeros(&dev, &layout)?.update()?;
        println!("passed {:?}", layout.transports(&dev));
        Ok(())
    }
    fn large(comm: &Comm) -> Result<()> {
        let list = || 0..(1_u64 << 28) + 5;
        let received = comm.exchange((comm.rank() == 0).then(|| (1, list().collect())))?;
        assert!(comm.rank() == 0 || received[0].1.iter().copied().eq(list()));
        drop(received);
        // One row, for which the shared window has no room.
        let (dev, owned) = (aureole_backend_host::Host::with_threads(1)?, 1 - comm.rank());
        let layout = Layout::from_owners(comm, owned, &[(0, 0)][owned..])?;
        let mut row = Array::from_iter(&dev, list().map(|value| value * owned as u64))?;
        layout.update(row.rows_mut(list().end as usize)?)?;
        assert!(row.host()?.iter().copied().eq(list()));
        Ok(())
    }
    /// Each half of the job works alone, and MPI ends before the layout does.
    fn adopted() -> Result<()> {
        use aureole::rsmpi::{self as mpi, raw::AsRaw, topology::Color, traits::Communicator};
        let universe = mpi::initialize().unwrap();
        let (world, dev) = (universe.world(), aureole_backend_host::Host::with_threads(1)?);
        let half = world.split_by_color(Color::with_value(world.rank() % 2)).unwrap();
        // SAFETY: the communicator is valid, and after MPI's end the field is only dropped.
        let adopt = || unsafe { Mpi::adopt(half.as_raw()) }.map(|session| session.world());
        assert_eq!(adopt()?.all_reduce(Sum, world.rank())?, 2 + 2 * i64::from(world.rank() % 2));
        let comm = adopt()?;
        let mut u = Field::from_vec(
            &dev,
            &Layout::from_owners(&comm, 1, &[(1 - comm.rank(), 0)])?,
            vec![world.rank()],
        )?;
        u.update()?;
        assert_eq!(u.with_ghosts()?.host()?[1], world.rank() ^ 2);
        drop((half, universe));
        Ok(())
    }
    let job = env::var(JOB).ok()?;
    let run = || {
        if job == "adopted" {
            return adopted();
        }
        if job == "unaware" {
            assert!(!Mpi::init()?.is_gpu_aware(aureole::GpuVendor::Nvidia));
            return Ok(());
        }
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
