//! Patterns, and `match`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Expr, ExprMatch, Lit, Pat, RangeLimits, Result, UnOp, spanned::Spanned};

use super::{Lower, Role, overwrite::Arms, peel, place::field_of, unsupported};
use crate::{generated, names, template::Template};

/// What a pattern asks of a value, and the names that it gives to its parts.
#[derive(Default)]
struct Parts<'a> {
    tests: Vec<String>,
    bindings: Vec<(&'a syn::PatIdent, String)>,
}

impl Lower {
    /// Declares the names in a pattern that always matches. A whole that is only named gets `role`.
    pub(crate) fn bind(&mut self, pattern: &Pat, value: &str, role: Role) -> Result<()> {
        let mut parts = Parts::default();
        self.take_apart(pattern, value, false, &mut parts)?;
        for (name, part) in parts.bindings {
            let role = if part == value && name.mutability.is_none() { role } else { Role::Local };
            self.bind_name(&name.ident, &part, role);
        }
        Ok(())
    }

    pub(super) fn bind_name(&mut self, name: &syn::Ident, value: &str, role: Role) {
        let variable = format!("{}_{}", self.template.name("v"), names::readable(name));
        self.template.line(&format!("auto {variable} = {value};"));
        self.declare(name, variable, role);
    }

    fn take_apart<'a>(
        &mut self,
        pattern: &'a Pat,
        value: &str,
        may_fail: bool,
        parts: &mut Parts<'a>,
    ) -> Result<()> {
        let whole = format!("au::through({value})");
        let inner = |this: &mut Self, parts: &mut Parts<'a>, pattern, place: String| {
            let part =
                if takes_by_value(pattern) { place } else { format!("au::part({value}, {place})") };
            this.take_apart(pattern, &part, may_fail, parts)
        };
        match pattern {
            Pat::Ident(name)
                if may_fail && name.subpat.is_none() && names::is_capitalised(&name.ident) =>
            {
                let constant = &name.ident;
                parts.tests.push(self.compare("eq", &whole, &syn::parse_quote!(#constant))?);
            }
            Pat::Ident(name) if name.by_ref.is_none() => {
                parts.bindings.push((name, value.into()));
                if let Some((_, pattern)) = &name.subpat {
                    self.take_apart(pattern, value, may_fail, parts)?;
                }
            }
            Pat::Tuple(syn::PatTuple { elems, .. })
            | Pat::TupleStruct(syn::PatTupleStruct { elems, .. }) => {
                for (position, field) in elems.iter().enumerate() {
                    inner(self, parts, field, field_of(&whole, &position.into()))?;
                }
            }
            Pat::Struct(fields) => {
                for field in &fields.fields {
                    inner(self, parts, &field.pat, field_of(&whole, &field.member))?;
                }
            }
            Pat::Slice(array) => {
                // A part is tested only once it is known to be there.
                parts.tests.push(format!("au::len({whole}) == {}", array.elems.len()));
                for (position, item) in array.elems.iter().enumerate() {
                    inner(self, parts, item, format!("{whole}[{position}]"))?;
                }
            }
            Pat::Reference(inner) => {
                self.take_apart(&inner.pat, &format!("au::deref({value})"), may_fail, parts)?
            }
            Pat::Or(or) => {
                let mut choices = Vec::new();
                for case in &or.cases {
                    let mut choice = Parts::default();
                    self.take_apart(case, value, may_fail, &mut choice)?;
                    if let Some((name, _)) = choice.bindings.first() {
                        return unsupported(
                            name,
                            "names inside `|`",
                            "write `name @ (a | b)`, or two arms",
                        );
                    }
                    choices.push(all(&choice.tests));
                }
                parts.tests.push(format!("({})", choices.join(" || ")));
            }
            Pat::Lit(literal) => {
                parts.tests.push(self.compare("eq", &whole, &Expr::Lit(literal.clone()))?)
            }
            Pat::Path(path) => {
                parts.tests.push(self.compare("eq", &whole, &Expr::Path(path.clone()))?)
            }
            Pat::Range(range) => {
                let below =
                    if matches!(range.limits, RangeLimits::Closed(_)) { "le" } else { "lt" };
                for (test, bound) in [("ge", &range.start), (below, &range.end)] {
                    parts.tests.extend(
                        bound
                            .as_ref()
                            .map(|bound| self.compare(test, &whole, bound))
                            .transpose()?,
                    );
                }
            }
            Pat::Type(typed) => self.take_apart(&typed.pat, value, may_fail, parts)?,
            Pat::Paren(inner) => self.take_apart(&inner.pat, value, may_fail, parts)?,
            Pat::Wild(_) => {}
            Pat::Rest(_) => {
                return unsupported(pattern, "`..` in this pattern", "write `_` for each part");
            }
            _ => return unsupported(pattern, "this pattern", "bind by value, and borrow with `&`"),
        }
        Ok(())
    }

    /// Compares a place with a pattern's literal or constant.
    fn compare(&mut self, test: &str, place: &str, with: &Expr) -> Result<String> {
        let (sign, magnitude) = match peel(with) {
            Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => ("-", peel(&unary.expr)),
            other => ("", other),
        };
        let literal = match magnitude {
            Expr::Lit(syn::ExprLit { lit: Lit::Int(int), .. })
                if !int.suffix().starts_with('f') =>
            {
                let digits = int.base10_digits();
                let magnitude: u128 = digits.trim_start_matches('-').parse().unwrap_or(0);
                let sign = if digits.starts_with('-') { "-" } else { sign };
                format!("{sign}au::join({}ull, {}ull)", magnitude >> 64, magnitude as u64)
            }
            Expr::Lit(syn::ExprLit { lit: Lit::Int(int), .. }) => {
                both_widths(sign, int.base10_digits())
            }
            Expr::Lit(syn::ExprLit { lit: Lit::Float(float), .. }) => {
                both_widths(sign, float.base10_digits())
            }
            constant => {
                let (span, source) = (generated(constant.span()), Template::source());
                let runtime = self.runtime.path(span);
                self.template.hole(quote_spanned! {span=>
                    #source.constant(#runtime::Probe::new(), #runtime::ops::comparable(const { #constant }))
                })
            }
        };
        Ok(format!("au::{test}({place}, au::like({place}, {literal}))"))
    }

    pub(super) fn match_arms(
        &mut self,
        each: &ExprMatch,
        result: Option<&str>,
    ) -> Result<TokenStream> {
        let (value, end) = (self.value(&each.expr)?, self.template.name("matched"));
        let (mut arms, mut assigned) = (Vec::new(), Arms::default());
        for arm in &each.arms {
            let (pattern, guard) = match &arm.pat {
                Pat::Guard(guarded) => (&*guarded.pat, Some(&guarded.guard)),
                pattern => (pattern, None),
            };
            let mut parts = Parts::default();
            self.take_apart(pattern, &value.device, true, &mut parts)?;
            self.template.line(&format!("if {} {{", all(&parts.tests)));
            arms.push(self.arm(&mut assigned, |this| {
                for (name, part) in parts.bindings {
                    // Were the name a constant's, Rust would compare where the device binds.
                    let name = &name.ident;
                    this.template.prepare(quote!({ let #name @ _ = (); }));
                    this.bind_name(name, &part, Role::Local);
                }
                let guard = guard.map(|guard| this.value(guard)).transpose()?;
                this.template.line(&format!(
                    "if ({}) {{",
                    guard.as_ref().map_or("true", |guard| &guard.device)
                ));
                let (guard, body) =
                    (guard.map(|guard| guard.rust).into_iter(), this.flow(&arm.body, result)?);
                this.template.line(&format!("goto {end};"));
                this.template.line("}");
                Ok(quote_spanned!(generated(arm.span())=> #pattern #(if #guard)* => #body,))
            })?);
            self.template.line("}");
        }
        self.join(assigned);
        self.template.line(&format!("{end}:;"));
        let value = value.rust;
        Ok(quote_spanned!(generated(each.span())=> match #value { #(#arms)* }))
    }
}

/// Before edition 2024, `mut name` and `&pattern` see a part of a borrowed whole as it is, unborrowed.
fn takes_by_value(pattern: &Pat) -> bool {
    match pattern {
        Pat::Paren(inner) => takes_by_value(&inner.pat),
        Pat::Ident(name) => name.mutability.is_some(),
        other => matches!(other, Pat::Reference(_)),
    }
}

fn all(tests: &[String]) -> String {
    if tests.is_empty() { "(true)".into() } else { format!("({})", tests.join(" && ")) }
}

/// A float literal, rounded once to each type that it may have.
fn both_widths(sign: &str, digits: &str) -> String {
    let text = format!("{sign}{digits}");
    let (narrow, wide) =
        (text.parse().map_or(0, f32::to_bits), text.parse().map_or(0, f64::to_bits));
    format!("au::from_bits<au::f32>({narrow:#x}), au::from_bits<au::f64>({wide:#x}ull)")
}
