//! What standard error says of a failure, for the command line and the dashboard alike.

/// The name of the last one, since every uncaught exception gives the same exit status.
pub fn exception(stderr: &str) -> Option<&str> {
    let is_name = |word: &&str| word.chars().all(|c| c.is_ascii_alphanumeric() || "._".contains(c));
    let mut names = stderr.lines().filter_map(|line| line.split(':').next()).filter(is_name);
    names.rfind(|name| name.ends_with("Error") || name.ends_with("Exception"))
}

pub fn missing_module(stderr: &str) -> Option<&str> {
    let rest = stderr.lines().next_back()?.strip_prefix("ModuleNotFoundError: No module named '")?;
    rest.split(['\'', '.']).next().filter(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_'))
}
