//! Functions on numbers.

use super::arguments::Arguments;
use super::meter::Meter;
use super::operators::{Operator, number};
use crate::kind::typed;
use crate::value::Value;

pub fn int(arguments: &Arguments, meter: &mut Meter) -> Result<Value, String> {
    let value = &arguments.values[0];
    let converted = match value {
        Value::Int(number) => Some(*number),
        Value::Float(number) => i64::try_from(*number as i128).ok().filter(|_| !number.is_nan()),
        Value::Text(text) => meter.spend(text.len() as u64 / 4).map(|()| text.trim().parse().ok())?,
        _ => return Err(arguments.mismatch(value)),
    };
    converted.map(Value::Int).ok_or_else(|| format!("cannot convert {} to an int", typed(value)))
}

pub fn float(arguments: &Arguments, meter: &mut Meter) -> Result<Value, String> {
    let value = &arguments.values[0];
    let Value::Text(text) = value else { return arguments.read(value, number).map(Value::Float) };
    meter.spend(text.len() as u64 / 4)?;
    text.trim().parse().map(Value::Float).map_err(|_| format!("cannot convert {} to a float", typed(value)))
}

pub fn abs(arguments: &Arguments, meter: &mut Meter) -> Result<Value, String> {
    match &arguments.values[0] {
        Value::Float(number) => Ok(number.abs().into()),
        value @ Value::Int(number) => Operator::Multiply.apply(value, &number.signum().into(), meter),
        other => Err(arguments.mismatch(other)),
    }
}

pub fn sum(arguments: &Arguments, meter: &mut Meter) -> Result<Value, String> {
    let items = arguments.list(0)?;
    meter.spend(items.len() as u64)?;
    items.iter().try_fold(Value::Int(0), |total, item| {
        arguments.read(item, number)?;
        Operator::Add.apply(&total, item, meter)
    })
}
