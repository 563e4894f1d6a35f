//! The operators and methods of the kernel language.
//!
//! Each is a function of the same name in `aureole_kernel_lang::ops` and in the device prelude.

use syn::BinOp;

/// Methods whose result has the receiver's type, or one that follows from it.
pub(crate) const METHODS: &[&str] = &[
    "abs",
    "acos",
    "asin",
    "atan",
    "atan2",
    "cbrt",
    "ceil",
    "copysign",
    "cos",
    "cosh",
    "exp",
    "floor",
    "hypot",
    "is_finite",
    "is_infinite",
    "is_nan",
    "len",
    "ln",
    "log10",
    "log2",
    "max",
    "maximum",
    "min",
    "minimum",
    "mul_add",
    "powf",
    "recip",
    "round",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
    "to_bits",
    "trunc",
    "wrapping_add",
    "wrapping_mul",
    "wrapping_sub",
];

/// Functions called as `Type::name(..)`, which return that type.
pub(crate) const CONSTRUCTORS: &[&str] = &["from", "from_bits", "one", "zero"];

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

    /// Whether it can fault, and so takes its site as a last argument.
    pub(crate) fn divides(&self) -> bool {
        matches!(self.name, "div" | "rem")
    }
}
