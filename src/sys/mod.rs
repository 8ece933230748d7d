//! The calls that only Linux or some processors have, and those that need `unsafe`.

mod access;
pub mod bulk_copy;
mod folders;
mod memory;
pub mod prefetch;
mod window;

pub use access::Access;
pub use folders::{exchange, is_mount_point, is_writable, remove_tree};
pub use memory::allowed_memory;
pub use window::Window;
