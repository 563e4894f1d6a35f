//! Messages of one size from one rank to another, through memory that they share.
//!
//! There are two slots, used in turn. The sender fills one where it lies, and then stores the number of
//! messages so far just after it, so that a short message and its number cross as one cache line. The
//! receiver counts the messages that it has done with, and the sender stays within two of that.
//!
//! Two ranks whose messages go in step can [pair](Inbox::pair) their mailboxes. Then each replies in the slot that
//! it has read, whose lines are in its own cache. So a line moves between the cores once for each message, not
//! twice, and nobody asks for room.

use std::{
    ptr::NonNull,
    rc::Rc,
    sync::atomic::{
        AtomicU64,
        Ordering::{Acquire, Release},
    },
};

use super::{Network, Owner, Remains};
use crate::Comm;

/// Processors fetch cache lines in pairs.
const LINE: usize = 128;

/// The counts in a mailbox.
#[derive(Clone, Copy)]
enum Count {
    /// The messages up to the last one in a slot.
    Posted(usize),
    Taken,
}

/// The protocol, apart from where its counts lie.
trait Protocol {
    /// An acquiring load.
    fn get(&self, count: Count) -> u64;

    /// A releasing store.
    fn set(&self, count: Count, value: u64);

    /// `taken` remembers the receiver's count, to save fetching it.
    #[inline]
    fn has_room(&self, message: u64, taken: &mut u64) -> bool {
        if message >= *taken + 2 {
            *taken = self.get(Count::Taken);
        }
        message < *taken + 2
    }

    #[inline]
    fn post(&self, message: u64) {
        self.set(Count::Posted(slot_of(message)), message + 1);
    }

    #[inline]
    fn has_come(&self, message: u64) -> bool {
        self.get(Count::Posted(slot_of(message))) > message
    }

    #[inline]
    fn release_before(&self, message: u64) {
        self.set(Count::Taken, message);
    }
}

/// The slot of a message. Messages are numbered from 0.
#[inline]
pub(crate) fn slot_of(message: u64) -> usize {
    (message % 2) as usize
}

/// Which of two paired mailboxes has a message: the receiver's own, or the sender's.
#[inline]
fn turn_of(message: u64) -> usize {
    slot_of(message / 2)
}

/// A line for the receiver's count and for whether the sender has left, and then the slots.
#[derive(Clone, Copy)]
struct Memory {
    start: NonNull<u8>,
    bytes: usize,
}

// SAFETY: other threads use only its counts, which are atomic.
unsafe impl Send for Memory {}

impl Memory {
    #[inline]
    fn offset(bytes: usize, slot: usize) -> usize {
        LINE + slot * (bytes + size_of::<u64>()).next_multiple_of(LINE)
    }

    #[inline]
    fn place(self, message: u64) -> *mut u8 {
        self.start.as_ptr().wrapping_add(Self::offset(self.bytes, slot_of(message)))
    }

    #[inline]
    fn word(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: the words are aligned, and the memory stays until both ends have gone.
        unsafe { self.start.add(offset).cast().as_ref() }
    }

    #[inline]
    fn count(&self, count: Count) -> &AtomicU64 {
        self.word(match count {
            Count::Posted(slot) => {
                Self::offset(self.bytes, slot) + self.bytes.next_multiple_of(size_of::<u64>())
            }
            Count::Taken => 0,
        })
    }

    fn sender_has_left(&self) -> &AtomicU64 {
        self.word(size_of::<u64>())
    }
}

impl Protocol for Memory {
    #[inline]
    fn get(&self, count: Count) -> u64 {
        self.count(count).load(Acquire)
    }

    #[inline]
    fn set(&self, count: Count, value: u64) {
        self.count(count).store(value, Release);
    }
}

/// The receiver's end. When it has been dropped, its memory stays until the sender's has been too.
pub(crate) struct Inbox {
    /// For each turn. They are the same unless it is paired.
    memory: [Memory; 2],
    number: u64,
    owners: Vec<Owner>,
    network: Rc<dyn Network>,
}

impl Inbox {
    /// A mailbox for messages of this size, if there is room for one. Exactly one [`Outbox`] must be opened on it,
    /// or it is never freed.
    pub(crate) fn new(comm: &Comm, bytes: usize) -> Option<Self> {
        let network = comm.network();
        let (number, owner) = network.allocate(Memory::offset(bytes, 2))?;
        let memory = Memory { start: network.reach(comm.rank(), number), bytes };
        for word in
            [Count::Posted(0), Count::Posted(1), Count::Taken].map(|count| memory.count(count))
        {
            word.store(0, Release);
        }
        memory.sender_has_left().store(0, Release);
        Some(Self { memory: [memory; 2], number, owners: vec![owner], network: network.clone() })
    }

    /// What the sender opens it by.
    pub(crate) fn number(&self) -> u64 {
        self.number
    }

    /// Pairs this with the mailbox that goes the other way.
    ///
    /// # Safety
    ///
    /// The two have one size and no messages yet, are dropped together, and the other rank pairs its ends too.
    /// This rank fills the place of a message only when it has done with the one that came two before.
    pub(crate) unsafe fn pair(&mut self, outbox: &mut Outbox) {
        (self.memory[1], outbox.memory[1]) = (outbox.memory[0], self.memory[0]);
        outbox.taken = u64::MAX / 2;
    }

    /// Keeps other memory for as long as the sender may use the mailbox.
    pub(crate) fn keep(&mut self, owner: Owner) {
        self.owners.push(owner);
    }

    #[inline]
    pub(crate) fn place(&self, message: u64) -> *mut u8 {
        self.memory[turn_of(message)].place(message)
    }

    #[inline]
    pub(crate) fn has_come(&self, message: u64) -> bool {
        self.memory[turn_of(message)].has_come(message)
    }

    /// Lets the sender overwrite all messages before this one.
    #[inline]
    pub(crate) fn release_before(&self, message: u64) {
        self.memory[0].release_before(message);
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        let memory = self.memory[0];
        let is_done = Box::new(move || { memory }.sender_has_left().load(Acquire) != 0);
        self.network.keep(Remains { is_done, _owners: std::mem::take(&mut self.owners) });
    }
}

/// The sender's end.
pub(crate) struct Outbox {
    memory: [Memory; 2],
    taken: u64,
    network: Rc<dyn Network>,
}

impl Outbox {
    /// # Safety
    ///
    /// The receiver has made an [`Inbox`] with this number and size, on which no other has been opened.
    pub(crate) unsafe fn open(comm: &Comm, receiver: usize, number: u64, bytes: usize) -> Self {
        let memory = Memory { start: comm.network().reach(receiver, number), bytes };
        Self { memory: [memory; 2], taken: 0, network: comm.network().clone() }
    }

    #[inline]
    pub(crate) fn place(&self, message: u64) -> *mut u8 {
        self.memory[turn_of(message)].place(message)
    }

    /// Whether the slot of a message may be filled.
    #[inline]
    pub(crate) fn has_room(&mut self, message: u64) -> bool {
        self.memory[0].has_room(message, &mut self.taken)
    }

    /// Hands over a message that has been put in its slot.
    #[inline]
    pub(crate) fn post(&mut self, message: u64) {
        self.memory[turn_of(message)].post(message);
    }
}

impl Drop for Outbox {
    fn drop(&mut self) {
        if self.network.is_open() {
            self.memory[0].sender_has_left().store(1, Release);
        }
    }
}

#[cfg(test)]
mod tests {
    use loom::{
        cell::UnsafeCell,
        sync::{Arc, atomic::AtomicU64},
        thread,
    };

    use super::*;

    #[derive(Default)]
    struct Model {
        counts: [AtomicU64; 3],
        slots: [UnsafeCell<u64>; 2],
    }

    impl Model {
        fn count(&self, count: Count) -> &AtomicU64 {
            &self.counts[if let Count::Posted(slot) = count { slot } else { 2 }]
        }
    }

    impl Protocol for Model {
        fn get(&self, count: Count) -> u64 {
            self.count(count).load(Acquire)
        }

        fn set(&self, count: Count, value: u64) {
            self.count(count).store(value, Release);
        }
    }

    /// `loom` fails on any access to a slot that is not ordered with the other side's.
    #[test]
    fn no_interleaving_races_on_a_slot_or_loses_a_message() {
        const MESSAGES: u64 = 4;
        // The receiver takes each pair of messages in either order.
        for swap in [0, 1] {
            loom::model(move || {
                let mailbox = Arc::new(Model::default());
                let sender = mailbox.clone();
                let sender = thread::spawn(move || {
                    let mut taken = 0;
                    for message in 0..MESSAGES {
                        while !sender.has_room(message, &mut taken) {
                            thread::yield_now();
                        }
                        // SAFETY: the model checks it.
                        sender.slots[slot_of(message)]
                            .with_mut(|slot| unsafe { *slot = 10 + message });
                        sender.post(message);
                    }
                });
                for turn in 0..MESSAGES {
                    let message = turn ^ swap;
                    while !mailbox.has_come(message) {
                        thread::yield_now();
                    }
                    // SAFETY: the model checks it.
                    let found = mailbox.slots[slot_of(message)].with(|slot| unsafe { *slot });
                    assert_eq!(found, 10 + message);
                    if message <= turn {
                        mailbox.release_before(turn + 1);
                    }
                }
                sender.join().unwrap();
            });
        }
    }

    /// Each rank has two exchanges in flight, and reads a message as late as it may.
    #[test]
    fn paired_mailboxes_need_no_room_to_be_asked_for() {
        const MESSAGES: u64 = 5;
        let rank = |own: usize, mailboxes: Arc<[Model; 2]>| {
            for message in 0..MESSAGES + 2 {
                if let Some(earlier) = message.checked_sub(2) {
                    let mailbox = &mailboxes[own ^ turn_of(earlier)];
                    while !mailbox.has_come(earlier) {
                        thread::yield_now();
                    }
                    // SAFETY: the model checks it.
                    let found = mailbox.slots[slot_of(earlier)].with(|slot| unsafe { *slot });
                    assert_eq!(found, 10 * earlier + 1 - own as u64);
                }
                if message < MESSAGES {
                    let mailbox = &mailboxes[own ^ 1 ^ turn_of(message)];
                    // SAFETY: the model checks it.
                    mailbox.slots[slot_of(message)]
                        .with_mut(|slot| unsafe { *slot = 10 * message + own as u64 });
                    mailbox.post(message);
                }
            }
        };
        let mut model = loom::model::Builder::new();
        model.preemption_bound = Some(3);
        model.check(move || {
            let mailboxes = Arc::new(<[Model; 2]>::default());
            let shared = mailboxes.clone();
            let other = thread::spawn(move || rank(1, shared));
            rank(0, mailboxes);
            other.join().unwrap();
        });
    }
}
