//! Numbers that the threads of a kernel update together.

use std::sync::atomic::{
    AtomicI32, AtomicI64, AtomicIsize, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed,
};

use aureole_memory_core::{Type, Value};

use crate::{Number, function::twins};

/// A number that can be [`Atomic`]: an integer or float of 32 or 64 bits.
#[diagnostic::on_unimplemented(
    message = "atomics hold integers and floats of 32 or 64 bits, not `{Self}`",
    note = "store a wider type, such as `u32`"
)]
pub trait AtomicNumber: Number + Cell {}

/// How a number is kept. It is out of users' reach, which seals [`AtomicNumber`].
pub trait Cell: Number {
    type Cell: Send + Sync + 'static;
    fn read(cell: &Self::Cell) -> Self;
    fn write(cell: &Self::Cell, value: Self);
    fn exchange(cell: &Self::Cell, current: Self, value: Self) -> Result<Self, Self>;
    fn has_bits_of(self, other: Self) -> bool;

    #[inline(always)]
    fn increase(cell: &Self::Cell, value: Self) -> Self {
        update(cell, |old: Self| old.plus(value))
    }
}

#[inline(always)]
fn update<T: Cell>(cell: &T::Cell, change: impl Fn(T) -> T) -> T {
    let mut seen = T::read(cell);
    while !change(seen).has_bits_of(seen) {
        match T::exchange(cell, seen, change(seen)) {
            Ok(_) => break,
            Err(other) => seen = other,
        }
    }
    seen
}

macro_rules! cells {
    ($($number:ident $cell:ident $to:expr, $from:expr $(, $add:ident)?;)*) => {$(
        impl AtomicNumber for $number {}

        impl Cell for $number {
            type Cell = $cell;
            #[inline(always)]
            fn read(cell: &$cell) -> Self { $from(cell.load(Relaxed)) }
            #[inline(always)]
            fn write(cell: &$cell, value: Self) { cell.store($to(value), Relaxed) }
            #[inline(always)]
            fn exchange(cell: &$cell, current: Self, value: Self) -> Result<Self, Self> {
                cell.compare_exchange($to(current), $to(value), Relaxed, Relaxed).map($from).map_err($from)
            }
            #[inline(always)]
            fn has_bits_of(self, other: Self) -> bool { $to(self) == $to(other) }
            $(
                #[inline(always)]
                fn increase(cell: &$cell, value: Self) -> Self { cell.$add(value, Relaxed) }
            )?
        }
    )*};
    (integers: $($number:ident $cell:ident)*) => {
        cells!($($number $cell std::convert::identity, std::convert::identity, fetch_add;)*);
    };
}
cells!(integers: i32 AtomicI32 i64 AtomicI64 isize AtomicIsize u32 AtomicU32 u64 AtomicU64 usize AtomicUsize);
cells! {
    f32 AtomicU32 f32::to_bits, f32::from_bits;
    f64 AtomicU64 f64::to_bits, f64::from_bits;
}

/// An element of an atomic view, as a kernel sees it.
///
/// Each operation is indivisible, and orders no other access. The order of the threads is not fixed,
/// so float sums may differ in their last bits from run to run.
///
/// ```
/// # use aureole_backend_host::Host;
/// # use aureole_kernel_lang::{Loops, kernel};
/// # use aureole_memory_core::Array;
/// let dev = Host::new()?;
/// let mut counts = Array::<u32, _>::zeros(&dev, 2)?;
/// dev.for_each(5, kernel!([&counts = counts.atomic()], |i| {
///     counts[i % 2].fetch_add(1);
/// }))?;
/// assert_eq!(counts.host()?, [3, 2]);
/// # Ok::<(), aureole_memory_core::Error>(())
/// ```
#[repr(transparent)]
pub struct Atomic<T: AtomicNumber>(T::Cell);

// SAFETY: this is an atomic `T`.
unsafe impl<T: AtomicNumber> Value for Atomic<T> {
    const TYPE: Type = Type::Atomic(&T::TYPE);
    type Static = Self;
}

impl<T: AtomicNumber> Atomic<T> {
    /// The value.
    #[inline(always)]
    pub fn load(&self) -> T {
        T::read(&self.0)
    }

    /// Sets the value.
    #[inline(always)]
    pub fn store(&self, value: T) {
        T::write(&self.0, value);
    }

    /// Sets the value, and returns the old one.
    #[inline(always)]
    pub fn swap(&self, value: T) -> T {
        update(&self.0, |_| value)
    }

    /// Sets the value if it has the bits of `current`. Returns the old value, and whether it had.
    #[inline(always)]
    pub fn compare_exchange(&self, current: T, value: T) -> (T, bool) {
        T::exchange(&self.0, current, value).map_or_else(|old| (old, false), |old| (old, true))
    }

    /// Adds, and returns the old value. Integers wrap.
    #[inline(always)]
    pub fn fetch_add(&self, value: T) -> T {
        T::increase(&self.0, value)
    }

    /// Subtracts, and returns the old value. Integers wrap.
    #[inline(always)]
    pub fn fetch_sub(&self, value: T) -> T {
        self.fetch_add(value.negated())
    }

    /// Keeps the lesser value, and returns the old one. NaN wins, and `-0.0` is less than `0.0`.
    #[inline(always)]
    pub fn fetch_min(&self, value: T) -> T {
        update(&self.0, |old: T| old.lesser(value))
    }

    /// Keeps the greater value, and returns the old one. NaN wins, and `-0.0` is less than `0.0`.
    #[inline(always)]
    pub fn fetch_max(&self, value: T) -> T {
        update(&self.0, |old: T| old.greater(value))
    }

    twins! {
        pub load_with_the_device_attribute = load() -> T;
        pub store_with_the_device_attribute = store(value: T) -> ();
        pub swap_with_the_device_attribute = swap(value: T) -> T;
        pub compare_exchange_with_the_device_attribute = compare_exchange(current: T, value: T) -> (T, bool);
        pub fetch_add_with_the_device_attribute = fetch_add(value: T) -> T;
        pub fetch_sub_with_the_device_attribute = fetch_sub(value: T) -> T;
        pub fetch_min_with_the_device_attribute = fetch_min(value: T) -> T;
        pub fetch_max_with_the_device_attribute = fetch_max(value: T) -> T;
    }
}
