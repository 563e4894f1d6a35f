//! The kernel cache, as separate processes see it.

use std::{
    env, fs,
    os::unix::fs::PermissionsExt,
    path::Path,
    process::{Command, ExitCode, Termination},
};

use aureole::prelude::*;
use aureole_backend_sim::Sim;

const CHILD: &str = "AUREOLE_TEST_CHILD";

/// Runs one kernel, if this process was started for that.
pub fn as_child() -> Option<ExitCode> {
    env::var_os(CHILD)?;
    let sum = Sim::<32>::new().and_then(|dev| dev.reduce(10, Sum, kernel!([], |i| i)));
    Some(sum.map(|sum| assert_eq!(sum, 45)).report())
}

pub fn is_shared_and_disposable() {
    let folder = tempfile::tempdir().unwrap();
    let [compiler, log, cache, dump] =
        ["compiler", "log", "cache", "dump"].map(|name| folder.path().join(name));
    let script = "#!/bin/sh\n[ \"$1\" = --version ] && echo \"$VERSION\" && exit\necho >>\"$LOG\"\nexec c++ \"$@\"\n";
    fs::write(&compiler, script).unwrap();
    fs::set_permissions(&compiler, fs::Permissions::from_mode(0o700)).unwrap();

    // How many of the processes, which start together, had to compile.
    let compilations = |processes, cache: &Path, version: &str| {
        fs::write(&log, "").unwrap();
        let mut command = Command::new(env::current_exe().unwrap());
        command.envs([
            ("CXX", &*compiler),
            ("LOG", &log),
            ("AUREOLE_CACHE", cache),
            ("AUREOLE_DUMP", &dump),
        ]);
        command.envs([(CHILD, ""), ("VERSION", version)]);
        let children: Vec<_> = (0..processes).map(|_| command.spawn().unwrap()).collect();
        assert!(children.into_iter().all(|mut child| child.wait().unwrap().success()));
        fs::read(&log).unwrap().len()
    };
    let files = |folder: &Path| {
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>()
    };

    assert!(compilations(16, &cache, "1") > 0);
    let [entry] = &files(&files(&cache)[0])[..] else { panic!("expected one entry, and no draft") };
    assert_eq!(compilations(16, &cache, "1"), 0);
    fs::write(entry, "damaged").unwrap();
    assert_eq!([(); 2].map(|()| compilations(1, &cache, "1")), [1, 0]);
    assert_eq!(compilations(1, &cache, "2"), 1);
    // A folder that cannot be made, and no folder at all.
    assert_eq!(
        [&*log, &log, Path::new(""), Path::new("")].map(|cache| compilations(1, cache, "1")),
        [1; 4]
    );
    assert!(
        fs::read_to_string(&files(&dump)[0])
            .unwrap()
            .contains("__global__ void __launch_bounds__(512) reduce_cache_")
    );
}
