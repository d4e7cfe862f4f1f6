//! A folder that only the service and administrators can enter, in a place where any user can make folders.
#![allow(unsafe_code)]

use anyhow::{Context, Result, ensure};
use gleaner_core::windows::{SERVICE_SID, Token, check, owner_of, parse_descriptor, security_attributes, wide};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsHandle;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use widestring::U16CString;
use windows_sys::Win32::Security::Authorization::SE_FILE_OBJECT;
use windows_sys::Win32::Storage::FileSystem::{
    CreateDirectoryW, FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT, FILE_READ_ATTRIBUTES, READ_CONTROL,
};
use windows_sys::Win32::System::Com::CoTaskMemFree;
use windows_sys::Win32::UI::Shell::{FOLDERID_ProgramData, SHGetKnownFolderPath};

const SYSTEM: &str = "S-1-5-18";
const ADMINISTRATORS: &str = "S-1-5-32-544";
const TRUSTED: [&str; 3] = [SYSTEM, ADMINISTRATORS, SERVICE_SID];

pub fn folder() -> PathBuf {
    let mut text = null_mut();
    // SAFETY: on success `text` is a string that ends with a zero. It is ours to free, even on failure.
    let program_data = unsafe {
        let is_known = SHGetKnownFolderPath(&FOLDERID_ProgramData, 0, null_mut(), &mut text) == 0;
        let path = is_known.then(|| U16CString::from_ptr_str(text).to_os_string());
        CoTaskMemFree(text.cast());
        path
    };
    PathBuf::from(program_data.unwrap_or_else(|| r"C:\ProgramData".into())).join("Gleaner")
}

/// Makes the folder, private from its first moment, unless a trusted account has made it before.
pub fn ensure(folder: &Path) -> Result<()> {
    match create(folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            ensure!(!is_foreign(folder)?, "{} was not made by Gleaner's installer; delete it", folder.display());
            Ok(())
        }
        made => made.with_context(|| format!("cannot create the folder {}", folder.display())),
    }
}

/// Whether something is there that a user could have made. Changing its permissions would not make it safe, since
/// its content and the user's open handles would stay.
pub fn is_foreign(folder: &Path) -> Result<bool> {
    let is_ours = || {
        let entry = File::options()
            .access_mode(READ_CONTROL | FILE_READ_ATTRIBUTES)
            .custom_flags(FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT)
            .open(folder)?;
        // `is_dir` is false for junctions and links.
        io::Result::Ok(entry.metadata()?.is_dir() && has_trusted_owner(&entry)?)
    };
    match is_ours() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        is_ours => Ok(!is_ours.with_context(|| format!("cannot tell who made {}", folder.display()))?),
    }
}

fn create(folder: &Path) -> io::Result<()> {
    // Protected, so that nothing is inherited from ProgramData, which every user can read.
    let grants: String = TRUSTED.iter().map(|account| format!("(A;OICI;FA;;;{account})")).collect();
    let (path, descriptor) = (wide(folder), parse_descriptor(&format!("D:P{grants}"))?);
    // SAFETY: the path ends with a zero, and the descriptor outlives the call.
    check(unsafe { CreateDirectoryW(path.as_ptr(), &security_attributes(&descriptor)) })
}

/// The caller's own account counts too, since policy decides whether an administrator or the group owns a new folder.
fn has_trusted_owner(entry: &File) -> io::Result<bool> {
    let Some(owner) = owner_of(entry.as_handle(), SE_FILE_OBJECT)? else { return Ok(false) };
    Ok(TRUSTED.contains(&owner.as_str()) || owner == Token::own_user()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_account_is_that_of_the_services_name() {
        let name: Vec<u8> =
            gleaner_core::windows::SERVICE_NAME.to_uppercase().encode_utf16().flat_map(u16::to_le_bytes).collect();
        let hash = ring::digest::digest(&ring::digest::SHA1_FOR_LEGACY_USE_ONLY, &name);
        let parts = hash.as_ref().as_chunks().0.iter().map(|part| format!("-{}", u32::from_le_bytes(*part)));
        assert_eq!(SERVICE_SID, format!("S-1-5-80{}", parts.collect::<String>()));
    }

    #[test]
    fn our_own_folder_is_kept_and_a_file_in_its_place_is_refused() {
        let parent = tempfile::tempdir().unwrap();
        let (folder, file) = (parent.path().join("folder"), parent.path().join("folder/file"));
        assert!(!is_foreign(&folder).unwrap());
        ensure(&folder).unwrap();
        std::fs::write(&file, "kept").unwrap();
        ensure(&folder).unwrap();
        assert!(is_foreign(&file).unwrap());
        assert!(ensure(&file).unwrap_err().to_string().contains("was not made by"));
    }
}
