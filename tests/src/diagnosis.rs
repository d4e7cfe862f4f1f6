//! What `doctor` has found.

use crate::Desk;
use serde_json::Value;

pub struct Diagnosis(Value);

impl Diagnosis {
    /// Also checks that the exit status and the count of faults agree with the findings.
    #[track_caller]
    pub fn of(desk: &Desk, line: &str) -> Self {
        let outcome = desk.run(&format!("{line} --json"));
        let diagnosis = Self(serde_json::from_slice(&outcome.stdout).expect(&outcome.stderr));
        let faults = diagnosis.findings().filter(|finding| finding["level"] == "fault").count();
        assert!(diagnosis.0["faults"] == faults && outcome.code == Some((faults > 0).into()), "{:#}", diagnosis.0);
        diagnosis
    }

    /// Whether that step has that level, with these words in what was found or in the advice.
    pub fn has(&self, step: &str, level: &str, words: &str) -> bool {
        let says = |finding: &Value| {
            ["found", "advice"].iter().any(|it| finding[it].as_str().is_some_and(|text| text.contains(words)))
        };
        self.findings().any(|finding| finding["step"] == step && finding["level"] == level && says(finding))
    }

    #[track_caller]
    pub fn finds(&self, step: &str, level: &str, words: &str) -> &Self {
        assert!(self.has(step, level, words), "no {level} of {step} with `{words}` in {:#}", self.0);
        self
    }

    #[track_caller]
    pub fn is_sound(&self) -> &Self {
        assert!(self.0["faults"] == 0, "{:#}", self.0);
        self
    }

    fn findings(&self) -> impl Iterator<Item = &Value> {
        self.0["findings"].as_array().unwrap().iter()
    }
}
