//! Lowers a kernel's body to Rust and to C++ in one walk.
//!
//! In the C++ every intermediate value is a statement of its own, which gives Rust's order of
//! evaluation, and lets a failed check leave the function at once. In the Rust every operator and
//! method is a call into `ops`, so that no user's trait can give it another meaning.

mod flow;
mod place;
mod value;

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::{Error, Expr, Pat, Result, spanned::Spanned};

use crate::{Runtime, template::Template};

/// What a name in a kernel stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// A variable, or a capture by value.
    Local,
    /// The kernel's argument, bound immutably.
    Index,
    /// An array captured with `&`.
    Read,
    /// An array captured with `&mut`.
    Written,
}

struct Variable {
    name: Ident,
    device_name: String,
    role: Role,
    /// The first `array[i]` that runs at every index `i`, if there is one.
    certain_use: Option<Span>,
}

/// An expression in both languages. The C++ has no side effects.
struct Lowered {
    rust: TokenStream,
    device: String,
}

pub(crate) struct Lower {
    pub(crate) runtime: Runtime,
    pub(crate) template: Template,
    /// The names in scope, innermost last.
    variables: Vec<Variable>,
    loops: Vec<flow::Loop>,
    /// How many branches and loops enclose the code being lowered.
    branches: usize,
    /// Whether a `return` precedes the code being lowered.
    may_have_returned: bool,
}

impl Lower {
    pub(crate) fn new() -> Self {
        Self {
            runtime: Runtime::find(),
            template: Template::default(),
            variables: Vec::new(),
            loops: Vec::new(),
            branches: 0,
            may_have_returned: false,
        }
    }

    /// Lowers the whole body of a closure or function. Returns its Rust, and the probe that the
    /// caller must tie to its result type.
    pub(crate) fn body(&mut self, body: &Expr) -> Result<(TokenStream, Ident)> {
        let probe = self.template.probe(body.span());
        let result = self.template.type_of(&probe);
        self.template.line(&format!("{result} result{{}};"));
        let rust = self.flow(body, Some("result"))?;
        self.template.line("return result;");
        Ok((rust, probe))
    }

    /// Brings a name into scope.
    pub(crate) fn declare(&mut self, name: &Ident, device_name: String, role: Role) {
        self.variables.push(Variable { name: name.clone(), device_name, role, certain_use: None });
    }

    /// Where the array that was declared at `position` is sure to be used at the loop's index.
    pub(crate) fn certain_use(&self, position: usize) -> Option<Span> {
        self.variables[position].certain_use
    }

    /// Declares the names in a pattern, and copies their parts of `value` into them.
    pub(crate) fn bind(&mut self, pattern: &Pat, value: &str, role: Role) -> Result<()> {
        match pattern {
            Pat::Ident(name) if name.by_ref.is_none() && name.subpat.is_none() => {
                let variable = format!("{}_{}", self.template.name("v"), readable(&name.ident));
                self.template.line(&format!("auto {variable} = {value};"));
                let role = if name.mutability.is_some() { Role::Local } else { role };
                self.declare(&name.ident, variable, role);
            }
            Pat::Tuple(tuple) => {
                for (position, field) in tuple.elems.iter().enumerate() {
                    self.bind(field, &format!("au::field<{position}>({value})"), Role::Local)?;
                }
            }
            Pat::Slice(array) => {
                for (position, element) in array.elems.iter().enumerate() {
                    self.bind(element, &format!("{value}[{position}]"), Role::Local)?;
                }
            }
            Pat::Type(typed) => self.bind(&typed.pat, value, role)?,
            Pat::Paren(inner) => self.bind(&inner.pat, value, role)?,
            Pat::Wild(_) => {}
            _ => return unsupported(pattern, "this pattern", "use names, `_`, tuples and arrays"),
        }
        Ok(())
    }

    /// The position of the variable that an expression names, if it is a bare name in scope.
    fn variable(&self, expr: &Expr) -> Option<usize> {
        let Expr::Path(path) = peel(expr) else { return None };
        let name = path.path.get_ident().filter(|_| path.qself.is_none())?;
        let spelling = |name: &Ident| syn::ext::IdentExt::unraw(name);
        self.variables.iter().rposition(|variable| spelling(&variable.name) == spelling(name))
    }

    /// A use of a variable. It takes the hygiene of the declaration that the C++ uses, so that the
    /// two languages cannot resolve one name differently.
    fn use_of(&self, position: usize, span: Span) -> Lowered {
        let variable = &self.variables[position];
        let mut name = variable.name.clone();
        name.set_span(span.resolved_at(name.span()));
        Lowered { rust: quote!(#name), device: variable.device_name.clone() }
    }

    /// Evaluates C++ now, and returns the name of its value.
    fn temporary(&mut self, value: &str) -> String {
        let name = self.template.name("t");
        self.template.line(&format!("const auto {name} = {value};"));
        name
    }

    /// Leaves the function if the C++ call `check(fault, site, arguments)` fails.
    fn check(&mut self, check: &str, span: Span, arguments: &str) {
        let (source, site) = (Template::source(), self.runtime.site(span));
        let site = self.template.hole(quote!(#source.site(#site)));
        self.template.line(&format!("if (!au::{check}(fault, {site}, {arguments})) return {{}};"));
    }

    /// Lowers code that not every index is sure to reach.
    fn branch<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let in_scope = self.variables.len();
        self.branches += 1;
        let lowered = lower(self);
        self.branches -= 1;
        self.variables.truncate(in_scope);
        lowered
    }
}

/// An expression without its parentheses, visible or left by `macro_rules!`.
fn peel(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => peel(&inner.expr),
        Expr::Group(inner) => peel(&inner.expr),
        _ => expr,
    }
}

/// The part of a user's name that is safe in a C++ name. It is only ever a suffix, for readers.
pub(crate) fn readable(name: &Ident) -> String {
    name.to_string().chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').collect()
}

fn unsupported<T>(syntax: &impl quote::ToTokens, what: &str, hint: &str) -> Result<T> {
    Err(Error::new_spanned(syntax, format!("kernels do not support {what}; {hint}")))
}
