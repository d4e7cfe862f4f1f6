//! What places, transitions, variables and parameters may be called.

const NAME_BYTES_MAX: usize = 64;

/// For a name that expressions use.
pub fn check_identifier(name: &str) -> Result<(), String> {
    check_name(name)?;
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_';
    if !name.chars().all(is_allowed) || name.starts_with(|c: char| c.is_ascii_digit()) {
        let rule = "use letters, digits and `_`, and do not start with a digit";
        return Err(format!("expressions could not use the name `{name}`: {rule}"));
    }
    if ["true", "false", "null"].contains(&name) {
        return Err(format!("`{name}` is a constant in expressions: choose another name"));
    }
    Ok(())
}

pub fn check_name(name: &str) -> Result<(), String> {
    if name.is_empty() || name.len() > NAME_BYTES_MAX {
        return Err(format!("a name has from 1 to {NAME_BYTES_MAX} bytes"));
    }
    Ok(())
}
