//! A desktop for a runner's tasks, from which they can neither see nor send to the owner's windows.
#![allow(unsafe_code)]

use std::io;
use std::ptr::{null, null_mut};

use gleaner_core::windows::{check, parse_descriptor, security_attributes, wide};
use windows_sys::Win32::Foundation::{GENERIC_ALL, HANDLE};
use windows_sys::Win32::Storage::FileSystem::{READ_CONTROL, WRITE_DAC};
use windows_sys::Win32::System::StationsAndDesktops::{
    CloseDesktop, CloseWindowStation, CreateDesktopW, GetProcessWindowStation, GetUserObjectInformationW,
    OpenWindowStationW, UOI_NAME,
};
use windows_sys::Win32::UI::WindowsAndMessaging::{
    WINSTA_ACCESSGLOBALATOMS, WINSTA_EXITWINDOWS, WINSTA_READATTRIBUTES,
};

use super::security::{Object, Sid};

/// `user32.dll` fails to load without these. The job forbids what the last two would allow.
const STATION_RIGHTS: u32 =
    READ_CONTROL | (WINSTA_READATTRIBUTES | WINSTA_ACCESSGLOBALATOMS | WINSTA_EXITWINDOWS) as u32;

pub struct Desktop {
    /// With that of its window station.
    pub name: String,
    handle: usize,
}

impl Desktop {
    /// `access_list` is a descriptor's text.
    pub fn new(key: &Sid, access_list: &str) -> io::Result<Self> {
        // SAFETY: it takes no pointers, and its handle is not ours to close.
        let station_name = name_of(unsafe { GetProcessWindowStation() })?;
        // A person's window station admits restricted tokens, but a service's only its account.
        if !with_station(&station_name, READ_CONTROL, |station| station.names(&Sid::restricted()))? {
            let admit = |station: Object| station.allow(&Sid::restricted(), STATION_RIGHTS);
            with_station(&station_name, READ_CONTROL | WRITE_DAC, admit)?;
        }
        let (name, descriptor) =
            (format!("gleaner-{key}"), parse_descriptor(&format!("{access_list}S:(ML;;NW;;;LW)"))?);
        let security = security_attributes(&descriptor);
        // SAFETY: the name ends with NUL, and the descriptor outlives the call.
        let handle = unsafe { CreateDesktopW(wide(&name).as_ptr(), null(), null(), 0, GENERIC_ALL, &security) };
        if handle.is_null() {
            return Err(io::Error::last_os_error());
        }
        Ok(Self { name: format!(r"{station_name}\{name}"), handle: handle as usize })
    }
}

impl Drop for Desktop {
    fn drop(&mut self) {
        // SAFETY: `new` opened it.
        unsafe { CloseDesktop(self.handle as HANDLE) };
    }
}

fn with_station<T>(name: &str, access: u32, work: impl FnOnce(Object) -> io::Result<T>) -> io::Result<T> {
    // SAFETY: the name ends with NUL.
    let station = unsafe { OpenWindowStationW(wide(name).as_ptr(), 0, access) };
    if station.is_null() {
        return Err(io::Error::last_os_error());
    }
    let outcome = work(Object::Window(station));
    // SAFETY: we opened it.
    unsafe { CloseWindowStation(station) };
    outcome
}

fn name_of(station: HANDLE) -> io::Result<String> {
    let mut name = [0_u16; 256];
    let bytes = size_of_val(&name) as u32;
    // SAFETY: the size is the buffer's.
    check(unsafe { GetUserObjectInformationW(station, UOI_NAME, name.as_mut_ptr().cast(), bytes, null_mut()) })?;
    Ok(String::from_utf16_lossy(name.split(|&unit| unit == 0).next().unwrap_or_default()))
}
