//! Solver.
fn main() {}
