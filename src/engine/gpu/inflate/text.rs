//! Inflated text on the device, which lives for as long as any piece of it is wanted.

use crate::engine::gpu::memory::{Buffer, Pool};
use crate::engine::gpu::ptr::Ptr;
use crate::input::{DeviceFailure, RemoteBuffer};
use anyhow::Result;
use bytes::Bytes;
use foldhash::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

/// The host fetches whole pages and keeps them, since where it looks once it mostly looks again.
const PAGE_BYTES: usize = 32 << 10;

/// Tracks the device memory in text buffers against a limit.
pub struct TextBudget {
    limit: usize,
    held: AtomicUsize,
}

impl TextBudget {
    pub fn new(limit: usize) -> TextBudget {
        TextBudget { limit, held: AtomicUsize::new(0) }
    }

    pub fn is_exceeded(&self) -> bool {
        self.held.load(Ordering::Relaxed) > self.limit
    }
}

pub struct TextBuffer {
    bytes: Buffer<u8>,
    pages: Mutex<HashMap<usize, Bytes>>,
    text_budget: Arc<TextBudget>,
}

impl TextBuffer {
    pub fn new(pool: Pool, length: usize, text_budget: &Arc<TextBudget>) -> Result<TextBuffer> {
        let bytes = pool.buffer(length)?;
        text_budget.held.fetch_add(bytes.footprint(), Ordering::Relaxed);
        Ok(TextBuffer { bytes, pages: Mutex::default(), text_budget: text_budget.clone() })
    }

    pub fn ptr(&self) -> Ptr<u8> {
        self.bytes.ptr()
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
        self.text_budget.held.fetch_sub(self.bytes.footprint(), Ordering::Relaxed);
    }
}

impl RemoteBuffer for TextBuffer {
    fn address(&self) -> u64 {
        self.ptr().0
    }

    fn fetch(&self, range: Range<usize>) -> Result<Bytes, DeviceFailure> {
        self.read(range).map_err(DeviceFailure)
    }
}
