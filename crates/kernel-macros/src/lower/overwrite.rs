//! Finds the `&mut` captures whose element is assigned on every path before any other use, and so
//! need no upload. Any doubt counts against a capture.

use std::{collections::BTreeSet, mem};

use syn::Result;

use super::Lower;

/// Captures, by position.
#[derive(Default)]
pub(super) struct Overwrites {
    /// Those that every path to the code being lowered has assigned.
    pub(super) assigned: BTreeSet<usize>,
    /// Those whose old value may be read.
    read: BTreeSet<usize>,
    /// Those that every `return` so far has found assigned, if there has been one.
    returned: Option<BTreeSet<usize>>,
}

impl Overwrites {
    pub(super) fn note_use(&mut self, capture: usize) {
        if !self.assigned.contains(&capture) {
            self.read.insert(capture);
        }
    }

    /// Hygiene may let a use of the capture pass for one of another name that is spelled alike.
    pub(super) fn note_namesake(&mut self, capture: usize) {
        self.read.insert(capture);
    }

    pub(super) fn note_return(&mut self) {
        self.returned = Some(meet(self.returned.take(), &self.assigned));
    }
}

fn meet(so_far: Option<BTreeSet<usize>>, more: &BTreeSet<usize>) -> BTreeSet<usize> {
    so_far.map_or_else(|| more.clone(), |so_far| &so_far & more)
}

/// What all the arms of an `if` or `match` so far have assigned.
#[derive(Default)]
pub(super) struct Arms(Option<BTreeSet<usize>>);

impl Lower {
    /// Whether the capture at `position` is overwritten, once the whole body has been lowered.
    pub(crate) fn overwrites(&self, position: usize) -> bool {
        let Overwrites { assigned, read, returned } = &self.overwrites;
        meet(returned.clone(), assigned).contains(&position) && !read.contains(&position)
    }

    /// Lowers one of several branches, of which exactly one runs to its end.
    pub(super) fn arm<T>(
        &mut self,
        arms: &mut Arms,
        lower: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.branch(|this| {
            let lowered = lower(this);
            arms.0 = Some(meet(arms.0.take(), &mem::take(&mut this.overwrites.assigned)));
            lowered
        })
    }

    pub(super) fn join(&mut self, arms: Arms) {
        self.overwrites.assigned.extend(arms.0.into_iter().flatten());
    }
}
