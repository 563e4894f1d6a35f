//! The arithmetic of a sum whose bits do not depend on the order of its terms.
//!
//! The exponent range is cut into bins of 40 bits, at fixed places, as in Demmel and Nguyen's
//! binned summation: bin `j` counts in units of 2^(40j - 1074). Rounding a value to the unit of
//! each bin in turn splits it into integer slices, which depend on that value alone. Slices add
//! exactly, so order cannot matter. A state keeps the three bins below the largest value so far;
//! when a larger one comes, the lower bins fall away whole, as if it had come first.

use aureole_kernel_lang::{
    Real, device,
    skeleton::{Probe, Source},
};

/// For each kept bin from the highest down, the low bits of its total; at `CARRIES`, their high
/// bits; and at `HEAD`, the highest bin's number and the flags.
pub(super) type Bins = [i64; 7];

pub(super) const KEPT: usize = 3;
const CARRIES: usize = KEPT;
const HEAD: usize = 2 * KEPT;

const BIN_BITS: i64 = 40;
/// A total's low part has this many bits, with its sign, which leaves room to add those of 64 lanes.
const LOW_BITS: i64 = 57;

const TOP: i64 = 0xff;
const PLUS_INFINITY: i64 = 0x100;
const MINUS_INFINITY: i64 = 0x200;
/// NaN sets both flags, since the two infinities make NaN too.
const INFINITIES: i64 = PLUS_INFINITY | MINUS_INFINITY;

/// Values are scaled so that this is the unit of the highest bin.
const UNIT: f64 = 1.0 / (1_u64 << (BIN_BITS - 2)) as f64;

/// Those that fit the bins are then below this.
pub(super) const ROOM: f64 = 2.0;

/// Adding 1.5 * 2^52 units to a small number rounds it to a unit, and leaves the number of units in
/// the low bits of the sum. These do so for each kept bin.
const ROUNDERS: [f64; KEPT] = {
    let (first, step) = ((3_u64 << 51) as f64 * UNIT, (1_u64 << BIN_BITS) as f64);
    [first, first / step, first / step / step]
};

/// Moves a state's window up, so that its highest bin is `top`.
#[device]
fn raise(mut bins: Bins, top: i64) -> Bins {
    let rise = top - (bins[HEAD] & TOP);
    if rise > 0 {
        for step in 0..KEPT as i64 {
            if step < rise {
                let [high, middle, _, high_carry, middle_carry, _, head] = bins;
                bins = [0, high, middle, 0, high_carry, middle_carry, head];
            }
        }
        bins[HEAD] += rise;
    }
    bins
}

/// Adds to the total of a bin.
#[device]
fn deposit(mut bins: Bins, bin: usize, slices: i64) -> Bins {
    let total = bins[bin] + slices;
    let carry = (total + (1 << (LOW_BITS - 1))) >> LOW_BITS;
    bins[bin] = total - (carry << LOW_BITS);
    bins[CARRIES + bin] += carry;
    bins
}

#[device]
pub(super) fn absorb<T: Real, const K: usize>(bins: Bins, values: [T; K]) -> Bins {
    absorb_all(bins, &values)
}

#[device]
pub(super) fn absorb_all<T: Real>(mut bins: Bins, values: &[T]) -> Bins {
    let mut largest: i64 = 0;
    for value in values {
        largest = largest.max(exponent_bits((*value).as_()));
    }
    if largest == exponent_bits(f64::INFINITY) {
        // The finite values no longer matter.
        for value in values {
            let value: f64 = (*value).as_();
            bins[HEAD] |= if value < f64::INFINITY { 0 } else { PLUS_INFINITY };
            bins[HEAD] |= if value > f64::NEG_INFINITY { 0 } else { MINUS_INFINITY };
        }
        return bins;
    }
    bins = raise(bins, top_for(largest));
    let scale = scale_for(bins);
    let mut sums: [u64; KEPT] = [0; KEPT];
    for value in values {
        let value: f64 = (*value).as_();
        let [high, middle, low] = slices(value * scale);
        sums = [sums[0] + high, sums[1] + middle, sums[2] + low];
    }
    deposit_all(bins, sums, values.len())
}

#[device]
fn exponent_bits(value: f64) -> i64 {
    (value.to_bits() & f64::INFINITY.to_bits()) as i64
}

/// The lowest bin such that a value with these exponent bits rounds to zero in the one above.
#[device]
fn top_for(exponent_bits: i64) -> i64 {
    (((exponent_bits >> 52) as u32 + 52) / BIN_BITS as u32) as i64
}

/// The power of two that makes the unit of the highest bin [`UNIT`].
#[device]
pub(super) fn scale_for(bins: Bins) -> f64 {
    UNIT * power_of_two(1074 - BIN_BITS * (bins[HEAD] & TOP))
}

/// The slices of a scaled value, each plus the bits of its rounder. Every difference is
/// exact, so each sum rounds what the slices before it have left.
#[device]
pub(super) fn slices(scaled: f64) -> [u64; KEPT] {
    let high = scaled + ROUNDERS[0];
    let rounder_less_high = ROUNDERS[0] + ROUNDERS[1] - high;
    let middle = scaled + rounder_less_high;
    let low = scaled - (middle - rounder_less_high) + ROUNDERS[2];
    [high.to_bits(), middle.to_bits(), low.to_bits()]
}

/// Adds the sums of the [`slices`] of `count` values.
#[device]
pub(super) fn deposit_all(mut bins: Bins, sums: [u64; KEPT], count: usize) -> Bins {
    for bin in 0..KEPT {
        bins = deposit(bins, bin, (sums[bin] - count as u64 * ROUNDERS[bin].to_bits()) as i64);
    }
    bins
}

/// The head of the merge of two states with these heads.
#[device]
fn joined(a: u32, b: u32) -> u32 {
    (a & TOP as u32).max(b & TOP as u32) | (a | b) & INFINITIES as u32
}

/// Gives a state the head of a merge that it is part of.
#[device]
fn aligned(mut bins: Bins, head: u32) -> Bins {
    bins = raise(bins, head as i64 & TOP);
    bins[HEAD] = head as i64;
    bins
}

/// Brings the low parts back into their range, once aligned states have been added.
#[device]
fn carried(mut bins: Bins) -> Bins {
    for bin in 0..KEPT {
        bins = deposit(bins, bin, 0);
    }
    bins
}

#[device]
pub(super) fn merge(a: Bins, b: Bins) -> Bins {
    let head = joined(a[HEAD] as u32, b[HEAD] as u32);
    let (mut sum, b) = (aligned(a, head), aligned(b, head));
    for word in 0..HEAD {
        sum[word] += b[word];
    }
    carried(sum)
}

/// The C++ type that lets a warp take the steps of [`merge`] itself.
pub(super) fn binned(source: &mut Source, reducer: &str) -> String {
    let steps = [
        joined::__source(source, Probe::<fn(u32, u32) -> u32>::new()).name(),
        aligned::__source(source, Probe::<fn(Bins, u32) -> Bins>::new()).name(),
        carried::__source(source, Probe::<fn(Bins) -> Bins>::new()).name(),
    ];
    format!("au::Binned<{reducer}, {}>", steps.join(", "))
}

#[device]
fn total(bins: Bins, bin: usize) -> i128 {
    ((bins[CARRIES + bin] as i128) << LOW_BITS) + bins[bin] as i128
}

#[device]
fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((1023 + exponent) << 52) as u64)
}

/// Rounds the exact total of the kept bins, once.
#[device]
pub(super) fn round<T: Real>(bins: Bins) -> T {
    match bins[HEAD] & INFINITIES {
        0 => {}
        PLUS_INFINITY => return T::from_f64(f64::INFINITY),
        MINUS_INFINITY => return T::from_f64(f64::NEG_INFINITY),
        _ => return T::from_f64(f64::NAN),
    }
    let fraction: i128 = (1 << BIN_BITS) - 1;
    let middle = total(bins, 1) + (total(bins, 2) >> BIN_BITS);
    let high = total(bins, 0) + (middle >> BIN_BITS);
    let low = (middle & fraction) << BIN_BITS | total(bins, 2) & fraction;

    // The sum is `high * 2^80 + low`. Where that overflows, one sticky bit stands for the lowest 64,
    // which are far below the 53 that are kept.
    let dropped: i64 = if high.unsigned_abs() < 1 << 46 { 0 } else { 64 };
    let sticky = (low & ((1 << dropped) - 1) != 0) as i128;
    let digits = high << (2 * BIN_BITS - dropped) | low >> dropped | sticky;

    // Two factors keep each of them normal. Both products are exact, short of overflow.
    let exponent = BIN_BITS * ((bins[HEAD] & TOP) - 2) - 1074 + dropped;
    T::from_f64(digits as f64 * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2))
}

pub(super) const EMPTY: Bins = [0, 0, 0, 0, 0, 0, KEPT as i64 - 1];
