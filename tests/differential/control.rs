//! Branches, loops, patterns, the order of evaluation, and faults.

use aureole::prelude::*;

use crate::case::{Case, cases};

const SEVEN: i8 = 7;
const TABLE: [[i32; 2]; 3] = [[1, -2], [3, -4], [i32::MIN, i32::MAX]];

#[device]
fn first_factor(n: u8) -> u8 {
    for k in 2..n {
        if n.is_multiple_of(k) {
            return k;
        }
    }
    n
}

#[device]
fn checked_ratio(a: i8, b: i8) -> i8 {
    assert!(a != 3, "three is refused");
    assert_ne!(a, 2);
    let ratio = a / b;
    [1, 2, 3][ratio.unsigned_abs() as usize]
}

#[allow(unused_assignments, clippy::diverging_sub_expression, reason = "these are the subject")]
#[allow(clippy::needless_late_init, clippy::needless_range_loop, reason = "so are these")]
pub fn cases<B: Backend>() -> Vec<Case<B>> {
    cases! { "control", 0;
        branches: i32 => i32, |a, b, c| [if a < b { a } else if b < c { b } else { c }, if a == 0 { 1 } else { c / a.max(1) }];
        short_circuits: i32 => bool, |a, b, _| {
            let mut count = 0;
            let both = a > 0 && { count += 1; b % a == 0 };
            let either = b <= 0 || { count += 2; a / b > 1 };
            [both, either, count & 1 == 1, count & 2 == 2]
        };
        shadowing: i8 => i32, |a, b, c| {
            let a = a as i32;
            let inner = { let a = a * 2; let b = a + b as i32; b * 3 };
            let (result, fault, argument, r#type) = (a, b as i32, c as i32, inner);
            [result, fault, argument, r#type]
        };
        while_loops: u8 => u32, |a, b, _| {
            let (mut a, mut b, mut turns) = (a as u32, b as u32, 0);
            while b != 0 {
                (a, b) = (b, a % b);
                if a & 1 == 0 { continue; }
                turns += 1;
            }
            [a, turns]
        };
        labels: i8 => i32, |a, b, c| {
            let mut total = 0;
            'rows: for row in 0..a & 7 {
                'columns: for column in 0..b & 7 {
                    for depth in 0..3 {
                        match (row + column + depth) ^ (c & 7) {
                            0 => continue 'rows,
                            1 => continue 'columns,
                            2 => break,
                            9 => break 'rows,
                            other => total = total * 3 % 1000 + other as i32,
                        }
                    }
                }
            }
            [total]
        };
        break_values: u8 => u32, |a, b, _| {
            let mut power = 1;
            let above = loop { power *= 3; if power > a as u32 { break power; } };
            let block = 'found: { for k in a..b { if k % 11 == 0 { break 'found k as u32; } } 1000 };
            [above, block]
        };
        returns: u8 => u8, |a, b, _| [first_factor(a), first_factor(first_factor(b) ^ a)];
        adaptors: i8 => i32, |a, b, c| {
            let (mut seen, step) = ([0_i32; 3], c.unsigned_abs() as usize + 1);
            for k in (a..b).rev().step_by(step) { seen[0] = seen[0].rotate_left(5) ^ k as i32; }
            for k in (a..b).step_by(step).rev() { seen[1] = seen[1].rotate_left(5) ^ k as i32; }
            for k in (a..=b).step_by(3).rev().step_by(step).rev() { seen[2] = seen[2].rotate_left(5) ^ k as i32; }
            seen
        };
        array_adaptors: u8 => u32, |a, b, c| {
            let mut total = 0;
            for v in [a, b, c, 9].rev().step_by(2) { total = total * 256 + v as u32; }
            [total]
        }, or [[a, b, c, 9].into_iter().rev().step_by(2).fold(0, |total, v| total * 256 + v as u32)];
        patterns: i8 => i32, |a, b, c| [match (a, [b, c]) {
            (i8::MIN, [(..0), _]) => 0,
            (SEVEN | -3, [whole @ (0 | 2), _]) => 10 + whole as i32,
            (a, [b, c]) if a == b || a == c => 20,
            (-3..=SEVEN, [_, 1..SEVEN]) => 30,
            (_, [b @ (3..), _]) => b as i32,
            _ => -1,
        }];
        wide_patterns: i128 => i32, |a, _, _| [match a {
            -170141183460469231731687303715884105728 => 1,
            0x1_0000_0000_0000_0000 => 2,
            -0x1_0000_0000_0000_0000..=-2 => 3,
            _ => 4,
        }];
        late_values: i32 => i32, |a, b, c| {
            let low;
            let high;
            if a < b { (low, high) = (a, b) } else { [high, low] = [a, b] }
            let chosen: i32;
            match c { 0 => chosen = low, _ => (chosen, _) = (high, c) }
            [low, high, chosen]
        };
        evaluation_order: u8 => usize, |a, b, c| {
            let (mut k, mut table) = (a as usize & 1, [[1, 2], [3, 4]]);
            let sum = k + { k = b as usize & 1; k } * 10;
            table[k][{ k = 1 - k; k }] += { k = c as usize & 1; 100 };
            let pair = (k, { k += 5; k }, k);
            [sum, pair.0, pair.1, pair.2, table[0][0], table[0][1], table[1][0], table[1][1]]
        };
        own_lengths: u8 => usize, |a, b, _| {
            let mut next = [2, 0, a as usize % 3];
            next[next.len() - 1] = b as usize % 4;
            next[next[2]] += 7;
            for k in 0..2 { next[k + 1] += next[k]; }
            next
        };
        jumps_as_operands: i8 => i32, |a, b, c| {
            let mut total = 0;
            for k in 0..4 {
                let _ = k != a || continue;
                total += if k == b { break } else { k as i32 + 1 };
                let _ = k != c || panic!();
            }
            [total]
        };
        constants: u8 => i64, |a, b, _| [
            TABLE[a as usize % 4][b as usize & 1] as i64, const { 1 << 40 } + a as i64, 5_000_000_000, -0x80_i8 as i64,
            b'a' as i64, !0_u32 as i64, 0b101 + 0o17, u64::MAX as i64,
        ];
        assertions: i8 => i8, |a, b, c| {
            assert!(a != 1);
            assert_eq!(a == 2, b == 2);
            assert_ne!(b, 3);
            debug_assert!(c != 1);
            debug_assert_eq!(c == 2, a == 2);
            debug_assert_ne!(c, 3);
            [match c { 7 => unreachable!(), 8 => panic!(), _ => a }]
        };
        faults_in_functions: i8 => i8, |a, b, c| [checked_ratio(a, b), checked_ratio(c, 100)];
        first_fault: u8 => u8, |a, b, c| {
            let mut table = [1, 2, 3];
            table[a as usize & 3] = table[b as usize & 7] / (c & 1);
            table
        };
    }
}
