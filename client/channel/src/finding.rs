//! One step of `doctor`. A running client makes these for whoever cannot read its credentials.

use serde::{Deserialize, Serialize};
use std::fmt::Display;

/// The field names are those of `doctor --json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Finding {
    pub step: String,
    pub level: Level,
    pub found: String,
    /// What to do next.
    pub advice: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Ok,
    /// It lasts until somebody acts.
    Fault,
    /// It ends by itself, may be meant, or there is a way round it.
    #[default]
    #[serde(other)]
    Warning,
}

impl Finding {
    pub fn new(level: Level, step: &str, found: impl Display, advice: &str) -> Self {
        let advice = (!advice.is_empty()).then(|| advice.into());
        Self { step: step.into(), level, found: format!("{found:#}"), advice }
    }

    pub fn ok(step: &str, found: impl Display) -> Self {
        Self::new(Level::Ok, step, found, "")
    }

    pub fn warning(step: &str, found: impl Display, advice: &str) -> Self {
        Self::new(Level::Warning, step, found, advice)
    }

    pub fn fault(step: &str, found: impl Display, advice: &str) -> Self {
        Self::new(Level::Fault, step, found, advice)
    }
}
