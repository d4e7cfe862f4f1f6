//! Shows a command as one would type it.

/// The words on one line, quoted as a POSIX shell would need.
pub fn shell_line(words: &[String]) -> String {
    let quoted = words.iter().enumerate().map(|(position, word)| {
        // In the first word, `=` would make an assignment.
        let is_plain = |c: char| c.is_alphanumeric() || "_-+./:,@%".contains(c) || (c == '=' && position > 0);
        if !word.is_empty() && word.chars().all(is_plain) {
            word.clone()
        } else {
            format!("'{}'", word.replace('\'', r"'\''"))
        }
    });
    quoted.collect::<Vec<_>>().join(" ")
}
