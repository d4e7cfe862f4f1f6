//! The arguments of one call, with their types checked as they are read.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::functions::Function;
use super::texts::Patterns;
use crate::kind::typed;
use crate::value::{File, Value};

pub struct Arguments<'a> {
    pub function: &'static Function,
    pub values: &'a [Value],
    pub patterns: &'a Patterns,
}

impl<'a> Arguments<'a> {
    pub fn mismatch(&self, value: &Value) -> String {
        self.function.mismatch(&typed(value))
    }

    pub fn int(&self, position: usize) -> Result<i64, String> {
        self.read(&self.values[position], Value::as_int)
    }

    pub fn text(&self, position: usize) -> Result<&'a str, String> {
        self.read(&self.values[position], Value::as_text)
    }

    pub fn list(&self, position: usize) -> Result<&'a [Value], String> {
        self.read(&self.values[position], Value::as_list)
    }

    pub fn file(&self, position: usize) -> Result<&'a Arc<File>, String> {
        self.read(&self.values[position], Value::as_file)
    }

    pub fn map(&self, position: usize) -> Result<&'a BTreeMap<String, Value>, String> {
        self.read(&self.values[position], |value| if let Value::Map(entries) = value { Some(&**entries) } else { None })
    }

    pub fn read<T>(&self, value: &'a Value, cast: impl Fn(&'a Value) -> Option<T>) -> Result<T, String> {
        cast(value).ok_or_else(|| self.mismatch(value))
    }
}
