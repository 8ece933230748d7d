//! Folders: mount points, swapping two, and removing one without allocating.

use rustix::fs::{self, AtFlags, CWD, Mode, OFlags, RawDir, RenameFlags, StatxAttributes, StatxFlags};
use std::ffi::CStr;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// A bind mount may be on its parent's device, so the device alone does not tell.
pub fn is_mount_point(folder: &Path) -> bool {
    let status = fs::statx(CWD, folder, AtFlags::empty(), StatxFlags::empty());
    if status.is_ok_and(|status| status.stx_attributes.contains(StatxAttributes::MOUNT_ROOT)) {
        return true;
    }
    let device = |path: &Path| path.metadata().ok().map(|metadata| metadata.dev());
    device(folder).zip(device(&folder.join(".."))).is_some_and(|(own, parents)| own != parents)
}

pub fn is_writable(folder: &Path) -> bool {
    fs::access(folder, fs::Access::WRITE_OK).is_ok()
}

/// Swaps two names in one step.
pub fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    Ok(fs::renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)?)
}

/// Removes a file, or a folder and all that is in it, as far as it can. Allocates nothing.
pub fn remove_tree(path: &CStr) {
    remove_in(CWD, path);
}

/// Other threads may still be adding files, so it tries a few times.
fn remove_in(parent: BorrowedFd, name: &CStr) {
    if fs::unlinkat(parent, name, AtFlags::empty()).is_ok() {
        return;
    }
    for _ in 0..8 {
        let Ok(folder) = fs::openat(parent, name, OFlags::DIRECTORY | OFlags::NOFOLLOW, Mode::empty()) else { return };
        let mut buffer = [MaybeUninit::uninit(); 1024];
        let mut entries = RawDir::new(&folder, &mut buffer);
        // What cannot be removed shows in the next try, or cannot be helped.
        while let Some(Ok(entry)) = entries.next() {
            if ![c".", c".."].contains(&entry.file_name()) {
                remove_in(folder.as_fd(), entry.file_name());
            }
        }
        let _ = fs::unlinkat(parent, name, AtFlags::REMOVEDIR);
    }
}
