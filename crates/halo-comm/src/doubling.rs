//! All-reduces by recursive doubling, through mailboxes where the words fit and the partner is near.

use aureole_memory_core::{
    bytes_of,
    profile::{Activity, hooks::Span},
};
use smallvec::SmallVec;

use crate::{
    Comm, Result,
    comm::Call,
    transport::mailbox::{Inbox, Outbox},
};

/// A mailbox's slot has the call's number and signature last, beside its count, and up to this many words
/// before them. With the count, that fills whole cache lines.
const WORDS: usize = 58;
const SLOT_BYTES: usize = WORDS * size_of::<u32>() + size_of::<[u64; 2]>();
const NO_MAILBOX: u64 = u64::MAX;

/// The ranks that one rank meets.
#[derive(Default)]
pub(crate) struct Partners {
    /// The first ranks pair up, which leaves a power of two. The even one stands for its pair.
    pair: Option<Partner>,
    rounds: Vec<Partner>,
}

struct Partner {
    rank: usize,
    /// Each with the number of its messages so far.
    inbox: Option<(Inbox, u64)>,
    outbox: Option<(Outbox, u64)>,
}

impl Partners {
    /// *Collective.*
    pub(crate) fn connect(comm: &Comm) -> Result<Self> {
        let (rank, size, call) =
            (comm.rank(), comm.size(), comm.begin("the start of the ranks", ()));
        let pairs = size - (1 << size.ilog2());
        let is_paired = rank < 2 * pairs;
        let place = if is_paired { rank / 2 } else { rank - pairs };
        let offer = |rank: usize| {
            let inbox = comm.is_near(rank).then(|| Inbox::new(comm, SLOT_BYTES)).flatten();
            comm.send(rank, call, bytes_of(&[inbox.as_ref().map_or(NO_MAILBOX, Inbox::number)]))?;
            Ok(Partner { rank, inbox: inbox.map(|inbox| (inbox, 0)), outbox: None })
        };
        let bits = if is_paired && rank % 2 == 1 { 0 } else { size.ilog2() };
        let rounds =
            (0..bits).map(|bit| place ^ (1 << bit)).map(|other| offer(other + other.min(pairs)));
        let mut all = Self {
            rounds: rounds.collect::<Result<_>>()?,
            pair: is_paired.then(|| offer(rank ^ 1)).transpose()?,
        };
        for partner in all.rounds.iter_mut().chain(&mut all.pair) {
            let mut number = [0_u64];
            comm.receive(partner.rank, call, &mut number)?;
            // SAFETY: the partner has made it for this rank.
            partner.outbox = (number != [NO_MAILBOX])
                .then(|| (unsafe { Outbox::open(comm, partner.rank, number[0], SLOT_BYTES) }, 0));
        }
        Ok(all)
    }
}

/// Where a slot has some words, and the call's number and signature.
fn places(slot: *mut u8, words: usize) -> (*mut u32, *mut [u64; 2]) {
    let end = slot.cast::<u32>().wrapping_add(WORDS);
    (end.wrapping_sub(words), end.cast())
}

impl Partner {
    fn send(&mut self, comm: &Comm, call: Call, words: &[u32]) -> Result<()> {
        let Some((outbox, sent)) = self.outbox.as_mut().filter(|_| words.len() <= WORDS) else {
            return comm.send(self.rank, call, bytes_of(words));
        };
        comm.wait(self.rank, &call, || Ok(outbox.has_room(*sent)))?;
        let (first, stamp) = places(outbox.place(*sent), words.len());
        // SAFETY: both lie in the slot, which the partner has done with.
        unsafe {
            first.copy_from_nonoverlapping(words.as_ptr(), words.len());
            stamp.write([call.number, call.signature]);
        }
        outbox.post(*sent);
        *sent += 1;
        Ok(())
    }

    fn receive(&mut self, comm: &Comm, call: Call, words: &mut [u32]) -> Result<()> {
        let Some((inbox, received)) = self.inbox.as_mut().filter(|_| words.len() <= WORDS) else {
            return comm.receive(self.rank, call, words);
        };
        loop {
            comm.wait(self.rank, &call, || Ok(inbox.has_come(*received)))?;
            let (first, stamp) = places(inbox.place(*received), words.len());
            // SAFETY: the slot has been posted, with this many words if the signatures agree.
            let [number, signature] = unsafe { stamp.read() };
            let is_ours = [number, signature] == [call.number, call.signature];
            if is_ours {
                // SAFETY: as above.
                unsafe { first.copy_to_nonoverlapping(words.as_mut_ptr(), words.len()) };
            }
            // A message of a later call stays for it, and one of a call that failed is passed over.
            if number <= call.number {
                *received += 1;
                inbox.release_before(*received);
            }
            if number >= call.number {
                return if is_ours { Ok(()) } else { Err(comm.mismatch(self.rank, call)) };
            }
        }
    }
}

impl Comm {
    /// Gives every rank the merge of all ranks' words. `merge` is given the words of some neighbouring ranks,
    /// and those of the next ones.
    pub(crate) fn combine(
        &self,
        call: Call,
        words: &mut [u32],
        merge: impl Fn(&mut [u32], &[u32]),
    ) -> Result<()> {
        let mut span = Span::open(Activity::Exchange, "all-reduce", size_of_val(words));
        let Partners { pair, rounds } = &mut *self.0.partners.borrow_mut();
        let mut theirs: SmallVec<u32, WORDS> = std::iter::repeat_n(0, words.len()).collect();
        match pair {
            Some(even) if even.rank < self.rank() => {
                even.send(self, call, words)?;
                return even.receive(self, call, words).map(|()| span.close());
            }
            Some(odd) => odd.receive(self, call, &mut theirs).map(|()| merge(words, &theirs))?,
            None => {}
        }
        for partner in rounds {
            partner.send(self, call, words)?;
            partner.receive(self, call, &mut theirs)?;
            if partner.rank < self.rank() {
                words.swap_with_slice(&mut theirs);
            }
            merge(words, &theirs);
        }
        pair.as_mut().map_or(Ok(()), |odd| odd.send(self, call, words)).map(|()| span.close())
    }
}
