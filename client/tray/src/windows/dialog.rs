//! Native dialogs. The template is built in memory, so that the program needs no resource compiler.

use gleaner_core::windows::wide;
use std::ptr::null_mut;
use windows_sys::Win32::Foundation::{HWND, LPARAM, WPARAM};
use windows_sys::Win32::UI::WindowsAndMessaging::{
    BS_DEFPUSHBUTTON, DS_CENTER, DS_MODALFRAME, DS_SETFONT, DS_SETFOREGROUND, DialogBoxIndirectParamW, ES_AUTOHSCROLL,
    EndDialog, GWLP_USERDATA, GetDlgItemTextW, GetWindowLongPtrW, IDCANCEL, IDOK, MB_ICONERROR, MB_SETFOREGROUND,
    MessageBoxW, SetWindowLongPtrW, WM_COMMAND, WM_INITDIALOG, WS_BORDER, WS_CAPTION, WS_CHILD, WS_POPUP, WS_SYSMENU,
    WS_TABSTOP, WS_VISIBLE,
};
use windows_sys::w;

const ANSWER_LENGTH_MAX: usize = 4096;
const LABEL_ID: i32 = 100;
const FIELD_ID: i32 = 101;
/// The numbers by which a template names the system's window classes.
const BUTTON: u16 = 0x80;
const EDIT: u16 = 0x81;
const STATIC: u16 = 0x82;

pub fn has_dialogs() -> bool {
    true
}

/// `None` if it was cancelled.
pub fn ask(question: &str) -> Option<String> {
    let (template, mut answer) = (template(question), None::<String>);
    // SAFETY: the template is whole and aligned, and `answer` outlives the dialog, whose procedure alone uses it.
    unsafe {
        let answer = &raw mut answer as LPARAM;
        DialogBoxIndirectParamW(null_mut(), template.as_ptr().cast(), null_mut(), Some(procedure), answer);
    }
    answer
}

pub fn complain(message: &str) {
    let text = wide(message);
    // SAFETY: both strings end in a null.
    unsafe { MessageBoxW(null_mut(), text.as_ptr(), w!("Gleaner"), MB_ICONERROR | MB_SETFOREGROUND) };
}

unsafe extern "system" fn procedure(dialog: HWND, message: u32, word: WPARAM, long: LPARAM) -> isize {
    // SAFETY: the dialog is open, and its user data is the `answer` of `ask` from before any command comes.
    unsafe {
        match (message, i32::from(word as u16)) {
            (WM_INITDIALOG, _) => _ = SetWindowLongPtrW(dialog, GWLP_USERDATA, long),
            (WM_COMMAND, IDOK) => {
                let mut text = [0; ANSWER_LENGTH_MAX];
                let length = GetDlgItemTextW(dialog, FIELD_ID, text.as_mut_ptr(), text.len() as i32);
                let answer = GetWindowLongPtrW(dialog, GWLP_USERDATA) as *mut Option<String>;
                *answer = Some(String::from_utf16_lossy(&text[..length as usize]));
                EndDialog(dialog, 0);
            }
            (WM_COMMAND, IDCANCEL) => _ = EndDialog(dialog, 0),
            _ => return 0,
        }
    }
    1
}

/// A `DLGTEMPLATE` and its `DLGITEMTEMPLATE`s, each of which starts on a 32-bit boundary.
fn template(question: &str) -> Vec<u32> {
    let controls = [
        (STATIC, LABEL_ID, 0, [10, 10, 280, 10], question),
        (EDIT, FIELD_ID, WS_TABSTOP | WS_BORDER | ES_AUTOHSCROLL as u32, [10, 24, 280, 13], ""),
        (BUTTON, IDOK, WS_TABSTOP | BS_DEFPUSHBUTTON as u32, [184, 46, 50, 14], "Join"),
        (BUTTON, IDCANCEL, WS_TABSTOP, [240, 46, 50, 14], "Cancel"),
    ];
    let styles = |style: u32| [style as u16, (style >> 16) as u16, 0, 0];
    let frame = (DS_MODALFRAME | DS_CENTER | DS_SETFONT | DS_SETFOREGROUND) as u32;
    let mut words = Vec::from(styles(WS_POPUP | WS_CAPTION | WS_SYSMENU | frame));
    // The count, the rectangle, no menu and the usual class; then the title, and the font's size and name.
    words.extend([controls.len() as u16, 0, 0, 300, 68, 0, 0]);
    words.extend([wide("Gleaner"), vec![9], wide("Segoe UI")].concat());
    for (class, id, style, rectangle, text) in controls {
        words.resize(words.len().next_multiple_of(2), 0);
        words.extend(styles(WS_CHILD | WS_VISIBLE | style).into_iter().chain(rectangle));
        words.extend([id as u16, 0xffff, class].into_iter().chain(wide(text)).chain([0]));
    }
    words.chunks(2).map(|pair| u32::from(pair[0]) | u32::from(*pair.get(1).unwrap_or(&0)) << 16).collect()
}
