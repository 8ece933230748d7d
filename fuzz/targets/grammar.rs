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
    flags.extend(["--on-error=skip", "--no-header", "--columns=2", "--skip-rows=0", "--encoding=utf-8"]);
    flags.push(if text.contains(&b'|') { "-d||" } else { "-d," });
    csvgpu_fuzz::engines_agree(text, None, &flags);
});
