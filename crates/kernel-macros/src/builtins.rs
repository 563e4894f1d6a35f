//! The operators and methods that numbers have. `aureole_kernel_lang` defines each by the same name.

use syn::BinOp;

/// Methods, by the number of arguments after the receiver.
const METHODS: [&str; 3] = [
    "abs acos acosh asin asinh atan atanh cbrt ceil cos cosh count_ones count_zeros exp exp2 exp_m1 \
     floor fract ilog2 is_finite is_infinite is_nan is_negative is_normal is_positive \
     is_power_of_two is_sign_negative is_sign_positive isqrt leading_ones leading_zeros ln ln_1p \
     log10 log2 neg next_power_of_two recip reverse_bits round round_ties_even signum sin sin_cos \
     sinh sqrt swap_bytes tan tanh to_bits to_degrees to_radians trailing_ones trailing_zeros trunc \
     unsigned_abs wrapping_abs wrapping_neg",
    "abs_diff add atan2 copysign div div_ceil div_euclid hypot is_multiple_of log max maximum min \
     minimum mul next_multiple_of overflowing_add overflowing_mul overflowing_sub pow powf powi rem \
     rem_euclid rotate_left rotate_right saturating_add saturating_mul saturating_sub sub \
     wrapping_add wrapping_mul wrapping_pow wrapping_shl wrapping_shr wrapping_sub",
    "clamp mul_add",
];

/// Functions that are called as `Type::name(..)` and have no receiver, by the number of arguments.
const CONSTRUCTORS: [&str; 2] = ["one zero", "from from_bits from_f64"];

fn is_listed(table: &[&str], name: &str, arguments: usize) -> bool {
    table.get(arguments).is_some_and(|names| names.split(' ').any(|each| each == name))
}

/// Whether numbers have this function. `arguments` counts the receiver.
pub(crate) fn is_builtin(name: &str, arguments: usize) -> bool {
    is_listed(&CONSTRUCTORS, name, arguments) || is_method(name, arguments)
}

/// Whether numbers have this method. `arguments` counts the receiver.
pub(crate) fn is_method(name: &str, arguments: usize) -> bool {
    is_listed(&METHODS, name, arguments.wrapping_sub(1))
}

/// What to write in place of a method of the standard library that kernels lack.
pub(crate) fn instead_of(name: &str) -> Option<&'static str> {
    Some(match name {
        _ if name.starts_with("checked_") => "there is no `Option`; use an `overflowing_` method",
        "unwrap" | "unwrap_or" | "expect" => "there is no `Option` or `Result`",
        "iter" | "iter_mut" | "into_iter" | "enumerate" | "zip" => {
            "loop over the array or slice itself, or over `0..x.len()`"
        }
        "into" | "try_into" => "convert with `as` or `T::from`",
        "read_once" => "it is for an array that the kernel captures with `&`; index this one",
        "clone" => "values are `Copy`",
        "get_unchecked" | "get_unchecked_mut" => "index it: `x[i]`",
        _ => return None,
    })
}

/// A binary operator, other than `&&` and `||`.
pub(crate) struct Operator {
    pub(crate) name: &'static str,
    /// Whether it is the `a op= b` form.
    pub(crate) assigns: bool,
}

impl Operator {
    pub(crate) fn of(op: &BinOp) -> Option<Self> {
        use BinOp::*;
        let name = match op {
            Add(_) | AddAssign(_) => "add",
            Sub(_) | SubAssign(_) => "sub",
            Mul(_) | MulAssign(_) => "mul",
            Div(_) | DivAssign(_) => "div",
            Rem(_) | RemAssign(_) => "rem",
            BitAnd(_) | BitAndAssign(_) => "bit_and",
            BitOr(_) | BitOrAssign(_) => "bit_or",
            BitXor(_) | BitXorAssign(_) => "bit_xor",
            Shl(_) | ShlAssign(_) => "shl",
            Shr(_) | ShrAssign(_) => "shr",
            Eq(_) => "eq",
            Ne(_) => "ne",
            Lt(_) => "lt",
            Le(_) => "le",
            Gt(_) => "gt",
            Ge(_) => "ge",
            _ => return None,
        };
        let compares = matches!(op, Eq(_) | Ne(_) | Le(_) | Ge(_));
        let assigns = !compares && quote::quote!(#op).to_string().ends_with('=');
        Some(Self { name, assigns })
    }
}

/// Whether this is the method of an operator's trait that a user's type may implement.
pub(crate) fn is_overloadable(name: &str) -> bool {
    let operator = name.strip_suffix("_assign").unwrap_or(name);
    name == "neg" || ["add", "sub", "mul", "div", "rem"].contains(&operator)
}
