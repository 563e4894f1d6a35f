//! The solver, through its command line and as a library.

mod answers;
mod command;
mod refusals;
mod same_bits;

use std::process::ExitCode;

use aureole_test_support::Suite;

fn main() -> ExitCode {
    let mut suite = Suite::default();
    answers::add(&mut suite);
    same_bits::add(&mut suite);
    refusals::add(&mut suite);
    suite.run()
}
