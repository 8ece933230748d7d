//! Objects in a store, as inputs. Every request has a long delay, so many run at once, and a small object is fetched only once.

use super::spool::{Retention, Spool};
use super::stream::Stream;
use crate::cloud::{Bucket, Download, Entry, Fetch};
use anyhow::{Context, Result};
use bytes::Bytes;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, RwLock};

/// A stream's requests grow between these sizes, and so does their number, so that a look at the start costs little.
const REQUEST_BYTES: Range<usize> = 256 << 10..8 << 20;
const MAX_BYTES_AHEAD: usize = 96 << 20;
/// An object of up to this size is fetched whole, and kept while there is room.
const SMALL_BYTES: usize = 1 << 20;
const MAX_COPIED_BYTES: usize = 4 << 30;
/// The most objects, and the most of their bytes, that are fetched before they are opened.
const OBJECTS_AHEAD: usize = 128;
const OBJECT_BYTES_AHEAD: usize = 64 << 20;

/// The small objects of one run, end to end.
#[derive(Default)]
pub struct Copies {
    spool: Spool,
    is_full: bool,
}

impl Copies {
    /// Gives their offset, if there is room for them.
    fn keep(&mut self, bytes: &[u8]) -> Option<usize> {
        let offset = self.spool.length;
        self.is_full = self.is_full || offset > MAX_COPIED_BYTES || self.spool.append(bytes, Retention::Disk).is_err();
        (!self.is_full).then_some(offset)
    }
}

/// An object as it was when the run began.
pub struct Object {
    bucket: Arc<dyn Bucket>,
    entry: Entry,
    name: String,
    /// A request for its first bytes that no reader has taken yet, and their number.
    early: Mutex<Option<(Fetch, usize)>>,
    copies: Arc<RwLock<Copies>>,
    /// Its offset among the copies.
    copy: OnceLock<usize>,
}

/// A range of an object, which is on its way.
pub struct ObjectRequest {
    object: Arc<Object>,
    range: Range<usize>,
    /// For the parts of the range; or if the object is small, for all of it unless it has been kept.
    fetches: Vec<Fetch>,
}

impl Object {
    pub fn new(bucket: Arc<dyn Bucket>, entry: Entry, name: String, copies: &Arc<RwLock<Copies>>) -> Object {
        Object { bucket, entry, name, early: Mutex::default(), copies: copies.clone(), copy: OnceLock::new() }
    }

    pub fn length(&self) -> usize {
        self.entry.length
    }

    pub fn etag(&self) -> Option<&str> {
        self.entry.etag.as_deref()
    }

    fn is_small(&self) -> bool {
        self.length() <= SMALL_BYTES
    }

    /// What a reader that wants the first `wanted` bytes must fetch.
    fn first_request_bytes(&self, wanted: usize) -> usize {
        match self.copy.get() {
            Some(_) => 0,
            None if self.is_small() => self.length(),
            None => self.length().min(wanted),
        }
    }

    fn fetch_early(&self, length: usize) {
        let mut early = self.early.lock().expect("no holder panics");
        if early.is_none() && length > 0 {
            *early = Some((self.bucket.fetch(&self.entry, 0..length), length));
        }
    }

    /// Starts to fetch `length` bytes from the front of a range, or takes an early request that lies in it.
    fn fetch_front(&self, unrequested: &mut Range<usize>, length: usize) -> Fetch {
        let is_inside = |early: &mut (Fetch, usize)| unrequested.start == 0 && early.1 <= unrequested.end;
        let early = self.early.lock().expect("no holder panics").take_if(is_inside);
        let (fetch, end) = early.unwrap_or_else(|| {
            let end = unrequested.end.min(unrequested.start + length);
            (self.bucket.fetch(&self.entry, unrequested.start..end), end)
        });
        unrequested.start = end;
        fetch
    }

    pub fn request(self: &Arc<Self>, range: Range<usize>) -> ObjectRequest {
        let mut unrequested = if self.is_small() { 0..self.first_request_bytes(range.end) } else { range.clone() };
        let length = unrequested.len().div_ceil((unrequested.len() / REQUEST_BYTES.end).max(1));
        let mut fetches = Vec::new();
        while !unrequested.is_empty() {
            fetches.push(self.fetch_front(&mut unrequested, length));
        }
        ObjectRequest { object: self.clone(), range, fetches }
    }

    pub fn open(self: Arc<Self>, mut unrequested: Range<usize>) -> Result<Stream> {
        if self.is_small() {
            return self.request(unrequested).wait().map(Stream::whole);
        }
        let mut fetches = VecDeque::new();
        let (start, mut taken) = (unrequested.start, 0);
        Ok(Stream::new(move |_wanted| {
            while !unrequested.is_empty() && unrequested.start - start - taken <= taken.min(MAX_BYTES_AHEAD) {
                let length = (taken / 2).clamp(REQUEST_BYTES.start, REQUEST_BYTES.end);
                fetches.push_back(self.fetch_front(&mut unrequested, length));
            }
            let Some(fetch) = fetches.pop_front() else { return Ok(Bytes::new()) };
            let bytes = self.wait(fetch)?;
            taken += bytes.len();
            Ok(bytes)
        }))
    }

    fn wait(&self, fetch: Fetch) -> Result<Bytes> {
        fetch.wait().with_context(|| format!("cannot read {}", self.name))
    }
}

impl ObjectRequest {
    pub fn wait(self) -> Result<Bytes> {
        let ObjectRequest { object, range, fetches } = self;
        if let Some(offset) = object.copy.get() {
            let copies = object.copies.read().expect("no holder panics");
            let copy = copies.spool.read(offset + range.start..offset + range.end);
            return copy.with_context(|| format!("cannot read the copy of {}", object.name));
        }
        let parts = fetches.into_iter().map(|fetch| object.wait(fetch)).collect::<Result<Vec<_>>>()?;
        let bytes = if let [only] = &parts[..] { only.clone() } else { parts.concat().into() };
        if !object.is_small() {
            return Ok(bytes);
        }
        if let Some(offset) = object.copies.write().expect("no holder panics").keep(&bytes) {
            object.copy.get_or_init(|| offset);
        }
        Ok(bytes.slice(range))
    }
}

/// What an HTTP server gives only from start to end, like a pipe.
pub struct Response {
    bucket: Arc<dyn Bucket>,
    /// The one that came when the inputs were listed, until it is taken.
    first: Mutex<Option<Result<Box<dyn Download>>>>,
}

impl Response {
    pub fn new(bucket: Arc<dyn Bucket>, first: Result<Box<dyn Download>>) -> Response {
        Response { bucket, first: Mutex::new(Some(first)) }
    }

    pub fn open(&self) -> Result<Box<dyn Download>> {
        self.first.lock().expect("no holder panics").take().unwrap_or_else(|| self.bucket.download())
    }
}

/// Fetches the starts of the objects among some inputs, a little before those are opened.
pub struct ReadAhead<'a> {
    /// For each input, its object and whether that has been asked for.
    objects: Vec<Option<(&'a Object, AtomicBool)>>,
    start_bytes: usize,
    /// The number of places in the list at which inputs are being opened.
    fronts: usize,
}

impl<'a> ReadAhead<'a> {
    /// For threads that each look at the starts of their own run of the inputs.
    pub fn for_detection(objects: impl Iterator<Item = Option<&'a Object>>, threads: usize) -> Self {
        ReadAhead { start_bytes: REQUEST_BYTES.start, fronts: threads, ..ReadAhead::for_pass(objects) }
    }

    /// For threads that read the inputs in order, and whole.
    pub fn for_pass(objects: impl Iterator<Item = Option<&'a Object>>) -> Self {
        let objects = objects.map(|object| Some((object?, AtomicBool::new(false)))).collect();
        ReadAhead { objects, start_bytes: REQUEST_BYTES.end, fronts: 1 }
    }

    /// To be called before an input is opened.
    pub fn reach(&self, input: usize) {
        let mut bytes = 0;
        let next = self.objects[input..].iter().take(OBJECTS_AHEAD.div_ceil(self.fronts));
        for (object, is_requested) in next.map_while(Option::as_ref) {
            let length = object.first_request_bytes(self.start_bytes);
            if !is_requested.swap(true, Ordering::Relaxed) {
                object.fetch_early(length);
            }
            bytes += length;
            if bytes >= OBJECT_BYTES_AHEAD / self.fronts {
                return;
            }
        }
    }
}
