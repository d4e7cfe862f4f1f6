//! Lengths of time as batch systems write them.

use std::time::Duration;

/// Far beyond any queue's, and within what a clock can add.
const TIME_LIMIT_MAX: Duration = Duration::from_hours(100 * 365 * 24);

/// Reads `90m`, `1h30m`, or any of the forms that `sbatch --time` takes.
pub fn parse_time_limit(text: &str) -> Result<Duration, &'static str> {
    parse_slurm_time(text)
        .or_else(|| humantime::parse_duration(text).ok())
        .filter(|limit| !limit.is_zero() && *limit <= TIME_LIMIT_MAX)
        .ok_or("expected a length of time such as 90m or 1:30:00")
}

/// Reads `M`, `M:S`, `H:M:S`, `D-H`, `D-H:M` or `D-H:M:S`.
pub fn parse_slurm_time(text: &str) -> Option<Duration> {
    let units: &[u64] = match (text.contains('-'), text.matches(':').count()) {
        (true, _) if text.rfind('-') < text.find(':').or(Some(text.len())) => &[86_400, 3_600, 60, 1],
        (false, 0 | 1) => &[60, 1],
        (false, 2) => &[3_600, 60, 1],
        _ => return None,
    };
    let mut units = units.iter();
    let seconds = text.split(['-', ':']).map(|field| Some(u64::from(field.parse::<u32>().ok()?) * units.next()?));
    seconds.sum::<Option<u64>>().map(Duration::from_secs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_time_means_the_same() {
        for text in ["26h", "1day 2h", "1560", "1560:00", "26:00:00", "1-2", "1-02:00", "1-02:00:00"] {
            assert_eq!(parse_time_limit(text), Ok(Duration::from_hours(26)), "{text}");
        }
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["", "0", "soon", "UNLIMITED", "-5", "1:2:3:4", "1:2-3", "1-2:3:4:5", "500000000000y"] {
            assert!(parse_time_limit(text).is_err(), "{text}");
        }
    }
}
