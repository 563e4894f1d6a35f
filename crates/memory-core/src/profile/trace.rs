//! The timeline of `AUREOLE_TRACE`, in the array form of Chrome's trace event format.
//!
//! Events are written as they end, so memory does not grow with the run. Each rank is a process of
//! the format, and each of its threads and queues is a thread.

use std::{
    collections::HashMap,
    env, fmt,
    fs::File,
    io::{self, BufWriter, Write},
    ops::Range,
    path::PathBuf,
    thread::{self, ThreadId},
    time::{Instant, SystemTime},
};

use miniserde::json::to_string as quoted;
use parking_lot::Mutex;

use super::ledger::Key;
use crate::{Error, Result, node::launched_rank};

const VARIABLE: &str = "AUREOLE_TRACE";

pub(super) struct Trace {
    path: PathBuf,
    process: usize,
    /// An instant, and its microseconds on the system's clock, by which the files of a job agree.
    origin: (Instant, f64),
    output: Mutex<Output>,
}

struct Output {
    /// The first failure stands in the file's place.
    file: io::Result<BufWriter<File>>,
    separator: &'static str,
    tracks: HashMap<(usize, Track), usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Track {
    Thread(ThreadId),
    Queue(usize),
}

impl Trace {
    pub(super) fn from_env() -> Result<Option<Self>> {
        let Some(value) = env::var_os(VARIABLE).filter(|value| !value.is_empty()) else {
            return Ok(None);
        };
        let (mut path, process) = (PathBuf::from(value), launched_rank().unwrap_or(0));
        if path.extension().is_none_or(|extension| extension != "json") {
            return Err(refusal(&path, "give the name of a file that ends in .json"));
        }
        if process > 0 {
            path.set_extension(format!("{process}.json"));
        }
        let mut file = BufWriter::new(File::create(&path).map_err(|error| refusal(&path, error))?);
        let file = file.write_all(b"[").map(|()| file);
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        // Counting from the start of the week leaves a double room for nanoseconds.
        let origin = (Instant::now(), (now.as_micros() % (7 * 86_400_000_000)) as f64);
        let output = Mutex::new(Output { file, separator: "\n", tracks: HashMap::new() });
        Ok(Some(Self { path, process, origin, output }))
    }

    pub(super) fn write(
        &self,
        rank: usize,
        queue: Option<usize>,
        Key { activity, name, .. }: &Key,
        bytes: usize,
        times: Range<Instant>,
    ) {
        let (output, pid, thread) =
            (&mut *self.output.lock(), self.process + rank, thread::current());
        let track = queue.map_or(Track::Thread(thread.id()), Track::Queue);
        let new = output.tracks.len() + 1;
        let tid = *output.tracks.entry((pid, track)).or_insert(new);
        if tid == new {
            let host = || format!("host: {}", thread.name().unwrap_or("a thread"));
            let title = queue.map_or_else(host, |queue| format!("queue {queue}"));
            for (what, name) in [("process_name", format!("rank {pid}")), ("thread_name", title)] {
                output.event(format_args!(
                    r#"{{"ph":"M","pid":{pid},"tid":{tid},"name":"{what}","args":{{"name":{}}}}}"#,
                    quoted(&name)
                ));
            }
        }
        let micros = |from, to: Instant| to.duration_since(from).as_nanos() as f64 / 1e3;
        let (start, length) =
            (self.origin.1 + micros(self.origin.0, times.start), micros(times.start, times.end));
        let (name, category) = (quoted(&activity.title(name)), activity.word());
        output.event(format_args!(
            r#"{{"ph":"X","pid":{pid},"tid":{tid},"name":{name},"cat":"{category}","ts":{start:.3},"dur":{length},"args":{{"bytes":{bytes}}}}}"#
        ));
    }

    /// Ends the file. Nothing more is written.
    pub(super) fn finish(&self) -> Result<()> {
        let file = std::mem::replace(&mut self.output.lock().file, Err(io::Error::other("closed")));
        file.and_then(|mut file| file.write_all(b"\n]\n").and_then(|()| file.flush()))
            .map_err(|error| refusal(&self.path, error))
    }
}

impl Output {
    fn event(&mut self, event: fmt::Arguments<'_>) {
        let separator = std::mem::replace(&mut self.separator, ",\n");
        if let Ok(file) = &mut self.file
            && let Err(error) = write!(file, "{separator}{event}")
        {
            self.file = Err(error);
        }
    }
}

fn refusal(path: &std::path::Path, problem: impl ToString) -> Error {
    Error::Variable {
        name: VARIABLE,
        value: path.display().to_string(),
        problem: problem.to_string(),
    }
}
