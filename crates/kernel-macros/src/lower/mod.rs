//! Lowers a kernel's body to Rust and to C++ in one walk.
//!
//! In the C++ every intermediate value is a statement of its own, which gives Rust's order of
//! evaluation, and lets a failed check leave the function at once. In the Rust every operator and
//! method is a call that has a device twin, so that no other trait can give it another meaning.

mod call;
mod deferred;
mod flow;
mod loops;
mod overwrite;
mod pattern;
mod place;
mod value;

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Error, Expr, Pat, Path, Result, ext::IdentExt};

use crate::{Runtime, generated, template::Template};

/// What a name in a kernel stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// A variable.
    Local,
    /// The counter of a loop over a range, bound immutably, by the loop's depth.
    Counter(usize),
    /// A capture by value.
    Copied,
    /// A parameter whose type is a reference.
    Reference,
    /// The kernel's argument, bound immutably.
    Index,
    /// One of the names in the kernel's `|[i, j]|`, bound immutably, by its position.
    Axis(usize),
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

/// An expression in both languages. The C++ of a value is a name, and that of a place has no effects.
struct Lowered {
    rust: TokenStream,
    device: String,
}

pub(crate) struct Lower {
    pub(crate) runtime: Runtime,
    pub(crate) template: Template,
    /// The names in scope, innermost last.
    variables: Vec<Variable>,
    loops: Vec<loops::Loop>,
    /// Whether some loop's length is not a constant.
    pub(crate) has_open_loop: bool,
    /// How many names the kernel's `|[i, j]|` has.
    axes: usize,
    /// The C++ names of the slices that have deferred reads, and whether any is made in 32 bits.
    deferred: Vec<(String, bool)>,
    /// How many branches and loops enclose the code being lowered.
    branches: usize,
    /// Whether a `return` precedes the code being lowered.
    may_have_returned: bool,
    overwrites: overwrite::Overwrites,
    /// The indices at which `&mut` captures are used.
    own_indices: Vec<TokenStream>,
    /// The free functions that the code calls.
    pub(crate) functions: Vec<Path>,
    /// The functions that it calls on `self` or `Self`.
    pub(crate) methods: Vec<Ident>,
}

impl Lower {
    pub(crate) fn new() -> Self {
        Self {
            runtime: Runtime::find(),
            template: Template::default(),
            variables: Vec::new(),
            loops: Vec::new(),
            has_open_loop: false,
            axes: 0,
            deferred: Vec::new(),
            branches: 0,
            may_have_returned: false,
            overwrites: overwrite::Overwrites::default(),
            own_indices: Vec::new(),
            functions: Vec::new(),
            methods: Vec::new(),
        }
    }

    /// Lowers the whole body of a closure or function, whose C++ has declared `result`.
    pub(crate) fn body(&mut self, body: &Expr) -> Result<TokenStream> {
        let start = self.template.position();
        let rust = self.flow(body, Some("result"))?;
        if let Some(completion) = self.completion() {
            self.template.insert(start, &completion);
        }
        self.template.line("return result;");
        // `y[i]` is lowered without its index, which must still count as used.
        let indices = &self.own_indices;
        Ok(quote!(#(let _ = &#indices;)* #rust))
    }

    /// The statements that must come before the body's Rust.
    pub(crate) fn preamble(&self) -> TokenStream {
        let (runtime, probes) =
            (self.runtime.path(Span::mixed_site()), self.template.declare_probes(&self.runtime));
        quote!(#[allow(unused_imports)] use #runtime::{Named as _, SliceMethods as _}; #probes)
    }

    /// Declares the names of a kernel's one or two arguments, of which the last may be its own index.
    /// Returns them as one parameter, and as much of its type as they show.
    pub(crate) fn bind_arguments(
        &mut self,
        patterns: &[&Pat],
    ) -> Result<(TokenStream, TokenStream)> {
        let (captures, pattern) = (self.variables.len(), patterns[0]);
        let (mut parameter, mut of) = (quote!(#pattern), quote!(_));
        if let [first, second] = patterns {
            self.bind(first, "argument.head", Role::Local)?;
            self.bind(second, "argument.tail.head", Role::Index)?;
            let [(first, a), (second, b)] = [first, second].map(|pattern| split_type(pattern));
            (parameter, of) = (quote!((#first, #second)), quote!((#a, #b)));
        } else if let (Pat::Slice(axes), _) = split_type(pattern) {
            let rank = axes.elems.len();
            (self.axes, of) = (rank, quote!([_; #rank]));
            for (axis, name) in axes.elems.iter().enumerate() {
                self.bind(name, &format!("argument[{axis}]"), Role::Axis(axis))?;
            }
        } else {
            self.bind(pattern, "argument", Role::Index)?;
        }
        let (captures, names) = self.variables.split_at(captures);
        match names.iter().find(|each| captures.iter().any(|capture| capture.name == each.name)) {
            Some(clash) => {
                Err(Error::new(clash.name.span(), "a capture has this name too; rename one"))
            }
            None => Ok((parameter, of)),
        }
    }

    /// Brings a name into scope.
    pub(crate) fn declare(&mut self, name: &Ident, device_name: String, role: Role) {
        for (position, other) in self.variables.iter().enumerate() {
            if other.role == Role::Written && other.name.unraw() == name.unraw() {
                self.overwrites.note_namesake(position);
            }
        }
        self.variables.push(Variable { name: name.clone(), device_name, role, certain_use: None });
    }

    /// Where the array that was declared at `position` is sure to be used at the loop's index.
    pub(crate) fn certain_use(&self, position: usize) -> Option<Span> {
        self.variables[position].certain_use
    }

    /// The position of the variable that an expression names, if it is a bare name in scope.
    fn variable(&self, expr: &Expr) -> Option<usize> {
        let name = bare_name(expr)?.unraw();
        self.variables.iter().rposition(|variable| variable.name.unraw() == name)
    }

    /// A use of the variable that a bare name stands for. Names from different `macro_rules!` can be
    /// spelled alike, so where there are several, rustc is left to pick the C++ name too.
    fn use_of(&mut self, expr: &Expr) -> Lowered {
        let name = bare_name(expr).expect("`variable` found it");
        let alike = self.variables.iter().filter(|each| each.name.unraw() == name.unraw());
        let (names, device): (Vec<_>, Vec<_>) =
            alike.map(|each| (&each.name, &each.device_name)).unzip();
        let device = match device[..] {
            [only] => only.clone(),
            _ => {
                let runtime = self.runtime.path(generated(name.span()));
                let pick = quote_spanned!(generated(name.span())=> {
                    #(let #names = #runtime::Name(#device);)*
                    let picked: #runtime::Name = #name;
                    picked
                });
                self.template.hole(pick)
            }
        };
        Lowered { rust: quote!(#name), device }
    }

    /// Evaluates C++ now, and returns the name of its value.
    fn temporary(&mut self, value: &str) -> String {
        let name = self.template.name("t");
        self.template.line(&format!("auto {name} = {value};"));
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
        let (in_scope, assigned) = (self.variables.len(), self.overwrites.assigned.clone());
        self.branches += 1;
        let lowered = lower(self);
        self.branches -= 1;
        self.overwrites.assigned = assigned;
        self.variables.truncate(in_scope);
        lowered
    }
}

/// An expression without its parentheses, visible or left by `macro_rules!`.
pub(crate) fn peel(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => peel(&inner.expr),
        Expr::Group(inner) => peel(&inner.expr),
        _ => expr,
    }
}

/// The name that stands for `self`, which the copy of a method's body cannot have.
pub(crate) fn this(span: Span) -> Ident {
    Ident::new("__self", span)
}

fn bare_name(expr: &Expr) -> Option<Ident> {
    let Expr::Path(path) = peel(expr) else { return None };
    let name = path.path.get_ident().filter(|_| path.qself.is_none())?;
    Some(if name == "self" { this(name.span()) } else { name.clone() })
}

/// The tokens of some syntax, at every depth.
fn leaves(syntax: impl ToTokens) -> Vec<TokenTree> {
    let open = |token| match token {
        TokenTree::Group(group) => leaves(group.stream()),
        leaf => vec![leaf],
    };
    syntax.into_token_stream().into_iter().flat_map(open).collect()
}

/// An attribute such as `#[cfg]` would apply to one language and not to the other.
pub(crate) fn refuse_attributes(syntax: impl ToTokens) -> Result<()> {
    let is_mark =
        |token: &TokenTree| matches!(token, TokenTree::Punct(mark) if mark.as_char() == '#');
    match leaves(syntax).into_iter().find(is_mark) {
        Some(mark) => unsupported(&mark, "attributes", "put it on the enclosing item"),
        None => Ok(()),
    }
}

pub(crate) fn unsupported<T>(syntax: &impl ToTokens, what: &str, hint: &str) -> Result<T> {
    Err(Error::new_spanned(syntax, format!("kernels do not support {what}; {hint}")))
}

/// A parameter without its type, and the type, or `_` if it has none.
fn split_type(pattern: &Pat) -> (&Pat, TokenStream) {
    match pattern {
        Pat::Type(syn::PatType { pat, ty, .. }) => (pat, quote!(#ty)),
        untyped => (untyped, quote!(_)),
    }
}
