#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let choices = [
        "--type=a=float32",
        "--type=a=decimal(20,4)",
        "--type=a=uint16",
        "--type=a=timestamptz",
        "--decimal-comma",
        "--null=-",
        "--date-format=%y%m%d",
        "--timestamp-format=%a %b %d %Y %I:%M%.f %p%z",
    ];
    let (mut flags, text) = csvgpu_fuzz::choose(input, choices);
    flags.extend(["--on-error=skip", "--header", "--pad-short", "--skip-rows=0", "--encoding=utf-8", "-d;"]);
    csvgpu_fuzz::engines_agree(&[b"a;b;c;d\n", text].concat(), None, &flags);
});
