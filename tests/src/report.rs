//! Reading what `--report` has written.

use crate::Desk;
use serde_json::Value;

/// The API's answers that a report holds.
pub struct Report(Value);

impl Report {
    pub fn read(desk: &Desk, name: &str) -> Self {
        let page = desk.text(name);
        assert!(page.ends_with("</html>\n"), "the report is not whole");
        let (_, answers) = page.split_once(r#"id="answers">"#).unwrap();
        Self(serde_json::from_str(answers.split_once("</script>").unwrap().0).unwrap())
    }

    /// `path` follows the job's own, as `/graph` does. Null if the report lacks it.
    pub fn get(&self, path: &str) -> &Value {
        let job = self.0.as_object().unwrap().keys().min().unwrap();
        &self.0[format!("{job}{path}")]
    }
}
