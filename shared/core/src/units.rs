//! Sizes and times as people type and read them.

use std::time::Duration;

pub const KIB: u64 = 1 << 10;
pub const MIB: u64 = 1 << 20;
pub const GIB: u64 = 1 << 30;

/// Reads `512M`, `1.5G` or `2GiB`. Every unit is a power of 1024.
pub fn parse_size(text: &str) -> Result<u64, String> {
    // With more digits, the library's rounding can overflow.
    let is_short = text.bytes().filter(u8::is_ascii_digit).count() <= u64::MAX.ilog10() as usize;
    let size = is_short.then(|| parse_size::Config::new().with_binary().parse_size(text).ok());
    size.flatten().ok_or_else(|| "expected a size such as 512M or 4G".into())
}

/// Writes a size as `parse_size` reads it, rounded up.
pub fn show_size(bytes: u64) -> String {
    match bytes {
        _ if bytes >= 10 * GIB || bytes.is_multiple_of(GIB) => format!("{}G", bytes.div_ceil(GIB)),
        _ => format!("{}M", bytes.div_ceil(MIB)),
    }
}

/// Reads a bound on memory.
pub fn parse_memory(text: &str) -> Result<u64, String> {
    match parse_size(text)? {
        bytes if bytes < MIB => Err("at least 1M is needed; give a unit, as in 512M or 4G".into()),
        bytes => Ok(bytes),
    }
}

/// Reads `10m`, `1h 30m`, or a number of seconds.
pub fn parse_timeout(text: &str) -> Result<Duration, String> {
    let timeout = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    let timeout = timeout.filter(|timeout| !timeout.is_zero());
    timeout.ok_or_else(|| "expected a time of more than 0, such as 90 (seconds), 10m or 2h".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_size_means_the_same() {
        for text in ["512M", "512m", "512MB", "512 MiB", "0.5G", "524288k", "536870912"] {
            assert_eq!(parse_memory(text), Ok(512 * MIB), "{text}");
        }
    }

    #[test]
    fn a_timeout_is_seconds_or_has_units_and_is_more_than_nothing() {
        for text in ["90", "90.0", "90s", "1m 30s"] {
            assert_eq!(parse_timeout(text), Ok(Duration::from_secs(90)), "{text}");
        }
        for text in ["", "0", "0s", "-1", "inf", "NaN", "soon"] {
            assert!(parse_timeout(text).is_err(), "{text}");
        }
    }

    #[test]
    fn nonsense_and_a_forgotten_unit_are_refused() {
        for text in ["", "lots", "-1G", "512", "1,5G"] {
            assert!(parse_memory(text).is_err(), "{text}");
        }
    }
}
