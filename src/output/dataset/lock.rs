//! Has the writers of one folder take turns, and makes the folders that are missing.

use super::staging::is_mount_point;
use crate::display::escaped;
use crate::output::temporary::{HIDDEN_PREFIX, folder_of};
use crate::signals::RemovedOnSignal;
use anyhow::{Context, Result, bail};
use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// A killed run leaves its marker behind, so another does not wait for one without end.
const MARKER_PATIENCE: Duration = Duration::from_secs(60);
const MARKER_POLL: Duration = Duration::from_millis(50);

/// Folders that a run has made. Dropping it removes those that are still empty.
#[derive(Default)]
pub struct NewFolders(Vec<PathBuf>);

impl NewFolders {
    /// With its parents.
    pub fn make(&mut self, folder: &Path) -> io::Result<()> {
        let missing: Vec<_> =
            folder.ancestors().take_while(|path| !path.as_os_str().is_empty() && !path.exists()).collect();
        self.0.extend(missing.into_iter().rev().map(PathBuf::from));
        fs::create_dir_all(folder)
    }

    /// The folders that have gained an entry.
    pub fn parents(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|folder| folder_of(folder))
    }

    /// They stay, even if they are empty.
    pub fn keep(&mut self) {
        self.0.clear();
    }
}

impl Drop for NewFolders {
    fn drop(&mut self) {
        for folder in self.0.iter().rev() {
            // Another run may have put something in it.
            let _ = fs::remove_dir(folder);
        }
    }
}

/// One run's turn at a folder, which ends when this is dropped.
pub enum Lock {
    /// The system releases it however the process ends.
    Flock { _folder: File },
    /// Where the file system has no locks, an empty folder that only one run can make.
    Marker { path: PathBuf, _guard: RemovedOnSignal },
}

impl Drop for Lock {
    fn drop(&mut self) {
        if let Lock::Marker { path, .. } = self {
            // If it stays, the next run names it.
            let _ = fs::remove_dir(path);
        }
    }
}

/// Calls `on_wait` before it waits.
pub fn lock(folder: &Path, made: &mut NewFolders, on_wait: impl Fn()) -> Result<Lock> {
    let identity = |metadata: fs::Metadata| (metadata.dev(), metadata.ino());
    loop {
        made.make(folder)?;
        let file = match File::open(folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            file => file?,
        };
        let locked = match file.try_lock() {
            Ok(()) => Ok(()),
            Err(TryLockError::WouldBlock) => {
                on_wait();
                file.lock()
            }
            Err(TryLockError::Error(error)) if error.kind() == io::ErrorKind::Unsupported => {
                let marker = make_marker(&folder.canonicalize()?, on_wait)?;
                // A run that failed may have removed the folder.
                made.make(folder)?;
                return Ok(marker);
            }
            Err(TryLockError::Error(error)) => Err(error),
        };
        locked.context("cannot lock it against other runs")?;
        // The run before may have replaced or removed the folder.
        if fs::metadata(folder).map(identity).ok() == Some(identity(file.metadata()?)) {
            return Ok(Lock::Flock { _folder: file });
        }
    }
}

/// The marker is beside the folder, which may be swapped for another, or inside one that cannot be.
fn make_marker(folder: &Path, on_wait: impl Fn()) -> Result<Lock> {
    let parent = folder_of(folder);
    let is_beside = !is_mount_point(folder) && rustix::fs::access(parent, rustix::fs::Access::WRITE_OK).is_ok();
    let name = format!("{HIDDEN_PREFIX}{}.lock", folder.file_name().unwrap_or_default().display());
    let path = if is_beside { parent } else { folder }.join(name);
    let mut waiting_since = None;
    loop {
        match fs::create_dir(&path) {
            Ok(()) => return Ok(Lock::Marker { _guard: RemovedOnSignal::new(&path)?, path }),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error).context("cannot lock it against other runs"),
        }
        let since = *waiting_since.get_or_insert_with(|| {
            on_wait();
            Instant::now()
        });
        if since.elapsed() > MARKER_PATIENCE {
            bail!(
                "another run is writing it, or was killed while it did\n  hint: run again later; if no other run is left, remove {}",
                escaped(path.as_os_str().as_encoded_bytes())
            );
        }
        std::thread::sleep(MARKER_POLL);
    }
}
