//! The coordinator's JSON API, as a script uses it.

use serde_json::Value;
use std::io::{BufRead, BufReader};
use std::time::Duration;
use ureq::http::{HeaderMap, Request, Response};

#[derive(Clone)]
pub struct Api {
    pub origin: String,
    pub token: String,
}

#[must_use]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Api {
    pub fn get(&self, path: &str) -> Reply {
        self.call("GET", path, &[], &Value::Null)
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.call("POST", path, &[], &body)
    }

    /// A null body is left out.
    pub fn call(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &Value) -> Reply {
        let (head, body) = self.open(method, path, headers, body).into_parts();
        Reply {
            status: head.status.as_u16(),
            headers: head.headers,
            body: body.into_with_config().read_to_vec().unwrap(),
        }
    }

    /// Each event's name and data, until the stream ends.
    pub fn events(&self) -> impl Iterator<Item = (String, Value)> + use<> {
        let body = self.open("GET", "/api/events", &[], &Value::Null).into_body();
        let mut lines = BufReader::new(body.into_reader()).lines().map(Result::unwrap);
        std::iter::from_fn(move || {
            let name = lines.find_map(|line| line.strip_prefix("event: ").map(String::from))?;
            Some((name, serde_json::from_str(lines.next()?.strip_prefix("data: ")?).unwrap()))
        })
    }

    /// For an answer that is read as it comes.
    pub fn open(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &Value) -> Response<ureq::Body> {
        let config = ureq::config::Config::builder().http_status_as_error(false).proxy(None);
        let agent = config.timeout_global(Some(Duration::from_secs(90))).build().new_agent();
        let mut request = Request::builder().method(method).uri(format!("{}{path}", self.origin));
        request = request.header("authorization", format!("Bearer {}", self.token));
        request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        match body {
            Value::Null => agent.run(request.body(()).unwrap()),
            body => agent.run(request.header("content-type", "application/json").body(body.to_string()).unwrap()),
        }
        .unwrap()
    }
}

impl Reply {
    #[track_caller]
    pub fn succeeds(self) -> Vec<u8> {
        assert!(self.status / 100 == 2, "status {}: {}", self.status, String::from_utf8_lossy(&self.body));
        self.body
    }

    #[track_caller]
    pub fn text(self) -> String {
        String::from_utf8(self.succeeds()).unwrap()
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_slice(&self.succeeds()).unwrap()
    }

    #[track_caller]
    pub fn fails(self, status: u16, message: &str) {
        let problem: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let has_message = problem["error"].as_str().is_some_and(|error| error.contains(message));
        assert!(
            self.status == status && has_message,
            "status {}: {}",
            self.status,
            String::from_utf8_lossy(&self.body)
        );
    }
}
