//! Giving a variable another name in all of a transition's expressions and placeholders.

use super::identifiers::uses;
use crate::arcs::TRANSITIONS;
use crate::draft::{Draft, Entry, Splice};
use gleaner_flow::{Syntax, program_results};
use gleaner_parameters::{Braces, near_miss};
use std::collections::BTreeSet;
use std::ops::Range;
use toml_edit::Item;

impl Draft {
    /// Its variables, its action's results and the parameters.
    pub(super) fn scope(&self, transition: &str) -> BTreeSet<String> {
        let has = |action| self.get(&[TRANSITIONS, transition, action]).is_some();
        let of_run = program_results().map(|(name, _)| name).into_iter().filter(|_| has("run"));
        let others = [("job", "stdout"), ("net", "result"), ("net", "results")];
        let results = of_run.chain(others.into_iter().filter(|(action, _)| has(action)).map(|(_, name)| name));
        let variables = self.arcs(transition).into_iter().filter_map(|(arc, _)| arc.variable);
        variables.chain(results.map(String::from)).chain(self.names("parameters")).collect()
    }

    /// `None` if the new name could change what anything means.
    pub(super) fn respell_variable(&self, transition: &str, old: &str, new: &str) -> Option<Vec<Splice>> {
        let scope = self.scope(transition);
        if scope.contains(new) || !Syntax::parse(new).is_ok_and(|syntax| syntax.names().contains(new)) {
            return None;
        }
        let mut splices = Vec::new();
        for (entry, is_command) in self.texts(transition) {
            let Some(mut text) = self.string(entry) else { continue };
            let found =
                if is_command { in_placeholders(&text, &scope, old, new)? } else { in_expression(&text, old, new)? };
            found.iter().rev().for_each(|range| text.replace_range(range.clone(), new));
            splices.extend((!found.is_empty()).then(|| self.respelled(entry, &text)));
        }
        Some(splices)
    }

    /// Its expressions, and with `true` the words that may hold placeholders.
    fn texts(&self, transition: &str) -> Vec<(&Entry, bool)> {
        let mut paths = vec![(vec!["guard"], false), (vec!["input"], false), (vec!["run"], true)];
        for key in ["give", "give_each", "with", "with_each", "env", "take", "read"] {
            for (name, item) in self.members(&[TRANSITIONS, transition, key]) {
                match key {
                    "take" | "read" if !item.get("weight").is_some_and(Item::is_str) => {}
                    "take" | "read" => paths.push((vec![key, name, "weight"], false)),
                    _ => paths.push((vec![key, name], key == "env")),
                }
            }
        }
        let pair = |path: &[&str]| self.pair(&[&[TRANSITIONS, transition], path].concat());
        // Once time is up, the edit fails at its next splice.
        let paths = paths.iter().take_while(|_| self.allow_time().is_ok());
        let pairs = paths.filter_map(|(path, is_command)| Some((pair(path)?, *is_command)));
        pairs
            .flat_map(|(pair, is_command)| pair.children.iter().chain([pair]).map(move |it| (it, is_command)))
            .collect()
    }
}

fn in_expression(text: &str, old: &str, new: &str) -> Option<Vec<Range<usize>>> {
    uses(text, new).is_empty().then(|| uses(text, old))
}

/// Braces are a placeholder if they hold an expression over known names. Doubled, or after `$`, that depends on more.
fn in_placeholders(text: &str, scope: &BTreeSet<String>, old: &str, new: &str) -> Option<Vec<Range<usize>>> {
    let mut found = Vec::new();
    for braces in Braces::innermost(text) {
        let Ok(syntax) = Syntax::parse(braces.name()) else { continue };
        let (names, within) = (syntax.names(), in_expression(braces.name(), old, new)?);
        let mut unknown = names.iter().filter(|name| !scope.contains(**name)).peekable();
        let is_placeholder = unknown.peek().is_none() && names.contains(old);
        let is_unclear = is_placeholder && text[..braces.start].ends_with(['$', '{']);
        if is_unclear || unknown.any(|name| near_miss(name, [new].into_iter()).is_some()) {
            return None;
        }
        let shifted = |range: Range<usize>| braces.start + 1 + range.start..braces.start + 1 + range.end;
        found.extend(within.into_iter().filter(|_| is_placeholder).map(shifted));
    }
    Some(found)
}
