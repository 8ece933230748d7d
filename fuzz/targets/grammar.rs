#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let choices = [
        "--trim",
        "--escape=\\",
        "--comment=#",
        "--pad-short",
        "--chunk-size=64",
        "--max-record-size=50",
        "--quote='",
        "--skip-footer=1",
    ];
    let (mut flags, text) = csvgpu_fuzz::choose(input, choices);
    let Some((&variant, text)) = text.split_first() else { return };
    let line_ends =
        ["--line-end=any", "--line-end=lf", "--line-end=cr", "--line-end=crlf", "--line-end=\\x00", "--unescape"];
    flags.push(line_ends[usize::from(variant >> 1) % line_ends.len()]);
    flags.extend(if variant & 1 == 0 { &["--no-header", "--columns=2"][..] } else { &["--header"] });
    flags.extend(["--on-error=skip", "--skip-rows=0", "--encoding=utf-8"]);
    flags.push(if text.contains(&b'|') { "-d||" } else { "-d," });
    csvgpu_fuzz::engines_agree(text, None, &flags);
});
