//! One rank's end of a communicator, and the matching of its letters.

use std::{
    cell::{Cell, RefCell},
    fmt,
    hash::{BuildHasher, Hash},
    rc::Rc,
};

use aureole_memory_core::{Element, Node, bytes_of, bytes_of_mut};
use rustc_hash::FxBuildHasher;

use crate::{Error, Result, Routing, doubling::Partners, transport::Network};

/// How many of its latest calls a rank can vouch for. It reads its letters twice in that many.
const HISTORY: usize = 256;

/// The signature of an exchange that sent nothing, because of an error.
pub(crate) const REFUSED: u64 = 0;
/// That of any other call that has failed, while others may be waiting for its messages.
pub(crate) const FAILED: u64 = 1;

/// One rank's end of a communicator. A clone is another handle on it. It stays on its thread.
#[derive(Clone)]
pub struct Comm(pub(crate) Rc<Endpoint>);

pub(crate) struct Endpoint {
    pub(crate) partners: RefCell<Partners>,
    network: Rc<dyn Network>,
    rank: usize,
    size: usize,
    node: Node,
    pub(crate) routing: Routing,
    /// Whether other threads have lately been waiting for this one's core.
    pub(crate) is_crowded: Cell<bool>,
    /// How many collective calls have begun. It is the same on all ranks at the same call.
    calls: Cell<u64>,
    /// The signatures of the latest calls, by their numbers; inverted for those that have been disowned.
    history: [Cell<u64>; HISTORY],
    /// Letters that came before they were wanted.
    early: RefCell<Vec<Letter>>,
    /// Questions about calls that this rank has yet to begin.
    questions: RefCell<Vec<Letter>>,
    letters_sent: Cell<u64>,
}

/// One collective call, as its letters name it.
#[derive(Clone, Copy)]
pub(crate) struct Call {
    pub(crate) number: u64,
    /// A hash of the operation and its types, which the ranks must agree on.
    pub(crate) signature: u64,
    operation: &'static str,
}

impl Call {
    /// Marks a letter that is to be acknowledged as soon as it arrives.
    const WANTS_RECEIPT: u64 = 1 << 63;
    /// Marks the acknowledgement.
    const RECEIPT: u64 = 1 << 62;
    /// Marks a letter from a rank that has waited long, which asks whether the other made the same call.
    const QUESTION: u64 = 1 << 61;
    /// Marks the answer that it did not.
    const DENIAL: u64 = 1 << 60;

    fn marked(self, mark: u64) -> Self {
        Self { number: self.number | mark, ..self }
    }
}

struct Letter {
    from: usize,
    number: u64,
    signature: u64,
    payload: Vec<u8>,
}

/// A letter is its payload, and then its call's number and signature.
const TRAILER: usize = size_of::<[u64; 2]>();

/// The signature of a call. `types` is whatever else the ranks must agree on.
#[inline]
pub(crate) fn signature(operation: &'static str, types: impl Hash) -> u64 {
    FxBuildHasher.hash_one((operation, types))
}

impl Comm {
    /// *Collective.*
    pub(crate) fn new(
        network: impl Network + 'static,
        rank: usize,
        size: usize,
        node: Node,
        routing: Routing,
    ) -> Result<Self> {
        let (partners, is_crowded, calls, early, questions, letters_sent) = Default::default();
        let (network, history) = (Rc::new(network), [const { Cell::new(0) }; HISTORY]);
        let comm = Self(Rc::new(Endpoint {
            partners,
            network,
            rank,
            size,
            node,
            routing,
            is_crowded,
            calls,
            history,
            early,
            questions,
            letters_sent,
        }));
        comm.0.partners.replace(Partners::connect(&comm)?);
        Ok(comm)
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

    /// How many messages this rank has sent outside mailboxes and the exchanges of layouts: those of set-up,
    /// of [`exchange`](Self::exchange), and of reductions between nodes.
    pub fn messages_sent(&self) -> u64 {
        self.0.letters_sent.get()
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn network(&self) -> &Rc<dyn Network> {
        &self.0.network
    }

    /// Whether this rank may share memory with another.
    pub(crate) fn is_near(&self, other: usize) -> bool {
        self.0.routing.may_share(self.rank(), other) && self.0.network.is_near(other)
    }

    /// Begins a collective call. `types` is whatever else the ranks must agree on.
    pub(crate) fn begin(&self, operation: &'static str, types: impl Hash) -> Call {
        self.begin_signed(operation, signature(operation, types))
    }

    #[inline]
    pub(crate) fn begin_signed(&self, operation: &'static str, signature: u64) -> Call {
        let number = self.0.calls.replace(self.0.calls.get() + 1);
        self.0.history[number as usize % HISTORY].set(signature);
        if number.is_multiple_of(HISTORY as u64 / 2) {
            // A network that has failed does so again when it is waited for.
            _ = self.poll();
        }
        Call { number, signature, operation }
    }

    /// Has any rank that asks about this call told that it failed. One that made another call is still told that.
    pub(crate) fn disown(&self, call: Call) {
        self.0.history[call.number as usize % HISTORY].set(!call.signature);
    }

    /// Sends without waiting for the receiver.
    pub(crate) fn send(&self, to: usize, call: Call, payload: &[u8]) -> Result<()> {
        let letter = [payload, bytes_of(&[call.number, call.signature])].concat();
        self.0.letters_sent.update(|sent| sent + u64::from(call.number & Call::QUESTION == 0));
        if to == self.rank() { self.accept(to, letter) } else { self.0.network.send(to, letter) }
    }

    /// Sends the lists, and waits until each has reached its rank. The memory of one serves the next one's letter.
    pub(crate) fn deliver<T: bytemuck::Pod>(
        &self,
        call: Call,
        lists: Vec<(usize, Vec<T>)>,
    ) -> Result<()> {
        let ranks = Vec::from_iter(lists.iter().map(|&(to, _)| to));
        for (to, list) in lists {
            self.send(to, call.marked(Call::WANTS_RECEIPT), bytemuck::cast_slice(&list))?;
        }
        ranks.into_iter().try_for_each(|to| self.wait_for(to, call, Call::RECEIPT).map(drop))
    }

    /// Waits for a letter that fills `elements`. The call's signature must cover their type.
    pub(crate) fn receive<T: Element>(
        &self,
        from: usize,
        call: Call,
        elements: &mut [T],
    ) -> Result<()> {
        let payload = self.open(self.wait_for(from, call, 0)?, call)?;
        if payload.len() != size_of_val(elements) {
            return Err(self.mismatch(from, call));
        }
        // SAFETY: the signatures agree, so these are the bytes of values of type `T`.
        unsafe { bytes_of_mut(elements) }.copy_from_slice(&payload);
        Ok(())
    }

    /// The letters of a call that have arrived, with their senders.
    pub(crate) fn take_all(&self, call: Call) -> Result<Vec<(usize, Vec<u8>)>> {
        let mut early = self.0.early.borrow_mut();
        let letters = early.extract_if(.., |letter| letter.number == call.number);
        letters.map(|letter| Ok((letter.from, self.open(letter, call)?))).collect()
    }

    fn wait_for(&self, from: usize, call: Call, mark: u64) -> Result<Letter> {
        let mut letter = None;
        self.wait(from, &call, || {
            self.poll()?;
            letter = self.take(from, call.marked(mark));
            Ok(letter.is_some())
        })?;
        Ok(letter.expect("the wait is over"))
    }

    /// Takes in the letters that have arrived, and answers the questions that can be.
    pub(crate) fn poll(&self) -> Result<()> {
        while let Some((sender, letter)) = self.0.network.poll()? {
            self.accept(sender, letter)?;
        }
        let (calls, mut questions) = (self.0.calls.get(), self.0.questions.borrow_mut());
        for Letter { from, number, signature, .. } in
            questions.extract_if(.., |asked| asked.number < calls)
        {
            let ours = self.0.history[number as usize % HISTORY].get();
            if calls - number <= HISTORY as u64 && ours != signature {
                let signature = if ours == !signature { FAILED } else { ours };
                let denial =
                    Call { number: number | Call::DENIAL, signature, operation: "a denial" };
                self.send(from, denial, &[])?;
            }
        }
        Ok(())
    }

    /// Asks another rank to say so if its call is not this one.
    pub(crate) fn question(&self, other: usize, call: Call) -> Result<()> {
        self.send(other, call.marked(Call::QUESTION), &[])
    }

    /// Fails if the answer to a question has come.
    pub(crate) fn check_denial(&self, other: usize, call: Call) -> Result<()> {
        self.take(other, call.marked(Call::DENIAL))
            .map_or(Ok(()), |denial| self.open(denial, call).map(drop))
    }

    fn accept(&self, from: usize, mut payload: Vec<u8>) -> Result<()> {
        let len = payload.len() - TRAILER;
        let [marked, signature]: [u64; 2] = bytemuck::pod_read_unaligned(&payload[len..]);
        payload.truncate(len);
        let number = marked & !(Call::WANTS_RECEIPT | Call::QUESTION);
        if marked & Call::WANTS_RECEIPT != 0 {
            self.send(
                from,
                Call { number: number | Call::RECEIPT, signature, operation: "a receipt" },
                &[],
            )?;
        }
        let list = if marked & Call::QUESTION != 0 { &self.0.questions } else { &self.0.early };
        list.borrow_mut().push(Letter { from, number, signature, payload });
        Ok(())
    }

    fn take(&self, from: usize, call: Call) -> Option<Letter> {
        let mut early = self.0.early.borrow_mut();
        let position =
            early.iter().position(|letter| letter.from == from && letter.number == call.number)?;
        Some(early.remove(position))
    }

    fn open(&self, letter: Letter, call: Call) -> Result<Vec<u8>> {
        match letter.signature {
            theirs if theirs == call.signature => Ok(letter.payload),
            REFUSED | FAILED => Err(Error::RankFailed { other: letter.from }),
            _ => Err(self.mismatch(letter.from, call)),
        }
    }

    pub(crate) fn mismatch(&self, other: usize, call: Call) -> Error {
        Error::Mismatch { rank: self.rank(), other, operation: call.operation }
    }
}

impl fmt::Debug for Comm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Comm(rank {} of {})", self.rank(), self.size())
    }
}
