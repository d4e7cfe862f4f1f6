//! The changes that the picture and the inspector make.

mod connect;
mod defaults;
mod identifiers;
mod rename;
mod variables;

use crate::arcs::{PLACES, TRANSITIONS, WrittenArc};
use crate::draft::{Draft, dotted, quoted, spelling};
use anyhow::Result;
use gleaner_core::bad_input;
use gleaner_document::{check_nesting, shortened};
use gleaner_flow::{check_identifier, check_name};
use serde::Deserialize;
use toml_edit::{Item, Value};
use utoipa::ToSchema;

const PATH_KEYS_MAX: usize = 8;

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
#[schema(as = NetEdit)]
pub enum Edit {
    AddPlace {
        name: String,
    },
    AddTransition {
        name: String,
    },
    /// Its arcs follow, and so do the variables that have its name.
    RenamePlace {
        name: String,
        to: String,
    },
    RenameTransition {
        name: String,
        to: String,
    },
    /// With its arcs.
    RemovePlace {
        name: String,
    },
    RemoveTransition {
        name: String,
    },
    /// What the arc leaves out is chosen to suit the place.
    Connect {
        arc: WrittenArc,
    },
    Disconnect {
        arc: WrittenArc,
    },
    /// Gives the arc its `expression`, or takes its weight away.
    SetExpression {
        arc: WrittenArc,
    },
    RenameVariable {
        arc: WrittenArc,
        to: String,
    },
    SetString {
        path: Vec<String>,
        value: String,
    },
    /// The value is TOML.
    Set {
        path: Vec<String>,
        value: String,
    },
    Unset {
        path: Vec<String>,
    },
}

/// All of the edits, or none.
pub fn apply(text: &str, edits: &[Edit]) -> Result<String> {
    let text = crate::open("the net", text.as_bytes())?;
    if edits.is_empty() {
        return Ok(text);
    }
    let mut draft = Draft::parse(text).map_err(|_| bad_input!("the text is not valid TOML: mend that first"))?;
    edits.iter().try_for_each(|edit| draft.allow_time().and_then(|()| draft.apply(edit)))?;
    crate::open("the edited net", draft.text.as_bytes())
}

impl Draft {
    fn apply(&mut self, edit: &Edit) -> Result<()> {
        match edit {
            Edit::AddPlace { name } => self.require_free(PLACES, name).and_then(|()| self.create(PLACES, name)),
            Edit::AddTransition { name } => {
                self.require_free(TRANSITIONS, name).and_then(|()| self.create(TRANSITIONS, name))
            }
            Edit::RenamePlace { name, to } => self.rename_place(name, to),
            Edit::RenameTransition { name, to } => self.rename_node(TRANSITIONS, name, to),
            Edit::RemovePlace { name } => self.remove_place(name),
            Edit::RemoveTransition { name } => {
                self.require(TRANSITIONS, name).and_then(|()| self.remove(&[TRANSITIONS, name]))
            }
            Edit::Connect { arc } => self.connect(arc),
            Edit::Disconnect { arc } => self.disconnect(arc),
            Edit::SetExpression { arc } => self.set_expression(arc),
            Edit::RenameVariable { arc, to } => self.rename_variable(arc, to),
            Edit::SetString { path, value } => {
                let path = self.open_path(path)?;
                self.set_string(&path, value)
            }
            Edit::Set { path, value } => {
                let (value, path) = (parse_value(value)?, self.open_path(path)?);
                self.set(&path, &value)
            }
            Edit::Unset { path } => {
                let path = self.open_path(path)?;
                self.unset(&path)
            }
        }
    }

    fn create(&mut self, table: &str, name: &str) -> Result<()> {
        if table == PLACES { self.set(&[PLACES, name], &quoted("token")) } else { self.add_table(table, name) }
    }

    fn require(&self, table: &str, name: &str) -> Result<()> {
        let missing = || bad_input!("there is no `{}` in [{table}]", shortened(name));
        self.get(&[table, name]).map(drop).ok_or_else(missing)
    }

    fn require_free(&self, table: &str, name: &str) -> Result<()> {
        (if table == PLACES { check_identifier(name) } else { check_name(name) }).map_err(|it| bad_input!("{it}"))?;
        let rivals = [table, "parameters"].into_iter().take(if table == PLACES { 2 } else { 1 });
        match rivals.into_iter().find(|table| self.get(&[table, name]).is_some()) {
            Some(table) => Err(bad_input!("there is already a `{name}` in [{table}]: choose another name")),
            None => Ok(()),
        }
    }

    /// A place that is written as its type alone becomes a table, unless that type is what changes.
    fn open_path<'a>(&mut self, path: &'a [String]) -> Result<Vec<&'a str>> {
        let path: Vec<&str> = path.iter().map(String::as_str).collect();
        if !(1..=PATH_KEYS_MAX).contains(&path.len()) {
            return Err(bad_input!("a path has from 1 to {PATH_KEYS_MAX} keys"));
        }
        if let [table @ (PLACES | TRANSITIONS), name, key, ..] = path[..] {
            self.require(table, name)?;
            let short = self.get(&path[..2]).and_then(Item::as_value).filter(|it| table == PLACES && it.is_str());
            match short.map(spelling) {
                Some(_) if path[2..] == ["type"] => return Ok(path[..2].into()),
                Some(_) if self.is_plain(name) && key != "type" => self.set(&path[..2], "{}")?,
                Some(kind) => self.set(&path[..2], &format!("{{ type = {kind} }}"))?,
                None => {}
            }
        }
        Ok(path)
    }

    /// A place or a transition stays, even if that key was all that mentioned it.
    fn unset(&mut self, path: &[&str]) -> Result<()> {
        self.remove(path)?;
        if path.len() > 3 {
            self.remove_if_empty(&path[..path.len() - 1])?;
        }
        self.restore(path)
    }

    fn restore(&mut self, path: &[&str]) -> Result<()> {
        match *path {
            [table @ (PLACES | TRANSITIONS), name, ..] if self.get(&path[..2]).is_none() => self.create(table, name),
            _ => Ok(()),
        }
    }
}

fn parse_value(text: &str) -> Result<String> {
    check_nesting(text).map_err(|(_, fault)| bad_input!("{} is not TOML: {fault}", shortened(text)))?;
    let advice = "a string needs quotes, as in \"4G\"";
    let value = text.trim().parse::<Value>().map_err(|_| bad_input!("{} is not TOML: {advice}", shortened(text)))?;
    Ok(spelling(&value))
}

fn pair(key: &str, value: &str) -> String {
    format!("{} = {value}", dotted(&[key]))
}
