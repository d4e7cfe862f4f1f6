//! `[parameters]` and `[places]`.

use anyhow::Result;

use super::INITIAL_TOKENS_MAX;
use crate::kind::Kind;
use crate::names::{check_identifier, check_name};
use crate::net::{Graph, Parameter, Place};
use crate::value::Value;
use gleaner_document::Item;
use gleaner_document::unknown;

const PARAMETERS_MAX: usize = 256;

pub fn parameters(root: Item) -> Result<Vec<Parameter>> {
    let items = root.entries_of("parameters")?;
    if let Some(excess) = items.get(PARAMETERS_MAX) {
        return Err(excess.key_error(format!("there are more than {PARAMETERS_MAX} parameters: group them in tables")));
    }
    let parameter = |item: Item| {
        let default = Value::written(item)?;
        Ok(Parameter { name: identifier(item)?, kind: Kind::of(&default), default })
    };
    items.into_iter().map(parameter).collect()
}

pub fn place(item: Item, graph: &Graph, initial_tokens: &mut usize) -> Result<Place> {
    let name = identifier(item)?;
    if graph.parameters.iter().any(|parameter| parameter.name == name) {
        return Err(item.key_error(format!("`{name}` is both a place and a parameter: rename one")));
    }
    let kind = if item.value.is_str() {
        Some(item)
    } else if item.value.is_table() {
        item.allow_keys(&["type", "input", "output", "tokens"])?;
        item.get("type")
    } else {
        return Err(item.expected("a type such as \"int\", or a table such as { tokens = 1 }"));
    };
    let kind = kind.map_or(Ok(Kind::Token), |kind| Kind::parse(kind.text()?).map_err(|problem| kind.error(problem)))?;
    let tokens = item.get("tokens").map(|tokens| marking(tokens, &kind, initial_tokens)).transpose()?;
    let is_input = item.flag("input")?;
    Ok(Place {
        name,
        kind,
        is_input,
        is_output: item.flag("output")?,
        is_required: is_input && tokens.is_none() && !graph.is_shipped,
        tokens: tokens.unwrap_or_default(),
        watchers: Vec::new(),
        token_bytes: 0,
    })
}

fn marking(item: Item, kind: &Kind, total: &mut usize) -> Result<Vec<Value>> {
    let count = match (kind, item.value.as_array()) {
        (Kind::Token, None) => item.integer(0, INITIAL_TOKENS_MAX as i64)? as usize,
        (Kind::Token, Some(_)) => {
            return Err(item.error("plain tokens are given as a count: or give the place a `type`"));
        }
        (_, None) => {
            return Err(item.error(format!("the tokens of a place of {kind} are a list: write tokens = [...]")));
        }
        (_, Some(array)) => array.len(),
    };
    *total += count;
    if *total > INITIAL_TOKENS_MAX {
        return Err(
            item.error(format!("the net starts with over {INITIAL_TOKENS_MAX} tokens: make them with give_each"))
        );
    }
    if *kind == Kind::Token {
        return Ok(vec![Value::Null; count]);
    }
    let advice = if *kind == Kind::File { ": files come from --input" } else { "" };
    let token = |token: Item| kind.convert(Value::written(token)?).map_err(|problem| token.error(problem + advice));
    item.items().into_iter().map(token).collect()
}

pub fn identifier(item: Item) -> Result<String> {
    check_identifier(item.key).map(|()| item.key.to_owned()).map_err(|problem| item.key_error(problem))
}

pub fn short_name(item: Item) -> Result<String> {
    check_name(item.key).map(|()| item.key.to_owned()).map_err(|problem| item.key_error(problem))
}

pub fn find(graph: &Graph, name: &str) -> Result<usize, String> {
    let names = graph.places.iter().map(|place| place.name.as_str());
    names.clone().position(|known| known == name).ok_or_else(|| unknown("place", name, names))
}
