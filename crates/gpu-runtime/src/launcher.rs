//! Launches the programs of one queue, and collects their replies and faults.

use std::{
    array,
    sync::{
        Arc,
        atomic::Ordering::{Acquire, Relaxed},
    },
};

use aureole_memory_core::{Arguments, DeviceTask, Error, Fault, FaultKind, Result, Space};
use parking_lot::Mutex;

use crate::{
    Driver, Geometry,
    block::Block,
    mailbox::{Mailbox, Mapped},
    programs::Programs,
    stream::Stream,
};

/// The words of the record that `au::report` writes.
const FAULT_WORDS: usize = 6;
/// Replacing a board waits for the queue, so the first is large enough for most launches.
const LEAST_BOARD: usize = 64 << 10;

pub(crate) struct Launcher<D: Driver> {
    pub(crate) stream: Arc<Stream<D>>,
    /// Dropping these waits for the queue, so they stand before the programs that it may be running.
    fault_claimed: Block<D>,
    fault_record: Mapped<D>,
    state: Mutex<State<D>>,
}

struct State<D: Driver> {
    programs: Programs<D>,
    /// Shared by all launches, since they run in turn.
    board: Option<Block<D>>,
    board_uses: u32,
    spare_mailboxes: Vec<Mailbox<D>>,
}

impl<D: Driver> State<D> {
    /// The address of a board of at least this size, for one more launch.
    fn board(&mut self, stream: &Arc<Stream<D>>, bytes: usize) -> Result<usize> {
        let is_fit = |board: &&Block<D>| board.bytes >= bytes;
        if let Some(board) = self.board.as_ref().filter(is_fit)
            && self.board_uses < DeviceTask::BOARD_LIFE
        {
            self.board_uses += 1;
            return Ok(board.ptr().addr());
        }
        let board = Block::new(stream, bytes.next_power_of_two().max(LEAST_BOARD), Space::Device)?;
        self.board_uses = 1;
        Ok(self.board.insert(board).ptr().addr())
    }
}

impl<D: Driver> Launcher<D> {
    pub(crate) fn new(driver: D) -> Result<Self> {
        let stream = Arc::new(Stream::new(driver));
        let state = State {
            programs: Programs::new(),
            board: None,
            board_uses: 0,
            spare_mailboxes: Vec::new(),
        };
        Ok(Self {
            fault_claimed: Block::new(&stream, size_of::<u32>(), Space::Device)?,
            fault_record: Mapped::new(&stream, FAULT_WORDS)?,
            state: Mutex::new(state),
            stream,
        })
    }

    /// Launches a task, and waits for its reply if it has one.
    ///
    /// # Safety
    ///
    /// That of [`Backend::launch`](aureole_memory_core::Backend::launch).
    pub(crate) unsafe fn launch(&self, task: DeviceTask<'_>) -> Result<()> {
        if task.reply.len() > DeviceTask::MAX_REPLY {
            return Err(Error::Unsupported("a reply longer than the mailbox"));
        }
        let stream = &self.stream;
        let mut state = self.state.lock();
        let program = state.programs.find(&stream.driver, task.key, task.program)?;
        let board = if task.board > 0 { state.board(stream, task.board)? } else { 0 };
        let mut mailbox = match task.reply {
            [] => None,
            _ => Some(state.spare_mailboxes.pop().map_or_else(|| Mailbox::new(stream), Ok)?),
        };

        // The fields of `au::Launch`.
        let header = [
            self.fault_claimed.ptr().addr(),
            self.fault_record.words().as_ptr().addr(),
            mailbox.as_ref().map_or(0, |mailbox| mailbox.slots.words().as_ptr().addr()),
            board,
            program,
            mailbox.as_mut().map_or(0, Mailbox::next_tag) as usize,
        ];
        let mut arguments = Arguments::default();
        arguments.push(header);
        arguments.append(task.arguments);
        let (function, geometry) =
            (&state.programs.loaded[program].function, Geometry::linear(task.blocks, task.threads));
        task.span.stamp(|| stream.timestamp())?;
        // SAFETY: the caller's, and programs stay loaded as long as the queue.
        unsafe { stream.launch(function, geometry, arguments.bytes(), mailbox.is_none())? };
        task.span.stamp(|| stream.timestamp())?;
        drop(state);

        let Some(mailbox) = mailbox else { return Ok(()) };
        mailbox.receive(stream, task.reply)?;
        self.state.lock().spare_mailboxes.push(mailbox);
        Ok(())
    }

    /// Returns the fault that a kernel has reported, if any, and makes room for the next.
    pub(crate) fn take_fault(&self) -> Result<()> {
        let record = self.fault_record.words();
        if record[0].load(Acquire) == 0 {
            return Ok(());
        }
        // With launches held off and the queue empty, the record is whole and stays still.
        let state = self.state.lock();
        self.stream.synchronize()?;
        // Were the claim to outlive the record, no kernel could report again.
        // SAFETY: this is the whole of a device block.
        unsafe {
            self.stream.flushed()?.set_bytes(
                self.fault_claimed.ptr(),
                0,
                self.fault_claimed.bytes,
            )?
        };
        let [kind, program, site, index, end, len]: [usize; FAULT_WORDS] =
            array::from_fn(|word| record[word].swap(0, Relaxed) as usize);
        let kind = match kind {
            0 => return Ok(()),
            1 => FaultKind::Index { index, len },
            2 => FaultKind::Division,
            3 => FaultKind::Range { start: index, end, len },
            4 => FaultKind::Argument,
            5 => FaultKind::Assertion,
            6 => return Err(Error::OutputTooShort { output: site, len, needed: index }),
            _ => return Err(Error::BadOffsets { range: index..end, len }),
        };
        Err(Fault { site: state.programs.loaded[program].sites[site], kind }.into())
    }
}
