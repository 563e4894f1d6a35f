//! Tests that need something a machine may lack.

use std::{env, process::ExitCode};

use aureole_memory_core::Error;
use libtest_mimic::{Arguments, Completion, Trial};

use crate::Open;

/// Something that a test needs, by its name in `AUREOLE_EXPECT`, and why it is missing if it is.
///
/// A test that lacks it is reported as ignored, with the reason. If `AUREOLE_EXPECT` names it (a
/// list such as `cuda,mpi`), the test fails instead.
#[derive(Clone)]
pub struct Need(&'static str, Result<(), String>);

impl Need {
    /// Anything that is there or not.
    pub fn new(name: &'static str, found: Result<(), String>) -> Self {
        Self(name, found)
    }

    /// A backend. Only one that says it is unavailable counts as missing.
    pub fn backend<B>(name: &'static str, open: Open<B>) -> Self {
        match open() {
            Err(error @ Error::Unavailable { .. }) => Self(name, Err(error.to_string())),
            _ => Self(name, Ok(())),
        }
    }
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
