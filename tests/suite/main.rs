//! Every behaviour, on both engines. With `CSVGPU_TEST_GPU=1` the GPU engine runs on hardware, and the
//! tests fail if there is none; otherwise it runs its real kernels in the emulator.

mod casts;
mod compression;
mod corpus;
mod datasets;
mod detection;
mod expressions;
mod failures;
mod formulas;
mod grammar;
mod harness;
mod head;
mod hints;
mod inflate;
mod inputs;
mod keys;
mod loads;
mod machine;
mod messages;
mod packing;
mod parquet_files;
mod partitions;
mod properties;
mod records;
mod schemas;
mod shaping;
mod sorting;
mod sources;
mod spellings;
mod stats;
mod streams;
mod strings;
mod text_output;
mod types;
mod validation;
mod zones;
