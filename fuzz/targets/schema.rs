#![no_main]

libfuzzer_sys::fuzz_target!(|schema: &[u8]| {
    csvgpu_fuzz::engines_agree(include_bytes!("../../sample_data/european.csv"), Some(schema), &["--on-error=skip"]);
});
