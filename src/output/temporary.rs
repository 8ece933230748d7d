//! A file that is written aside, and takes its name only when it is whole.

use crate::signals::RemovedOnSignal;
use rustix::fs::{AtFlags, CWD, OFlags, linkat};
use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use tempfile::TempPath;

pub struct TemporaryFile {
    target: PathBuf,
    /// Where the file system has no files without names, which even SIGKILL cannot leave behind.
    name: Option<(TempPath, RemovedOnSignal)>,
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes a file under a fresh hidden name beside the target.
fn named<T>(
    target: &Path,
    mut make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<(T, (TempPath, RemovedOnSignal))> {
    let guarded = |path: &Path| RemovedOnSignal::new(path).and_then(|guard| Ok((make(path)?, guard)));
    let ((made, guard), path) =
        tempfile::Builder::new().prefix(".csvgpu-").make_in(folder_of(target), guarded)?.into_parts();
    Ok((made, (path, guard)))
}

fn descriptor_path(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

fn link(file: &File, name: &Path) -> io::Result<()> {
    Ok(linkat(CWD, descriptor_path(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
}

impl TemporaryFile {
    /// `target` is no symbolic link. If it exists, the new file gets its permissions.
    pub fn create(target: PathBuf) -> io::Result<(TemporaryFile, File)> {
        let mut options = OpenOptions::new();
        options.read(true).write(true);
        let unnamed = options.clone().custom_flags(OFlags::TMPFILE.bits() as i32).open(folder_of(&target));
        let (file, name) = match unnamed {
            Ok(file) if Path::new(&descriptor_path(&file)).exists() => (file, None),
            _ => named(&target, |path| options.create_new(true).open(path)).map(|(file, name)| (file, Some(name)))?,
        };
        if let Ok(old) = fs::metadata(&target) {
            file.set_permissions(old.permissions())?;
        }
        Ok((TemporaryFile { target, name }, file))
    }

    pub fn commit(self, file: &File, durable: bool) -> io::Result<()> {
        if durable {
            file.sync_all()?;
        }
        let (path, _guard) = match self.name {
            Some(name) => name,
            None => named(&self.target, |path| link(file, path))?.1,
        };
        path.persist(&self.target)?;
        if durable { File::open(folder_of(&self.target))?.sync_all() } else { Ok(()) }
    }
}
