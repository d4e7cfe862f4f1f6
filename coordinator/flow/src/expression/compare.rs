//! Order, equality and hashing of values. Ints and floats compare with each other.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use super::meter::Meter;
use crate::kind::Kind;
use crate::value::Value;

/// `None` for NaN.
pub fn compare(left: &Value, right: &Value, meter: &mut Meter) -> Result<Option<Ordering>, String> {
    // An int may round to the float that it is compared with.
    let exactly =
        |int: i64, float: f64| Some((int as f64).partial_cmp(&float)?.then((int as i128).cmp(&(float as i128))));
    Ok(match (left, right) {
        (Value::Int(left), Value::Int(right)) => Some(left.cmp(right)),
        (Value::Float(left), Value::Float(right)) => left.partial_cmp(right),
        (Value::Int(left), Value::Float(right)) => exactly(*left, *right),
        (Value::Float(left), Value::Int(right)) => exactly(*right, *left).map(Ordering::reverse),
        (Value::Bool(left), Value::Bool(right)) => Some(left.cmp(right)),
        (Value::Text(left), Value::Text(right)) => {
            meter.scan(left.len().min(right.len())).map(|()| left.partial_cmp(right))?
        }
        _ => return Err(format!("cannot put {} and {} in order", Kind::of(left), Kind::of(right))),
    })
}

pub fn are_equal(left: &Value, right: &Value, meter: &mut Meter) -> Result<bool, String> {
    meter.spend(1)?;
    let differs = |outcome: &Result<bool, String>| *outcome != Ok(true);
    match (left, right) {
        (Value::Int(_) | Value::Float(_), Value::Int(_) | Value::Float(_)) | (Value::Text(_), Value::Text(_)) => {
            Ok(compare(left, right, meter)? == Some(Ordering::Equal))
        }
        (Value::List(left), Value::List(right)) if left.len() == right.len() => {
            let mut pairs = left.iter().zip(right.iter()).map(|(left, right)| are_equal(left, right, meter));
            pairs.find(differs).unwrap_or(Ok(true))
        }
        (Value::Map(left), Value::Map(right)) if left.len() == right.len() => {
            let mut pairs = left.iter().zip(right.iter()).map(|((left_key, left), (right_key, right))| {
                meter.scan(left_key.len())?;
                Ok(left_key == right_key && are_equal(left, right, meter)?)
            });
            pairs.find(differs).unwrap_or(Ok(true))
        }
        (Value::File(left), Value::File(right)) => meter.spend(left.extents.len() as u64).map(|()| left == right),
        (Value::List(_) | Value::Map(_), _) => Ok(false),
        _ => Ok(left == right),
    }
}

/// Values that `==` finds equal have the same hash.
pub fn hash_value(value: &Value, hasher: &mut impl Hasher, meter: &mut Meter) -> Result<(), String> {
    meter.spend(1)?;
    match value {
        Value::Null => hasher.write_u8(2),
        Value::Bool(truth) => truth.hash(hasher),
        Value::Int(number) => number.hash(hasher),
        Value::Float(number) if *number == (*number as i64) as f64 => (*number as i64).hash(hasher),
        Value::Float(number) => number.to_bits().hash(hasher),
        Value::Text(text) => meter.scan(text.len()).map(|()| text.hash(hasher))?,
        Value::File(file) => (&file.name, file.extents.first()).hash(hasher),
        Value::List(items) => items.iter().try_for_each(|item| hash_value(item, hasher, meter))?,
        Value::Map(entries) => entries.values().try_for_each(|value| hash_value(value, hasher, meter))?,
    }
    Ok(())
}
