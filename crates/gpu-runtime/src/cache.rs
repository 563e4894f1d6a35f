//! Compiled kernels, kept in memory and on disk.
//!
//! An entry is a file that is named by the hash of all that decides the image. It holds a hash of
//! that name and the image, then the image. It is only ever replaced whole, so processes need no
//! locks, and whatever goes wrong costs a compilation.

use std::{
    collections::HashMap,
    env,
    fs::{self, DirBuilder, File, Metadata},
    io::{self, Read, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
    sync::{Arc, LazyLock, OnceLock},
    time::Duration,
};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

/// An entry is deleted at this age, so that the kernels of old builds do not pile up.
const LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

type Hash = [u8; 32];
type Outcome = Result<Arc<[u8]>, String>;

/// The image for `key`, from a cache or from `compile`. Threads wait for one compilation.
pub(crate) fn image(key: &[&str], compile: impl FnOnce() -> Result<Vec<u8>, String>) -> Outcome {
    static MEMORY: LazyLock<Mutex<HashMap<Hash, Arc<OnceLock<Outcome>>>>> =
        LazyLock::new(Mutex::default);
    static DISK: LazyLock<Option<Disk>> = LazyLock::new(|| {
        let home = || Some(dirs::cache_dir()?.join("aureole"));
        let root = env::var_os("AUREOLE_CACHE").map(PathBuf::from).or_else(home)?;
        Disk::open(Some(&root).filter(|root| !root.as_os_str().is_empty())?).ok()
    });
    let key = hash(key.iter().map(|part| part.as_bytes()));
    let slot = MEMORY.lock().entry(key).or_default().clone();
    let find = || match &*DISK {
        Some(disk) => disk.image(&key, compile),
        None => compile(),
    };
    slot.get_or_init(|| find().map(Arc::from)).clone()
}

fn hash<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Hash {
    let add = |hasher: Sha256, part: &[u8]| {
        hasher.chain_update(part.len().to_le_bytes()).chain_update(part)
    };
    parts.into_iter().fold(Sha256::new(), add).finalize().into()
}

/// A folder that only this user can enter.
struct Disk(PathBuf);

/// An image is code that will run, so nobody else may have been able to write it.
fn check_private(metadata: &Metadata) -> io::Result<()> {
    let is_private = metadata.uid() == user() && metadata.mode() & 0o077 == 0;
    if is_private { Ok(()) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

fn user() -> u32 {
    rustix::process::geteuid().as_raw()
}

impl Disk {
    fn open(root: &Path) -> io::Result<Self> {
        let folder = std::path::absolute(root)?.join(format!("kernels-{}", user()));
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        check_private(&fs::symlink_metadata(&folder)?)?;
        Ok(Self(folder))
    }

    fn image(
        &self,
        key: &Hash,
        compile: impl FnOnce() -> Result<Vec<u8>, String>,
    ) -> Result<Vec<u8>, String> {
        let file = self.0.join(key.map(|byte| format!("{byte:02x}")).concat());
        read(&file, key).or_else(|_| compile().inspect(|image| _ = self.write(&file, key, image)))
    }

    fn write(&self, file: &Path, key: &Hash, image: &[u8]) -> io::Result<()> {
        static SWEPT: OnceLock<io::Result<()>> = OnceLock::new();
        SWEPT.get_or_init(|| self.sweep());
        let mut draft = tempfile::NamedTempFile::new_in(&self.0)?;
        draft.write_all(&[&hash([key, image])[..], image].concat())?;
        Ok(draft.persist(file).map(drop)?)
    }

    fn sweep(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.0)?.flatten() {
            let written = entry.metadata().and_then(|metadata| metadata.modified());
            if written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > LIFETIME)) {
                _ = fs::remove_file(entry.path());
            }
        }
        Ok(())
    }
}

fn read(file: &Path, key: &Hash) -> io::Result<Vec<u8>> {
    let (mut file, mut expected, mut image) = (File::open(file)?, Hash::default(), Vec::new());
    check_private(&file.metadata()?)?;
    file.read_exact(&mut expected)?;
    file.read_to_end(&mut image)?;
    if hash([key, &image[..]]) == expected {
        Ok(image)
    } else {
        Err(io::ErrorKind::InvalidData.into())
    }
}

#[cfg(test)]
mod tests {
    use std::{fs::Permissions, os::unix::fs::PermissionsExt, time::SystemTime};

    use super::*;

    /// The image that the disk gives when a compilation would give `fresh`.
    fn image_of(disk: &Disk, key: u8, fresh: u8) -> u8 {
        disk.image(&[key; 32], || Ok(vec![fresh; 100])).unwrap()[99]
    }

    #[test]
    fn an_entry_is_used_only_if_it_is_whole_private_and_its_own() {
        let root = tempfile::tempdir().unwrap();
        let disk = Disk::open(root.path()).unwrap();
        assert_eq!(
            [image_of(&disk, 1, 10), image_of(&disk, 1, 11), image_of(&disk, 2, 12)],
            [10, 10, 12]
        );
        let [first, second] = ["01", "02"].map(|byte| disk.0.join(byte.repeat(32)));
        let damages: [&dyn Fn() -> io::Result<()>; 5] = [
            &|| fs::write(&first, &fs::read(&first)?[..80]),
            &|| fs::write(&first, [&fs::read(&first)?[..80], &[0; 52]].concat()),
            &|| fs::write(&first, ""),
            &|| fs::copy(&second, &first).map(drop),
            &|| fs::set_permissions(&first, Permissions::from_mode(0o666)),
        ];
        for (fresh, damage) in (20..).zip(damages) {
            damage().unwrap();
            assert_eq!([image_of(&disk, 1, fresh), image_of(&disk, 1, 0)], [fresh; 2]);
        }
    }

    #[test]
    fn a_folder_that_is_shared_or_cannot_be_written_costs_a_compilation() {
        let root = tempfile::tempdir().unwrap();
        let disk = Disk::open(root.path()).unwrap();
        fs::set_permissions(&disk.0, Permissions::from_mode(0o777)).unwrap();
        assert!(Disk::open(root.path()).is_err());
        fs::remove_dir(&disk.0).unwrap();
        assert_eq!([image_of(&disk, 1, 10), image_of(&disk, 1, 11)], [10, 11]);
    }

    #[test]
    fn old_entries_are_deleted() {
        let root = tempfile::tempdir().unwrap();
        let disk = Disk::open(root.path()).unwrap();
        assert_eq!([image_of(&disk, 1, 10), image_of(&disk, 2, 10)], [10, 10]);
        let first = File::open(disk.0.join("01".repeat(32))).unwrap();
        first.set_modified(SystemTime::now() - 2 * LIFETIME).unwrap();
        disk.sweep().unwrap();
        assert_eq!([image_of(&disk, 1, 11), image_of(&disk, 2, 11)], [11, 10]);
    }

    #[test]
    fn the_parts_of_a_key_do_not_run_together() {
        assert_ne!(hash([&b"ab"[..], b"c"]), hash([&b"a"[..], b"bc"]));
    }
}
