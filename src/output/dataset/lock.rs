//! Has the writers of one folder take turns, and makes the folders that are missing.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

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

/// Locks a folder until the result is closed, however the process ends. Calls `on_wait` before it waits.
pub fn lock(folder: &Path, made: &mut NewFolders, on_wait: impl Fn()) -> io::Result<File> {
    let identity = |metadata: fs::Metadata| (metadata.dev(), metadata.ino());
    loop {
        made.make(folder)?;
        let file = match File::open(folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            file => file?,
        };
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                on_wait();
                file.lock()?;
            }
            // The file system has no locks.
            Err(TryLockError::Error(_)) => return Ok(file),
        }
        // The run before may have replaced or removed the folder.
        if fs::metadata(folder).map(identity).ok() == Some(identity(file.metadata()?)) {
            return Ok(file);
        }
    }
}
