//! Keeps a user's code from running where a kernel names a field or an element, since the device
//! would not run it.
//!
//! `#[derive(Element)]` implements both traits, which conflicts with the blanket implementation if
//! the struct has the forbidden trait. rustc's error quotes the name.

#![allow(missing_docs, reason = "each name is its own explanation")]

use std::ops::{Deref, Index};

use crate::indexing::At;

pub trait ElementsMayNotImplementDeref {}
impl<T: Deref> ElementsMayNotImplementDeref for T {}

pub trait ElementsMayNotTakeEveryIndexType {}
impl<T: Index<At<usize>>> ElementsMayNotTakeEveryIndexType for T {}
