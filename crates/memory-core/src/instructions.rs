//! The vector instructions that native work is compiled for.

use std::ops::Range;

use crate::Task;

/// A set of vector instructions. Native work is compiled for each, and gives the same bits on all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instructions {
    /// Those that the program was built for.
    Baseline,
    /// AVX2, FMA and the bit manipulations of x86-64-v3.
    Avx2,
    /// Those, and the AVX-512 of x86-64-v4.
    Avx512,
}

macro_rules! sets {
    ($($set:ident $function:ident [$($feature:tt)*])*) => {
        impl Instructions {
            /// Whether this processor has them.
            pub fn are_available(self) -> bool {
                match self {
                    $(
                        #[cfg(target_arch = "x86_64")]
                        Self::$set => $(is_x86_feature_detected!($feature))&&*,
                    )*
                    other => other == Self::Baseline,
                }
            }

            /// Runs some units of a task, in a copy of its loop that is compiled for these.
            ///
            /// # Safety
            ///
            /// That of [`Task::run`], and they [are available](Self::are_available).
            #[inline]
            pub unsafe fn run(self, task: &impl Task, units: Range<usize>) {
                #[inline(never)]
                unsafe fn baseline(task: &impl Task, units: Range<usize>) {
                    // SAFETY: the caller's.
                    unsafe { task.run(units) }
                }
                match self {
                    $(
                        #[cfg(target_arch = "x86_64")]
                        Self::$set => {
                            $(#[target_feature(enable = $feature)])*
                            unsafe fn $function(task: &impl Task, units: Range<usize>) {
                                // SAFETY: the caller's.
                                unsafe { task.run_with(units, Instructions::$set) }
                            }
                            // SAFETY: the caller's.
                            unsafe { $function(task, units) }
                        }
                    )*
                    // SAFETY: the caller's.
                    _ => unsafe { baseline(task, units) },
                }
            }
        }
    };
}
sets! {
    Avx2 avx2 ["avx2" "fma" "bmi1" "bmi2" "lzcnt" "popcnt"]
    Avx512 avx512 [
        "avx2" "fma" "bmi1" "bmi2" "lzcnt" "popcnt"
        "avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl"
    ]
}

impl Instructions {
    /// The widest set that this processor has.
    pub fn widest() -> Self {
        let wider = [Self::Avx512, Self::Avx2];
        wider.into_iter().find(|set| set.are_available()).unwrap_or(Self::Baseline)
    }
}
