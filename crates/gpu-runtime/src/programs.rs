//! Compiles each kernel once in a process, and loads it once on a queue.

use std::{
    any::TypeId,
    collections::HashMap,
    env, fs,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    path::Path,
    sync::{Arc, LazyLock, OnceLock},
};

use aureole_memory_core::{Error, Program, Result, Site};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::Driver;

type Image = Arc<OnceLock<Result<Vec<u8>>>>;

/// By compiler and source. Ranks that share a process wait for one compilation.
static IMAGES: LazyLock<Mutex<HashMap<(String, String), Image>>> = LazyLock::new(Mutex::default);

pub(crate) struct Loaded<D: Driver> {
    pub(crate) function: D::Function,
    pub(crate) sites: Vec<Site>,
}

/// The programs that one queue has loaded. A launch names its program by position.
pub(crate) struct Programs<D: Driver> {
    pub(crate) loaded: Vec<Loaded<D>>,
    positions: FxHashMap<TypeId, usize>,
}

impl<D: Driver> Programs<D> {
    pub(crate) fn new() -> Self {
        Self { loaded: Vec::new(), positions: FxHashMap::default() }
    }

    /// The position of a program, which is written, compiled and loaded if it is new.
    pub(crate) fn find(
        &mut self,
        driver: &D,
        key: TypeId,
        write: &dyn Fn() -> Program,
    ) -> Result<usize> {
        if let Some(&position) = self.positions.get(&key) {
            return Ok(position);
        }
        let mut program = write();
        program.source.insert_str(0, concat!(include_str!("runtime.cuh"), "\n"));
        dump(&program)?;

        let identity = (driver.info().compiler.clone(), program.source.clone());
        let image = IMAGES.lock().entry(identity).or_default().clone();
        let image =
            image.get_or_init(|| driver.compile(&program)).as_ref().map_err(Error::clone)?;
        // SAFETY: a driver with this compiler made the image.
        let function = unsafe { driver.load(image, &program.entry)? };

        self.positions.insert(key, self.loaded.len());
        self.loaded.push(Loaded { function, sites: program.sites });
        Ok(self.loaded.len() - 1)
    }
}

/// Saves the source in the folder that `AUREOLE_DUMP` names, if it is set.
fn dump(program: &Program) -> Result<()> {
    let Some(folder) = env::var_os("AUREOLE_DUMP") else { return Ok(()) };
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&program.source);
    let file = Path::new(&folder).join(format!("{}_{hash:016x}.cu", program.entry));
    fs::create_dir_all(&folder).and_then(|()| fs::write(&file, &program.source)).map_err(|error| {
        Error::Driver { call: "AUREOLE_DUMP", message: format!("{}: {error}", file.display()) }
    })
}
