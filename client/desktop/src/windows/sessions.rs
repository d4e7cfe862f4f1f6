//! Logins, from the Remote Desktop Services, which keep the console's too.

use crate::Login;
use gleaner_core::windows::check;
use std::time::Duration;
use std::{io, ptr, slice};
use windows_sys::Win32::System::RemoteDesktop::{
    WTS_CURRENT_SERVER_HANDLE, WTS_INFO_CLASS, WTS_SESSION_INFOW, WTS_SESSIONSTATE_LOCK, WTSActive, WTSDisconnected,
    WTSEnumerateSessionsW, WTSFreeMemory, WTSGetActiveConsoleSessionId, WTSINFOEX_LEVEL1_W, WTSINFOEXW,
    WTSQuerySessionInformationW, WTSSessionInfoEx, WTSUserName,
};

const SERVICES: u32 = 0;
const NO_CONSOLE: u32 = u32::MAX;

pub fn logins() -> Option<Vec<Login>> {
    let sessions = list().ok()?;
    // SAFETY: it takes no arguments.
    let console = unsafe { WTSGetActiveConsoleSessionId() };
    // Windows leaves out the sessions that this account may not ask about, which must not pass for an empty PC.
    if console != NO_CONSOLE && !sessions.iter().any(|session| session.SessionId == console) {
        return None;
    }
    Some(sessions.iter().filter_map(|session| login(session, console)).collect())
}

fn login(session: &WTS_SESSION_INFOW, console: u32) -> Option<Login> {
    let id = session.SessionId;
    if id == SERVICES || ![WTSActive, WTSDisconnected].contains(&session.State) {
        return None;
    }
    // The logon screen has no user. A session that will not tell its user still has one.
    let user_name = match user_name(id) {
        Ok(name) if name.is_empty() => return None,
        name => name.unwrap_or_default(),
    };
    let details = details(id);
    let is_locked = details.is_some_and(|details| details.SessionFlags == WTS_SESSIONSTATE_LOCK as i32);
    // The console's last input is not kept up to date.
    let idle = details.filter(|details| id != console && details.LastInputTime != 0).map(|details| {
        Duration::from_micros(details.CurrentTime.saturating_sub(details.LastInputTime).max(0) as u64 / 10)
    });
    Some(Login { seat: id.to_string(), user_name, is_away: is_locked || session.State == WTSDisconnected, idle })
}

/// The stations' names dangle in what this returns.
fn list() -> io::Result<Vec<WTS_SESSION_INFOW>> {
    let (mut sessions, mut count) = (ptr::null_mut(), 0);
    // SAFETY: the pointers are to live variables.
    check(unsafe { WTSEnumerateSessionsW(WTS_CURRENT_SERVER_HANDLE, 0, 1, &mut sessions, &mut count) })?;
    // SAFETY: the call gave that many sessions.
    Ok(unsafe { take(sessions, count as usize) })
}

fn user_name(id: u32) -> io::Result<String> {
    let name = query(id, WTSUserName)?;
    Ok(String::from_utf16_lossy(name.strip_suffix(&[0]).unwrap_or(&name)))
}

fn details(id: u32) -> Option<WTSINFOEX_LEVEL1_W> {
    let answer =
        query(id, WTSSessionInfoEx).ok().filter(|answer| size_of_val(&answer[..]) >= size_of::<WTSINFOEXW>())?;
    // SAFETY: the answer is long enough, the structure is plain integers, and its union has one member.
    Some(unsafe { answer.as_ptr().cast::<WTSINFOEXW>().read_unaligned().Data.WTSInfoExLevel1 })
}

fn query(id: u32, class: WTS_INFO_CLASS) -> io::Result<Vec<u16>> {
    let (mut answer, mut bytes) = (ptr::null_mut(), 0);
    // SAFETY: the pointers are to live variables.
    check(unsafe { WTSQuerySessionInformationW(WTS_CURRENT_SERVER_HANDLE, id, class, &mut answer, &mut bytes) })?;
    // SAFETY: the call gave that many bytes.
    Ok(unsafe { take(answer, bytes as usize / 2) })
}

/// Copies an answer and frees it.
///
/// # Safety
/// `items` is null, or an answer of this API that holds `count` of them.
unsafe fn take<T: Copy>(items: *mut T, count: usize) -> Vec<T> {
    if items.is_null() {
        return Vec::new();
    }
    // SAFETY: as the caller promises, and the memory is not used again.
    unsafe {
        let copy = slice::from_raw_parts(items, count).to_vec();
        WTSFreeMemory(items.cast());
        copy
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use windows_sys::Win32::System::RemoteDesktop::{WTS_CURRENT_SESSION, WTSListen};

    #[test]
    fn a_login_needs_a_user_and_is_away_once_disconnected() {
        let own = |state| WTS_SESSION_INFOW { SessionId: WTS_CURRENT_SESSION, State: state, ..Default::default() };
        assert_eq!(login(&own(WTSListen), NO_CONSOLE), None);
        assert_eq!(login(&WTS_SESSION_INFOW { SessionId: SERVICES, ..own(WTSActive) }, NO_CONSOLE), None);
        let login = login(&own(WTSDisconnected), NO_CONSOLE).unwrap();
        assert!(login.is_away && login.user_name.eq_ignore_ascii_case(&std::env::var("USERNAME").unwrap()));
    }
}
