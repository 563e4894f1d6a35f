//! What must not compile, with the errors that users see. Each case in `compile/refused` has a twin
//! in `compile/accepted`, which follows the error's hint. `TRYBUILD=overwrite` renews the snapshots.

use std::{fs, path::Path};

#[test]
fn errors_match_their_snapshots_and_their_hints_work() {
    let cases = trybuild::TestCases::new();
    cases.compile_fail("tests/compile/refused/*.rs");
    cases.pass("tests/compile/accepted/*.rs");
}

/// A case is a function or a module at the top of a file.
fn cases_in(file: &Path) -> Vec<String> {
    let name = |line: &str| {
        let rest = line.strip_prefix("pub fn ").or(line.strip_prefix("pub mod "))?;
        rest.split(['(', '<', ' ']).next().map(String::from)
    };
    fs::read_to_string(file).unwrap().lines().filter_map(name).collect()
}

#[test]
fn every_case_has_a_twin() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/compile");
    for entry in fs::read_dir(folder.join("refused")).unwrap() {
        let refused = entry.unwrap().path();
        if refused.extension().is_some_and(|extension| extension == "rs") {
            let (cases, twin) =
                (cases_in(&refused), folder.join("accepted").join(refused.file_name().unwrap()));
            assert!(!cases.is_empty(), "{} has no cases", refused.display());
            assert_eq!(cases, cases_in(&twin), "in {}", twin.display());
        }
    }
}
