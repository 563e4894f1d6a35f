//! The environment variables, as a separate process sees them.

use std::{
    env, fs,
    process::{Command, ExitCode, Termination},
};

use aureole::{Node, Result, prelude::*};
use aureole_backend_sim::Sim;
use aureole_conformance::AnyDevice;
use aureole_test_support::{Need, Suite, mpirun, needs};
use serde_json::Value;

/// Tells a child what to do.
const PROGRAM: &str = "AUREOLE_TEST_PROGRAM";
const AWKWARD: &str = "a \"quoted\"\n\\ étape";

/// Does this process's part, if a test started it.
pub fn as_child() -> Option<ExitCode> {
    let program = env::var(PROGRAM).ok()?;
    let (program, backend) = program.split_once(' ')?;
    let open = || match backend {
        "cuda" => aureole_backend_cuda::Cuda::new().map(AnyDevice::new),
        _ => Sim::<32>::new().map(AnyDevice::new),
    };
    let run = || match program {
        "threads" => Threads::run(2, |comm| steps(&open()?, &comm)).map(drop),
        #[cfg(feature = "mpi")]
        "mpi" => {
            let (early, comm) = (Node::from_env()?, Mpi::init()?.world());
            assert_eq!(early, comm.node());
            steps(&open()?, &comm)
        }
        "fault" => Ok(open()?.for_each(1, kernel!([], |i| assert!(i > 0)))?),
        _ => Ok(Node::from_env().and_then(|_| Host::new()).map(drop)?),
    };
    Some(run().map_err(|error| error.to_string()).report())
}

/// Rank `r` takes `10 + r` steps, each of which downloads 1 MiB.
fn steps(dev: &AnyDevice, comm: &Comm) -> Result<()> {
    let (rank, _all) = (comm.rank() as u64, profile::region(AWKWARD));
    let layout = Layout::new(comm, &[rank], &[(rank + 1) % comm.size() as u64])?;
    Field::<u32, _>::zeros(dev, &layout)?.update()?;
    let mut x = Array::<[u32; 1024], _>::zeros(dev, 256)?;
    for step in 1..=10 + rank as u32 {
        let _step = profile::region("step");
        dev.for_each(x.len(), kernel!([&mut x], |i| x[i][0] += 1).named("advance"))?;
        assert_eq!(x.host()?[0][0], step);
    }
    assert_eq!(
        profile::so_far().is_some(),
        ["AUREOLE_PROFILE", "AUREOLE_TRACE"].iter().any(|name| env::var_os(name).is_some())
    );
    Ok(())
}

/// Whether the program succeeded, and its standard error.
fn run(mut command: Command, program: &str, variables: &[(&str, &str)]) -> (bool, String) {
    let output = command.env(PROGRAM, program).envs(variables.iter().copied()).output().unwrap();
    (output.status.success(), String::from_utf8(output.stderr).unwrap())
}

fn child() -> Command {
    Command::new(env::current_exe().unwrap())
}

pub fn add(suite: &mut Suite, backend: &'static str, need: &Need) {
    let tests: [(_, fn(&str)); 4] = [
        ("the_profile_is_printed_at_exit", the_profile_is_printed_at_exit),
        ("the_trace_is_a_timeline", the_trace_is_a_timeline),
        ("sync_reports_a_fault_at_its_launch", sync_reports_a_fault_at_its_launch),
        ("bad_values_are_refused", bad_values_are_refused),
    ];
    for (name, test) in tests {
        suite.add(&format!("{backend}::variables::{name}"), &[need], move || test(backend));
    }
    let needs = [need, &needs::feature("mpi", cfg!(feature = "mpi")), &needs::mpirun()];
    suite.add(&format!("{backend}::mpi3::ranks_share_one_profile"), &needs, move || {
        ranks_share_one_profile(backend);
    });
}

pub fn add_ranges(suite: &mut Suite, simulator: &Need) {
    suite.add("ranges::reach_roctx", &[simulator], || {
        ranges_reach("libroctx64.so", |library| {
            vec![
                ("ROCTRACER_DOMAIN", "roctx"),
                ("LD_LIBRARY_PATH", library.rsplit_once('/').unwrap().0),
            ]
        });
    });
    suite.add(
        "ranges::reach_nvtx",
        &[simulator, &needs::feature("nvtx", cfg!(feature = "nvtx"))],
        || {
            ranges_reach("tool.so", |library| vec![("NVTX_INJECTION64_PATH", library)]);
        },
    );
}

/// The words of the row that has this activity and name.
fn row<'a>(table: &'a str, activity: &str, name: &str) -> Vec<&'a str> {
    let row = table.lines().find(|row| row.starts_with(activity) && row.contains(name));
    row.unwrap_or_else(|| panic!("no {activity} {name} in\n{table}")).split_whitespace().collect()
}

fn check_table(table: &str, ranks: usize) {
    let is_download = |line: &str| line.trim().starts_with("assert_eq!(x.host()");
    let line = 1 + include_str!("variables.rs").lines().position(is_download).unwrap();
    let (steps, line) =
        ((10..10 + ranks).sum::<usize>().to_string(), format!("variables.rs:{line}"));
    assert_eq!(table.matches("Aureole profile").count(), 1, "{table}");
    assert!(table.contains(&format!("summed over {ranks} ranks")), "{table}");
    let kernel = row(table, "kernel", "advance");
    let [total, least, most] = [2, 3, 4].map(|column| kernel[column].parse::<f64>().unwrap());
    assert!(kernel[1] == steps && 0.0 < least && least <= most && most < total, "{table}");
    assert_eq!(row(table, "download", &line)[5..7], [&steps, "MiB"]);
    assert_eq!(row(table, "region", "  step")[1], steps);
    assert_eq!(row(table, "exchange", "ghost update: send")[1], ranks.to_string());
    assert_eq!(row(table, "peak memory", "device")[2..4], ["1", "MiB"]);
    assert!(table.contains(&format!("{line} downloads 1 MiB, {} times", 9 + ranks)), "{table}");
}

fn the_profile_is_printed_at_exit(backend: &str) {
    let program = format!("threads {backend}");
    assert_eq!(run(child(), &program, &[]), (true, String::new()));
    let (succeeded, table) =
        run(child(), &program, &[("AUREOLE_PROFILE", "1"), ("AUREOLE_CACHE", "")]);
    assert!(succeeded, "{table}");
    check_table(&table, 2);
    assert_eq!(row(&table, "compilation", "variables.rs")[1], "1");
}

fn ranks_share_one_profile(backend: &str) {
    let (folder, mut command) = (tempfile::tempdir().unwrap(), mpirun(3));
    let trace = folder.path().join("run.json");
    command.arg(env::current_exe().unwrap());
    let variables = [("AUREOLE_PROFILE", "1"), ("AUREOLE_TRACE", trace.to_str().unwrap())];
    let (succeeded, table) = run(command, &format!("mpi {backend}"), &variables);
    assert!(succeeded, "{table}");
    check_table(&table, 3);
    for (rank, name) in ["run.json", "run.1.json", "run.2.json"].into_iter().enumerate() {
        let events: Vec<Value> =
            serde_json::from_slice(&fs::read(folder.path().join(name)).unwrap()).unwrap();
        assert!(!events.is_empty() && events.iter().all(|event| event["pid"] == rank));
    }
}

fn the_trace_is_a_timeline(backend: &str) {
    let file = tempfile::Builder::new().suffix(".json").tempfile().unwrap();
    let variables = [("AUREOLE_TRACE", file.path().to_str().unwrap())];
    assert_eq!(run(child(), &format!("threads {backend}"), &variables), (true, String::new()));
    let events: Vec<Value> = serde_json::from_slice(&fs::read(file.path()).unwrap()).unwrap();
    for rank in 0..2 {
        let spans = |name: &str| -> Vec<_> {
            let named = events.iter().filter(|event| event["name"] == name && event["pid"] == rank);
            let time = |event: &Value, key| event[key].as_f64().unwrap();
            named
                .map(|event| {
                    (time(event, "ts"), time(event, "ts") + time(event, "dur"), &event["tid"])
                })
                .collect()
        };
        let ([all], steps, kernels) = (&spans(AWKWARD)[..], spans("step"), spans("advance")) else {
            panic!("expected one outer region");
        };
        assert_eq!([steps.len(), kernels.len()], [10 + rank; 2]);
        assert!(steps.iter().all(|step| all.0 <= step.0 && step.1 <= all.1 && step.2 == all.2));
        assert!(
            kernels.is_sorted_by(|a, b| a.0 < b.0)
                && kernels.iter().all(|kernel| kernel.2 != all.2)
        );
    }
}

fn sync_reports_a_fault_at_its_launch(backend: &str) {
    let program = format!("fault {backend}");
    assert_eq!(run(child(), &program, &[("AUREOLE_SYNC", "0")]), (true, String::new()));
    let (succeeded, message) = run(child(), &program, &[("AUREOLE_SYNC", "1")]);
    assert!(!succeeded && message.contains("kernel fault at tests/jobs/variables.rs"), "{message}");
}

fn bad_values_are_refused(backend: &str) {
    for (name, value, problem) in [
        ("AUREOLE_PROFILE", "yes", "use 1 or 0"),
        ("AUREOLE_SYNC", "2", "use 1 or 0"),
        ("AUREOLE_TRACE", "1", "ends in .json"),
        ("AUREOLE_TRACE", "/dev/null/run.json", "Not a directory"),
        ("MPI_LOCALRANKID", "0", "MPI_LOCALNRANKS"),
    ] {
        for program in ["host", "threads"] {
            let (succeeded, message) =
                run(child(), &format!("{program} {backend}"), &[(name, value)]);
            assert!(
                !succeeded && message.contains(&name[..9]) && message.contains(problem),
                "{message}"
            );
        }
    }
}

/// Builds `profiler.cpp` as `name`, and has it stand for a vendor's profiler.
fn ranges_reach(name: &str, attach: fn(&str) -> Vec<(&str, &str)>) {
    let folder = tempfile::tempdir().unwrap();
    let (source, library) = (folder.path().join("profiler.cpp"), folder.path().join(name));
    fs::write(&source, include_str!("profiler.cpp")).unwrap();
    let built =
        Command::new("c++").args(["-shared", "-fPIC", "-o"]).args([&library, &source]).status();
    assert!(built.unwrap().success());
    let (succeeded, log) = run(child(), "threads sim", &attach(library.to_str().unwrap()));
    assert!(succeeded, "{log}");
    let count = |line: &str| log.lines().filter(|each| *each == line).count();
    assert_eq!([count("1 step"), count("2 advance"), count("2 step")], [21, 21, 0], "{log}");
    assert!(log.ends_with("balanced\n"), "{log}");
}
