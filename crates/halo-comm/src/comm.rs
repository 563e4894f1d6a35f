//! One rank's end of a communicator, and the matching of its messages.

use std::{
    cell::{Cell, RefCell},
    fmt,
    hash::{BuildHasher, Hash},
    rc::Rc,
    thread,
    time::{Duration, Instant},
};

use aureole_memory_core::{Element, Node, bytes_of, bytes_of_mut};
use crossbeam_utils::Backoff;
use rustc_hash::FxBuildHasher;

use crate::{Error, Result, transport::Transport};

/// A wait this long is no longer about latency: it sleeps, and checks that the other rank is there.
const LONG_WAIT: Duration = Duration::from_millis(10);
const NAP: Duration = Duration::from_micros(100);

/// One rank's end of a communicator. A clone is another handle on it. It stays on its thread.
#[derive(Clone)]
pub struct Comm(Rc<Endpoint>);

struct Endpoint {
    transport: Box<dyn Transport>,
    rank: usize,
    size: usize,
    node: Node,
    /// How many collective calls have begun. It is the same on all ranks at the same call.
    calls: Cell<u64>,
    /// Messages that came before they were wanted.
    early: RefCell<Vec<Message>>,
    /// The senders and calls of messages that will never be wanted.
    unwanted: RefCell<Vec<(usize, u64)>>,
}

/// One collective call, as its messages name it.
#[derive(Clone, Copy)]
pub(crate) struct Call {
    number: u64,
    /// A hash of the operation and its types, which the ranks must agree on.
    signature: u64,
    operation: &'static str,
}

impl Call {
    /// Marks a message that is to be acknowledged as soon as it arrives.
    const WANTS_RECEIPT: u64 = 1 << 63;
    /// Marks the acknowledgement.
    const RECEIPT: u64 = 1 << 62;

    pub(crate) fn number(self) -> u64 {
        self.number
    }
}

struct Message {
    from: usize,
    number: u64,
    signature: u64,
    payload: Vec<u8>,
}

/// A message is its payload, and then its call's number and signature.
const TRAILER: usize = size_of::<[u64; 2]>();

impl Comm {
    pub(crate) fn new(
        transport: impl Transport + 'static,
        rank: usize,
        size: usize,
        node: Node,
    ) -> Self {
        let (calls, early, unwanted) = Default::default();
        let transport = Box::new(transport);
        Self(Rc::new(Endpoint { transport, rank, size, node, calls, early, unwanted }))
    }

    /// This rank's number, from 0.
    pub fn rank(&self) -> usize {
        self.0.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// This rank's place on its machine.
    pub fn node(&self) -> Node {
        self.0.node
    }

    /// Begins a collective call. `types` is whatever else the ranks must agree on.
    pub(crate) fn begin(&self, operation: &'static str, types: impl Hash) -> Call {
        let number = self.0.calls.replace(self.0.calls.get() + 1);
        Call { number, signature: FxBuildHasher.hash_one((operation, types)), operation }
    }

    /// Sends without waiting for the receiver.
    pub(crate) fn send(&self, to: usize, call: Call, payload: &[u8]) -> Result<()> {
        let message = [payload, bytes_of(&[call.number, call.signature])].concat();
        if to == self.rank() {
            self.accept(to, message)
        } else {
            self.0.transport.send(to, message)
        }
    }

    /// Sends the messages, and waits until each has reached its rank.
    pub(crate) fn deliver(&self, call: Call, messages: &[(usize, &[u8])]) -> Result<()> {
        for &(to, payload) in messages {
            self.send(to, Call { number: call.number | Call::WANTS_RECEIPT, ..call }, payload)?;
        }
        let receipt = Call { number: call.number | Call::RECEIPT, ..call };
        messages.iter().try_for_each(|&(to, _)| self.receive::<u8>(to, receipt, &mut []))
    }

    /// Waits for a message that fills `elements`. The call's signature must cover their type.
    pub(crate) fn receive<T: Element>(
        &self,
        from: usize,
        call: Call,
        elements: &mut [T],
    ) -> Result<()> {
        let payload = self.open(self.wait_for(from, call)?, call)?;
        if payload.len() != size_of_val(elements) {
            return Err(self.mismatch(from, call));
        }
        // SAFETY: the signatures agree, so these are the bytes of values of type `T`.
        unsafe { bytes_of_mut(elements) }.copy_from_slice(&payload);
        Ok(())
    }

    /// The messages of a call that have arrived, with their senders.
    pub(crate) fn take_all(&self, call: Call) -> Result<Vec<(usize, Vec<u8>)>> {
        let mut early = self.0.early.borrow_mut();
        let messages = early.extract_if(.., |message| message.number == call.number);
        messages.map(|message| Ok((message.from, self.open(message, call)?))).collect()
    }

    /// Drops a message, now or when it arrives.
    pub(crate) fn discard(&self, from: usize, call: Call) {
        if self.take(from, call).is_none() {
            self.0.unwanted.borrow_mut().push((from, call.number));
        }
    }

    fn wait_for(&self, from: usize, call: Call) -> Result<Message> {
        let (backoff, mut since, mut ended) = (Backoff::new(), None, false);
        loop {
            while let Some((sender, message)) = self.0.transport.poll()? {
                self.accept(sender, message)?;
            }
            if let Some(message) = self.take(from, call) {
                return Ok(message);
            }
            if ended {
                return Err(Error::RankEnded { rank: self.rank(), other: from });
            }
            if backoff.is_completed()
                && since.get_or_insert_with(Instant::now).elapsed() > LONG_WAIT
            {
                ended = self.0.transport.has_ended(from)?;
                thread::sleep(NAP);
            } else {
                backoff.snooze();
            }
        }
    }

    fn accept(&self, from: usize, mut payload: Vec<u8>) -> Result<()> {
        let len = payload.len() - TRAILER;
        let [mut number, signature]: [u64; 2] = bytemuck::pod_read_unaligned(&payload[len..]);
        payload.truncate(len);
        if number & Call::WANTS_RECEIPT != 0 {
            number ^= Call::WANTS_RECEIPT;
            let receipt =
                Call { number: number | Call::RECEIPT, signature, operation: "a receipt" };
            self.send(from, receipt, &[])?;
        }
        let mut unwanted = self.0.unwanted.borrow_mut();
        match unwanted.iter().position(|&message| message == (from, number)) {
            Some(position) => _ = unwanted.swap_remove(position),
            None => self.0.early.borrow_mut().push(Message { from, number, signature, payload }),
        }
        Ok(())
    }

    fn take(&self, from: usize, call: Call) -> Option<Message> {
        let mut early = self.0.early.borrow_mut();
        let position = early.iter().position(|m| m.from == from && m.number == call.number)?;
        Some(early.remove(position))
    }

    fn open(&self, message: Message, call: Call) -> Result<Vec<u8>> {
        if message.signature != call.signature {
            return Err(self.mismatch(message.from, call));
        }
        Ok(message.payload)
    }

    fn mismatch(&self, other: usize, call: Call) -> Error {
        Error::Mismatch { rank: self.rank(), other, operation: call.operation }
    }
}

impl fmt::Debug for Comm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Comm(rank {} of {})", self.rank(), self.size())
    }
}
