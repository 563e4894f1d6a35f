//! Users' own operators, in reductions. Other groups borrow the one that does not commute.

use std::assert_matches;

use crate::{Result, Tests, edge_lengths, long_edge_lengths, named, prelude::*};

pub fn tests<B: Backend>() -> Tests<B> {
    named![order_is_kept_at_every_edge, a_commutative_operator_can_capture, a_fault_is_an_error]
}

/// Too slow for a simulator.
pub fn large_tests<B: Backend>() -> Tests<B> {
    named![order_is_kept_over_many_blocks]
}

/// The map `x -> scale * x + shift`, modulo 2^32.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
pub struct Affine {
    scale: u32,
    shift: u32,
}

#[device]
impl Affine {
    /// No two of these commute, and none loses a bit.
    pub fn number(k: usize) -> Self {
        let mixed = (k as u64 + 1) * 0x9e37_79b9_7f4a_7c15;
        Self { scale: (mixed >> 32) as u32 | 1, shift: (mixed >> 13) as u32 }
    }

    pub fn then(self, next: Self) -> Self {
        Self { scale: next.scale * self.scale, shift: next.scale * self.shift + next.shift }
    }
}

pub const SAME: Affine = Affine { scale: 1, shift: 0 };

pub fn composition() -> Operator<Affine, impl PureKernel<(Affine, Affine), Affine>> {
    Operator::new(SAME, kernel!([], |a: Affine, b| a.then(b)))
}

fn keeps_order<B: Backend>(dev: &B, lengths: impl Iterator<Item = usize>) -> Result {
    for len in lengths {
        let start = Affine::number(1 << 40);
        let maps = kernel!([], |i| (Affine::number(i), i));
        let expected = ((0..len).map(Affine::number).fold(start, Affine::then), (0..len).sum());
        assert_eq!(
            dev.reduce(len, (composition().starting_at(start), Sum), maps)?,
            expected,
            "{len} items"
        );
    }
    Ok(())
}

fn order_is_kept_at_every_edge<B: Backend>(dev: &B) -> Result {
    keeps_order(dev, edge_lengths().chain([300_001]))
}

fn order_is_kept_over_many_blocks<B: Backend>(dev: &B) -> Result {
    keeps_order(dev, long_edge_lengths().chain([40_000_003]))
}

fn a_commutative_operator_can_capture<B: Backend>(dev: &B) -> Result {
    for (len, modulus) in edge_lengths().zip([101, 251].into_iter().cycle()) {
        let add = kernel!([modulus], |a: [u8; 3], b: [u8; 3]| {
            [((a[0] as u32 + b[0] as u32) % modulus) as u8, a[1].max(b[1]), a[2] ^ b[2]]
        });
        let found = dev.reduce(
            len,
            Operator::new([0; 3], add).commutative(),
            kernel!([], |i| [1, i as u8, 1]),
        )?;
        assert_eq!(
            found,
            [(len as u32 % modulus) as u8, len.clamp(1, 256).wrapping_sub(1) as u8, len as u8 & 1]
        );
    }
    Ok(())
}

fn a_fault_is_an_error<B: Backend>(dev: &B) -> Result {
    let sum_below = |len: usize, limit| {
        let add = kernel!([limit], |a: usize, b| {
            assert!(a + b < limit);
            a + b
        });
        dev.reduce(len, Operator::new(0, add), kernel!([], |_| 1))
    };
    // The first fails within a thread, and the second only when the last two states meet.
    for limit in [2, 100_000] {
        let outcome = sum_below(100_000, limit);
        assert_matches!(outcome, Err(DeviceError::Fault(fault)) if fault.kind == FaultKind::Assertion);
    }
    assert_eq!(sum_below(100_000, 100_001)?, 100_000);
    Ok(())
}
