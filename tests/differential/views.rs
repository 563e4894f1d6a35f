//! Loops and views in several dimensions, rows, and atomics.

use aureole::prelude::*;

use crate::case::{Case, case};

#[device]
fn entry(rows: Rows<'_, [u8; 3]>, row: usize, column: usize) -> u8 {
    rows[row][0][column]
}

/// Each thread has cells of its own, so the results do not depend on the threads' order.
macro_rules! atomics {
    ($($T:ident $add:expr, $sub:expr;)*) => {[$(case!(
        concat!("views::atomic_", stringify!($T)), 0, $T => $T,
        |dev, x, out| dev.for_each(x.len(), kernel!([&x, &cells = out.atomic().rows(8)?], |i| {
            let ([a, b, c], row) = (x[i], &cells[i]);
            for cell in row {
                cell.store(a);
            }
            row[0].fetch_add(b);
            row[1].fetch_sub(b);
            row[2].fetch_min(b);
            row[3].fetch_max(b);
            row[5].store(row[4].swap(c));
            let (old, matched) = row[6].compare_exchange(b, c);
            row[7].store(if matched { row[6].load() } else { old });
        })),
        |[a, b, c]| {
            let swapped = if a.to_ne_bytes() == b.to_ne_bytes() { c } else { a };
            let [low, high] = extremes(a, b);
            [$add(a, b), $sub(a, b), low, high, c, a, swapped, swapped]
        }
    )),*]};
}

/// The tables of numbers compare these two with plain Rust.
#[device]
fn extremes<T: Number>(a: T, b: T) -> [T; 2] {
    [a.minimum(b), a.maximum(b)]
}

pub fn cases<B: Backend>() -> Vec<Case<B>> {
    let shapes = [
        case!("views::two_dimensions", 0, i32 => i32, |dev, x, out| {
            let n = x.len();
            dev.for_each([n, 3], kernel!([&x, &mut out = out.shaped_mut([n, 3])?], |[i, j]| out[[i, j]] = x[i][2 - j]))
        }, |[a, b, c]| [c, b, a]),
        case!("views::three_dimensions_in_part", 0, i32 => i32, |dev, x, out| {
            let n = x.len();
            let kernel = kernel!([&x = x.shaped([n, 1])?, &mut out = out.shaped_mut([n, 2, 3])?], |[i, j, k]| {
                out[[i, j, k]] = x[[i, j - 1]][k] ^ x.shape()[1] as i32;
            });
            dev.for_each([0..n, 1..2, 1..3], kernel)
        }, |[_, b, c]| [0, 0, 0, 0, b ^ 1, c ^ 1]),
        case!("views::four_dimensions", 0, u8 => u32, |dev, x, out| {
            let shape = [x.len(), 2, 1, 3];
            dev.for_each(shape, kernel!([&x, &mut out = out.shaped_mut(shape)?], |at: [usize; 4]| {
                out[at] = (x[at[0]][at[3]] as u32) << at[1];
            }))
        }, |input| [0, 1, 2, 3, 4, 5].map(|k| (input[k % 3] as u32) << (k / 3))),
        case!("views::grid_faults", 0, u8 => u8, |dev, x, out| {
            dev.for_each(x.len(), kernel!([&x = x.shaped([x.len(), 1])?, &mut out], |i| {
                out[i] = x[[i, x[[i, 0]][0] as usize & 1]][1];
            }))
        }, |input| [[input][input[0] as usize & 1][1]]),
        case!("views::rows", 0, u8 => u8, |dev, x, out| {
            dev.for_each(x.len(), kernel!([&x = x.rows(1)?, &mut out = out.rows_mut(3)?], |i| {
                out[i][out[i].len() - 1] = entry(x, i, x[i][0][0] as usize & 3);
                for item in &mut out[i][..2] {
                    *item = (i < x.len() && !x.is_empty()) as u8;
                }
            }))
        }, |input| [1, 1, input[input[0] as usize & 3]]),
        case!("views::rows_in_a_grid", 0, f32 => f32, |dev, x, out| {
            let (n, weights) = (x.len(), [0.1_f32, 3.0]);
            let kernel = kernel!([weights, &x, &mut out = out.rows_mut(2)?.shaped([n, 2])?], |[i, j]| {
                if j == 1 && x[i][2] < 0.0 {
                    return;
                }
                out[[i, j]][j] = weights[j] * x[i][j];
            });
            dev.for_each([n, 2], kernel)
        }, |[a, b, c]| [0.1 * a, 0.0, 0.0, if c < 0.0 { 0.0 } else { 3.0 * b }]),
    ];
    let atomics = atomics! {
        i32 i32::wrapping_add, i32::wrapping_sub;
        u32 u32::wrapping_add, u32::wrapping_sub;
        i64 i64::wrapping_add, i64::wrapping_sub;
        u64 u64::wrapping_add, u64::wrapping_sub;
        f32 std::ops::Add::add, std::ops::Sub::sub;
        f64 std::ops::Add::add, std::ops::Sub::sub;
    };
    shapes.into_iter().chain(atomics).collect()
}
