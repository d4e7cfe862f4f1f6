//! Holding sleep off, ending it, and measuring it.

use gleaner_core::windows::check;
use std::os::windows::io::{AsRawHandle, HandleOrInvalid, HandleOrNull, OwnedHandle};
use std::time::{Duration, SystemTime};
use std::{io, ptr};
use windows_sys::Win32::Foundation::{ERROR_NOT_SUPPORTED, GetLastError, SetLastError};
use windows_sys::Win32::System::Power::{
    PowerCreateRequest, PowerRequestExecutionRequired, PowerRequestSystemRequired, PowerSetRequest,
};
use windows_sys::Win32::System::SystemInformation::GetTickCount64;
use windows_sys::Win32::System::SystemServices::POWER_REQUEST_CONTEXT_VERSION;
use windows_sys::Win32::System::Threading::{
    CreateWaitableTimerW, POWER_REQUEST_CONTEXT_SIMPLE_STRING, REASON_CONTEXT, REASON_CONTEXT_0, SetWaitableTimer,
};
use windows_sys::Win32::System::WindowsProgramming::QueryUnbiasedInterruptTime;
use windows_sys::w;

const FROM_1601_TO_1970: Duration = Duration::from_secs(11_644_473_600);

/// Closing the handle ends the request, or cancels the timer.
pub type KeepAwake = OwnedHandle;
pub type WakeTimer = OwnedHandle;

/// `powercfg /requests` shows the reason.
pub fn keep_awake() -> io::Result<KeepAwake> {
    let reason = REASON_CONTEXT {
        Version: POWER_REQUEST_CONTEXT_VERSION,
        Flags: POWER_REQUEST_CONTEXT_SIMPLE_STRING,
        Reason: REASON_CONTEXT_0 { SimpleReasonString: w!("Gleaner is running tasks for the grid").cast_mut() },
    };
    // SAFETY: the reason is live and only read, and the new handle has no other owner.
    let request = unsafe { HandleOrInvalid::from_raw_handle(PowerCreateRequest(&reason)) };
    let request = OwnedHandle::try_from(request).map_err(|_| io::Error::last_os_error())?;
    // The second keeps the process running under Modern Standby, once the screen is dark.
    for need in [PowerRequestSystemRequired, PowerRequestExecutionRequired] {
        // SAFETY: the handle is an open power request.
        check(unsafe { PowerSetRequest(request.as_raw_handle(), need) })?;
    }
    Ok(request)
}

pub fn wake_timer(after: Duration) -> io::Result<WakeTimer> {
    // The time is absolute, because a relative one stands still while the PC sleeps.
    let now = FROM_1601_TO_1970 + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let due = i64::try_from(now.saturating_add(after).as_nanos() / 100).map_err(|_| io::ErrorKind::InvalidInput)?;
    // SAFETY: both pointers may be null, and the new handle has no other owner.
    let timer = unsafe { HandleOrNull::from_raw_handle(CreateWaitableTimerW(ptr::null(), 1, ptr::null())) };
    let timer = OwnedHandle::try_from(timer).map_err(|_| io::Error::last_os_error())?;
    // SAFETY: the handle is an open timer, the time is live, and there is no callback.
    let can_wake = unsafe {
        SetLastError(0);
        check(SetWaitableTimer(timer.as_raw_handle(), &due, 0, None, ptr::null(), 1))?;
        GetLastError() != ERROR_NOT_SUPPORTED
    };
    if can_wake { Ok(timer) } else { Err(io::Error::new(io::ErrorKind::Unsupported, "this PC cannot wake by timer")) }
}

pub fn time_asleep() -> Duration {
    let mut awake = 0;
    // SAFETY: the one pointer is to a live variable.
    let since_boot_ms = unsafe {
        QueryUnbiasedInterruptTime(&mut awake);
        GetTickCount64()
    };
    Duration::from_millis(since_boot_ms.saturating_sub(awake / 10_000))
}
