//! A dataset in a bucket. Its new parts are uploads, none of which is completed until all have their bytes.

use super::changes::Changes;
use super::names::PartName;
use super::store::{Kind, Listed, Part, Store, side_by_side};
use crate::cloud::{self, Bucket, Entry, Upload, Url};
use crate::events::Listener;
use crate::output::Output;
use crate::output::medium::{Object, Unpublished};
use crate::uninterrupted;
use anyhow::{Context, Result};
use bytes::Bytes;
use std::ops::Range;
use std::sync::Arc;

const REQUESTS: usize = 16;

pub struct Prefix {
    bucket: Arc<dyn Bucket>,
    /// Empty, or it ends in a slash.
    prefix: String,
    name: String,
    unpublished: Unpublished,
}

impl Prefix {
    pub fn open(url: &Url, name: &str) -> Result<Prefix> {
        let prefix = url.key.trim_start_matches('/').into();
        Ok(Prefix { bucket: cloud::connect(url)?, prefix, name: name.into(), unpublished: Unpublished::default() })
    }

    fn key(&self, name: &PartName) -> String {
        format!("{}{name}", self.prefix)
    }

    fn take_uploads(&self) -> Vec<(String, Box<dyn Upload>)> {
        std::mem::take(&mut self.unpublished.lock().expect("no holder panics"))
    }

    fn delete<'a>(&self, names: impl IntoIterator<Item = &'a PartName>) -> Result<()> {
        self.bucket.delete(&names.into_iter().map(|name| self.key(name)).collect::<Vec<_>>())
    }

    /// After a failure it deletes all the new parts, since a request that failed may still have had its effect.
    fn publish(&self, uploads: Vec<(String, Box<dyn Upload>)>, changes: &Changes) -> Result<()> {
        let published = side_by_side(REQUESTS, uploads, |(_, upload)| upload.publish());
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

impl Store for Prefix {
    fn list(&self) -> Result<Vec<Listed>> {
        let listed = |entry: Entry| {
            let path = entry.key.strip_prefix(&self.prefix)?.to_string();
            // Consoles make an empty object for each folder.
            let is_folder = entry.length == 0 && path.rsplit('/').next().is_some_and(|name| name.contains('='));
            Some(Listed { path, kind: if is_folder { Kind::Folder } else { Kind::File }, bytes: entry.length })
        };
        Ok(self.bucket.list(&self.prefix)?.into_iter().filter_map(listed).collect())
    }

    fn read(&self, part: &Part, range: Range<usize>) -> Result<Bytes> {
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

    fn clear(&mut self) -> Result<()> {
        side_by_side(REQUESTS, self.take_uploads(), drop).map(drop)
    }

    fn take_turn(&mut self, _: &dyn Listener) -> Result<()> {
        Ok(())
    }

    fn apply(&mut self, changes: &Changes) -> Result<()> {
        let seal = changes.seal.as_ref().map(|name| self.key(name));
        let (last, first) = self.take_uploads().into_iter().partition(|(key, _)| Some(key) == seal.as_ref());
        uninterrupted::run(|| {
            self.publish(first, changes)?;
            self.delete(&changes.removed).with_context(|| {
                format!("{} has old parts beside the new ones, until the same command is run again", self.name)
            })?;
            self.publish(last, changes)
        })
    }
}

impl Drop for Prefix {
    fn drop(&mut self) {
        // With no threads, the uploads are taken back one by one.
        let _ = self.clear();
    }
}
