//! Writes device source, from the types that rustc inferred.

use std::{
    any::TypeId,
    collections::{HashMap, hash_map::Entry},
    fmt,
    marker::PhantomData,
};

use aureole_memory_core::{Element, Member, Site, Type, Value, bytes_of};

use crate::Function;

/// A zero-sized identity function that remembers the type that went through it.
pub struct Probe<T>(PhantomData<fn(T) -> T>);

impl<T> Clone for Probe<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Probe<T> {}

impl<T> Default for Probe<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Probe<T> {
    /// A probe for `T`.
    #[inline(always)]
    pub fn new() -> Self {
        Self(PhantomData)
    }

    /// Returns `value`.
    #[inline(always)]
    pub fn of(self, value: T) -> T {
        value
    }

    /// Returns `value`, which may borrow what the probe outlives.
    #[inline(always)]
    pub fn of_any<V: Value<Static = T>>(self, value: V) -> V {
        value
    }

    /// The C++ name of `T`.
    pub fn device_type(self, source: &mut Source) -> String
    where
        T: Value,
    {
        source.type_name(T::TYPE)
    }
}

/// The C++ name of a variable. Where several have one spelling, rustc's hygiene picks among these.
pub struct Name(pub &'static str);

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

/// An argument for the copy of a function's body that is only type-checked.
pub fn any_value<T>() -> T {
    unreachable!("this copy of the body never runs")
}

/// The types, functions and fault sites of a device program that is being written.
#[derive(Default)]
pub struct Source {
    pub(crate) definitions: String,
    /// The entry point's, each after a comma.
    pub(crate) parameters: String,
    /// Where the first kernel was written.
    pub(crate) origin: Option<Site>,
    pub(crate) sites: Vec<Site>,
    names: usize,
    /// A function that was found to call itself, which leaves the source unusable.
    pub(crate) recursive: Option<String>,
    structs: HashMap<Type, String>,
    /// The name of each function, or `None` while its body is being written.
    functions: HashMap<TypeId, Option<String>>,
}

impl Source {
    /// Gives the entry point one more parameter of a C++ type, and returns its name.
    pub fn parameter(&mut self, of: &str) -> String {
        let name = self.new_name("given");
        self.parameters += &format!(",\n    {of} {name}");
        name
    }

    /// Adds the C++ that `definition` writes for a new name, and returns the name.
    pub fn define(&mut self, definition: impl FnOnce(&str) -> String) -> String {
        let name = self.new_name("Defined");
        self.definitions += &definition(&name);
        name
    }

    fn new_name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    /// The C++ name of a type. A struct is defined when it is first named.
    pub fn type_name(&mut self, of: Type) -> String {
        match of {
            Type::Scalar("bool") => "bool".into(),
            Type::Scalar(name) => format!("au::{name}"),
            Type::Array(&item, len) => format!("au::Array<{}, {len}>", self.type_name(item)),
            Type::Grid(&item, rank) => format!("au::Grid<{}, {rank}>", self.type_name(item)),
            Type::Reference(&item) => format!("au::Ref<{}>", self.type_name(item)),
            Type::Slice(&item) => format!("au::Slice<{}>", self.type_name(item)),
            Type::Atomic(&item) => format!("au::Atomic<{}>", self.type_name(item)),
            Type::Tuple(fields) => {
                let fields: Vec<_> = fields.iter().map(|&field| self.type_name(field)).collect();
                format!("au::Tuple<{}>", fields.join(", "))
            }
            Type::Struct { name, align, members } => match self.structs.get(&of) {
                Some(name) => name.clone(),
                None => self.define_struct(of, name, align, members),
            },
        }
    }

    fn define_struct(&mut self, of: Type, label: &str, align: usize, members: &[Member]) -> String {
        let (mut fields, mut by_position) = (String::new(), String::new());
        for Member { name, of, .. } in in_memory_order(members) {
            fields += &format!("  {} {name};\n", self.type_name(of));
            if let Ok(position) = name.trim_start_matches("f_").parse::<usize>() {
                by_position += &format!("    if constexpr (K == {position}) return {name};\n");
            }
        }
        if !by_position.is_empty() {
            fields += &format!("  template <int K> AU_FN auto& field() {{\n{by_position}  }}\n");
        }
        let name = format!("Struct{}_{label}", self.structs.len());
        self.definitions += &format!("struct alignas({align}) {name} {{\n{fields}}};\n\n");
        self.structs.insert(of, name.clone());
        name
    }

    /// A C++ expression with the bits of `value`. The probe ties its type to that of another.
    pub fn constant<T: Element>(&mut self, _: Probe<T>, value: T) -> String {
        self.with_bytes(T::TYPE, bytes_of(&[value]))
    }

    fn with_bytes(&mut self, of: Type, bytes: &[u8]) -> String {
        let name = self.type_name(of);
        // Every supported GPU, and so its host, is little-endian.
        let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte));
        let (high, low) = ((bits >> 64) as u64, bits as u64);
        match of {
            Type::Array(&item, len) => {
                let items = bytes.chunks(bytes.len() / len).map(|each| self.with_bytes(item, each));
                format!("au::make<{name}>({})", items.collect::<Vec<_>>().join(", "))
            }
            Type::Struct { members, .. } => {
                let field = |m: Member| self.with_bytes(m.of, &bytes[m.offset..][..m.bytes]);
                let fields: Vec<_> = in_memory_order(members).into_iter().map(field).collect();
                format!("{name}{{{}}}", fields.join(", "))
            }
            Type::Scalar("f32" | "f64") => format!("au::from_bits<{name}>({low:#x}ull)"),
            _ if high == 0 => format!("(({name}){low}ull)"),
            _ => format!("(({name})au::join({high}ull, {low}ull))"),
        }
    }

    /// The number by which the program reports a fault at `site`.
    pub fn site(&mut self, site: Site) -> usize {
        self.sites.push(site);
        self.sites.len() - 1
    }

    /// Defines a function, once for each type of `body`. The statements that `body` returns find
    /// the arguments in `parameter0`, `parameter1` and so on, and a variable `result`.
    ///
    /// # Safety
    ///
    /// The statements are free of undefined behaviour for all arguments, and write no memory but
    /// their own variables and what the arguments lend. `label` is part of a C++ name.
    pub unsafe fn function<F: FnOnce(&mut Self) -> String>(
        &mut self,
        label: &str,
        parameters: &[Type],
        result: Type,
        body: F,
    ) -> Function {
        let key = typeid::of::<F>();
        let borrows = matches!(parameters.first(), Some(Type::Reference(_)));
        let name = match self.functions.entry(key) {
            Entry::Occupied(known) => known.get().clone().unwrap_or_else(|| {
                self.recursive = Some(label.into());
                label.into()
            }),
            Entry::Vacant(new) => {
                new.insert(None);
                let name = format!("function{}_{label}", self.functions.len());
                let (body, result) = (body(self), self.type_name(result));
                let parameter =
                    |(k, &of): (usize, &Type)| format!(", {} parameter{k}", self.type_name(of));
                let parameters: String = parameters.iter().enumerate().map(parameter).collect();
                self.definitions += &format!(
                    "AU_FN {result} {name}(au::Fault& fault{parameters}) {{\n  {result} result{{}};\n{body}}}\n\n"
                );
                self.functions.insert(key, Some(name.clone()));
                name
            }
        };
        Function::defined(name, borrows)
    }
}

/// Rust may reorder a struct's fields, and C++ does not.
fn in_memory_order(members: &[Member]) -> Vec<Member> {
    let mut members = members.to_vec();
    members.sort_by_key(|member| member.offset);
    members
}
