//! C++ text with holes, which Rust expressions fill at run time.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};

use crate::generated;

/// Brackets the number of a hole. No C++ that the macros write contains it.
const HOLE: char = '@';

#[derive(Default)]
pub(crate) struct Template {
    text: String,
    depth: usize,
    holes: Vec<TokenStream>,
    /// Statements that run before the holes are filled.
    preparations: Vec<TokenStream>,
    probes: Vec<Ident>,
    names: usize,
}

impl Template {
    /// The variable that holds the `Source` being written, for use in holes.
    pub(crate) fn source() -> Ident {
        Ident::new("source", Span::mixed_site())
    }

    /// Adds a line, indented by the braces that are open.
    pub(crate) fn line(&mut self, line: &str) {
        self.depth -= usize::from(line.starts_with('}'));
        self.text.extend([&"  ".repeat(self.depth + 1), line, "\n"]);
        self.depth += usize::from(line.ends_with('{'));
    }

    /// Where the next line will stand.
    pub(crate) fn position(&self) -> usize {
        self.text.len()
    }

    /// Adds a line at an earlier position.
    pub(crate) fn insert(&mut self, position: usize, line: &str) {
        self.text.insert_str(position, &format!("  {line}\n"));
    }

    /// A C++ name that no other has.
    pub(crate) fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// Stands for the text that `filler` displays as.
    pub(crate) fn hole(&mut self, filler: TokenStream) -> String {
        self.holes.push(filler);
        format!("{HOLE}{}{HOLE}", self.holes.len() - 1)
    }

    /// Adds a statement that runs before the holes are filled.
    pub(crate) fn prepare(&mut self, statement: TokenStream) {
        self.preparations.push(statement);
    }

    /// A variable that holes can share.
    pub(crate) fn variable(&mut self, of: TokenStream, value: TokenStream) -> Ident {
        let name = Ident::new(&self.name("shared"), Span::mixed_site());
        self.prepare(quote!(let #name: #of = #value;));
        name
    }

    /// A new probe, for the expression at `span`.
    pub(crate) fn probe(&mut self, span: Span) -> Ident {
        let probe = format_ident!("probe{}", self.probes.len(), span = generated(span));
        self.probes.push(probe.clone());
        probe
    }

    /// Stands for the C++ name of a probe's type.
    pub(crate) fn type_of(&mut self, probe: &Ident) -> String {
        let source = Self::source();
        self.hole(quote::quote_spanned!(probe.span()=> #probe.device_type(#source)))
    }

    /// Statements that declare the probes.
    pub(crate) fn declare_probes(&self, runtime: &crate::Runtime) -> TokenStream {
        let declare = |probe: &Ident| {
            let runtime = runtime.path(probe.span());
            quote::quote_spanned!(probe.span()=> let #probe = #runtime::Probe::new();)
        };
        self.probes.iter().map(declare).collect()
    }

    /// An expression for the finished text.
    pub(crate) fn fill(&self) -> TokenStream {
        let escaped = self.text.replace('{', "{{").replace('}', "}}");
        let piece = |(position, piece): (usize, &str)| match position % 2 {
            0 => piece.to_owned(),
            _ => format!("{{{piece}}}"),
        };
        let format: String = escaped.split(HOLE).enumerate().map(piece).collect();
        let Self { holes, preparations, .. } = self;
        quote!({
            #[allow(unused, non_snake_case, clippy::all)]
            let text = { #(#preparations)* ::std::format!(#format, #(#holes),*) };
            text
        })
    }
}
