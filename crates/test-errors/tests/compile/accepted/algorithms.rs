//! The algorithms' inputs, outputs and operators.

#![allow(unused)]

use aureole::{backend::Result, prelude::*};

type Numbers = Array<usize, Host>;

pub fn setter_writes_at_its_item(dev: &Host, y: &mut Numbers) -> Result<usize> {
    dev.select_by_index(4, kernel!([&mut y], |from: usize, to| y[to] = from), kernel!([], |_| true))
}

pub fn operator_borrows(x: &Numbers) -> Result<usize> {
    x.reduce_with(Operator::new(0, kernel!([m = x.host()?[0]], |a: usize, b: usize| (a + b) % m)))
}

pub fn scalar_has_another_type(dev: &Host, total: &mut Scalar<u32, Host>) -> Result<()> {
    dev.storing(total).reduce(4, Max, kernel!([], |_| 1_u32))
}

pub fn indices_are_not_in_brackets(dev: &Host) -> Result<()> {
    dev.for_each([2, 2], kernel!([], |[i, j]| ()))
}

fn main() {}
