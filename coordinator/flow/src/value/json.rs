//! Values as JSON, and back.

use serde_json::Value as Json;
use std::sync::Arc;

use super::{File, Value};

impl Value {
    /// `file` says what stands for a file. A float that is not finite becomes a string, such as `inf`.
    pub fn to_json(&self, file: &mut dyn FnMut(&File) -> Json) -> Json {
        match self {
            Self::Null => Json::Null,
            Self::Bool(truth) => (*truth).into(),
            Self::Int(number) => (*number).into(),
            Self::Float(number) if !number.is_finite() => number.to_string().into(),
            Self::Float(number) => (*number).into(),
            Self::Text(text) => text.as_ref().into(),
            Self::List(items) => items.iter().map(|item| item.to_json(file)).collect(),
            Self::Map(entries) => entries.iter().map(|(key, value)| (key.clone(), value.to_json(file))).collect(),
            Self::File(named) => file(named),
        }
    }

    pub fn from_json(json: &Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(truth) => Self::Bool(*truth),
            Json::Number(number) => number.as_i64().map_or(Self::Float(number.as_f64().unwrap_or(f64::NAN)), Self::Int),
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => Self::list(items.iter().map(Self::from_json)),
            Json::Object(entries) => {
                Self::Map(Arc::new(entries.iter().map(|(key, value)| (key.clone(), Self::from_json(value))).collect()))
            }
        }
    }
}
