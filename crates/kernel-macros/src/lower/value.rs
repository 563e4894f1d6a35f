//! Expressions that compute a value.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::{
    BinOp, Error, Expr, ExprBinary, ExprCast, ExprPath, Lit, LitFloat, LitInt, Member, Path,
    Result, UnOp, spanned::Spanned,
};

use super::{Lower, Lowered, call::split, flow::is_flow, peel, place::field_of, unsupported};
use crate::{
    builtins::Operator,
    generated,
    names::{FLOATS, INTEGERS},
    template::Template,
};

impl Lower {
    /// Lowers an expression. Its C++ keeps its value, whatever is assigned afterwards.
    pub(super) fn value(&mut self, expr: &Expr) -> Result<Lowered> {
        let expr = peel(expr);
        let span = generated(expr.span());
        if let Some(read) = self.deferred_read(expr)? {
            return Ok(read);
        }
        if self.is_place(expr) {
            let Lowered { rust, device } = self.place(expr)?;
            return Ok(Lowered { rust, device: self.temporary(&device) });
        }
        if is_flow(expr) {
            let (probe, device) = (self.template.probe(span), self.template.name("t"));
            let result = self.template.type_of(&probe);
            self.template.line(&format!("{result} {device}{{}};"));
            let rust = self.flow(expr, Some(&device))?;
            return Ok(Lowered { rust: quote_spanned!(span=> #probe.of_any(#rust)), device });
        }
        match expr {
            Expr::Lit(syn::ExprLit {
                lit: Lit::Str(_) | Lit::ByteStr(_) | Lit::CStr(_) | Lit::Char(_),
                ..
            }) => unsupported(expr, "strings and `char`", "use bytes, such as `b'a'`"),
            Expr::Lit(_) | Expr::Const(_) => Ok(self.constant(expr)),
            Expr::Path(path) => self.named_constant(path),
            Expr::Unary(unary) => match (&unary.op, peel(&unary.expr)) {
                // `-128_i8` is one constant, since `128_i8` does not exist.
                (UnOp::Neg(_), Expr::Lit(_)) => Ok(self.constant(expr)),
                (UnOp::Neg(_), operand) => {
                    let operand = self.value(operand)?;
                    Ok(self.builtin("neg", unary.op.span(), None, vec![operand]))
                }
                (_, operand) => self.plain("bit_not", span, [operand]),
            },
            Expr::Binary(binary) if Operator::of(&binary.op).is_none() => {
                self.short_circuit(binary)
            }
            Expr::Binary(binary) => {
                let (left, right) = (self.value(&binary.left)?, self.value(&binary.right)?);
                Ok(self.operate(&binary.op, left, right))
            }
            Expr::Cast(cast) => self.cast(cast),
            Expr::MethodCall(call) => self.method(call),
            Expr::Call(call) => self.call(call),
            Expr::Tuple(tuple) => {
                let (rust, device) = split(self.values(&tuple.elems)?);
                Ok(self.typed("make", span, quote_spanned!(span=> (#(#rust,)*)), &device))
            }
            Expr::Array(array) => {
                let (rust, device) = split(self.values(&array.elems)?);
                Ok(self.typed("make", span, quote_spanned!(span=> [#(#rust),*]), &device))
            }
            Expr::Repeat(repeat) => {
                let (Lowered { rust, device }, len) = (self.value(&repeat.expr)?, &repeat.len);
                Ok(self.typed("repeat", span, quote_spanned!(span=> [#rust; #len]), &[device]))
            }
            Expr::Struct(literal) if literal.qself.is_none() => {
                let fields = literal.fields.iter().map(|field| (field.member.clone(), &field.expr));
                self.structure(&literal.path, fields, literal.rest.as_deref())
            }
            Expr::Reference(reference) => self.borrow(reference, false),
            Expr::Closure(_) => unsupported(expr, "closures", "call a `#[device]` function"),
            Expr::Let(binding) => {
                unsupported(&binding.let_token, "`if let` and `while let`", "use `match`")
            }
            Expr::Range(_) => {
                unsupported(expr, "ranges as values", "write it in the `for` or the index")
            }
            Expr::Unsafe(block) => {
                unsupported(&block.unsafe_token, "`unsafe`", "scatter through an atomic view")
            }
            Expr::Try(attempt) => {
                unsupported(&attempt.question_token, "`?`", "fail with `assert!`")
            }
            Expr::RawAddr(_) => unsupported(expr, "raw pointers", "borrow with `&`"),
            _ => unsupported(expr, "this expression", "compute it outside, and capture the result"),
        }
    }

    pub(super) fn values<'a>(
        &mut self,
        exprs: impl IntoIterator<Item = &'a Expr>,
    ) -> Result<Vec<Lowered>> {
        exprs.into_iter().map(|expr| self.value(expr)).collect()
    }

    /// `Path { fields, ..rest }`.
    pub(super) fn structure<'a>(
        &mut self,
        path: &Path,
        fields: impl Iterator<Item = (Member, &'a Expr)>,
        rest: Option<&Expr>,
    ) -> Result<Lowered> {
        let (members, values): (Vec<_>, Vec<_>) = fields.unzip();
        let ((rust, device), span) = (split(self.values(values)?), generated(path.span()));
        let (rest, base) = split(self.values(rest)?);
        // Clippy would blame the user for `x: x`.
        let fields = members.iter().zip(rust).map(|(member, value)| match member {
            Member::Named(name) if *name == value.to_string() => value,
            _ => quote_spanned!(span=> #member: #value),
        });
        let literal = quote_spanned!(span=> #path { #(#fields,)* #(..#rest)* });
        let value = self.typed("convert", span, literal, &base);
        for (member, field) in members.iter().zip(device) {
            self.template.line(&format!("{} = {field};", field_of(&value.device, member)));
        }
        Ok(value)
    }

    /// A value that the C++ makes with `au::function<Type>(arguments)`, where rustc gives the type.
    pub(super) fn typed(
        &mut self,
        function: &str,
        span: Span,
        rust: TokenStream,
        arguments: &[String],
    ) -> Lowered {
        let probe = self.template.probe(span);
        let result = self.template.type_of(&probe);
        let device = self.temporary(&format!("au::{function}<{result}>({})", arguments.join(", ")));
        Lowered { rust: quote_spanned!(span=> #probe.of_any(#rust)), device }
    }

    /// Rust evaluates the constant, and the C++ is given its bits.
    fn constant(&mut self, constant: &impl ToTokens) -> Lowered {
        let span = generated(constant.span());
        let probe = self.template.probe(span);
        let source = Template::source();
        let bits = self.template.hole(quote_spanned!(span=> #source.constant(#probe, #constant)));
        Lowered { rust: quote_spanned!(span=> #probe.of(#constant)), device: self.temporary(&bits) }
    }

    fn named_constant(&mut self, path: &ExprPath) -> Result<Lowered> {
        if path.path.is_ident("self") {
            let hint = "capture what the kernel needs of it: `[n = self.n, &x = self.x]`";
            return unsupported(path, "`self`", hint);
        }
        let lower_case = |name: &&syn::Ident| !name.to_string().contains(char::is_uppercase);
        if let Some(name) = path.path.get_ident().filter(lower_case) {
            let message = format!(
                "`{name}` is not in the kernel's scope; capture it as `{name}`, `&{name}` or `&mut {name}`"
            );
            return Err(Error::new(name.span(), message));
        }
        // The `const` block makes rustc refuse a variable from outside the kernel.
        Ok(self.constant(&quote_spanned!(generated(path.span())=> const { #path })))
    }

    fn short_circuit(&mut self, binary: &ExprBinary) -> Result<Lowered> {
        let (left, op, device) = (self.value(&binary.left)?, &binary.op, self.template.name("t"));
        let go_on_if = if matches!(op, BinOp::And(_)) { "" } else { "!" };
        self.template.line(&format!("bool {device} = {};", left.device));
        self.template.line(&format!("if ({go_on_if}{device}) {{"));
        let right = self.branch(|this| this.flow(&binary.right, Some(&device)))?;
        self.template.line("}");
        let left = left.rust;
        Ok(Lowered { rust: quote_spanned!(generated(op.span())=> (#left #op #right)), device })
    }

    fn cast(&mut self, cast: &ExprCast) -> Result<Lowered> {
        let (span, target) = (generated(cast.span()), &cast.ty);
        let mut operand = peel(&cast.expr).clone();
        infer_literal_from_cast(&mut operand, &target.to_token_stream().to_string());
        let Lowered { rust, device } = self.value(&operand)?;
        Ok(self.typed("cast", span, quote_spanned!(span=> #rust as #target), &[device]))
    }
}

/// In `5_000_000_000 as u64` rustc types the literal from the cast, but it cannot see through a
/// probe. A suffix says the same.
fn infer_literal_from_cast(operand: &mut Expr, target: &str) {
    match operand {
        Expr::Paren(inner) => infer_literal_from_cast(&mut inner.expr, target),
        Expr::Group(inner) => infer_literal_from_cast(&mut inner.expr, target),
        Expr::Unary(inner) => infer_literal_from_cast(&mut inner.expr, target),
        Expr::Lit(literal) => match &mut literal.lit {
            Lit::Int(int) if int.suffix().is_empty() && INTEGERS.contains(&target) => {
                *int = LitInt::new(&format!("{int}_{target}"), int.span());
            }
            Lit::Float(float) if float.suffix().is_empty() && FLOATS.contains(&target) => {
                let digits = float.base10_digits().trim_end_matches('.');
                *float = LitFloat::new(&format!("{digits}{target}"), float.span());
            }
            _ => {}
        },
        _ => {}
    }
}
