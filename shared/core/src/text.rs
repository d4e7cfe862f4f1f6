//! Tidying text that people type or are shown.

/// It stays on one line, and cannot drive a terminal.
pub fn without_controls(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// The form in which labels are compared.
pub fn normal_label(text: &str) -> String {
    text.trim().to_lowercase()
}
