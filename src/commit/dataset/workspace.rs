//! A hidden folder on a shared file system, where a cluster's workers write their parts.
//!
//! Workers may run as other users, so anyone may write to it. Its name is a secret: its parent cannot be listed.

use super::staging::StagingFolder;
use crate::commit::temporary;
use crate::runtime::Cleanup;
use crate::sys::Access;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const SECRET_LETTERS: usize = 24;

pub struct Workspace {
    path: PathBuf,
    /// Dropping it removes all that workers have left.
    _parent: StagingFolder,
}

impl Workspace {
    /// On the dataset's file system.
    pub fn create(dataset: &Path, cleanup: &Arc<Cleanup>) -> io::Result<Workspace> {
        let parent = StagingFolder::create(dataset, cleanup)?;
        // The other bits say which group new files get.
        let set_mode = |path: &Path, mode: u32| {
            fs::set_permissions(path, Permissions::from_mode(fs::metadata(path)?.mode() & libc::S_ISGID | mode))
        };
        set_mode(parent.path(), 0o711)?;
        let path = tempfile::Builder::new().rand_bytes(SECRET_LETTERS).tempdir_in(parent.path())?.keep();
        set_mode(&path, 0o777)?;
        Ok(Workspace { path, _parent: parent })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// Gives an empty part the bytes of a worker's file. The part keeps its owner and its permissions.
pub fn take(worker_file: &Path, part: &Path, durable: bool) -> io::Result<()> {
    let mut file = File::open(worker_file)?;
    let access = Access::of(part).ok_or(io::ErrorKind::NotFound)?;
    let wanted = fs::metadata(part)?;
    access.copy_permissions(&file);
    access.copy_owner(&file);
    let own = file.metadata()?;
    if (own.uid(), own.gid(), own.mode()) == (wanted.uid(), wanted.gid(), wanted.mode()) {
        fs::rename(worker_file, part)?;
    } else {
        // Another user's file cannot be made ours.
        fs::remove_file(part)?;
        let mut copy = File::options().write(true).create_new(true).mode(access.cautious_mode()).open(part)?;
        io::copy(&mut file, &mut copy)?;
        access.copy_permissions(&copy);
        access.copy_owner(&copy);
        file = copy;
    }
    if durable {
        file.sync_all()?;
    }
    temporary::close(file)
}
