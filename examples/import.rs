//! Converts a CSV file through the library: `cargo run --release --example import -- trips.csv trips.parquet`.

use csvgpu::{Event, Importer, OutputOptions, Request};
use std::process::ExitCode;
use std::sync::Arc;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [input, output] = &arguments[..] else {
        eprintln!("usage: import IN OUT");
        return ExitCode::from(2);
    };

    let mut request = Request::new([input]);
    request.on_event = Some(Arc::new(|event| {
        if let Event::Warning(text) | Event::Note(text) = event {
            eprintln!("{text}");
        }
    }));
    match Importer::default().import(&request, &OutputOptions::new(output)) {
        Ok(report) => {
            println!("{} rows", report.records);
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("{error}");
            error.hint().inspect(|hint| eprintln!("{hint}"));
            ExitCode::FAILURE
        }
    }
}
