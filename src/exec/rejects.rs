//! The bad records that are set aside, byte for byte, under their header.

use super::spool::Spool;
use crate::detect::Layout;
use crate::source::Header;
use std::io::{self, Write};
use std::sync::Arc;

#[derive(Default)]
pub struct Rejects {
    bytes: Spool,
    /// The layout of the latest record's input.
    layout: Option<Arc<Layout>>,
    /// The latest record was the last of its input, and had no line end.
    is_line_open: bool,
    /// Records of inputs with other columns have followed.
    pub has_several_tables: bool,
    /// The first input's header, which is all that is written if there is no bad record.
    pub first_header: Header,
}

impl Rejects {
    /// A record gets its input's header before it, if the columns differ from the latest record's.
    pub fn add(&mut self, layout: &Arc<Layout>, header: &Header, record: &[u8], has_line_end: bool) -> io::Result<()> {
        let out = self.bytes.writer();
        if self.is_line_open {
            out.write_all(b"\n")?;
        }
        match self.layout.replace(layout.clone()) {
            None => write_first_header(header, out)?,
            Some(last) if !Arc::ptr_eq(&last, layout) && last.names.all != layout.names.all => {
                self.has_several_tables = true;
                out.write_all(&header.original)?
            }
            Some(_) => {}
        }
        self.is_line_open = !has_line_end;
        out.write_all(record)
    }

    pub fn write(&mut self, out: &mut dyn Write) -> io::Result<()> {
        if self.layout.is_none() {
            return write_first_header(&self.first_header, out);
        }
        io::copy(&mut self.bytes.reader()?, out).map(drop)
    }
}

fn write_first_header(header: &Header, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(&header.byte_order_mark)?;
    out.write_all(&header.original)
}
