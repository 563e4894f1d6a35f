//! Writes device source, from the types that rustc inferred.

use std::{any::TypeId, collections::HashMap, marker::PhantomData};

use aureole_memory_core::{Element, Site, Type, Value, bytes_of};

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

    /// The C++ name of `T`.
    pub fn device_type(self) -> String
    where
        T: Value,
    {
        type_name(T::TYPE)
    }

    /// A C++ expression with the bits of `value`.
    pub fn device_constant(self, value: T) -> String
    where
        T: Element,
    {
        constant(T::TYPE, bytes_of(&[value]))
    }
}

/// An argument for the copy of a function's body that is only type-checked.
pub fn any_value<T>() -> T {
    unreachable!("this copy of the body never runs")
}

pub(crate) fn type_name(of: Type) -> String {
    match of {
        Type::Scalar("bool") => "bool".into(),
        Type::Scalar(name) => format!("au::{name}"),
        Type::Array(&element, len) => format!("au::Array<{}, {len}>", type_name(element)),
        Type::Slice(&element) => format!("au::Slice<{}>", type_name(element)),
        Type::Tuple(fields) => {
            let fields: Vec<_> = fields.iter().copied().map(type_name).collect();
            format!("au::Tuple<{}>", fields.join(", "))
        }
    }
}

fn constant(of: Type, bytes: &[u8]) -> String {
    let name = type_name(of);
    if let Type::Array(&element, len) = of {
        let elements: Vec<_> =
            bytes.chunks(bytes.len() / len).map(|e| constant(element, e)).collect();
        return format!("au::make<{name}>({})", elements.join(", "));
    }
    // Every supported GPU, and so its host, is little-endian.
    let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    match of {
        Type::Scalar("f32" | "f64") => format!("au::from_bits<{name}>({bits:#x}ull)"),
        _ => format!("(({name}){bits}ull)"),
    }
}

/// The functions and fault sites of a device program that is being written.
#[derive(Default)]
pub struct Source {
    pub(crate) definitions: String,
    pub(crate) sites: Vec<Site>,
    /// The name of each function, or `None` while its body is being written.
    functions: HashMap<TypeId, Option<String>>,
}

/// A function that has been written into a [`Source`]. Its first parameter is an `au::Fault&`.
pub struct Function(String);

impl Function {
    /// Its C++ name.
    pub fn name(self) -> String {
        self.0
    }
}

impl Source {
    /// The number by which the program reports a fault at `site`.
    pub fn site(&mut self, site: Site) -> usize {
        self.sites.push(site);
        self.sites.len() - 1
    }

    /// Defines a function, once for each type of `body`. The statements that `body` returns find
    /// the arguments in `parameter0`, `parameter1` and so on.
    ///
    /// # Safety
    ///
    /// The statements are free of undefined behaviour for all arguments, and write no memory but
    /// their own variables. `label` is part of a C++ name.
    pub unsafe fn function<F: FnOnce(&mut Self) -> String>(
        &mut self,
        label: &str,
        parameters: &[Type],
        result: Type,
        body: F,
    ) -> Function {
        let key = typeid::of::<F>();
        match self.functions.get(&key) {
            Some(Some(name)) => return Function(name.clone()),
            Some(None) => {
                self.definitions +=
                    &format!("#error the #[device] function {label} is recursive\n");
                return Function(label.into());
            }
            None => self.functions.insert(key, None),
        };
        let name = format!("function{}_{label}", self.functions.len());
        let body = body(self);
        let parameter = |(k, &of): (usize, &Type)| format!(", {} parameter{k}", type_name(of));
        let parameters: String = parameters.iter().enumerate().map(parameter).collect();
        let result = type_name(result);
        self.definitions +=
            &format!("AU_FN {result} {name}(au::Fault& fault{parameters}) {{\n{body}}}\n\n");
        self.functions.insert(key, Some(name.clone()));
        Function(name)
    }
}
