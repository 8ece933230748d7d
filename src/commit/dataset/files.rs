//! The files of a dataset on this machine.

use super::names;
use super::store::{Kind, Listed, Store};
use crate::commit::temporary::{HIDDEN_PREFIX, folder_of, sync_folder};
use crate::sys::is_mount_point;
use anyhow::Result;
use bytes::Bytes;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use tempfile::NamedTempFile;
use walkdir::{DirEntry, WalkDir};

const OPEN_FILES: usize = 8;

/// Whether an entry is a folder that is no user's: one of ours, or the one that a file system keeps at its root.
fn is_overlooked(entry: &DirEntry, folder: &Path) -> bool {
    let name = entry.file_name();
    let is_ours = name.as_encoded_bytes().starts_with(HIDDEN_PREFIX.as_bytes());
    entry.depth() == 1 && entry.file_type().is_dir() && (is_ours || (name == "lost+found" && is_mount_point(folder)))
}

/// Whether an entry is the dataset's folder, a partition's or a file.
pub fn may_hold_parts(entry: &DirEntry, folder: &Path) -> bool {
    let is_partition = entry.file_name().to_str().is_some_and(names::is_partition);
    entry.depth() == 0 || !entry.file_type().is_dir() || (is_partition && !is_overlooked(entry, folder))
}

pub fn list(folder: &Path) -> Result<Vec<Listed>> {
    let mut listed = Vec::new();
    if !folder.try_exists()? {
        return Ok(listed);
    }
    // A file in the folder's place would pass for an empty folder.
    fs::read_dir(folder)?;
    let mut entries = WalkDir::new(folder).min_depth(1).into_iter();
    while let Some(entry) = entries.next() {
        // Until this run has its turn, another may be removing parts.
        let entry = match entry.map_err(io::Error::from) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            entry => entry?,
        };
        if !may_hold_parts(&entry, folder) {
            entries.skip_current_dir();
        }
        if is_overlooked(&entry, folder) {
            continue;
        }
        let path = entry.path().strip_prefix(folder)?;
        let kind = match entry.file_type() {
            _ if path.to_str().is_none() => Kind::Other,
            kind if kind.is_file() => Kind::File,
            kind if kind.is_dir() => Kind::Folder,
            _ => Kind::Other,
        };
        let bytes = entry.metadata().map_or(0, |metadata| metadata.len() as usize);
        listed.push(Listed { path: path.to_string_lossy().into(), kind, bytes });
    }
    Ok(listed)
}

/// `None` for what is not there.
fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

pub struct Files(pub PathBuf);

impl Files {
    /// A hidden file that is on its disk, beside where it is to go.
    fn staged(&self, path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
        fs::create_dir_all(folder_of(path))?;
        let mut builder = tempfile::Builder::new();
        let mut file =
            builder.prefix(HIDDEN_PREFIX).permissions(Permissions::from_mode(0o666)).tempfile_in(folder_of(path))?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        Ok(file)
    }
}

impl Store for Files {
    fn list(&self) -> Result<Vec<Listed>> {
        list(&self.0)
    }

    fn list_in(&self, folder: &str) -> Result<Vec<Listed>> {
        let mut listed = Vec::new();
        for entry in if_found(fs::read_dir(self.0.join(folder)))?.into_iter().flatten() {
            let path = format!("{folder}/{}", entry?.file_name().display());
            let file = if_found(fs::metadata(self.0.join(&path)))?.filter(|metadata| metadata.is_file());
            listed.extend(file.map(|metadata| Listed { path, kind: Kind::File, bytes: metadata.len() as usize }));
        }
        Ok(listed)
    }

    fn has_folder(&self, folder: &str) -> Result<bool> {
        Ok(fs::read_dir(self.0.join(folder)).is_ok_and(|mut entries| entries.next().is_some()))
    }

    fn read(&self, path: &str, _: usize, range: Range<usize>) -> Result<Bytes> {
        let mut bytes = vec![0; range.len()];
        File::open(self.0.join(path))?.read_exact_at(&mut bytes, range.start as u64)?;
        Ok(bytes.into())
    }

    fn modified(&self, path: &str) -> Result<SystemTime> {
        Ok(fs::metadata(self.0.join(path))?.modified()?)
    }

    fn create(&self, path: &str, bytes: Bytes) -> Result<bool> {
        let path = self.0.join(path);
        match self.staged(&path, &bytes)?.persist_noclobber(&path).map_err(|failure| failure.error) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Ok(false),
            result => result?,
        };
        [folder_of(&path), &self.0].into_iter().try_for_each(sync_folder)?;
        Ok(true)
    }

    fn replace(&self, path: &str, bytes: Bytes) -> Result<()> {
        let path = self.0.join(path);
        Ok(self.staged(&path, &bytes)?.persist(&path).map(drop).map_err(|failure| failure.error)?)
    }

    fn delete(&self, paths: &[String]) -> Result<()> {
        for path in paths {
            if_found(fs::remove_file(self.0.join(path)))?;
            // Only an empty folder can go.
            let mut folders = Path::new(path).ancestors().skip(1).filter(|folder| *folder != "");
            let _ = folders.try_for_each(|folder| fs::remove_dir(self.0.join(folder)));
        }
        Ok(())
    }

    fn is_remote(&self) -> bool {
        false
    }

    fn concurrency(&self) -> usize {
        OPEN_FILES
    }
}
