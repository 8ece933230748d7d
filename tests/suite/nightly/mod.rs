//! One unchanged command, run every night on a folder, stores each row once.

mod arrivals;
mod faults;
mod memory;
mod record;
mod stored_types;

use crate::harness::*;
use crate::in_process::Run;
use serde_json::Value;
use std::fs;
use std::io::Write;

struct Nights {
    folder: Folder,
    setup: Setup,
}

/// Tells the same story on each engine, the second time in small chunks.
fn on_both_engines(story: impl Fn(&Nights)) {
    for setup in [setups(0)[0], setups(0)[4]] {
        let folder = Folder::with(&[]);
        fs::create_dir(folder.path("land")).unwrap();
        story(&Nights { folder, setup });
    }
}

fn gzip(text: &str, level: u32) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(level));
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn zip(members: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, text) in members {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

impl Nights {
    fn deliver(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.folder.path("land").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    fn remove(&self, name: &str) {
        fs::remove_file(self.folder.path("land").join(name)).unwrap();
    }

    fn run(&self, flags: &[&str]) -> Run {
        let usual = ["import", "@land/", "-o", "@lake/", "--compression=none"];
        let mode = flags.iter().all(|flag| !flag.starts_with("--mode")).then_some("--mode=append");
        self.folder.run(self.setup, &[&usual, mode.as_slice(), flags].concat())
    }

    /// Sorted, with the values of their partitions first.
    fn rows(&self) -> String {
        let mut rows = Vec::new();
        for part in self.folder.files_in("lake") {
            let keys = part.split('/').filter_map(|level| Some(level.split_once('=')?.1.to_string() + "|"));
            let keys: String = keys.collect();
            rows.extend(
                cells(&read(&self.folder.path("lake").join(part))).iter().map(|row| keys.clone() + &row.join("|")),
            );
        }
        rows.sort();
        rows.join(" ")
    }

    /// Gives what the load said.
    #[track_caller]
    fn gives(&self, flags: &[&str], rows: &str) -> String {
        let run = self.run(flags);
        assert_eq!((run.status, &*self.rows()), (0, rows), "{run:?}");
        run.stderr
    }

    #[track_caller]
    fn stops(&self, flags: &[&str], status: u8, words: &str) {
        let before = self.folder.files_in("lake");
        let run = self.run(flags);
        assert!(run.status == status && run.stderr.contains(words), "{run:?}");
        assert_eq!(self.folder.files_in("lake"), before);
    }

    fn history(&self) -> Value {
        let run = self.folder.run_on(csvgpu::testing::Gpu::Emulated, &["history", "@lake", "--format=json"]);
        serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:?}"))
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.folder.path(name)).unwrap()).unwrap()
    }

    fn record_parts(&self) -> Vec<std::path::PathBuf> {
        let parts = self.folder.files_in("lake").into_iter().filter(|part| part.contains("record"));
        parts.map(|part| self.folder.path("lake").join(part)).collect()
    }
}
