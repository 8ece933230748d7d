//! Row groups as Arrow buffers.

use super::compress::compress_spans;
use super::paging::Paging;
use super::{Encoder, NO_DICTIONARIES, OffsetAllocator};
use crate::abi::*;
use crate::engine::ArrowColumn;
use crate::engine::gpu::args::*;
use crate::engine::gpu::memory::Buffer;
use crate::engine::gpu::queue::Queue;
use crate::pages::{Body, Codec};
use anyhow::Result;
use bytes::Bytes;

/// Where one column chunk's buffers are in the output.
pub struct ColumnSpans {
    pub nulls: usize,
    /// The validity, the values or offsets, and any text.
    pub buffers: Vec<Span>,
}

/// Buffers that are on the device, and not compressed.
pub struct RawBuffers {
    pub(crate) bytes: Buffer<u8>,
    pub(crate) columns: Vec<ColumnSpans>,
}

fn plan_column(
    storage: Storage,
    rows: usize,
    pages: &[PageSummary],
    offsets: &mut OffsetAllocator,
    plans: &mut Vec<PagePlan>,
) -> ColumnSpans {
    let bits = match storage.kind {
        Kind::Bool => 1,
        Kind::Text => 32,
        _ => 8 * usize::from(storage.width),
    };
    let is_text = storage.kind == Kind::Text;
    let validity = offsets.place(rows.div_ceil(8));
    let values = offsets.place(((rows + usize::from(is_text)) * bits).div_ceil(8));
    let text = offsets.place(pages.iter().map(|page| page.text_bytes as usize).sum());
    let mut text_before = 0;
    for (index, page) in pages.iter().enumerate() {
        plans.push(PagePlan {
            levels_at: validity.start + (index * PAGE_ROWS / 8) as u32,
            values_at: values.start + (index * PAGE_ROWS * bits / 8) as u32,
            entries_at: text.start + text_before,
            first_entry: text_before,
            ..PagePlan::default()
        });
        text_before += page.text_bytes;
    }
    let nulls = rows - pages.iter().map(|page| page.values as usize).sum::<usize>();
    ColumnSpans { nulls, buffers: if is_text { vec![validity, values, text] } else { vec![validity, values] } }
}

impl<'a> Encoder<'a> {
    pub(super) fn raw_buffers(&self, queue: &mut Queue, paging: &Paging) -> Result<RawBuffers> {
        let summaries = self.summarize(queue, paging, NO_DICTIONARIES)?;
        let mut offsets = OffsetAllocator::default();
        let mut plans = Vec::new();
        let mut placed = Vec::new();
        for chunk in &paging.chunks {
            let pages = &summaries[chunk.pages.clone()];
            placed.push(plan_column(chunk.storage, chunk.rows, pages, &mut offsets, &mut plans));
        }

        let plans = queue.upload(&plans)?;
        let places = queue.pool.buffer(paging.groups.cell_count())?;
        let out = queue.pool.buffer(offsets.used)?;
        let planned = GroupPlan { groups: paging.groups, plans: plans.ptr(), places: places.ptr(), out: out.ptr() };
        // SAFETY: the plans come from these groups' summaries, and padding covers the last word of each bitmap.
        unsafe {
            queue.launch(plans.len(), WriteArrow { planned })?;
            self.copy_text(queue, paging, planned)?;
        }
        Ok(RawBuffers { bytes: out, columns: placed })
    }
}

impl RawBuffers {
    pub(super) fn finish(mut self, queue: &mut Queue, codec: Codec) -> Result<Vec<ArrowColumn>> {
        self.columns
            .iter_mut()
            .filter(|column| column.nulls == 0)
            .for_each(|column| column.buffers[0] = Span::default());
        let spans: Vec<Span> = self.columns.iter().flat_map(|column| &column.buffers).copied().collect();
        let bodies: Vec<Body> = if codec == Codec::None {
            let bytes = Bytes::from_owner(queue.download(&self.bytes)?);
            spans.iter().map(|span| Body::new(bytes.slice(span.range()), codec)).collect()
        } else {
            compress_spans(queue, self.bytes, spans, codec)?
        };
        let mut bodies = bodies.into_iter();
        let column = |placed: &ColumnSpans| ArrowColumn {
            nulls: placed.nulls,
            is_lent: true,
            buffers: bodies.by_ref().take(placed.buffers.len()).collect(),
        };
        Ok(self.columns.iter().map(column).collect())
    }
}
