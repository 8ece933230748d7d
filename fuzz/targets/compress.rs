#![no_main]

use csvgpu::testing::{Gpu, compress};

// The first byte says how often the rest is repeated, so that short inputs reach past one block.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&repeats, rest)) = input.split_first() else { return };
    let raw = rest.repeat(1 + usize::from(repeats.saturating_sub(240)));
    let zstd = compress(Gpu::Emulated, "zstd", &[&raw]).unwrap();
    assert!(zstd::bulk::decompress(&zstd[0], raw.len()).unwrap() == raw);
    let snappy = compress(Gpu::Emulated, "snappy", &[&raw]).unwrap();
    assert!(snap::raw::Decoder::new().decompress_vec(&snappy[0]).unwrap() == raw);
});
