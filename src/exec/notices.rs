//! What a pass has to say of the inputs, apart from their errors.

use super::pack::{Pack, RecordPlace};
use crate::abi::*;
use crate::engine::Findings;
use crate::messages::counted;
use crate::runtime::JobContext;
use crate::source::{NoticeCounts, Sources};

#[derive(Default)]
pub struct PassNotices {
    first_header: Option<RecordPlace>,
    headers: u64,
    first_nul: Option<RecordPlace>,
    first_extra_fields: Option<RecordPlace>,
    pub footers: NoticeCounts,
    /// The input in which the limit was reached, if its checksum has not been checked.
    pub unverified: Option<usize>,
}

impl PassNotices {
    /// Takes in those of a chunk that come before an offset in its pack.
    pub fn add_chunk(&mut self, pack: &Pack, findings: &Findings, end: usize) {
        let place_of = |record: &Record| Some(pack.place_of(record)).filter(|place| place.offset < end);
        for place in findings.records.iter().filter(|record| record.verdict == VERDICT_HEADER).filter_map(place_of) {
            self.first_header.get_or_insert(place);
            self.headers += 1;
        }
        let first = |kind: usize| findings.firsts[kind].as_ref().and_then(place_of);
        self.first_nul = self.first_nul.or(first(FIRST_NUL));
        // Detection has told of a delimiter that ends most lines.
        if !pack.scan.shape.trailing_delimiter {
            self.first_extra_fields = self.first_extra_fields.or(first(FIRST_EXTRA_FIELDS));
        }
    }

    pub fn report(&self, sources: &Sources, context: &JobContext) {
        let at =
            |place: RecordPlace| format!("{}, line {}", sources.all[place.input].input.name(), place.position.line);
        if let Some(first) = self.first_header.map(at) {
            let what = format!("dropped {} of the header, the first at {first}", counted(self.headers, "repeat"));
            context.note(format!("{what}; ⟨keep_repeated_headers⟩ keeps them"));
        }
        if let Some(first) = self.first_nul.map(at) {
            context.note(format!("dropped the NUL bytes at the starts of lines, the first at {first}"));
        }
        if let Some(place) = self.first_extra_fields {
            let columns = sources.all[place.input].layout().shape.columns;
            let what = format!("dropped empty fields past the header's, the first at {}", at(place));
            let remedy = format!("pass ⟨columns={columns}⟩ to make such records errors");
            context.warn(format!("{what}; check that no field there holds the delimiter, or {remedy}"));
        }
        self.footers.report(sources, context);
        if let Some(name) = self.unverified.map(|input| sources.all[input].input.name()) {
            context.warn(format!(
                "{name} was not read to its end, so its checksum was not checked; csvgpu validate checks it"
            ));
        }
    }
}
