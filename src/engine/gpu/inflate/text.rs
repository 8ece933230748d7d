//! Inflated text on the device, which lives for as long as any piece of it is wanted.

use crate::engine::gpu::memory::{Buffer, Pool};
use crate::input::{DeviceFailure, RemoteBuffer};
use anyhow::Result;
use bytes::Bytes;
use foldhash::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

/// The host fetches whole pages and keeps them, since where it looks once it mostly looks again.
const PAGE_BYTES: usize = 32 << 10;

pub struct TextBuffer {
    pub bytes: Buffer<u8>,
    pages: Mutex<HashMap<usize, Bytes>>,
    /// The device memory in all the text buffers.
    held: Arc<AtomicUsize>,
}

impl TextBuffer {
    pub fn new(pool: Pool, length: usize, held: &Arc<AtomicUsize>) -> Result<TextBuffer> {
        let bytes = pool.buffer(length)?;
        held.fetch_add(bytes.footprint(), Ordering::Relaxed);
        Ok(TextBuffer { bytes, pages: Mutex::default(), held: held.clone() })
    }

    fn page(&self, page: usize) -> Result<Bytes> {
        let mut pages = self.pages.lock().expect("no holder panics");
        if let Some(bytes) = pages.get(&page) {
            return Ok(bytes.clone());
        }
        let bytes = self.bytes.download(page * PAGE_BYTES..self.bytes.len().min((page + 1) * PAGE_BYTES))?;
        pages.insert(page, bytes.clone());
        Ok(bytes)
    }

    fn read(&self, range: Range<usize>) -> Result<Bytes> {
        if range.is_empty() || range.len() > PAGE_BYTES {
            return self.bytes.download(range);
        }
        let page = range.start / PAGE_BYTES;
        let first = self.page(page)?.slice(range.start % PAGE_BYTES..);
        if range.len() <= first.len() {
            return Ok(first.slice(..range.len()));
        }
        Ok([&first[..], &self.page(page + 1)?[..range.len() - first.len()]].concat().into())
    }
}

impl Drop for TextBuffer {
    fn drop(&mut self) {
        self.held.fetch_sub(self.bytes.footprint(), Ordering::Relaxed);
    }
}

impl RemoteBuffer for TextBuffer {
    fn address(&self) -> u64 {
        self.bytes.ptr().0
    }

    fn fetch(&self, range: Range<usize>) -> Result<Bytes, DeviceFailure> {
        self.read(range).map_err(DeviceFailure)
    }
}
