//! Plain data that Rust and the kernels share. `build.rs` turns these files into a C++ header, so
//! each layout and constant is written once.

mod deflate;
mod pages;
mod shaping;
mod text;
mod values;

pub use deflate::*;
pub use pages::*;
pub use shaping::*;
pub use text::*;
pub use values::*;
