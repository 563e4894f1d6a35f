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
    dev.for_each(4, kernel!(|_| ()))
}

pub fn two_arguments(dev: &Host) -> Result<()> {
    dev.for_each([2, 2], kernel!([], |i, j, k| ()))
}

pub fn asynchronous(dev: &Host) -> Result<()> {
    dev.for_each(4, kernel!([], async |_| ()))
}

pub fn closure(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&x, &mut y], |i| y[i] = (|v| v * 2)(x[i])))
}

pub fn closure_value(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&x, &mut y], |i| {
            let twice = |v| v * 2;
            y[i] = twice(x[i])
        }),
    )
}

pub fn if_let(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&x, &mut y], |i| if let 0 = x[i] {
            y[i] = 1
        }),
    )
}

pub fn let_else(dev: &Host, x: &Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&x], |i| {
            let 0 = x[i] else { return };
        }),
    )
}

pub fn range_value(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&mut y], |i| {
            let range = 0..2;
            for k in range {
                y[i] += k
            }
        }),
    )
}

pub fn open_range(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&mut y], |i| for k in 0.. {
            y[i] += k
        }),
    )
}

pub fn unsafe_block(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&x, &mut y], |i| y[i] = unsafe { x[i] }))
}

pub fn question_mark(dev: &Host, x: &Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&x], |i| {
            (x[i] > 0)?;
        }),
    )
}

pub fn raw_pointer(dev: &Host, x: &Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&x], |i| {
            let p = &raw const x[i];
        }),
    )
}

pub fn character(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&mut y], |i| y[i] = 'a' as i32))
}

pub fn other_expression(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&mut y], |i| y[i] = async { 1 }))
}

pub fn item(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&mut y], |i| {
            const TWO: i32 = 2;
            y[i] = TWO
        }),
    )
}

pub fn attribute(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&mut y], |i| {
            #[allow(clippy::eq_op)]
            let zero = 1 - 1;
            y[i] = zero
        }),
    )
}

pub fn attribute_in_a_pattern(dev: &Host) -> Result<()> {
    dev.for_each(
        4,
        kernel!([], |i| {
            let Pair {
                #[cfg(false)]
                a,
                ..
            } = Pair { a: 1, b: 2 };
        }),
    )
}

pub fn pattern_with_no_value(dev: &Host) -> Result<()> {
    dev.for_each(
        4,
        kernel!([], |i| {
            let (a, b);
            (a, b) = (1, 2);
        }),
    )
}

pub fn other_macro(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&x, &mut y], |i| y[i] = dbg!(x[i])))
}

pub fn formatted_message(dev: &Host, x: &Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&x], |i| assert!(x[i] > 0, "{}", i)))
}

pub fn hidden_label(dev: &Host) -> Result<()> {
    dev.for_each(
        4,
        kernel!([], |i| 'a: loop {
            'a: loop {
                break 'a;
            }
        }),
    )
}

pub fn break_with_no_loop(dev: &Host) -> Result<()> {
    dev.for_each(
        4,
        kernel!([], |i| if i > 1 {
            break;
        }),
    )
}

pub fn names_in_alternatives(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&x, &mut y], |i| match (x[i], 1) {
            (0, v) | (v, 0) => y[i] = v,
            _ => {}
        }),
    )
}

pub fn rest_pattern(dev: &Host) -> Result<()> {
    dev.for_each(
        4,
        kernel!([], |i| {
            let [a, ..] = [1, 2, 3];
        }),
    )
}

pub fn ref_pattern(dev: &Host, x: &Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&x], |i| {
            let ref a = x[i];
        }),
    )
}

pub fn assignment_to_a_value(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&mut y], |i| twice(1) = 2))
}

pub fn qualified_call(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&x, &mut y], |i| y[i] = <i32 as Ord>::max(x[i], 0)))
}

pub mod plain_function {
    use super::*;

    fn one() -> i32 {
        1
    }

    fn call(dev: &Host, y: &mut Numbers) -> Result<()> {
        dev.for_each(4, kernel!([&mut y], |i| y[i] = one()))
    }
}

pub fn checked_method(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&x, &mut y], |i| y[i] = x[i].checked_add(1)))
}

pub fn unwrap(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&x, &mut y], |i| y[i] = x[i].unwrap()))
}

pub fn iterator(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&x, &mut y], |i| for v in x.iter() {
            y[i] += *v
        }),
    )
}

pub fn conversion(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&mut y], |i| y[i] = 1_u8.into()))
}

pub fn clone(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&x, &mut y], |i| y[i] = x[i].clone()))
}

pub fn unchecked_index(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&x, &mut y], |i| y[i] = *x.get_unchecked(i)))
}

fn main() {}
