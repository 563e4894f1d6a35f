//! Constructs that kernels do not have.

#![allow(unused)]

use aureole::{backend::Result, prelude::*};

type Numbers = Array<i32, Host>;

#[derive(Clone, Copy, Element)]
struct Pair {
    a: i32,
    b: i32,
}

#[device]
fn twice(v: i32) -> i32 {
    v * 2
}

pub fn no_capture_list(dev: &Host) -> Result<()> {
    dev.for_each(4, kernel!([], |_| ()))
}

pub fn two_arguments(dev: &Host) -> Result<()> {
    dev.for_each([2, 2], kernel!([], |[i, j]| ()))
}

pub fn asynchronous(dev: &Host) -> Result<()> {
    dev.for_each(4, kernel!([], |_| ()))
}

pub fn closure(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&x, &mut y], |i| y[i] = twice(x[i])))
}

pub fn closure_value(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&x, &mut y], |i| { y[i] = twice(x[i]) }))
}

pub fn if_let(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&x, &mut y], |i| match x[i] {
            0 => y[i] = 1,
            _ => {}
        }),
    )
}

pub fn let_else(dev: &Host, x: &Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&x], |i| match x[i] {
            0 => {}
            _ => return,
        }),
    )
}

pub fn range_value(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&mut y], |i| {
            for k in 0..2 {
                y[i] += k
            }
        }),
    )
}

pub fn open_range(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&mut y], |i| for k in 0..9 {
            y[i] += k
        }),
    )
}

pub fn unsafe_block(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&x, &mut y], |i| y[i] = x[i]))
}

pub fn question_mark(dev: &Host, x: &Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&x], |i| {
            assert!(x[i] > 0);
        }),
    )
}

pub fn raw_pointer(dev: &Host, x: &Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&x], |i| {
            let p = &x[i];
        }),
    )
}

pub fn character(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&mut y], |i| y[i] = b'a' as i32))
}

pub fn other_expression(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([one = 1, &mut y], |i| y[i] = one))
}

pub fn item(dev: &Host, y: &mut Numbers) -> Result<()> {
    const TWO: i32 = 2;
    dev.for_each(4, kernel!([&mut y], |i| { y[i] = TWO }))
}

#[allow(clippy::eq_op)]
pub fn attribute(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&mut y], |i| {
            let zero = 1 - 1;
            y[i] = zero
        }),
    )
}

pub fn attribute_in_a_pattern(dev: &Host) -> Result<()> {
    dev.for_each(
        4,
        kernel!([], |i| {
            let Pair { a, .. } = Pair { a: 1, b: 2 };
        }),
    )
}

pub fn pattern_with_no_value(dev: &Host) -> Result<()> {
    dev.for_each(
        4,
        kernel!([], |i| {
            let a;
            let b;
            (a, b) = (1, 2);
        }),
    )
}

pub fn other_macro(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&x, &mut y], |i| y[i] = twice(x[i])))
}

pub fn formatted_message(dev: &Host, x: &Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&x], |i| assert!(x[i] > 0, "not positive")))
}

pub fn hidden_label(dev: &Host) -> Result<()> {
    dev.for_each(
        4,
        kernel!([], |i| 'a: loop {
            'b: loop {
                break 'a;
            }
        }),
    )
}

pub fn break_with_no_loop(dev: &Host) -> Result<()> {
    dev.for_each(
        4,
        kernel!([], |i| if i > 1 {
            return;
        }),
    )
}

pub fn names_in_alternatives(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&x, &mut y], |i| match (x[i], 1) {
            (0, v) => y[i] = v,
            (v, 0) => y[i] = v,
            _ => {}
        }),
    )
}

pub fn rest_pattern(dev: &Host) -> Result<()> {
    dev.for_each(
        4,
        kernel!([], |i| {
            let [a, _, _] = [1, 2, 3];
        }),
    )
}

pub fn ref_pattern(dev: &Host, x: &Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&x], |i| {
            let a = &x[i];
        }),
    )
}

pub fn assignment_to_a_value(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&mut y], |i| y[i] = 2))
}

pub fn qualified_call(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&x, &mut y], |i| y[i] = i32::max(x[i], 0)))
}

pub mod plain_function {
    use super::*;

    #[device]
    fn one() -> i32 {
        1
    }

    fn call(dev: &Host, y: &mut Numbers) -> Result<()> {
        dev.for_each(4, kernel!([&mut y], |i| y[i] = one()))
    }
}

pub fn checked_method(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&x, &mut y], |i| y[i] = x[i].overflowing_add(1).0))
}

pub fn unwrap(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&x, &mut y], |i| y[i] = x[i]))
}

pub fn iterator(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&x, &mut y], |i| for v in x {
            y[i] += *v
        }),
    )
}

pub fn conversion(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&mut y], |i| y[i] = i32::from(1_u8)))
}

pub fn clone(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&x, &mut y], |i| y[i] = x[i]))
}

pub fn unchecked_index(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&x, &mut y], |i| y[i] = x[i]))
}

fn main() {}
