//! Input in this session, and programs that hold the screen awake.

use crate::presence::Source;
use gleaner_core::windows::check;
use std::time::Duration;
use std::{io, ptr};
use windows_sys::Win32::System::Power::{CallNtPowerInformation, ES_DISPLAY_REQUIRED, SystemExecutionState};
use windows_sys::Win32::System::SystemInformation::GetTickCount;
use windows_sys::Win32::UI::Input::KeyboardAndMouse::{GetLastInputInfo, LASTINPUTINFO};
use windows_sys::Win32::UI::Shell::{
    QUNS_BUSY, QUNS_PRESENTATION_MODE, QUNS_RUNNING_D3D_FULL_SCREEN, SHQueryUserNotificationState,
};

pub fn input_sources() -> Vec<Source<Duration>> {
    vec![Source::new("Windows", idle)]
}

pub fn inhibitor_sources() -> Vec<Source<bool>> {
    vec![
        Source::new("the shell", || Ok(is_full_screen())),
        Source::new("the power manager", || Ok(is_display_required())),
    ]
}

fn idle() -> io::Result<Duration> {
    let mut last = LASTINPUTINFO { cbSize: size_of::<LASTINPUTINFO>() as u32, dwTime: 0 };
    // SAFETY: the pointer is to a live structure that gives its own size.
    check(unsafe { GetLastInputInfo(&mut last) })?;
    // SAFETY: it takes no arguments.
    Ok(between(last.dwTime, unsafe { GetTickCount() }))
}

/// The count wraps every 49 days, and injected input may bear a time a little ahead of it.
fn between(input_ms: u32, now_ms: u32) -> Duration {
    let is_ahead = input_ms.wrapping_sub(now_ms) < 60_000;
    Duration::from_millis(if is_ahead { 0 } else { now_ms.wrapping_sub(input_ms).into() })
}

fn is_full_screen() -> bool {
    let mut state = 0;
    // SAFETY: the pointer is to a live variable.
    let is_known = unsafe { SHQueryUserNotificationState(&mut state) } >= 0;
    is_known && [QUNS_BUSY, QUNS_RUNNING_D3D_FULL_SCREEN, QUNS_PRESENTATION_MODE].contains(&state)
}

fn is_display_required() -> bool {
    let mut state = 0u32;
    // SAFETY: the output is a live variable of the size given, and this question takes no input.
    let status = unsafe { CallNtPowerInformation(SystemExecutionState, ptr::null(), 0, (&raw mut state).cast(), 4) };
    status == 0 && state & ES_DISPLAY_REQUIRED != 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn idle_time_survives_the_wrap_and_input_from_the_future() {
        assert_eq!(between(u32::MAX - 9, 20), Duration::from_millis(30));
        assert_eq!(between(1_016, 1_000), Duration::ZERO);
    }
}
