//! Loops, labelled blocks, and the jumps out of them.

use std::mem;

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{
    Block, Error, Expr, ExprForLoop, Label, Lifetime, RangeLimits, Result, spanned::Spanned,
};

use super::{Lower, Lowered, Role, bare_name, deferred::SETTLE, peel, unsupported};
use crate::generated;

/// The head of a loop that may never end.
const UNBOUNDED: &str = "for (;; au::progress()) {";

pub(super) struct Loop {
    label: Option<Lifetime>,
    /// The stem of its C++ labels.
    name: String,
    /// Where `break value` stores.
    result: Option<String>,
    /// The jumps that inner loops make to it.
    jumps: Vec<&'static str>,
    /// The slices that are read at its counter, each after the name of a flag for `au::check_ahead`.
    pub(super) slices: Vec<(String, String)>,
}

impl Lower {
    /// Lowers a loop, a labelled block, `break` or `continue`.
    pub(super) fn repetition(&mut self, expr: &Expr, result: Option<&str>) -> Result<TokenStream> {
        let span = generated(expr.span());
        match expr {
            Expr::ForLoop(each) => self.for_loop(each),
            Expr::While(repeat) => {
                let label = &repeat.label;
                self.repeat(label, UNBOUNDED, None, |this| {
                    let Lowered { rust: condition, device } = this.value(&repeat.cond)?;
                    this.template.line(&format!("if (!{device}) break;"));
                    let body = this.block(&repeat.body, None)?;
                    Ok(quote_spanned!(span=> #label while #condition #body))
                })
            }
            Expr::Loop(syn::ExprLoop { label, body, .. }) => {
                let body = self.repeat(label, UNBOUNDED, result, |this| this.block(body, None))?;
                Ok(quote_spanned!(span=> #label loop #body))
            }
            Expr::Block(syn::ExprBlock { label, block, .. }) => {
                let body =
                    self.repeat(label, "for (;;) {", result, |this| this.once(block, result))?;
                Ok(quote_spanned!(span=> #label #body))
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
            _ => unreachable!("`flow` passes only these"),
        }
    }

    fn once(&mut self, block: &Block, result: Option<&str>) -> Result<TokenStream> {
        let body = self.block(block, result)?;
        self.template.line("break;");
        Ok(body)
    }

    fn for_loop(&mut self, each: &ExprForLoop) -> Result<TokenStream> {
        let (k, span) = (self.template.name("k"), generated(each.expr.span()));
        let (rust, head, item, counts) = match peel(&each.expr) {
            // The commonest loop has the form that compilers unroll.
            Expr::Range(syn::ExprRange {
                start: Some(start),
                end: Some(end),
                limits: RangeLimits::HalfOpen(_),
                ..
            }) => {
                let (start, end, runtime) =
                    (self.value(start)?, self.value(end)?, self.runtime.path(span));
                let head =
                    format!("for (auto {k} = {}; {k} < {}; ++{k}) {{", start.device, end.device);
                let counts = format!("au::range({}, {})", start.device, end.device);
                let (start, end) = (start.rust, end.rust);
                (quote_spanned!(span=> #runtime::ops::range(#start, #end)), head, k, Some(counts))
            }
            other => {
                let (Lowered { rust, device }, items) = self.steps(other)?;
                let head = format!("for (auto {k} = {device}; !{k}.is_over; {k}.advance()) {{");
                let item = |items| format!("au::part({items}, au::through({items})[{k}.get()])");
                let counts = items.is_none().then_some(device);
                (rust, head, items.map_or(format!("{k}.get()"), item), counts)
            }
        };
        let (label, pattern) = (&each.label, &each.pat);
        let (depth, before, mut slices) = (self.loops.len(), self.template.position(), Vec::new());
        let body = self.repeat(label, &head, None, |this| {
            this.bind(
                pattern,
                &item,
                if counts.is_some() { Role::Counter(depth) } else { Role::Local },
            )?;
            this.block(&each.body, None)
                .inspect(|_| slices = mem::take(&mut this.loops[depth].slices))
        })?;
        let is_open = !self.has_constant_ends(&each.expr);
        self.has_open_loop |= is_open;
        // A failed read could make the loop very long. And `check_ahead`, which goes before this, counts on it.
        if is_open || !slices.is_empty() {
            self.template.insert(before, SETTLE);
        }
        for ((flag, slice), counts) in slices.iter().zip(counts.iter().cycle()) {
            self.template.insert(
                before,
                &format!("const bool {flag} = au::check_ahead(fault, {slice}, {counts});"),
            );
        }
        Ok(quote_spanned!(span=> #label for #pattern in #rust #body))
    }

    fn has_constant_ends(&self, iterator: &Expr) -> bool {
        let is_constant = |end: &Option<Box<Expr>>| {
            let end = end.as_deref().map(peel);
            end.is_some_and(|end| {
                matches!(end, Expr::Lit(_))
                    || bare_name(end).is_some() && self.variable(end).is_none()
            })
        };
        matches!(peel(iterator), Expr::Range(range) if is_constant(&range.start) && is_constant(&range.end))
    }

    /// Lowers an iterator to `au::Steps`, and to the array that they index if there is one.
    fn steps(&mut self, iterator: &Expr) -> Result<(Lowered, Option<String>)> {
        let span = generated(iterator.span());
        let runtime = self.runtime.path(span);
        match peel(iterator) {
            Expr::Range(range) => {
                let Some((start, end)) = range.start.as_deref().zip(range.end.as_deref()) else {
                    return unsupported(
                        range,
                        "open ranges in loops",
                        "give both ends, or use `loop`",
                    );
                };
                let closed = matches!(range.limits, RangeLimits::Closed(_));
                Ok((
                    self.plain(
                        if closed { "range_inclusive" } else { "range" },
                        span,
                        [start, end],
                    )?,
                    None,
                ))
            }
            Expr::MethodCall(call) if call.method == "rev" && call.args.is_empty() => {
                let (steps, items) = self.steps(&call.receiver)?;
                Ok((self.apply("rev", span, vec![steps]), items))
            }
            Expr::MethodCall(call) if call.method == "step_by" && call.args.len() == 1 => {
                let ((steps, items), step) =
                    (self.steps(&call.receiver)?, self.value(&call.args[0])?);
                self.check("check_argument", call.method.span(), &format!("{} != 0", step.device));
                let device =
                    self.temporary(&format!("au::step_by({}, {})", steps.device, step.device));
                let (steps, step, site) =
                    (steps.rust, step.rust, self.runtime.site(call.method.span()));
                Ok((
                    Lowered {
                        rust: quote_spanned!(span=> #runtime::ops::step_by(#steps, #step, #site)),
                        device,
                    },
                    items,
                ))
            }
            items => {
                let Lowered { rust, device: items } = self.value(items)?;
                let device = self
                    .temporary(&format!("au::range(au::usize(0), au::len(au::through({items})))"));
                Ok((
                    Lowered { rust: quote_spanned!(span=> #runtime::ops::items(#rust)), device },
                    Some(items),
                ))
            }
        }
    }

    /// Lowers a loop whose every turn runs `turn`.
    fn repeat(
        &mut self,
        label: &Option<Label>,
        head: &str,
        result: Option<&str>,
        turn: impl FnOnce(&mut Self) -> Result<TokenStream>,
    ) -> Result<TokenStream> {
        let (label, name) = (label.as_ref().map(|l| l.name.clone()), self.template.name("loop"));
        if label.is_some() && self.loops.iter().any(|outer| outer.label == label) {
            return unsupported(&label, "a label that hides another", "rename it");
        }
        self.loops.push(Loop {
            label,
            name,
            result: result.map(Into::into),
            jumps: Vec::new(),
            slices: Vec::new(),
        });
        self.template.line(head);
        if head == UNBOUNDED {
            self.has_open_loop = true;
            self.settle();
        }
        // The inner braces keep a `goto` from passing any declaration.
        self.template.line("{");
        let lowered = self.branch(turn)?;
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
}
