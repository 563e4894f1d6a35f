//! Statements, branches and loops.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{
    Block, Error, Expr, ExprForLoop, ExprIf, Label, Lifetime, Local, Macro, RangeLimits, Result,
    Stmt, spanned::Spanned,
};

use super::{Lower, Role, peel, unsupported};
use crate::{builtins::Operator, generated};

pub(super) struct Loop {
    label: Option<Lifetime>,
    /// The stem of its C++ labels.
    name: String,
    /// Where `break value` stores.
    result: Option<String>,
    /// The jumps that inner loops make to it.
    jumps: Vec<&'static str>,
}

/// Whether [`Lower::flow`] has a rule of its own for this expression.
pub(super) fn is_flow(expr: &Expr) -> bool {
    use Expr::*;
    match expr {
        Binary(binary) => Operator::of(&binary.op).is_some_and(|operator| operator.assigns),
        Assign(_) | Block(_) | ForLoop(_) | If(_) | Loop(_) | Macro(_) | While(_) => true,
        _ => is_jump(expr),
    }
}

pub(super) fn is_jump(expr: &Expr) -> bool {
    matches!(expr, Expr::Break(_) | Expr::Continue(_) | Expr::Return(_))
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
            Expr::Block(block) if block.label.is_some() => {
                unsupported(&block.label, "labelled blocks", "use a labelled `loop`")
            }
            Expr::Block(block) => {
                self.template.line("{");
                let rust = self.block(&block.block, result)?;
                self.template.line("}");
                Ok(rust)
            }
            Expr::If(branch) => self.if_else(branch, result),
            Expr::ForLoop(each) => self.for_loop(each),
            Expr::While(repeat) => {
                let (label, body) = (&repeat.label, &repeat.body);
                let (condition, body) = self.repeat(label, "for (;;) {", None, body, |this| {
                    let condition = this.value(&repeat.cond)?;
                    this.template.line(&format!("if (!{}) break;", condition.device));
                    Ok(condition.rust)
                })?;
                Ok(quote_spanned!(span=> #label while #condition #body))
            }
            Expr::Loop(repeat) => {
                let label = &repeat.label;
                let ((), body) =
                    self.repeat(label, "for (;;) {", result, &repeat.body, |_| Ok(()))?;
                Ok(quote_spanned!(span=> #label loop #body))
            }
            Expr::Break(jump) => {
                let (label, target) = (&jump.label, self.target(&jump.label, expr)?);
                let result = self.loops[target].result.clone();
                let value = jump.expr.as_ref().map(|value| self.flow(value, result.as_deref()));
                let value = value.transpose()?;
                self.jump("break", target);
                Ok(quote_spanned!(span=> break #label #value))
            }
            Expr::Continue(jump) => {
                self.jump("continue", self.target(&jump.label, expr)?);
                Ok(quote!(#jump))
            }
            Expr::Return(jump) => {
                let value = jump.expr.as_ref().map(|value| self.flow(value, Some("result")));
                let value = value.transpose()?;
                self.template.line("return result;");
                self.may_have_returned = true;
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

    fn block(&mut self, block: &Block, result: Option<&str>) -> Result<TokenStream> {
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
        let Some(init) = local.init.as_ref().filter(|init| init.diverge.is_none()) else {
            return unsupported(local, "this form of `let`", "write `let pattern = value;`");
        };
        if let Some(attribute) = local.attrs.first() {
            return unsupported(attribute, "attributes", "put it on the enclosing item");
        }
        let value = self.value(&init.expr)?;
        self.bind(&local.pat, &value.device, Role::Local)?;
        let (pattern, value) = (&local.pat, value.rust);
        Ok(quote_spanned!(generated(local.span())=> let #pattern = #value;))
    }

    fn if_else(&mut self, branch: &ExprIf, result: Option<&str>) -> Result<TokenStream> {
        let condition = self.value(&branch.cond)?;
        self.template.line(&format!("if ({}) {{", condition.device));
        let (then, otherwise) = self.branch(|this| {
            let then = this.block(&branch.then_branch, result)?;
            let Some((keyword, otherwise)) = &branch.else_branch else { return Ok((then, None)) };
            this.template.line("} else {");
            let otherwise = this.flow(otherwise, result)?;
            Ok((then, Some(quote!(#keyword #otherwise))))
        })?;
        self.template.line("}");
        let condition = condition.rust;
        Ok(quote_spanned!(generated(branch.span())=> if #condition #then #otherwise))
    }

    fn for_loop(&mut self, each: &ExprForLoop) -> Result<TokenStream> {
        let bounds = match peel(&each.expr) {
            Expr::Range(range) if matches!(range.limits, RangeLimits::HalfOpen(_)) => {
                range.start.as_ref().zip(range.end.as_ref())
            }
            _ => None,
        };
        let Some((start, end)) = bounds else {
            return unsupported(
                &each.expr,
                "this iterator",
                "loop over `start..end`, or use `while`",
            );
        };
        let (start, end) = (self.value(start)?, self.value(end)?);
        let k = self.template.name("k");
        let head = format!("for (auto {k} = {}; {k} < {}; ++{k}) {{", start.device, end.device);
        let (label, pattern) = (&each.label, &each.pat);
        let ((), body) = self
            .repeat(label, &head, None, &each.body, |this| this.bind(pattern, &k, Role::Local))?;

        let span = generated(each.expr.span());
        let (runtime, start, end) = (self.runtime.path(span), start.rust, end.rust);
        Ok(quote_spanned!(span=> #label for #pattern in #runtime::ops::range(#start, #end) #body))
    }

    /// Lowers a loop whose every turn runs `prologue` and then `body`.
    fn repeat<T>(
        &mut self,
        label: &Option<Label>,
        head: &str,
        result: Option<&str>,
        body: &Block,
        prologue: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, TokenStream)> {
        let (label, name) = (label.as_ref().map(|l| l.name.clone()), self.template.name("loop"));
        self.loops.push(Loop { label, name, result: result.map(Into::into), jumps: Vec::new() });
        self.template.line(head);
        // The inner braces keep a `goto` from passing any declaration.
        self.template.line("{");
        let lowered = self.branch(|this| Ok((prologue(this)?, this.block(body, None)?)))?;
        let Loop { name, jumps, .. } = self.loops.pop().expect("pushed above");
        for jump in ["continue", "break"] {
            self.template.line("}");
            if jumps.contains(&jump) {
                self.template.line(&format!("{name}_{jump}:;"));
            }
        }
        Ok(lowered)
    }

    /// The position of the loop that a `break` or `continue` refers to.
    fn target(&self, label: &Option<Lifetime>, jump: &Expr) -> Result<usize> {
        let found = self.loops.iter().rposition(|each| label.is_none() || each.label == *label);
        found.ok_or_else(|| Error::new_spanned(jump, "no such loop; `return` leaves the kernel"))
    }

    fn jump(&mut self, jump: &'static str, target: usize) {
        if target + 1 == self.loops.len() {
            return self.template.line(&format!("{jump};"));
        }
        self.loops[target].jumps.push(jump);
        self.template.line(&format!("goto {}_{jump};", self.loops[target].name));
    }

    fn assertion(&mut self, call: &Macro) -> Result<TokenStream> {
        let Some(condition) = call.parse_body().ok().filter(|_| call.path.is_ident("assert"))
        else {
            return unsupported(call, "this macro", "the only one is `assert!(condition)`");
        };
        let condition = self.value(&condition)?;
        let at = call.path.span();
        self.check("check_assertion", at, &condition.device);
        let (runtime, site) = (self.runtime.path(generated(at)), self.runtime.site(at));
        let condition = condition.rust;
        Ok(quote_spanned!(generated(at)=> #runtime::ops::assert(#condition, #site)))
    }
}
