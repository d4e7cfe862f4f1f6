//! Which Python to build.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Version {
    minor: u32,
    patch: Option<u32>,
}

impl Version {
    pub const DEFAULT: Self = Self { minor: 12, patch: None };

    /// `3.11`, `3.11.*` or `3.11.7`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.trim().trim_end_matches(".*").strip_prefix("3.")?.splitn(2, '.');
        let minor = parts.next()?.parse().ok()?;
        Some(Self { minor, patch: parts.next().map(str::parse).transpose().ok()? })
    }

    /// Such as `3.11`. Wheels and bytecode are the same throughout a series.
    pub fn series(self) -> String {
        format!("3.{}", self.minor)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.series())?;
        self.patch.map_or(Ok(()), |patch| write!(formatter, ".{patch}"))
    }
}
