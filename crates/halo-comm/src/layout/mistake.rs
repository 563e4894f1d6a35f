//! Mistakes in a layout, as words that the ranks can agree on.

use bytemuck::{Pod, Zeroable};

use crate::{Comm, Error, Result};

/// Its kind, and then its error's fields. The least is the one that is reported.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct Mistake([u64; 5]);

macro_rules! mistakes {
    ($($kind:literal $name:ident $error:ident { $($field:ident: $of:ty),* })*) => {
        impl Mistake {
            $(pub(super) fn $name($($field: $of),*) -> Self {
                let (mut words, given) = ([0; 5], [$kind, $($field as u64),*]);
                words[..given.len()].copy_from_slice(&given);
                Self(words)
            })*

            fn into_result(self) -> Result<()> {
                let mut fields = self.0[1..].iter().copied();
                let mut field = || fields.next().expect("an error has at most four");
                match self.0[0] {
                    $($kind => Err(Error::$error { $($field: field() as $of),* }),)*
                    _ => Ok(()),
                }
            }
        }
    };
}
mistakes! {
    0 too_many_items TooManyItems { rank: usize, items: u64 }
    1 owned_twice OwnedTwice { id: u64, first: usize, second: usize }
    2 unowned Unowned { id: u64, rank: usize }
    3 no_such_neighbour NoSuchNeighbour { rank: usize, other: usize, size: usize }
    4 listed_twice ListedTwice { rank: usize, other: usize }
    5 bad_block BadBlock { rank: usize, other: usize, start: usize, end: usize }
    6 no_such_item NoSuchItem { asker: usize, rank: usize, item: usize, len: usize }
    7 received_twice ReceivedTwice { rank: usize, item: usize, other: usize }
    8 not_owned NotOwned { rank: usize, item: usize, other: usize }
    9 unequal_lists UnequalLists { rank: usize, other: usize, expected: usize, sent: usize }
}

impl Mistake {
    /// Local indices have 32 bits.
    pub(super) fn in_count(comm: &Comm, items: usize) -> Option<Self> {
        (items > u32::MAX as usize).then(|| Self::too_many_items(comm.rank(), items as u64))
    }

    /// Keeps the least.
    pub(super) fn note(self, least: &mut Option<Self>) {
        *least = Some(least.map_or(self, |other| self.min(other)));
    }
}

/// Gives every rank the same error, if any rank has found a mistake. *Collective.*
pub(super) fn agree(comm: &Comm, mistake: Option<Mistake>) -> Result<()> {
    let mut least = [mistake.unwrap_or(Mistake([u64::MAX; 5]))];
    let read = |words: &[u32]| bytemuck::pod_read_unaligned::<Mistake>(bytemuck::cast_slice(words));
    let call = comm.begin(super::MAKING, ());
    comm.combine(call, bytemuck::cast_slice_mut(&mut least), |ours, theirs| {
        if read(theirs) < read(ours) {
            ours.copy_from_slice(theirs);
        }
    })?;
    least[0].into_result()
}
