//! Changes of mode and time, which Landlock does not cover. We open the file, check where it
//! really is, and change it through that descriptor, so the task cannot swap it in between.

use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::{fs, io};

use libc::{AT_EMPTY_PATH, AT_FDCWD, AT_SYMLINK_NOFOLLOW};
use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, Timespec, Timestamps, UTIME_NOW};
use rustix::io::Errno;

use super::notify::{Answer, Call};
use crate::linux::path_to;

const SYS_FCHMODAT2: i64 = 452;

pub const CALLS: &[i64] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    SYS_FCHMODAT2,
    libc::SYS_utimensat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utime,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utimes,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_futimesat,
];

struct Target {
    base: i32,
    /// Null when the target is `base` itself.
    path_address: u64,
    flags: i32,
}

enum Change {
    Mode(u64),
    Times(Timestamps),
}

pub fn change(call: &Call, is_writable: impl Fn(&Path) -> bool) -> io::Result<Answer> {
    let (target, change) = decode(call)?;
    let file = open(call, &target)?;
    call.confirm()?;
    let exact_path = path_to(file.as_fd());
    let stat = rustix::fs::fstat(&file)?;
    // We may have capabilities, which the task must not borrow.
    let owned = stat.st_uid == rustix::process::geteuid().as_raw();
    if !owned || !is_writable(&fs::read_link(&exact_path)?) {
        return Err(Errno::PERM.into());
    }
    match change {
        Change::Mode(_) if FileType::from_raw_mode(stat.st_mode).is_symlink() => Err(Errno::OPNOTSUPP),
        // Never set-user-id or set-group-id.
        Change::Mode(mode) => rustix::fs::chmod(exact_path, Mode::from_raw_mode(mode as u32 & 0o1777)),
        Change::Times(times) => rustix::fs::utimensat(CWD, exact_path, &times, AtFlags::empty()),
    }?;
    Ok(Answer::Done)
}

fn decode(call: &Call) -> io::Result<(Target, Change)> {
    let [a, b, c, d, ..] = call.arguments;
    let at = |base: u64, path_address, flags: u64| Target { base: base as i32, path_address, flags: flags as i32 };
    #[cfg(target_arch = "x86_64")]
    let named = at(AT_FDCWD as u64, a, 0);
    Ok(match call.number {
        libc::SYS_fchmod => (at(a, 0, 0), Change::Mode(b)),
        libc::SYS_fchmodat => (at(a, b, 0), Change::Mode(c)),
        SYS_FCHMODAT2 => (at(a, b, d), Change::Mode(c)),
        libc::SYS_utimensat => (at(a, b, d), read_times(call, c, Some(1))?),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chmod => (named, Change::Mode(b)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_utime => (named, read_times(call, b, None)?),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_utimes => (named, read_times(call, b, Some(1000))?),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_futimesat => (at(a, b, 0), read_times(call, c, Some(1000))?),
        _ => return Err(Errno::NOSYS.into()),
    })
}

/// Reads two times, each of seconds and then, if it has a unit, a fraction.
fn read_times(call: &Call, address: u64, fraction_unit_ns: Option<i64>) -> io::Result<Change> {
    let word = |index: u64| {
        let mut bytes = [0; 8];
        call.read(address.wrapping_add(8 * index), &mut bytes).map(|()| i64::from_ne_bytes(bytes))
    };
    let time = |index: u64| -> io::Result<Timespec> {
        let (tv_sec, tv_nsec) = match fraction_unit_ns {
            _ if address == 0 => (0, UTIME_NOW),
            Some(unit) => (word(2 * index)?, word(2 * index + 1)?.saturating_mul(unit)),
            None => (word(index)?, 0),
        };
        Ok(Timespec { tv_sec, tv_nsec })
    };
    Ok(Change::Times(Timestamps { last_access: time(0)?, last_modification: time(1)? }))
}

fn open(call: &Call, target: &Target) -> io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    let task = Path::new("/proc").join(call.thread.to_string());
    let open_base = || match target.base {
        AT_FDCWD => rustix::fs::open(task.join("cwd"), flags, Mode::empty()),
        base => rustix::fs::open(task.join(format!("fd/{base}")), flags, Mode::empty()).or(Err(Errno::BADF)),
    };
    let path = match target.path_address {
        0 if target.base == AT_FDCWD => return Err(Errno::FAULT.into()),
        0 => return Ok(open_base()?),
        address => call.read_path(address)?,
    };
    if path.as_os_str().is_empty() && target.flags & AT_EMPTY_PATH != 0 {
        return Ok(open_base()?);
    }
    let flags = if target.flags & AT_SYMLINK_NOFOLLOW == 0 { flags } else { flags | OFlags::NOFOLLOW };
    Ok(match path.strip_prefix("/proc/self") {
        // The C library's `lchmod` goes this way, and "self" would mean us.
        Ok(rest) => rustix::fs::open(task.join(rest), flags, Mode::empty()),
        Err(_) if path.is_absolute() => rustix::fs::open(&path, flags, Mode::empty()),
        Err(_) => rustix::fs::openat(open_base()?, &path, flags, Mode::empty()),
    }?)
}
