//! What a task may open. Each folder that is meant for it is given an entry for a *key*, an identifier that no
//! account has, and the task's token is restricted to its keys.
//!
//! The network has a key too, for the filters of `firewall`. An AppContainer would need no filters, but it cannot open
//! the null device.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::path::Path;

use gleaner_core::windows::Token;
use windows_sys::Win32::Storage::FileSystem::{
    DELETE, FILE_ALL_ACCESS, FILE_GENERIC_EXECUTE, FILE_GENERIC_READ, READ_CONTROL, WRITE_DAC, WRITE_OWNER,
};
use windows_sys::Win32::System::Threading::{PROCESS_ALL_ACCESS, PROCESS_QUERY_LIMITED_INFORMATION};

use super::desktop::Desktop;
use super::firewall::network_key;
use super::process::Process;
use super::security::{Descriptor, Object, Sid};
use super::token;
use crate::{Launch, Openings, context};

const READ: u32 = FILE_GENERIC_READ | FILE_GENERIC_EXECUTE;
const WRITE: u32 = FILE_ALL_ACCESS & !(WRITE_DAC | WRITE_OWNER);
/// Only what has this label can be written at low integrity.
const LOW_LABEL: &str = "S:(ML;OICI;NW;;;LW)";
const REMEMBERED_MAX: usize = 4096;

pub struct Sandbox {
    own_token: Token,
    /// For the folders and objects of this runner's tasks.
    key: Sid,
    object_list: String,
    folder_list: String,
    opening_keys: Vec<Sid>,
    /// The keys of the shipped folders that we have opened. Another runner may be only half way through one.
    opened: HashSet<Sid>,
    desktop: Desktop,
}

pub struct Confinement<'a> {
    pub token: Token,
    pub desktop: &'a str,
}

impl Sandbox {
    pub fn new(openings: &Openings) -> io::Result<Self> {
        let own_token = token::own().map_err(context("cannot open the client's token"))?;
        let random = [0, 1].map(|half| RandomState::new().hash_one(half).to_le_bytes());
        let (user, key) = (own_token.user()?, Sid::derived_from(random.as_flattened()));
        // Tasks of all runners have one owner, who without the entry for `OW` could rewrite these lists.
        let object_list = format!("D:(A;;GA;;;{user})(A;;GA;;;SY)(A;;GA;;;{key})(A;;RC;;;OW)");
        let folder_list = format!(
            "D:P(A;OICI;FA;;;{user})(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;OICI;RC;;;OW)\
             (A;;{:#x};;;{key})(A;OICIIO;{WRITE:#x};;;{key}){LOW_LABEL}",
            WRITE & !DELETE
        );
        let paths =
            openings.read.iter().map(|path| (path, READ)).chain(openings.write.iter().map(|path| (path, WRITE)));
        let opening_keys = paths.map(|(path, rights)| open(path, rights).map_err(cannot_open(path)));
        let opening_keys = opening_keys.chain(openings.network.then(network_key).map(Ok)).collect::<io::Result<_>>()?;
        let desktop = Desktop::new(&key, &object_list).map_err(context("cannot make a desktop for tasks"))?;
        shield_client().map_err(context("cannot shield the client from its tasks"))?;
        Ok(Self { own_token, key, object_list, folder_list, opening_keys, opened: HashSet::new(), desktop })
    }

    pub fn opens_network(&self) -> bool {
        self.opening_keys.contains(&network_key())
    }

    pub fn prepare(&mut self, launch: &Launch) -> io::Result<Confinement<'_>> {
        for folder in launch.writable {
            if !folder.symlink_metadata().map_err(cannot_open(folder))?.is_dir() {
                return Err(cannot_open(folder)(ErrorKind::NotADirectory.into()));
            }
            if !Object::File(folder).names(&self.key).map_err(cannot_open(folder))? {
                Object::File(folder).replace(&self.folder_list).map_err(cannot_open(folder))?;
            }
        }
        if self.opened.len() > REMEMBERED_MAX {
            self.opened.clear();
        }
        let mut keys = [std::slice::from_ref(&self.key), &self.opening_keys].concat();
        for path in launch.readable {
            let key = keys.push_mut(key_of(path, READ));
            if !self.opened.contains(key) || !Object::File(path).names(key)? {
                Object::File(path).allow(key, READ).map_err(cannot_open(path))?;
                self.opened.insert(key.clone());
            }
        }
        let token = token::restrict(&self.own_token, &keys, &Descriptor::parse(&self.object_list)?);
        Ok(Confinement {
            token: token.map_err(context("cannot restrict the task's token"))?,
            desktop: &self.desktop.name,
        })
    }
}

/// All runners find the same key, so the entries on a folder do not pile up.
fn key_of(path: &Path, rights: u32) -> Sid {
    Sid::derived_from(&[&rights.to_le_bytes(), path.as_os_str().as_encoded_bytes()].concat())
}

/// The entry stays, but opens nothing once the administrator has withdrawn the path.
fn open(path: &Path, rights: u32) -> io::Result<Sid> {
    let (object, key) = (Object::File(path), key_of(path, rights));
    if object.names(&key)? {
        return Ok(key);
    }
    if rights == WRITE {
        object.replace(LOW_LABEL)?;
    }
    match object.allow(&key, rights) {
        // What the client cannot change, such as an installed program, is usually open to all users.
        Err(error) if error.kind() == ErrorKind::PermissionDenied && rights == READ => Ok(key),
        outcome => outcome.map(|()| key),
    }
}

fn cannot_open(path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |error| context(format_args!("cannot open {} to tasks", path.display()))(error)
}

/// Low integrity keeps a task out of the memory of the client's processes, but would let it end them.
fn shield_client() -> io::Result<()> {
    let open = |id| Process::open(id, PROCESS_QUERY_LIMITED_INFORMATION | READ_CONTROL | WRITE_DAC);
    let (own_name, restricted) = (open(std::process::id())?.name(), Sid::restricted());
    for process in Process::all_ids()?.into_iter().flat_map(open).filter(|process| process.name() == own_name) {
        let (object, is_task) = (Object::Kernel(process.handle()), process.token().map(|it| it.is_restricted()));
        if is_task.is_ok_and(|is_task| !is_task) && !object.names(&restricted)? {
            object.deny(&restricted, PROCESS_ALL_ACCESS)?;
        }
    }
    Ok(())
}
