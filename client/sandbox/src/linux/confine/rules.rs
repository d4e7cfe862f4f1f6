//! Builds each task's Landlock ruleset, and reuses it while tasks have the same folders.

use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::fs::{FileType, Mode, OFlags, Stat};

use super::landlock::{self, Abi, OF_FILES, READ, USE_DEVICE, WRITE};
use super::system_paths::{self, expand};
use crate::linux::path_to;
use crate::{Launch, Openings, context};

/// Each use leaves a rule behind, for the `/proc` folder of a process that is gone.
const USES_MAX: u32 = 32;

pub struct Rules {
    abi: Abi,
    for_all: Vec<Grant>,
    latest: Option<Ruleset>,
}

struct Ruleset {
    descriptor: OwnedFd,
    grants: Vec<Grant>,
    uses_left: u32,
}

/// Rights beneath a file. Holding it open keeps its inode number from being reused.
struct Grant {
    file: OwnedFd,
    stat: Stat,
    rights: u64,
    real_path: PathBuf,
}

impl Rules {
    pub fn new(openings: &Openings, abi: Abi) -> io::Result<Self> {
        let mut read = [expand(system_paths::READ), system_paths::read_for_gpu()].concat();
        if openings.network {
            read.extend(expand(system_paths::READ_WITH_NETWORK));
        }
        let devices = expand(system_paths::DEVICES);
        let mut for_all: Vec<Grant> = Vec::new();
        for (path, rights) in with(&read, READ).chain(with(&devices, USE_DEVICE)) {
            // Every rule costs time in each task, and many of these paths are links into /usr.
            if let Ok(grant) = Grant::open(path, rights, OFlags::empty())
                && !for_all.iter().any(|wider| wider.rights == rights && wider.holds(&grant.real_path))
            {
                for_all.push(grant);
            }
        }
        for (path, rights) in with(&openings.read, READ).chain(with(&openings.write, WRITE)) {
            for_all.push(Grant::open(path, rights, OFlags::empty())?);
        }
        Ok(Self { abi, for_all, latest: None })
    }

    pub fn for_task(&mut self, launch: &Launch) -> io::Result<RawFd> {
        let mut ruleset = match self.latest.take() {
            Some(latest) if latest.suits(launch) => latest,
            _ => self.build(launch)?,
        };
        let descriptor = ruleset.descriptor.as_raw_fd();
        ruleset.uses_left -= 1;
        if let Some(input) = launch.stdin {
            // For /dev/stdin. A pipe takes no rule and needs none.
            let _ = landlock::allow(descriptor, input.as_fd(), READ & OF_FILES);
            ruleset.uses_left = 0;
        }
        self.latest = Some(ruleset);
        Ok(descriptor)
    }

    /// Whether the latest task may write at a path that has no links in it.
    pub fn is_writable(&self, real_path: &Path) -> bool {
        let of_task = self.latest.iter().flat_map(|ruleset| &ruleset.grants);
        of_task.chain(&self.for_all).any(|grant| grant.rights == WRITE && grant.holds(real_path))
    }

    fn build(&self, launch: &Launch) -> io::Result<Ruleset> {
        let open = |(path, rights)| {
            // An earlier task may have left a link in the place of a folder.
            let flags = if rights == WRITE { OFlags::NOFOLLOW | OFlags::DIRECTORY } else { OFlags::empty() };
            Grant::open(path, rights, flags)
        };
        let grants = wanted(launch).map(open).collect::<io::Result<Vec<_>>>()?;
        let descriptor = landlock::create_ruleset(self.abi)?;
        for grant in self.for_all.iter().chain(&grants) {
            let is_folder = FileType::from_raw_mode(grant.stat.st_mode).is_dir();
            let rights = grant.rights & self.abi.rights() & if is_folder { !0 } else { OF_FILES };
            landlock::allow(descriptor.as_raw_fd(), grant.file.as_fd(), rights)
                .map_err(context(grant.real_path.display()))?;
        }
        Ok(Ruleset { descriptor, grants, uses_left: USES_MAX })
    }
}

impl Ruleset {
    fn suits(&self, launch: &Launch) -> bool {
        self.uses_left > 0
            && self.grants.len() == wanted(launch).count()
            && self.grants.iter().zip(wanted(launch)).all(|(grant, (path, rights))| grant.is(path, rights))
    }
}

impl Grant {
    fn open(path: &Path, rights: u64, flags: OFlags) -> io::Result<Self> {
        let file = rustix::fs::open(path, flags | OFlags::PATH | OFlags::CLOEXEC, Mode::empty())
            .map_err(context(format_args!("cannot open {} to tasks", path.display())))?;
        let real_path = fs::read_link(path_to(file.as_fd()))?;
        Ok(Self { stat: rustix::fs::fstat(&file)?, file, rights, real_path })
    }

    fn is(&self, path: &Path, rights: u64) -> bool {
        let same = |now: Stat| (now.st_dev, now.st_ino) == (self.stat.st_dev, self.stat.st_ino);
        // A writable folder that has moved has a stale `real_path`.
        self.rights == rights
            && rustix::fs::stat(path).is_ok_and(same)
            && (rights != WRITE
                || path == self.real_path
                || fs::read_link(path_to(self.file.as_fd())).is_ok_and(|now| now == self.real_path))
    }

    fn holds(&self, real_path: &Path) -> bool {
        real_path.starts_with(&self.real_path)
    }
}

fn wanted<'a>(launch: &Launch<'a>) -> impl Iterator<Item = (&'a Path, u64)> {
    with(launch.writable, WRITE).chain(with(launch.readable, READ))
}

fn with(paths: &[PathBuf], rights: u64) -> impl Iterator<Item = (&Path, u64)> {
    paths.iter().map(move |path| (path.as_path(), rights))
}
