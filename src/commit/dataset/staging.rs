//! A hidden folder, whose files take the place of a target folder's only when they are all there.

use crate::commit::temporary::{HIDDEN_PREFIX, HiddenName, sync_folder};
use crate::runtime::Cleanup;
use crate::sys::{Access, exchange, is_mount_point};
use std::ffi::OsString;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Dropping it removes the hidden folder, and whatever is then in it.
pub struct StagingFolder {
    target: PathBuf,
    name: HiddenName,
    /// Whether the hidden folder is in the target, and not beside it.
    is_inside: bool,
    /// The target's, if the target exists.
    access: Option<Access>,
}

/// Why a way of replacing the target failed.
pub enum Failure {
    /// Everything is as it was.
    Undone(io::Error),
    /// Old files could not be brought back from this folder.
    Stranded(io::Error, PathBuf),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Failure::Undone(error)
    }
}

fn hidden_folder(parent: &Path, mode: u32, cleanup: &Arc<Cleanup>) -> io::Result<HiddenName> {
    let ((), name) = HiddenName::make_in(parent, cleanup, |path| DirBuilder::new().mode(mode).create(path))?;
    Ok(name)
}

/// A folder for old files. No signal or drop removes it, since it may come to hold their only copy.
pub fn backup_folder(parent: &Path) -> io::Result<PathBuf> {
    Ok(tempfile::Builder::new().prefix(HIDDEN_PREFIX).suffix(".old").tempdir_in(parent)?.keep())
}

/// Makes all the renames or none, and then removes the backup folder that some of them lead to.
fn rename_all(renames: &[(PathBuf, PathBuf)], backup: &Path, durable: bool) -> Result<(), Failure> {
    for (done, (from, to)) in renames.iter().enumerate() {
        let Err(error) = fs::rename(from, to) else { continue };
        for (from, to) in renames[..done].iter().rev() {
            if fs::rename(to, from).is_err() {
                return Err(Failure::Stranded(error, backup.into()));
            }
        }
        // The backup is empty, or gone.
        let _ = fs::remove_dir(backup);
        return Err(Failure::Undone(error));
    }
    // The new files are in place, whether or not the old ones can be removed. Those stay until the renames are on disk.
    if !durable || backup.parent().is_some_and(|changed| sync_folder(changed).is_ok()) {
        let _ = fs::remove_dir_all(backup);
    }
    Ok(())
}

impl StagingFolder {
    /// The hidden folder goes beside the target, where one rename can put it in place. It goes inside a target that
    /// cannot be renamed: a mount point, or a folder in a parent that cannot be written.
    pub fn create(folder: &Path, cleanup: &Arc<Cleanup>) -> io::Result<StagingFolder> {
        let target: PathBuf = folder.canonicalize().or_else(|_| std::path::absolute(folder))?.components().collect();
        let access = Access::of(&target);
        if !is_mount_point(&target) {
            let parent = target.parent().unwrap_or(&target).canonicalize()?;
            match hidden_folder(&parent, access.as_ref().map_or(0o777, Access::cautious_mode), cleanup) {
                Ok(name) => {
                    // New files take their group, and their access lists, from their folder.
                    if let Some(access) = &access
                        && let Ok(folder) = File::open(&name.path)
                    {
                        access.copy_permissions(&folder);
                    }
                    return Ok(StagingFolder { target, name, is_inside: false, access });
                }
                Err(error) if access.is_none() => return Err(error),
                Err(_) => {}
            }
        }
        let name = hidden_folder(&target, 0o700, cleanup)?;
        Ok(StagingFolder { target, name, is_inside: true, access })
    }

    pub fn path(&self) -> &Path {
        &self.name.path
    }

    pub fn target(&self) -> &Path {
        &self.target
    }

    fn parent(&self) -> &Path {
        self.target.parent().unwrap_or(&self.target)
    }

    /// Tries the ways that show readers least of the change first. `old_files` are the names in the target that are to go.
    /// Gives the folder whose entries have changed.
    pub fn replace(&self, old_files: &[OsString], durable: bool) -> Result<&Path, Failure> {
        if let Ok(parent) = self.replace_in_one_step() {
            return Ok(parent);
        }
        if !self.is_inside {
            match self.replace_in_two_steps(durable) {
                Ok(()) => return Ok(self.parent()),
                Err(Failure::Undone(_)) => {}
                Err(stranded) => return Err(stranded),
            }
        }
        self.replace_file_by_file(old_files, durable)?;
        Ok(&self.target)
    }

    /// A plain rename replaces only an empty folder. An exchange leaves the old one under the hidden name.
    pub fn replace_in_one_step(&self) -> io::Result<&Path> {
        if self.is_inside {
            return Err(io::ErrorKind::Unsupported.into());
        }
        if let Some(access) = &self.access
            && let Ok(folder) = File::open(self.path())
        {
            access.copy_owner(&folder);
        }
        match fs::rename(self.path(), &self.target) {
            Err(error) if matches!(error.kind(), io::ErrorKind::DirectoryNotEmpty | io::ErrorKind::AlreadyExists) => {
                exchange(self.path(), &self.target)?;
            }
            result => result?,
        }
        Ok(self.parent())
    }

    /// For file systems with no exchange, such as NFS. The target is missing for a moment, but is never partial.
    fn replace_in_two_steps(&self, durable: bool) -> Result<(), Failure> {
        let backup = backup_folder(self.parent())?;
        let renames = [(self.target.clone(), backup.clone()), (self.path().into(), self.target.clone())];
        rename_all(&renames, &backup, durable)
    }

    /// All the old files leave before any new one arrives, so the two are never mixed.
    fn replace_file_by_file(&self, old_files: &[OsString], durable: bool) -> Result<(), Failure> {
        let mut new_files = Vec::new();
        for entry in fs::read_dir(self.path())? {
            new_files.push(entry?.file_name());
        }
        new_files.sort();
        let backup = backup_folder(&self.target)?;
        let leaving = old_files.iter().map(|name| (self.target.join(name), backup.join(name)));
        let arriving = new_files.iter().map(|name| (self.path().join(name), self.target.join(name)));
        rename_all(&leaving.chain(arriving).collect::<Vec<_>>(), &backup, durable)
    }
}

impl Drop for StagingFolder {
    fn drop(&mut self) {
        // After a rename there is nothing to remove.
        let _ = fs::remove_dir_all(self.path());
    }
}
