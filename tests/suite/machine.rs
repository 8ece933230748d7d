//! The real program, among pipes, signals and failing machines.

use crate::harness::*;
use csvgpu::testing::Gpu;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

const CSV: &[u8] = b"n,v\n1,a\n2.5,b\n";

/// Runs a bash script in the folder, where `csvgpu` is the program on the engine under test.
fn shell(folder: &Folder, script: &str) -> (i32, String, String) {
    let path = format!(
        "{}:{}",
        std::path::absolute(program()).unwrap().parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let mut command = Command::new("bash");
    command
        .args(["-o", "pipefail", "-c", script])
        .current_dir(folder.0.path())
        .env("PATH", path)
        .env("CSVGPU_ENGINE", if on_hardware() { "gpu" } else { "cpu" });
    let output = command.output().unwrap();
    (
        output.status.code().unwrap_or(-1),
        String::from_utf8_lossy(&output.stdout).into(),
        String::from_utf8_lossy(&output.stderr).into(),
    )
}

/// Enough for several of the writer's jobs.
fn large() -> Vec<u8> {
    let mut roll = dice(4);
    let rows = (0..300_000).map(|n| format!("{n},{:x}{:x}z\n", roll(u64::MAX), roll(u64::MAX)));
    ["n,v\n".into()].into_iter().chain(rows).collect::<String>().into()
}

#[test]
fn pipes_carry_input_and_output() {
    let folder = Folder::with(&[("in.csv", CSV)]);
    let script = "cat in.csv | csvgpu import | cat >a.arrows && csvgpu import <(cat in.csv) --format parquet >b.parquet && csvgpu import - -o c.arrow --fsync <in.csv";
    let (status, _, stderr) = shell(&folder, script);
    assert_eq!(status, 0, "{stderr}");
    for name in ["a.arrows", "b.parquet", "c.arrow"] {
        assert_eq!(cells(&read(&folder.path(name))), [["1.0", "a"], ["2.5", "b"]]);
    }
}

#[test]
fn parallel_writes_give_the_bytes_that_a_pipe_gets() {
    let folder = Folder::with(&[("in.csv", &large())]);
    let (status, _, stderr) = shell(
        &folder,
        "csvgpu import in.csv -o a.parquet --threads 6 && csvgpu import in.csv --format parquet | cmp - a.parquet",
    );
    assert_eq!((status, read(&folder.path("a.parquet")).num_rows()), (0, 300_000), "{stderr}");
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let folder = Folder::with(&[("in.csv", &large())]);
    for command in ["import in.csv", "import in.csv --format parquet", "records in.csv"] {
        assert_eq!(
            shell(&folder, &format!("csvgpu {command} | head -c 10 >/dev/null")),
            (0, String::new(), String::new()),
            "{command}"
        );
    }
}

#[test]
fn a_closed_pipe_does_not_lose_the_rejects_in_silence() {
    let folder = Folder::with(&[("in.csv", &large())]);
    let (status, _, said) = shell(&folder, "csvgpu import in.csv --rejects bad.csv | head -c 10 >/dev/null");
    assert!(status == 0 && said.contains("no --rejects or --report file was written"), "{said}");
}

#[test]
fn a_closed_pipe_for_the_rejects_changes_nothing_else() {
    let folder = Folder::with(&[("in.csv", format!("a,b\n{}", "1,2\n3,4\nshort\n".repeat(100_000)).as_bytes())]);
    assert_eq!(shell(&folder, "csvgpu import in.csv -o out.parquet --rejects - | head -1").0, 0);
    assert_eq!(read(&folder.path("out.parquet")).num_rows(), 200_000);
    assert_eq!(shell(&folder, "csvgpu validate in.csv --rejects - | head -1").0, 1);
}

#[test]
fn failures_leave_the_old_output_and_nothing_else() {
    let folder = Folder::with(&[("in.csv", &large()), ("bad.csv", b"a,b\n1,2\n3\n"), ("out.parquet", b"old")]);
    let cases = [
        ("csvgpu import bad.csv -o out.parquet", 1, "bad.csv, line 3"),
        ("ulimit -f 5000; csvgpu import in.csv -o out.parquet", 3, "make room"),
        ("csvgpu import in.csv -o /dev/full", 3, "No space left"),
        ("csvgpu import in.csv -o missing/out.parquet", 3, "cannot write missing/out.parquet"),
        ("csvgpu import missing.csv -o out.parquet", 3, "cannot read missing.csv"),
        ("csvgpu import '*.tsv' -o out.parquet", 3, "cannot read *.tsv"),
        ("csvgpu import out.parquet -o ./out.parquet", 2, "is an input"),
        ("csvgpu import bad.csv -o out.parquet --rejects bad.csv", 2, "is an input"),
        ("csvgpu validate in.csv --schema out.parquet --report out.parquet", 2, "is an input"),
        ("echo in.csv >bad.csv; csvgpu import --files-from bad.csv -o bad.csv", 2, "is an input"),
        ("csvgpu import -o out.parquet <out.parquet", 2, "is an input"),
        ("csvgpu import bad.csv -o out.parquet --report out.parquet", 2, "two outputs"),
        ("csvgpu import bad.csv -o out.txt", 2, "--format"),
        ("csvgpu import bad.csv --chunk-size 63", 2, "64 B"),
    ];
    for (script, expected, words) in cases {
        let (status, _, stderr) = shell(&folder, script);
        assert!(status == expected && stderr.contains(words), "{script}: {status} {stderr}");
        assert_eq!(
            (folder.names(), fs::read(folder.path("out.parquet")).unwrap()),
            (["bad.csv", "in.csv", "out.parquet"].map(String::from).into(), b"old".into())
        );
    }
}

#[test]
fn signals_leave_the_old_output_and_nothing_else() {
    for (signal, number) in [("INT", 2), ("TERM", 15), ("KILL", 9)] {
        let folder = Folder::with(&[("out.parquet", b"old")]);
        // The FIFO opens only once the program has opened it, which is after its output.
        let script = format!(
            "set -m; mkfifo in; env --default-signal csvgpu import in -o out.parquet & exec 3>in; rm in; kill -{signal} $!; wait $!"
        );
        assert_eq!(shell(&folder, &script).0, 128 + number);
        assert_eq!(
            (folder.names(), fs::read(folder.path("out.parquet")).unwrap()),
            (vec!["out.parquet".into()], b"old".into())
        );
    }
}

#[test]
fn a_signal_leaves_no_folder_behind() {
    let folder = Folder::with(&[]);
    let script = "mkfifo in; csvgpu import in -o out/ & exec 3>in; rm in; touch $(ls -d .csvgpu-*)/part-00000.parquet; kill $!; wait $!";
    assert_eq!((shell(&folder, script), folder.names()), ((128 + 15, String::new(), String::new()), vec![]));
}

#[test]
fn auto_says_why_it_chose_and_leaves_cuda_alone_for_a_small_input() {
    let folder = Folder::with(&[("in.csv", CSV)]);
    let cases = [
        ("csvgpu import in.csv -o out.parquet", "0.30"),
        ("csvgpu validate in.csv", "0.30"),
        ("gzip -k in.csv; csvgpu import in.csv.gz -o out.parquet", "0.30"),
        ("cat in.csv | csvgpu import -o out.parquet", "0.15"),
    ];
    for (command, seconds) in cases {
        let (_, _, stderr) = shell(&folder, &format!("export LD_DEBUG=files; {command} -v --engine auto --threads 1"));
        assert!(
            stderr.contains(&format!("auto: cpu, expecting 0.00 s on 1 thread and {seconds} s on a GPU"))
                && !stderr.contains("libcuda"),
            "{stderr}"
        );
    }
    let (_, _, stderr) = shell(
        &folder,
        "(yes 12345,678 || :) | head -n 2000000 | LD_DEBUG=files csvgpu stats -v --engine auto --threads 1",
    );
    let has_driver = shell(&folder, "csvgpu devices").1.contains("driver:  CUDA");
    let reason = if has_driver { "auto: gpu, expecting" } else { "auto: cpu, since there is no NVIDIA driver" };
    assert!(
        stderr.contains(reason) && stderr.contains("libcuda") && (has_driver || !stderr.contains("warning")),
        "{stderr}"
    );
}

#[test]
fn an_input_that_changes_is_named() {
    // The program looks at the first input, then waits for the others. A large file is mapped by then.
    let cases = [
        (large(), "truncate -s 9 in.csv", "cut short"),
        (CSV.into(), "truncate -s 9 in.csv", "cut short"),
        (CSV.into(), "cp in.csv new; mv new in.csv", "replaced"),
        (CSV.into(), "printf v,n 1<>in.csv", "rewritten"),
        (CSV.into(), "sleep 0.1; printf 'n,v\\n7' 1<>in.csv", "rewritten"),
        (large(), "sleep 0.1; printf 7 | dd of=in.csv bs=1 seek=5000000 conv=notrunc", "rewritten"),
        (CSV.into(), "printf 'n,v\\n7,a\\n8.5,b\\n9,c\\n' >in.csv", "rewritten"),
        (b"n,v\n1,12".into(), "echo 34 >>in.csv", "half written"),
    ];
    for (csv, change, words) in cases {
        let folder = Folder::with(&[("in.csv", &csv)]);
        let script = format!(
            "mkfifo a b; csvgpu import in.csv a b -o out.parquet & exec 3>a; {change}; echo n,v >&3; exec 3>&-; echo n,v >b; wait $!"
        );
        let (status, _, stderr) = shell(&folder, &script);
        assert!(status == 3 && stderr.contains(&format!("in.csv was {words}")), "{status} {stderr}");
        assert_eq!(folder.names(), ["a", "b", "in.csv"]);
    }
}

#[test]
fn an_input_may_grow_by_whole_lines() {
    let folder = Folder::with(&[("in.csv", CSV)]);
    let script = "mkfifo a b; csvgpu import in.csv a b -o out.parquet & exec 3>a; echo 3,c >>in.csv; \
                  echo n,v >&3; exec 3>&-; echo n,v >b; wait $!";
    assert_eq!(shell(&folder, script).0, 0);
    assert_eq!(cells(&read(&folder.path("out.parquet"))), [["1.0", "a"], ["2.5", "b"]]);
}

#[test]
fn a_limit_ends_the_reading_of_a_pipe() {
    let folder = Folder::with(&[]);
    let producers =
        ["echo a,b; yes 1,x", "(echo a,b; yes 1,x) | gzip", "echo a,b; yes 1,x | head -n 20; exec sleep 1000"];
    for producer in producers {
        let script = format!(
            "set -m; mkfifo in; ({producer}) >in 2>/dev/null & TMPDIR=/missing timeout 100 csvgpu import --limit 5 -o e.parquet <in; status=$?; kill %1; rm in; exit $status"
        );
        let (status, _, stderr) = shell(&folder, &script);
        assert_eq!(status, 0, "{producer}: {stderr}");
        assert_eq!(cells(&read(&folder.path("e.parquet"))), [["1", "x"]; 5]);
        assert_eq!(stderr.contains("checksum was not checked"), producer.contains("gzip"), "{stderr}");
    }
}

#[test]
fn an_endless_pipe_hides_neither_a_limit_nor_an_error() {
    let folder = Folder::with(&[("in.csv", CSV)]);
    // It pauses, so that its copy stays small while a busy GPU starts.
    let rows = format!("while head -n 2000 <(yes 1,{}); do sleep 0.01; done", "x".repeat(200));
    let endless = |start: &str| format!("<(printf '{start}'; {rows})");
    let script =
        format!("TMPDIR=/missing timeout 100 csvgpu import --limit 5 -o e.parquet {} <(cat in.csv)", endless("n,v\\n"));
    let (status, _, stderr) = shell(&folder, &script);
    assert_eq!((status, read(&folder.path("e.parquet")).num_rows()), (0, 5), "{stderr}");
    let (status, _, stderr) =
        shell(&folder, &format!("ulimit -f 2000000; csvgpu import -o e.parquet {}", endless("n,v\\n1,a\\n1,2,3\\n")));
    assert!(status == 1 && stderr.contains("line 3"), "{stderr}");
    for flags in ["", "--where 'n > 0'"] {
        let (status, stdout, stderr) =
            shell(&folder, &format!("timeout 100 csvgpu head {flags} {}", endless("n,v\\n")));
        assert!(status == 0 && stdout.ends_with("10 rows, 2 columns\n"), "{stderr}");
    }
}

#[test]
fn only_a_pipe_whose_types_are_open_needs_a_temporary_file() {
    let folder = Folder::with(&[("in.csv", &large())]);
    let prefix = "(cat in.csv; tail -n +2 in.csv) >twice.csv; export TMPDIR=/missing";
    for command in [
        "cat twice.csv | csvgpu import --infer-rows 1000",
        "gzip -1 <twice.csv >twice.gz; csvgpu import twice.gz",
        "csvgpu import twice.csv --encoding latin1",
    ] {
        let (status, _, stderr) = shell(&folder, &format!("{prefix}; {command} -o out.parquet"));
        assert_eq!((status, read(&folder.path("out.parquet")).num_rows()), (0, 600_000), "{command}: {stderr}");
    }
    let (status, _, stderr) = shell(&folder, &format!("{prefix}; csvgpu import -o out.parquet < <(cat twice.csv)"));
    assert!(status == 3 && stderr.contains("set TMPDIR"), "{stderr}");
}

#[test]
fn a_long_pipe_is_read_again_when_its_last_row_changes_a_type() {
    let folder = Folder::with(&[("in.csv", &large())]);
    let (status, _, stderr) =
        shell(&folder, "(cat in.csv; tail -n +2 in.csv; echo 007,z) | csvgpu import -o out.parquet");
    assert_eq!(status, 0, "{stderr}");
    let table = read(&folder.path("out.parquet"));
    assert_eq!(
        (cells(&table.slice(299_999, 1))[0][0].as_str(), cells(&table.slice(600_000, 1))),
        ("299999", vec![vec!["007".into(), "z".into()]])
    );
}

#[test]
fn with_fixed_types_row_groups_leave_before_the_input_ends() {
    // The producer goes on only once the first row group, which holds the word, has come out.
    let producer =
        "echo n,v; yes 1,first | head -n 100; until grep -qs first out.arrows; do sleep 0.05; done; echo 2,last";
    let folder = Folder::with(&[]);
    let script = format!(
        "timeout 100 bash -c '{producer}' | csvgpu import --infer-rows 10 --row-group-rows 20 | cat >out.arrows"
    );
    let (status, _, stderr) = shell(&folder, &script);
    assert_eq!((status, read(&folder.path("out.arrows")).num_rows()), (0, 101), "{stderr}");
}

#[test]
fn one_writer_may_fill_several_fifos_in_turn() {
    let folder = Folder::with(&[("in.csv", &large())]);
    let script = "mkfifo a b; (cat in.csv >a; tail -n +2 in.csv | cat in.csv - >b) & timeout 100 csvgpu import a b -o out.parquet";
    let (status, _, stderr) = shell(&folder, script);
    assert_eq!((status, read(&folder.path("out.parquet")).num_rows()), (0, 900_000), "{stderr}");
}

#[test]
fn inputs_are_not_all_held_open() {
    let folder = Folder::with(&[("in.csv", CSV)]);
    let script = "gzip -k in.csv; (yes $'in.csv\nin.csv.gz' || :) | head -n 70000 >list; ulimit -n 128; csvgpu import --files-from - -o out.parquet --threads 4 <list";
    let (status, _, stderr) = shell(&folder, script);
    assert_eq!((status, read(&folder.path("out.parquet")).num_rows()), (0, 140_000), "{stderr}");
}

#[test]
fn a_replaced_file_keeps_its_permissions_and_its_links() {
    let folder = Folder::with(&[("in.csv", CSV), ("real.parquet", b"old")]);
    assert_eq!(shell(&folder, "chmod 640 real.parquet; ln -s real.parquet link.parquet; csvgpu import in.csv -o link.parquet && csvgpu import in.csv -o /dev/null && test -c /dev/null").0, 0);
    assert!(folder.path("link.parquet").is_symlink());
    assert_eq!(
        (
            read(&folder.path("real.parquet")).num_rows(),
            folder.path("real.parquet").metadata().unwrap().permissions().mode() & 0o777
        ),
        (2, 0o640)
    );
}

#[test]
fn without_a_gpu_devices_says_why_and_the_gpu_engine_fails() {
    let folder = Folder::with(&[("in.csv", CSV)]);
    let (status, stdout, _) = shell(&folder, "CUDA_VISIBLE_DEVICES= csvgpu devices");
    assert!(status == 0 && stdout.contains("hint:") && stdout.contains("No GPU can be used"), "{stdout}");
    let (status, _, stderr) = shell(&folder, "CUDA_VISIBLE_DEVICES= csvgpu import in.csv -o out.parquet --engine gpu");
    assert!(status == 3 && stderr.contains("hint:"), "{stderr}");
}

#[test]
fn when_the_gpu_fails_auto_finishes_on_the_cpu() {
    for (gpu, flag, cause) in
        [(Gpu::Failing, "--threads=2", "failed while launching"), (Gpu::Emulated, "--gpu-memory=1kB", "GPU memory")]
    {
        let folder = Folder::with(&[("in.csv", CSV)]);
        let run = folder.run_on(gpu, &["import", "@in.csv", "-o", "@out.parquet", "--engine=gpu", flag]);
        assert!(run.status == 3 && run.stderr.contains(cause) && folder.names() == ["in.csv"], "{run:?}");
        let run = folder.run_on(gpu, &["import", "@in.csv", "-o", "@out.parquet", "--engine=auto", flag]);
        assert!(
            run.stderr.starts_with("warning") && run.stderr.contains(cause) && run.stderr.contains("on cpu"),
            "{run:?}"
        );
        assert_eq!(read(&folder.path("out.parquet")).num_rows(), 2);
    }
}

#[test]
fn verbosity_runs_from_silence_to_each_launch() {
    let folder = Folder::with(&[("in.csv", CSV)]);
    let stderr = |flag| folder.run(setups(0)[3], &["import", "@in.csv", "-o", "@out.parquet", flag]).stderr;
    assert_eq!(stderr("-q"), "");
    assert!(stderr("-v").contains("busy ms") && !stderr("-v").contains("launch"));
    assert!(stderr("-vv").contains("MeasureRecords { chunk:"));
}
