//! A row group as Arrow buffers.

use super::{Encoder, NO_DICTIONARIES, Placer};
use crate::abi::*;
use crate::engine::ArrowColumn;
use crate::engine::gpu::args::*;
use crate::engine::gpu::queue::Queue;
use anyhow::Result;
use arrow::buffer::Buffer;

/// Where one column's buffers are in the output.
struct Placed {
    nulls: usize,
    validity: Span,
    buffers: Vec<Span>,
}

fn plan_column(
    storage: Storage,
    rows: usize,
    pages: &[PageSummary],
    placer: &mut Placer,
    plans: &mut Vec<PagePlan>,
) -> Placed {
    let bits = match storage.kind {
        Kind::Bool => 1,
        Kind::Text => 32,
        _ => 8 * usize::from(storage.width),
    };
    let is_text = storage.kind == Kind::Text;
    let validity = placer.place(rows.div_ceil(8));
    let values = placer.place(((rows + usize::from(is_text)) * bits).div_ceil(8));
    let text = placer.place(pages.iter().map(|page| page.text_bytes as usize).sum());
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
    Placed { nulls, validity, buffers: if is_text { vec![values, text] } else { vec![values] } }
}

impl<'a> Encoder<'a> {
    pub(super) fn arrow_columns(&self, queue: &mut Queue<'a>, group: Paged) -> Result<Vec<ArrowColumn>> {
        let summaries = self.summarize(queue, group, NO_DICTIONARIES)?;
        let mut placer = Placer::default();
        let mut plans = Vec::new();
        let columns = self.layout.columns.iter().zip(summaries.chunks(group.pages as usize));
        let placed: Vec<_> = columns
            .map(|(&storage, pages)| plan_column(storage, group.table.rows as usize, pages, &mut placer, &mut plans))
            .collect();

        let plans = queue.upload(&plans)?;
        let places = queue.pool.buffer(group.cell_count())?;
        let out = queue.pool.buffer(placer.used)?;
        let planned = Planned { group, plans: plans.ptr(), places: places.ptr(), out: out.ptr() };
        // SAFETY: the plans come from this group's summaries, and padding covers the last word of each bitmap.
        unsafe {
            queue.launch(plans.len(), WriteArrow { planned })?;
            self.copy_text(queue, planned)?;
        }
        let bytes = self.download(queue, &out)?.into_bytes();
        let buffer = |span: Span| Buffer::from(bytes.slice(span.range()));
        let column = |placed: Placed| ArrowColumn {
            nulls: placed.nulls,
            validity: buffer(placed.validity),
            buffers: placed.buffers.into_iter().map(buffer).collect(),
        };
        Ok(placed.into_iter().map(column).collect())
    }
}
