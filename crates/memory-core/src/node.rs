//! A rank's place on its machine, and the device that follows from it.

use std::{env, iter};

use crate::{Error, Result};

/// A rank's place among those that share its machine, for dividing up cores and GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node {
    /// This rank's number among them.
    pub rank: usize,
    /// How many they are.
    pub size: usize,
}

/// The variables of Open MPI's launcher and of MPICH's, for a rank and a size on the node. They come
/// before Slurm's, which under them describe the launcher's own daemon.
const LAUNCHERS: [[&str; 2]; 2] = [
    ["OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"],
    ["MPI_LOCALRANKID", "MPI_LOCALNRANKS"],
];
/// Only `srun` sets this. A batch script has `SLURM_LOCALID` too, and is not a rank.
const SLURM_TASKS: &str = "SLURM_STEP_TASKS_PER_NODE";

impl Node {
    /// The only rank on its machine.
    pub const ALONE: Self = Self { rank: 0, size: 1 };

    /// This process's place, from the variables that `mpirun`, `mpiexec` or `srun` gave it, so MPI
    /// need not have started. A process that none of them started is alone.
    pub fn from_env() -> Result<Self> {
        Self::from_variables(|name| Some(env::var_os(name)?.to_string_lossy().into()))
    }

    fn from_variables(get: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let bad = |name, problem: &str| Error::Variable {
            name,
            value: get(name).unwrap_or_default(),
            problem: problem.into(),
        };
        let number = |name| {
            let value = get(name).and_then(|value| value.trim().parse::<usize>().ok());
            value.ok_or_else(|| bad(name, "the launcher should have set it to a whole number"))
        };
        let launcher = LAUNCHERS.into_iter().find(|[rank, _]| get(rank).is_some());
        let (name, size) = match (launcher, get(SLURM_TASKS)) {
            (Some([rank, size]), _) => (rank, number(size)?),
            (None, Some(list)) => {
                let size = slurm_tasks(&list, number("SLURM_NODEID")?);
                let problem = "it should be a list such as 4(x2),3 that reaches node SLURM_NODEID";
                ("SLURM_LOCALID", size.ok_or_else(|| bad(SLURM_TASKS, problem))?)
            }
            (None, None) => return Ok(Self::ALONE),
        };
        match number(name)? {
            rank if rank < size => Ok(Self { rank, size }),
            _ => Err(bad(name, &format!("the node has {size} ranks"))),
        }
    }

    /// This rank's device, out of the `visible` ones. The ranks are dealt out in even blocks, so
    /// neighbours share a device. If the scheduler shows each rank only its own, that is device 0.
    ///
    /// ```
    /// use aureole_memory_core::Node;
    ///
    /// let devices = [0, 1, 2, 3, 4].map(|rank| Node { rank, size: 5 }.device(2).unwrap());
    /// assert_eq!(devices, [0, 0, 0, 1, 1]);
    /// assert!(Node::ALONE.device(0).is_err());
    /// ```
    pub fn device(self, visible: usize) -> Result<usize> {
        let Self { rank, size } = self;
        if visible == 0 || rank >= size {
            return Err(Error::NoDevice { rank, size, visible });
        }
        Ok((rank as u128 * visible as u128 / size as u128) as usize)
    }
}

/// The entry for one node in a list such as `4(x2),3`, which stands for 4, 4, 3.
fn slurm_tasks(list: &str, node: usize) -> Option<usize> {
    let nodes = |entry: &str| {
        let (tasks, times) = entry.trim().split_once("(x").unwrap_or((entry.trim(), "1)"));
        Some(iter::repeat_n(tasks.parse().ok()?, times.strip_suffix(')')?.parse().ok()?))
    };
    list.split(',').map(nodes).collect::<Option<Vec<_>>>()?.into_iter().flatten().nth(node)
}

/// This process's rank in its job, and the job's size, if a launcher started it.
fn launched() -> Option<[usize; 2]> {
    let number = |name| env::var(name).ok()?.parse().ok();
    [
        ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"],
        ["PMI_RANK", "PMI_SIZE"],
        ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS"],
    ]
    .into_iter()
    .find_map(|[rank, size]| Some([number(rank).unwrap_or(0), number(size)?]))
}

pub(crate) fn launched_rank() -> Option<usize> {
    launched().map(|[rank, _]| rank)
}

/// The number of ranks in the job, if `mpirun`, `mpiexec` or `srun` started this process.
pub fn launched_ranks() -> Option<usize> {
    launched().map(|[_, size]| size)
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use super::*;

    fn node(variables: &str) -> Result<[usize; 2]> {
        let get = |name: &str| {
            let mut pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.find(|pair| pair.0 == name).map(|pair| pair.1.into())
        };
        Node::from_variables(get).map(|Node { rank, size }| [rank, size])
    }

    #[test]
    fn each_launcher_is_understood() {
        let srun = "SLURM_STEP_TASKS_PER_NODE=4(x2),3,2(x100) SLURM_LOCALID=1 SLURM_NODEID";
        for (id, size) in [(0, 4), (1, 4), (2, 3), (3, 2), (102, 2)] {
            assert_eq!(node(&format!("{srun}={id}")), Ok([1, size]));
        }
        let open_mpi = "OMPI_COMM_WORLD_LOCAL_RANK=5 OMPI_COMM_WORLD_LOCAL_SIZE=8";
        assert_eq!(node(&format!("{srun}=0 {open_mpi}")), Ok([5, 8]));
        assert_eq!(node(&format!("{srun}=0 MPI_LOCALRANKID=2 MPI_LOCALNRANKS=3")), Ok([2, 3]));
        assert_eq!(node("SLURM_LOCALID=0 SLURM_NODEID=0 SLURM_TASKS_PER_NODE=4"), Ok([0, 1]));
        assert_eq!(node(""), Ok([0, 1]));
    }

    #[test]
    fn a_bad_variable_is_named() {
        for (variables, culprit) in [
            ("MPI_LOCALRANKID=x MPI_LOCALNRANKS=3", "MPI_LOCALRANKID"),
            ("MPI_LOCALRANKID=3 MPI_LOCALNRANKS=3", "MPI_LOCALRANKID"),
            ("MPI_LOCALRANKID=0", "MPI_LOCALNRANKS"),
            ("SLURM_STEP_TASKS_PER_NODE=2(x2 SLURM_LOCALID=0 SLURM_NODEID=0", SLURM_TASKS),
            ("SLURM_STEP_TASKS_PER_NODE=2(x2) SLURM_LOCALID=0 SLURM_NODEID=2", SLURM_TASKS),
        ] {
            assert_matches!(node(variables), Err(Error::Variable { name, .. }) if name == culprit);
        }
    }

    #[test]
    fn ranks_are_dealt_out_in_blocks() {
        let devices = |size, visible| -> Result<Vec<_>> {
            (0..size).map(|rank| Node { rank, size }.device(visible)).collect()
        };
        assert_eq!(devices(4, 4), Ok(vec![0, 1, 2, 3]));
        assert_eq!(devices(8, 4), Ok(vec![0, 0, 1, 1, 2, 2, 3, 3]));
        assert_eq!(devices(4, 1), Ok(vec![0; 4]));
        assert_eq!(devices(5, 0), Err(Error::NoDevice { rank: 0, size: 5, visible: 0 }));
        assert!(Node { rank: 0, size: 0 }.device(1).is_err());
    }
}
