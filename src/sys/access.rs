//! Who may use a file or folder, so that its replacement can be given the same.

use rustix::fs::{XattrFlags, fgetxattr, fremovexattr, fsetxattr, getxattr};
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

/// The attributes that hold access control lists: a file's own, and the one that a folder hands down.
const ACL_NAMES: [&str; 2] = ["system.posix_acl_access", "system.posix_acl_default"];
const MAX_ATTRIBUTE_BYTES: usize = 64 << 10;
const STICKY: u32 = 0o1000;

#[derive(Clone)]
pub struct Access {
    owner: u32,
    group: u32,
    mode: u32,
    acls: [Option<Vec<u8>>; 2],
}

fn read_attribute(read: impl FnOnce(&mut [u8]) -> rustix::io::Result<usize>) -> Option<Vec<u8>> {
    let mut value = vec![0; MAX_ATTRIBUTE_BYTES];
    let length = read(&mut value).ok()?;
    Some(value[..length].to_vec())
}

impl Access {
    /// `None` if nothing is there.
    pub fn of(path: &Path) -> Option<Access> {
        let metadata = fs::metadata(path).ok()?;
        // A table is no program, so a file's set-ID bits are not passed on.
        let kept_bits = if metadata.is_dir() { 0o7777 } else { 0o777 };
        Some(Access {
            owner: metadata.uid(),
            group: metadata.gid(),
            mode: metadata.mode() & kept_bits,
            acls: ACL_NAMES.map(|name| read_attribute(|value| getxattr(path, name, value))),
        })
    }

    /// A mode that lets nobody new in, whatever the group. A replacement is created with this.
    pub fn cautious_mode(&self) -> u32 {
        let [acl, _] = &self.acls;
        let everyone = if acl.is_some() { 0 } else { self.mode >> 3 & self.mode & 0o7 };
        self.mode & (STICKY | 0o700) | everyone << 3 | everyone
    }

    /// Passes on the group, the lists and the mode. Where the system refuses one, the mode stays cautious.
    pub fn copy_permissions(&self, replacement: &File) {
        // The group may be right already, even where changing it is refused.
        let _ = fchown(replacement, None, Some(self.group));
        let has_group = replacement.metadata().is_ok_and(|metadata| metadata.gid() == self.group);
        let mode = if has_group && self.copy_acls(replacement).is_ok() { self.mode } else { self.cautious_mode() };
        let _ = replacement.set_permissions(Permissions::from_mode(mode));
    }

    /// Only a privileged user may give a file away. This comes last, since a file that is given away may be out of reach.
    pub fn copy_owner(&self, replacement: &File) {
        let _ = fchown(replacement, Some(self.owner), None);
    }

    fn copy_acls(&self, replacement: &File) -> io::Result<()> {
        for (name, acl) in ACL_NAMES.into_iter().zip(&self.acls) {
            let inherited = read_attribute(|value| fgetxattr(replacement, name, value));
            match acl {
                _ if *acl == inherited => {}
                Some(acl) => fsetxattr(replacement, name, acl, XattrFlags::empty())?,
                None => fremovexattr(replacement, name)?,
            }
        }
        Ok(())
    }
}
