//! A dataset in a bucket. Its new parts are uploads, none of which is completed until all have their bytes.

use super::changes::Changes;
use super::committer::{Committer, DataFile, Kind, Listed, parallel_map};
use super::names::PartName;
use crate::cloud::{Bucket, Entry, Stores, Upload, Url};
use crate::commit::Output;
use crate::commit::backend::{Object, Unpublished};
use crate::commit::temporary::HIDDEN_PREFIX;
use anyhow::{Context, Result};
use bytes::Bytes;
use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::{Arc, Mutex};

const REQUESTS: usize = 16;

/// A part that has all its bytes, and is yet to appear.
enum NewPart {
    Upload(Box<dyn Upload>),
    CopyOf(String),
}

pub struct Prefix {
    bucket: Arc<dyn Bucket>,
    /// Empty, or it ends in a slash.
    prefix: String,
    url: Url,
    /// The workspace's prefix, and the objects there that become parts, each after its new key.
    workspace: Option<String>,
    adopted: Mutex<Vec<(String, String)>>,
    name: String,
    unpublished: Unpublished,
}

impl Prefix {
    pub fn open(url: &Url, name: &str, stores: &Stores) -> Result<Prefix> {
        let prefix = url.key.trim_start_matches('/').into();
        Ok(Prefix {
            bucket: stores.connect(url)?,
            prefix,
            url: url.clone(),
            workspace: None,
            adopted: Mutex::default(),
            name: name.into(),
            unpublished: Unpublished::default(),
        })
    }

    fn key(&self, name: &PartName) -> String {
        format!("{}{name}", self.prefix)
    }

    /// Each with its key.
    fn take_new_parts(&self) -> Vec<(String, NewPart)> {
        let uploads = std::mem::take(&mut *self.unpublished.lock().expect("no holder panics"));
        let copies = std::mem::take(&mut *self.adopted.lock().expect("no holder panics"));
        let uploads = uploads.into_iter().map(|(key, upload)| (key, NewPart::Upload(upload)));
        uploads.chain(copies.into_iter().map(|(key, from)| (key, NewPart::CopyOf(from)))).collect()
    }

    fn in_workspace(&self, path: &str) -> Result<String> {
        Ok(format!("{}{path}", self.workspace.as_ref().context("there is no workspace")?))
    }

    fn list_under(&self, prefix: &str) -> Result<Vec<Listed>> {
        let listed = |entry: Entry| {
            let path = entry.key.strip_prefix(prefix).filter(|path| !path.starts_with(HIDDEN_PREFIX))?.to_string();
            // Consoles make an empty object for each folder.
            let is_folder = entry.length == 0 && path.rsplit('/').next().is_some_and(|name| name.contains('='));
            Some(Listed { path, kind: if is_folder { Kind::Folder } else { Kind::File }, bytes: entry.length })
        };
        Ok(self.bucket.list(prefix)?.into_iter().filter_map(listed).collect())
    }

    fn remove_workspace(&mut self) -> Result<()> {
        let Some(workspace) = self.workspace.take() else { return Ok(()) };
        self.bucket.delete(&self.bucket.list(&workspace)?.into_iter().map(|entry| entry.key).collect::<Vec<_>>())
    }

    fn delete<'a>(&self, names: impl IntoIterator<Item = &'a PartName>) -> Result<()> {
        self.bucket.delete(&names.into_iter().map(|name| self.key(name)).collect::<Vec<_>>())
    }

    /// After a failure it deletes all the new parts, since a request that failed may still have had its effect.
    fn publish(&self, parts: Vec<(String, NewPart)>, changes: &Changes) -> Result<()> {
        let published = parallel_map(REQUESTS, parts, |(key, part)| match part {
            NewPart::Upload(upload) => upload.publish(),
            NewPart::CopyOf(from) => self.bucket.copy(&from, &key),
        });
        let Err(error) = published.and_then(|results| results.into_iter().collect::<Result<()>>()) else {
            return Ok(());
        };
        let new = changes.seal.iter().chain(&changes.added).filter(|name| !changes.overwritten.contains(name));
        Err(error.context(match self.delete(new) {
            Ok(()) => format!("cannot put {} in place, so it is as it was", self.name),
            Err(_) => format!("{} may have some of its new parts, until the same command is run again", self.name),
        }))
    }
}

impl Committer for Prefix {
    fn list(&self) -> Result<Vec<Listed>> {
        self.list_under(&self.prefix)
    }

    fn read(&self, part: &DataFile, range: Range<usize>) -> Result<Bytes> {
        self.bucket.fetch(&Entry { key: self.key(&part.name), length: part.bytes, etag: None }, range).wait()
    }

    fn can_overwrite(&self) -> bool {
        false
    }

    fn concurrency(&self) -> usize {
        REQUESTS
    }

    fn create(&self, name: &PartName) -> Result<Output> {
        let object = Object::create(self.bucket.clone(), self.key(name), Some(self.unpublished.clone()))?;
        Ok(Output::new(self.name.clone(), Box::new(object)))
    }

    /// It is beside the dataset, since not every reader skips a hidden folder.
    fn make_workspace(&mut self) -> Result<OsString> {
        let parent = &self.prefix[..self.prefix.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1)];
        let prefix = format!("{parent}{HIDDEN_PREFIX}{:016x}/", RandomState::new().hash_one(&self.prefix));
        Ok(self.url.with_key(self.workspace.insert(prefix)).whole().into())
    }

    fn list_in_workspace(&self, folder: &str) -> Result<Vec<Listed>> {
        self.list_under(&(self.in_workspace(folder)? + "/"))
    }

    fn adopt(&self, path: &str, name: &PartName) -> Result<()> {
        self.adopted.lock().expect("no holder panics").push((self.key(name), self.in_workspace(path)?));
        Ok(())
    }

    fn clear(&mut self) -> Result<()> {
        parallel_map(REQUESTS, self.take_new_parts(), drop).map(drop)
    }

    fn apply(&mut self, changes: &Changes) -> Result<()> {
        let seal = changes.seal.as_ref().map(|name| self.key(name));
        let (last, first) = self.take_new_parts().into_iter().partition(|(key, _)| Some(key) == seal.as_ref());
        self.publish(first, changes)?;
        self.delete(&changes.removed).with_context(|| {
            format!("{} has old parts beside the new ones, until the same command is run again", self.name)
        })?;
        self.publish(last, changes)
    }
}

impl Drop for Prefix {
    fn drop(&mut self) {
        // With no threads, the uploads are taken back one by one.
        let _ = self.clear();
        // What is left there is no part of the dataset.
        let _ = self.remove_workspace();
    }
}
