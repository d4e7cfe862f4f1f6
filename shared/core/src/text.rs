//! Tidying text that people type or are shown.

/// It stays on one line, and cannot drive a terminal.
pub fn without_controls(text: &str) -> String {
    text.replace(char::is_control, " ")
}
