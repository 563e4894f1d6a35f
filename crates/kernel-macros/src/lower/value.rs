//! Expressions that compute a value.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::{
    BinOp, Error, Expr, ExprBinary, ExprCall, ExprCast, ExprMethodCall, ExprPath, Lit, LitFloat,
    LitInt, PathArguments, Result, UnOp, spanned::Spanned,
};

use super::{
    Lower, Lowered,
    flow::{is_flow, is_jump},
    peel, unsupported,
};
use crate::{
    builtins::{CONSTRUCTORS, METHODS, Operator},
    generated,
    template::Template,
};

const INTEGERS: [&str; 10] =
    ["u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "isize"];
const FLOATS: [&str; 2] = ["f32", "f64"];

impl Lower {
    /// Lowers an expression. Its C++ keeps its value, whatever is assigned afterwards.
    pub(super) fn value(&mut self, expr: &Expr) -> Result<Lowered> {
        let expr = peel(expr);
        let span = generated(expr.span());
        if self.is_place(expr) {
            let Lowered { rust, device } = self.place(expr)?;
            return Ok(Lowered { rust, device: self.temporary(&device) });
        }
        if is_jump(expr) {
            let jump = self.flow(expr, None)?;
            return Ok(Lowered {
                rust: quote_spanned!(span=> (#jump)),
                device: "au::Never{}".into(),
            });
        }
        if is_flow(expr) {
            let (probe, device) = (self.template.probe(span), self.template.name("t"));
            let result = self.template.type_of(&probe);
            self.template.line(&format!("{result} {device}{{}};"));
            let rust = self.flow(expr, Some(&device))?;
            return Ok(Lowered { rust: quote_spanned!(span=> #probe.of(#rust)), device });
        }
        match expr {
            Expr::Lit(_) => Ok(self.constant(expr)),
            Expr::Path(path) => self.named_constant(path),
            Expr::Unary(unary) => match (&unary.op, peel(&unary.expr)) {
                // `-128_i8` is one constant, since `128_i8` does not exist.
                (UnOp::Neg(_), Expr::Lit(_)) => Ok(self.constant(expr)),
                (UnOp::Neg(_), operand) => self.builtin("neg", span, [operand]),
                (UnOp::Not(_), operand) => self.builtin("bit_not", span, [operand]),
                _ => unsupported(&unary.op, "references", "index the array: `x[i]`"),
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
                let (rust, device) = self.values(&tuple.elems)?;
                Ok(self.typed("make", span, quote_spanned!(span=> (#(#rust,)*)), &device))
            }
            Expr::Array(array) => {
                let (rust, device) = self.values(&array.elems)?;
                Ok(self.typed("make", span, quote_spanned!(span=> [#(#rust),*]), &device))
            }
            Expr::Repeat(repeat) => {
                let (Lowered { rust, device }, len) = (self.value(&repeat.expr)?, &repeat.len);
                Ok(self.typed("repeat", span, quote_spanned!(span=> [#rust; #len]), &[device]))
            }
            Expr::Match(each) => unsupported(&each.match_token, "`match`", "use `if` and `else`"),
            Expr::Reference(_) => {
                unsupported(expr, "references", "pass the value or capture itself")
            }
            Expr::Closure(_) => unsupported(expr, "closures", "call a `#[device]` function"),
            Expr::Struct(_) => unsupported(expr, "structs", "use a tuple or `[T; N]`"),
            _ => unsupported(expr, "this expression", "see the kernel language in the manual"),
        }
    }

    fn values<'a>(
        &mut self,
        exprs: impl IntoIterator<Item = &'a Expr>,
    ) -> Result<(Vec<TokenStream>, Vec<String>)> {
        exprs.into_iter().map(|expr| self.value(expr).map(|v| (v.rust, v.device))).collect()
    }

    /// A value that the C++ makes with `au::function<Type>(arguments)`, where rustc gives the type.
    fn typed(
        &mut self,
        function: &str,
        span: Span,
        rust: TokenStream,
        arguments: &[String],
    ) -> Lowered {
        let probe = self.template.probe(span);
        let result = self.template.type_of(&probe);
        let device = self.temporary(&format!("au::{function}<{result}>({})", arguments.join(", ")));
        Lowered { rust: quote_spanned!(span=> #probe.of(#rust)), device }
    }

    /// Rust evaluates the constant, and the C++ is given its bits.
    fn constant(&mut self, constant: &impl ToTokens) -> Lowered {
        let span = generated(constant.span());
        let probe = self.template.probe(span);
        let device = self.template.hole(quote_spanned!(span=> #probe.device_constant(#constant)));
        Lowered { rust: quote_spanned!(span=> #probe.of(#constant)), device }
    }

    fn named_constant(&mut self, path: &ExprPath) -> Result<Lowered> {
        let lower_case = |name: &&Ident| !name.to_string().contains(char::is_uppercase);
        if let Some(name) = path.path.get_ident().filter(lower_case) {
            let message = format!(
                "`{name}` is not in the kernel's scope; capture it as `{name}`, `&{name}` or `&mut {name}`"
            );
            return Err(Error::new(name.span(), message));
        }
        // The `const` block makes rustc refuse a variable from outside the kernel.
        Ok(self.constant(&quote_spanned!(generated(path.span())=> const { #path })))
    }

    fn builtin<'a>(
        &mut self,
        name: &str,
        span: Span,
        arguments: impl IntoIterator<Item = &'a Expr>,
    ) -> Result<Lowered> {
        let (rust, device) = self.values(arguments)?;
        Ok(self.apply(name, span, &rust, &device))
    }

    /// Calls a function that both `ops` and the prelude have. In each, the types of the arguments
    /// must match exactly, and decide the type of the result.
    fn apply(
        &mut self,
        name: &str,
        span: Span,
        rust: &[TokenStream],
        device: &[String],
    ) -> Lowered {
        let (runtime, function) = (self.runtime.path(span), Ident::new(name, span));
        Lowered {
            rust: quote_spanned!(span=> #runtime::ops::#function(#(#rust),*)),
            device: self.temporary(&format!("au::{name}({})", device.join(", "))),
        }
    }

    pub(super) fn operate(&mut self, op: &BinOp, left: Lowered, right: Lowered) -> Lowered {
        let operator = Operator::of(op).expect("`&&` and `||` are lowered as branches");
        let (mut rust, device) = (vec![left.rust, right.rust], [left.device, right.device]);
        if operator.divides() {
            self.check("check_division", op.span(), &device.join(", "));
            rust.push(self.runtime.site(op.span()));
        }
        self.apply(operator.name, generated(op.span()), &rust, &device)
    }

    fn short_circuit(&mut self, binary: &ExprBinary) -> Result<Lowered> {
        let (left, op, device) = (self.value(&binary.left)?, &binary.op, self.template.name("t"));
        let go_on_if = if matches!(op, BinOp::And(_)) { "" } else { "!" };
        self.template.line(&format!("bool {device} = {};", left.device));
        self.template.line(&format!("if ({go_on_if}{device}) {{"));
        let right = self.branch(|this| this.value(&binary.right))?;
        self.template.line(&format!("{device} = {};", right.device));
        self.template.line("}");
        let (left, right) = (left.rust, right.rust);
        Ok(Lowered { rust: quote_spanned!(generated(op.span())=> (#left #op #right)), device })
    }

    fn cast(&mut self, cast: &ExprCast) -> Result<Lowered> {
        let (span, target) = (generated(cast.span()), &cast.ty);
        let mut operand = peel(&cast.expr).clone();
        infer_literal_from_cast(&mut operand, &target.to_token_stream().to_string());
        let Lowered { rust, device } = self.value(&operand)?;
        Ok(self.typed("cast", span, quote_spanned!(span=> #rust as #target), &[device]))
    }

    fn method(&mut self, call: &ExprMethodCall) -> Result<Lowered> {
        let (name, span) = (call.method.to_string(), generated(call.method.span()));
        let arguments = [&*call.receiver].into_iter().chain(&call.args);
        if name == "as_" && call.turbofish.is_none() {
            let ((rust, device), runtime) = (self.values(arguments)?, self.runtime.path(span));
            let rust = quote_spanned!(span=> #runtime::ops::as_(#(#rust),*));
            return Ok(self.typed("cast", span, rust, &device));
        }
        if !METHODS.contains(&name.as_str()) || call.turbofish.is_some() {
            let hint = "see the list in the manual, or write a `#[device]` function";
            return unsupported(&call.method, &format!("the method `{name}`"), hint);
        }
        self.builtin(&name, span, arguments)
    }

    fn call(&mut self, call: &ExprCall) -> Result<Lowered> {
        let span = generated(call.func.span());
        let path = match peel(&call.func) {
            Expr::Path(path) if path.qself.is_none() && !self.is_place(&call.func) => &path.path,
            other => return unsupported(other, "this call", "name a `#[device]` function"),
        };
        let (rust, device) = self.values(&call.args)?;

        let segments: Vec<_> = path.segments.iter().collect();
        if let [parents @ .., owner, function] = &segments[..]
            && is_type_name(&owner.ident.to_string())
        {
            let name = function.ident.to_string();
            if !CONSTRUCTORS.contains(&name.as_str()) {
                let hint = format!("the only ones are `{}`", CONSTRUCTORS.join("`, `"));
                return unsupported(path, "this associated function", &hint);
            }
            let (runtime, root) = (self.runtime.path(span), &path.leading_colon);
            let function = Ident::new(&name, span);
            let rust = quote_spanned! {span=>
                #runtime::ops::#function::<#root #(#parents::)* #owner>(#(#rust),*)
            };
            return Ok(self.typed(&name, span, rust, &device));
        }

        let result = self.template.probe(span);
        let probes: Vec<_> = call.args.iter().map(|arg| self.template.probe(arg.span())).collect();
        let (mut owner, source, runtime) =
            (path.clone(), Template::source(), self.runtime.path(span));
        let last = owner.segments.last_mut().expect("a path has a segment");
        let turbofish = std::mem::replace(&mut last.arguments, PathArguments::None);
        let function = self.template.hole(quote_spanned! {span=>
            #runtime::Function::name(#owner::__source #turbofish(#source, (#(#probes,)*), #result))
        });
        let arguments: String = device.iter().map(|argument| format!(", {argument}")).collect();
        let device = self.temporary(&format!("{function}(fault{arguments})"));
        self.template.line("if (fault.kind) return {};");
        Ok(Lowered {
            rust: quote_spanned!(span=> #result.of(#path(#(#probes.of(#rust)),*))),
            device,
        })
    }
}

fn is_type_name(name: &str) -> bool {
    name.starts_with(char::is_uppercase) || INTEGERS.contains(&name) || FLOATS.contains(&name)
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
