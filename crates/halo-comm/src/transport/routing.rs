//! Which transports a communicator may use.

use std::env;

use aureole_memory_core::Error as DeviceError;

use crate::Result;

/// A way to reach a neighbour. Each pair of ranks takes the first that both can set up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Transport {
    /// One GPU, in one process: a kernel writes the neighbour's buffer, and no host waits.
    #[default]
    Events,
    /// GPUs on one node: a kernel writes the neighbour's buffer, and the sender's host waits for it.
    Ipc,
    /// A mailbox in memory that the ranks of a node share.
    Shared,
    /// Messages from and to a GPU's memory, if MPI says that it takes those.
    GpuAware,
    /// Messages from and to the host's memory.
    Messages,
}

impl Transport {
    /// All of them, in order, with their names in `AUREOLE_TRANSPORT`.
    pub const ALL: [(Self, &str); 5] = [
        (Self::Events, "events"),
        (Self::Ipc, "ipc"),
        (Self::Shared, "shared"),
        (Self::GpuAware, "gpu-aware"),
        (Self::Messages, "messages"),
    ];
}

/// Limits on a communicator's transports, for tests and measurements. The default has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Routing {
    /// The first transport to try.
    pub first: Transport,
    /// If it is not 0, ranks act as if each run of this many had a node to itself.
    pub ranks_per_node: usize,
}

impl Routing {
    /// Reads `AUREOLE_TRANSPORT` and `AUREOLE_RANKS_PER_NODE`.
    pub fn from_env() -> Result<Self> {
        let names = Transport::ALL.map(|(_, name)| name).join(", ");
        let named = |value: &str| Some(Transport::ALL.iter().find(|each| each.1 == value)?.0);
        Ok(Self {
            first: variable("AUREOLE_TRANSPORT", &format!("use one of {names}"), named)?,
            ranks_per_node: variable("AUREOLE_RANKS_PER_NODE", "use a whole number", |value| {
                value.parse().ok()
            })?,
        })
    }

    /// Whether two ranks of one real node may share memory.
    pub(crate) fn may_share(self, rank: usize, other: usize) -> bool {
        let node = |rank: usize| rank.checked_div(self.ranks_per_node);
        self.first <= Transport::Shared && node(rank) == node(other)
    }
}

fn variable<T: Default>(
    name: &'static str,
    problem: &str,
    read: impl Fn(&str) -> Option<T>,
) -> Result<T> {
    let value = env::var_os(name).unwrap_or_default().to_string_lossy().into_owned();
    match value.trim() {
        "" => Ok(T::default()),
        text => read(text)
            .ok_or_else(|| DeviceError::Variable { name, value, problem: problem.into() }.into()),
    }
}
