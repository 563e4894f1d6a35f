//! Statements, branches and assertions.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{
    Block, Expr, ExprIf, Local, Macro, Pat, Result, Stmt, Token, parse_quote_spanned,
    punctuated::Punctuated, spanned::Spanned,
};

use super::{Lower, Lowered, Role, overwrite::Arms, peel, unsupported};
use crate::{builtins::Operator, generated};

/// Whether [`Lower::flow`] has a rule of its own for this expression.
pub(super) fn is_flow(expr: &Expr) -> bool {
    use Expr::*;
    match expr {
        Binary(binary) => Operator::of(&binary.op).is_some_and(|operator| operator.assigns),
        Assign(_) | Block(_) | ForLoop(_) | If(_) | Loop(_) | Macro(_) | Match(_) | While(_) => {
            true
        }
        _ => is_jump(expr),
    }
}

fn is_jump(expr: &Expr) -> bool {
    matches!(expr, Expr::Break(_) | Expr::Continue(_) | Expr::Return(_))
        || matches!(expr, Expr::Macro(call) if always_fails(&call.mac))
}

fn always_fails(call: &Macro) -> bool {
    call.path.is_ident("panic") || call.path.is_ident("unreachable")
}

impl Lower {
    /// Lowers an expression for its effects, and stores its value in `result` if there is one.
    pub(super) fn flow(&mut self, expr: &Expr, result: Option<&str>) -> Result<TokenStream> {
        let expr = peel(expr);
        let span = generated(expr.span());
        match expr {
            Expr::Assign(assign) => self.assign(&assign.left, None, &assign.right),
            Expr::Binary(binary) if is_flow(expr) => {
                self.assign(&binary.left, Some(&binary.op), &binary.right)
            }
            Expr::Block(block) if block.label.is_none() => {
                self.template.line("{");
                let rust = self.block(&block.block, result)?;
                self.template.line("}");
                Ok(rust)
            }
            Expr::If(branch) => self.if_else(branch, result),
            Expr::Match(each) => self.match_arms(each, result),
            Expr::Block(_)
            | Expr::ForLoop(_)
            | Expr::While(_)
            | Expr::Loop(_)
            | Expr::Break(_)
            | Expr::Continue(_) => self.repetition(expr, result),
            Expr::Return(jump) => {
                let value = jump.expr.as_ref().map(|value| self.flow(value, Some("result")));
                let value = value.transpose()?;
                self.template.line("return result;");
                self.may_have_returned = true;
                self.overwrites.note_return();
                Ok(quote_spanned!(span=> return #value))
            }
            Expr::Macro(call) => self.assertion(&call.mac),
            _ => {
                let value = self.value(expr)?;
                if let Some(result) = result {
                    self.template.line(&format!("{result} = {};", value.device));
                }
                Ok(value.rust)
            }
        }
    }

    pub(super) fn block(&mut self, block: &Block, result: Option<&str>) -> Result<TokenStream> {
        let in_scope = self.variables.len();
        let mut rust = TokenStream::new();
        for (position, statement) in block.stmts.iter().enumerate() {
            let is_last = position + 1 == block.stmts.len();
            rust.extend(match statement {
                Stmt::Local(local) => self.local(local)?,
                Stmt::Expr(tail, None) if is_last => self.flow(tail, result)?,
                Stmt::Expr(expr, _) => {
                    let effect = self.flow(expr, None)?;
                    quote!(#effect;)
                }
                Stmt::Macro(call) => {
                    let effect = self.assertion(&call.mac)?;
                    quote!(#effect;)
                }
                Stmt::Item(item) => return unsupported(item, "items", "declare it outside"),
            });
        }
        self.variables.truncate(in_scope);
        Ok(quote_spanned!(generated(block.span())=> { #rust }))
    }

    fn local(&mut self, local: &Local) -> Result<TokenStream> {
        let (pattern, span) = (&local.pat, generated(local.span()));
        let (untyped, of) = match pattern {
            Pat::Type(typed) => (&*typed.pat, Some(&*typed.ty)),
            _ => (pattern, None),
        };
        let Some(init) = &local.init else {
            let Pat::Ident(name) = untyped else {
                return unsupported(
                    pattern,
                    "this pattern with no value",
                    "declare each name by itself",
                );
            };
            let (name, probe, runtime) =
                (&name.ident, self.template.probe(span), self.runtime.path(span));
            let of = self.template.type_of(&probe);
            self.bind_name(name, &format!("{of}{{}}"), Role::Local);
            return Ok(quote_spanned! {span=>
                let #pattern;
                if false {
                    #name = #runtime::any_value();
                    #probe.of_any(#name);
                    ::core::unreachable!();
                }
            });
        };
        if let Some((keyword, _)) = &init.diverge {
            return unsupported(keyword, "`let ... else`", "use `match`");
        }
        let mut value = match peel(&init.expr) {
            Expr::Reference(reference) => self.borrow(reference, true)?,
            other => self.value(other)?,
        };
        let Some(of) = of else {
            self.bind(pattern, &value.device, Role::Local)?;
            let value = value.rust;
            return Ok(quote_spanned!(span=> let #pattern = #value;));
        };
        // An annotation may coerce a reference, which the device must do too.
        let declared = std::mem::replace(&mut value.rust, quote_spanned!(span=> declared));
        let Lowered { rust, device } = self.typed("convert", span, value.rust, &[value.device]);
        self.bind(untyped, &device, Role::Local)?;
        Ok(quote_spanned!(span=> let declared: #of = #declared; let #untyped = #rust;))
    }

    fn if_else(&mut self, branch: &ExprIf, result: Option<&str>) -> Result<TokenStream> {
        let condition = self.value(&branch.cond)?;
        self.template.line(&format!("if ({}) {{", condition.device));
        let mut arms = Arms::default();
        let then = self.arm(&mut arms, |this| this.block(&branch.then_branch, result))?;
        let otherwise = self.arm(&mut arms, |this| {
            let Some((keyword, otherwise)) = &branch.else_branch else { return Ok(None) };
            this.template.line("} else {");
            let otherwise = this.flow(otherwise, result)?;
            Ok(Some(quote!(#keyword #otherwise)))
        })?;
        self.join(arms);
        self.template.line("}");
        let condition = condition.rust;
        Ok(quote_spanned!(generated(branch.span())=> if #condition #then #otherwise))
    }

    /// Lowers one of the macros that can fail. A fault carries its line in place of the message.
    fn assertion(&mut self, call: &Macro) -> Result<TokenStream> {
        let (at, span) = (call.path.span(), generated(call.path.span()));
        let (runtime, site) = (self.runtime.path(span), self.runtime.site(at));
        let name = call.path.get_ident().map(ToString::to_string).unwrap_or_default();
        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
        let arguments: Vec<_> = arguments.into_iter().flatten().collect();
        let (condition, message): (Expr, _) =
            match (name.trim_start_matches("debug_"), &arguments[..]) {
                (_, message) if always_fails(call) => (parse_quote_spanned!(span=> false), message),
                ("assert", [holds, message @ ..]) => (holds.clone(), message),
                ("assert_eq", [a, b, message @ ..]) => {
                    (parse_quote_spanned!(span=> (#a) == (#b)), message)
                }
                ("assert_ne", [a, b, message @ ..]) => {
                    (parse_quote_spanned!(span=> (#a) != (#b)), message)
                }
                _ => {
                    let hint = "they have the `assert!` family, `panic!` and `unreachable!`; \
                            for code of your own, write a `#[device]` function";
                    return unsupported(&call.path, "this macro", hint);
                }
            };
        if let Some(argument) = message.get(1) {
            return unsupported(argument, "formatted messages", "a fault gives its file and line");
        }
        let condition = match name.starts_with("debug_") {
            true => {
                parse_quote_spanned!(span=> const { !::core::cfg!(debug_assertions) } || (#condition))
            }
            false => condition,
        };
        let condition = self.value(&condition)?;
        self.check("check_assertion", at, &condition.device);
        let condition = condition.rust;
        Ok(match always_fails(call) {
            true => quote_spanned!(span=> { #condition; #runtime::ops::fail(#site) }),
            false => quote_spanned!(span=> #runtime::ops::assert(#condition, #site)),
        })
    }
}
