#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let choices = [
        "--on-error=skip",
        "--keep-empty",
        "--limit=2",
        "--pad-short",
        "--header-rows=2",
        "--skip-after-header=1",
        "--skip-footer=2",
        "--names=a,b",
    ];
    let (flags, text) = csvgpu_fuzz::choose(input, choices);
    csvgpu_fuzz::engines_agree(text, None, &flags);
});
