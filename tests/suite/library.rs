//! The Rust API.

use crate::harness::{Folder, cells, on_hardware, read};
use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::datatypes::DataType;
use arrow::error::ArrowError;
use csvgpu::testing::Gpu;
use csvgpu::*;
use std::io::Write;
use std::sync::{Arc, Barrier, Mutex};

/// One for each engine, each with its own CUDA context if that is real.
fn importers() -> [Importer; 2] {
    let with = |engine| Importer::new(EngineOptions { engine, chunk_size: Some(4096), ..EngineOptions::default() });
    let gpu = with(EngineChoice::Gpu);
    [with(EngineChoice::Cpu), if on_hardware() { gpu } else { Gpu::Emulated.lend_to(gpu) }]
}

fn numbers(rows: usize) -> String {
    (0..rows).fold("n,word\n".into(), |text, n| text + &format!("{n},w{n}\n"))
}

fn folder(csv: &str) -> (Folder, Request) {
    let folder = Folder::with(&[("in.csv", csv.as_bytes())]);
    let request = Request::new([folder.path("in.csv")]);
    (folder, request)
}

#[test]
fn an_import_gives_a_report_and_its_events() {
    for importer in importers() {
        let (folder, mut request) = folder("n,v\n1,a\n2\n3,c\n");
        let events = Arc::new(Mutex::new(Vec::new()));
        let seen = events.clone();
        request.on_event = Some(Arc::new(move |event| seen.lock().unwrap().push(event)));
        request.errors.on_error = Some(OnError::Skip);
        let mut report = importer.import(&request, &OutputOptions::new(folder.path("out.parquet"))).unwrap();

        assert_eq!(cells(&read(&folder.path("out.parquet"))), [["1", "a"], ["3", "c"]]);
        assert_eq!((report.records, report.rejected, report.summary.clone().unwrap().rows_written), (3, 1, Some(2)));
        let error = report.errors().unwrap().next().unwrap().unwrap();
        assert_eq!((error.kind, error.line), (DataErrorKind::TooFewColumns, Some(3)));
        let events = events.lock().unwrap();
        let read: usize = events.iter().map(|event| if let Event::Progress(bytes) = event { *bytes } else { 0 }).sum();
        assert_eq!(read, "1,a\n2\n3,c\n".len());
        assert!(events.iter().any(|event| matches!(event, Event::Warning(text) if text.contains("`rejects = FILE`"))));
    }
}

#[test]
fn an_error_has_a_kind_a_place_and_a_hint_in_the_callers_words() {
    let (folder, mut request) = folder("n,v\n1,a\n2,b\n3\n4,d\n");
    let importer = Importer::default().with_option_names(|name, _| format!("<{name}>"));
    let output = OutputOptions::new(folder.path("out.parquet"));
    let error = importer.import(&request, &output).unwrap_err();
    assert_eq!((error.kind(), error.details()[0].line), (ErrorKind::Data, Some(4)));
    assert!(error.hint().unwrap().contains("<pad_short>"), "{error:?}");

    request.types.select = Some("nothing".into());
    assert_eq!(importer.import(&request, &output).unwrap_err().kind(), ErrorKind::Usage);
    let missing = Request::new([folder.path("missing.csv")]);
    assert_eq!(importer.import(&missing, &output).unwrap_err().kind(), ErrorKind::System);
    assert_eq!(folder.names(), ["in.csv"]);
}

#[test]
fn options_out_of_range_are_usage_errors() {
    let changes: [fn(&mut Request, &mut OutputOptions, &mut EngineOptions); 12] = [
        |request, _, _| request.text.delimiter = Some(String::new()),
        |request, _, _| request.text.quote = Some(Character(Some(b'\n'))),
        |request, _, _| request.text.line_end = Some(LineEnd::Byte(0xe9)),
        |request, _, _| request.text.header_rows = Some(0),
        |request, _, _| request.text.names = Some(Vec::new()),
        |request, _, _| request.text.max_record_size = Some(usize::MAX),
        |request, _, _| request.types.thousands = Some(b'1'),
        |request, _, _| request.shape.sample = Some(f64::NAN),
        |_, output, _| output.row_group_rows = Some(0),
        |_, output, _| output.mode = Some(Mode::Append),
        |_, _, engine| engine.threads = Some(0),
        |_, _, engine| engine.chunk_size = Some(1),
    ];
    for (number, change) in changes.into_iter().enumerate() {
        let (folder, mut request) = folder("n,v\n1,a\n");
        let (mut output, mut engine) = (OutputOptions::new(folder.path("out.parquet")), EngineOptions::default());
        change(&mut request, &mut output, &mut engine);
        let error = Importer::new(engine).import(&request, &output).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Usage, "change {number}: {error}");
    }
}

#[test]
fn it_validates_types_and_profiles() {
    for importer in importers() {
        let (_folder, mut request) = folder("n,v\n1,a\n3,b\n3,c\n");
        let schema = importer.schema(&request).unwrap();
        assert_eq!((schema.rows, schema.arrow.field(0).data_type()), (3, &DataType::Int64));
        assert_eq!(serde_json::from_str::<serde_json::Value>(&schema.json).unwrap()["fields"][1]["name"], "v");
        assert_eq!(importer.stats(&request).unwrap().columns[0].get("sum"), (&Statistic::Exact("7".into()), false));
        assert_eq!(importer.validate(&request).unwrap().error_count(), 0);
        request.shape.unique.push("n".into());
        assert_eq!(importer.validate(&request).unwrap().counts, [(DataErrorKind::Constraint, 1)].into());
    }
}

#[test]
fn batches_have_the_whole_inputs_types_and_outlive_the_importer() {
    let csv = format!("n,at\n{}2.5,2024-01-31T00:00:00Z\n", "1,2024-01-30T12:00:00+01:00\n".repeat(500));
    for importer in importers() {
        let (folder, request) = folder(&csv);
        importer.import(&request, &OutputOptions::new(folder.path("out.arrow"))).unwrap();
        let mut reader = importer.read(&request).unwrap();
        let schema = reader.schema();
        let batches: Vec<RecordBatch> = reader.by_ref().map(Result::unwrap).collect();
        assert_eq!(reader.report().unwrap().records, 501);
        drop((reader, importer));
        assert_eq!(schema.field(0).data_type(), &DataType::Float64);
        assert_eq!(arrow::compute::concat_batches(&schema, &batches).unwrap(), read(&folder.path("out.arrow")));
    }
}

#[test]
fn a_reader_fails_at_once_or_in_its_batches() {
    for importer in importers() {
        let (_folder, mut request) = folder(&(numbers(50) + "short\n50,w\n"));
        assert_eq!(importer.read(&request).err().unwrap().kind(), ErrorKind::Data);
        request.text.infer_rows = Some(10);
        let mut reader = importer.read(&request).unwrap();
        let Some(Err(ArrowError::ExternalError(error))) = reader.find(Result::is_err) else { panic!("no error") };
        assert_eq!(error.downcast_ref::<Error>().unwrap().details()[0].line, Some(52));
        assert!(reader.next().is_none() && reader.report().is_none());
    }
}

#[test]
fn a_cancelled_import_leaves_the_old_output() {
    for (importer, name) in importers().into_iter().flat_map(|one| [(one.clone(), "out.parquet"), (one, "out/")]) {
        let (folder, mut request) = folder(&numbers(2000));
        let output = OutputOptions {
            mode: name.ends_with('/').then_some(Mode::Replace),
            ..OutputOptions::new(folder.path(name))
        };
        request.text.limit = Some(1);
        importer.import(&request, &output).unwrap();
        let contents = || {
            Vec::from_iter(
                folder.files_in("").into_iter().map(|file| (std::fs::read(folder.path(&file)).unwrap(), file)),
            )
        };
        let before = (folder.names(), contents());

        request.text.limit = None;
        let cancel = request.cancel.clone();
        request.on_event = Some(Arc::new(move |event| {
            if let Event::Progress(_) = event {
                cancel.cancel();
            }
        }));
        assert_eq!(importer.import(&request, &output).unwrap_err().kind(), ErrorKind::Cancelled);
        assert_eq!((folder.names(), contents()), before);
    }
}

#[test]
fn a_job_that_waits_for_a_pipe_can_be_cancelled_or_dropped() {
    let (pipe, mut writer) = std::io::pipe().unwrap();
    let mut request = Request::new([format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&pipe))]);
    request.text.infer_rows = Some(2);
    let importer = Importer::new(EngineOptions { engine: EngineChoice::Cpu, ..EngineOptions::default() });
    writer.write_all(numbers(100).as_bytes()).unwrap();
    drop(importer.read(&request).unwrap());

    std::thread::scope(|scope| {
        let job = scope.spawn(|| importer.validate(&request).map(drop));
        std::thread::sleep(std::time::Duration::from_millis(100));
        request.cancel.cancel();
        assert_eq!(job.join().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
    });
}

#[test]
fn imports_run_at_once_and_cancelling_one_spares_the_others() {
    let [cpu, gpu] = importers();
    let jobs = [cpu.clone(), cpu, gpu.clone(), gpu, importers()[1].clone()];
    let all_have_begun = Arc::new(Barrier::new(jobs.len()));
    std::thread::scope(|scope| {
        for (number, importer) in jobs.iter().enumerate() {
            let all_have_begun = all_have_begun.clone();
            scope.spawn(move || {
                let (folder, mut request) = folder(&numbers(1000 + number));
                let cancel = request.cancel.clone();
                request.on_event = Some(Arc::new(move |event| {
                    if let Event::PassStarted { .. } = event {
                        all_have_begun.wait();
                        (number == 0).then(|| cancel.cancel());
                    }
                }));
                let result = importer.import(&request, &OutputOptions::new(folder.path("out.parquet")));
                if number == 0 {
                    return assert_eq!(result.unwrap_err().kind(), ErrorKind::Cancelled);
                }
                let rows = cells(&read(&folder.path("out.parquet")));
                let expected: Vec<_> = (0..1000 + number).map(|n| [n.to_string(), format!("w{n}")]).collect();
                assert_eq!(rows, expected, "{:?}", result.err());
            });
        }
    });
}
