//! `#[derive(Element)]`.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Data, DeriveInput, Error, Result, parse_quote_spanned, spanned::Spanned};

use crate::{Runtime, generated, names};

pub(crate) fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let name = &input.ident;
    let fields = match &input.data {
        Data::Struct(data) if !data.fields.is_empty() => &data.fields,
        _ => {
            let message =
                "an element is a struct with at least one field; for an enum, store an integer";
            return Err(Error::new(name.span(), message));
        }
    };
    let found = Runtime::find();
    let runtime = found.path(Span::mixed_site());
    let mut generics = input.generics.clone();
    for field in fields {
        let (of, span) = (&field.ty, generated(field.ty.span()));
        let runtime = found.path(span);
        let bound = parse_quote_spanned!(span=> #of: #runtime::Element);
        generics.make_where_clause().predicates.push(bound);
    }
    let span = generated(name.span());
    let bound = parse_quote_spanned!(span=> Self: ::core::marker::Copy + ::core::marker::Send + ::core::marker::Sync + 'static);
    generics.make_where_clause().predicates.push(bound);
    let (parameters, arguments, bounds) = generics.split_for_impl();

    let (members, types): (Vec<_>, Vec<_>) =
        fields.members().zip(fields.iter().map(|field| &field.ty)).unzip();
    let (label, device_names) = (names::readable(name), members.iter().map(names::member));
    let padded =
        format!("`{name}` has padding; fill it with a field of your own, such as `_pad: u32`");
    let misaligned = format!(
        "`{name}` must not be packed, or aligned to more than 16 bytes; change its `#[repr]`"
    );
    let checks = quote_spanned! {span=>
        ::core::assert!(size_of::<Self>() == 0 #(+ size_of::<#types>())*, #padded);
        ::core::assert!(align_of::<Self>() <= 16 #(&& align_of::<Self>() >= align_of::<#types>())*, #misaligned);
    };
    // A generic struct is checked where it is used.
    let check_now = generics.params.is_empty().then(
        || quote_spanned!(span=> const _: #runtime::Type = <#name as #runtime::Value>::TYPE;),
    );
    let plain = quote_spanned! {span=>
        impl #parameters #runtime::ElementsMayNotImplementDeref for #name #arguments #bounds {}
        impl #parameters #runtime::ElementsMayNotTakeEveryIndexType for #name #arguments #bounds {}
    };
    Ok(quote! {
        #[automatically_derived]
        unsafe impl #parameters #runtime::Value for #name #arguments #bounds {
            const TYPE: #runtime::Type = {
                use ::core::mem::{align_of, offset_of, size_of};
                #checks
                #runtime::Type::Struct {
                    name: #label,
                    align: align_of::<Self>(),
                    members: &[#(#runtime::Member {
                        name: #device_names,
                        of: <#types as #runtime::Value>::TYPE,
                        offset: offset_of!(Self, #members),
                        bytes: size_of::<#types>(),
                    }),*],
                }
            };
            type Static = Self;
        }
        #[automatically_derived]
        unsafe impl #parameters #runtime::Element for #name #arguments #bounds {}
        #check_now
        #plain
    })
}
