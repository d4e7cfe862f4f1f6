//! One table of `[transitions]`.

use anyhow::Result;

use super::{Compiler, Context, arcs, expressions, groups, places, sub_net};
use crate::expression::{Expression, Scope};
use crate::kind::Kind;
use crate::net::{Action, Graph, Runs, Transition};
use crate::rule::{Rule, Work};
use crate::run::{reads_stdout, reads_text};
use crate::value::Value;
use gleaner_document::Item;

const COMMON_KEYS: [&str; 5] = ["take", "read", "guard", "give", "give_each"];
/// Each action, and the further keys that it allows.
const ACTIONS: [(&str, &[&str]); 4] = [
    ("run", &["input", "env", "ok", "needs"]),
    ("job", &["input", "needs", "relay"]),
    ("net", &["with", "with_each", "relay"]),
    ("step", &["with"]),
];

/// What a transition's action is compiled from.
pub(super) struct Site<'a> {
    pub transition: Item<'a>,
    /// The value of `run`, `job`, `net` or `step`.
    pub action: Item<'a>,
    pub scope: &'a Scope<'a>,
    pub context: &'a Context,
}

impl Site<'_> {
    pub fn path(&self) -> String {
        format!("{}{}", self.context.prefix, self.transition.key)
    }
}

pub(super) struct Compiled {
    pub work: Work,
    pub label: String,
    /// The further variables that the gives see.
    pub results: Vec<(String, Kind)>,
}

impl Compiler<'_> {
    pub(super) fn transition(&mut self, item: Item, graph: &Graph, context: &Context) -> Result<Transition> {
        let name = places::short_name(item)?;
        let action = action_of(item, context)?;
        let (variables, mut scope) = arcs::variables(item, graph)?;
        let takes = arcs::edges_in(&variables, false);
        if takes.iter().all(|edge| edge.count == Some(0)) {
            let advice = "add `take`, for instance of a place `start = { tokens = 1 }`";
            return Err(item.key_error(format!("`{name}` takes nothing, so it would fire for ever: {advice}")));
        }
        let guard = item.get("guard").map(|it| expressions::typed(it, &scope, &Kind::Bool, "a guard")).transpose()?;
        let conjuncts = guard.as_ref().map_or(Vec::new(), Expression::conjuncts);
        let is_never_true = conjuncts.iter().any(|conjunct| conjunct.constant() == Some(Value::Bool(false)));

        let Compiled { work, label, results } = match action {
            Some(action) => self.action(&Site { transition: item, action, scope: &scope, context })?,
            None => Compiled { work: Work::Nothing, label: String::new(), results: Vec::new() },
        };
        refuse_clashes(item, &scope, &results)?;
        scope.variables.extend(results);
        let gives = arcs::gives(item, graph, &scope)?;
        let rule = Rule { groups: groups::plan(&variables, conjuncts), variables, work, gives };
        if let Work::Program { action, .. } = rule.work {
            self.net.actions[action].reads_text = reads_text(&rule);
            self.net.actions[action].reads_stdout = reads_stdout(&rule);
        }
        Ok(Transition {
            name,
            location: item.key_location(),
            takes,
            reads: arcs::edges_in(&rule.variables, true),
            gives: arcs::edges_out(&rule.gives),
            guard: item
                .get("guard")
                .map(|guard| guard.value.as_str().map_or((!is_never_true).to_string(), str::to_owned)),
            runs: match rule.work {
                Work::Nothing => Runs::Nothing,
                Work::Program { action, .. } | Work::Step { action, .. } => Runs::Action(action),
                Work::Net { graph, .. } => Runs::Net(graph),
            },
            relay: item.get("relay").map_or(Ok(None), sub_net::relay)?,
            handed_as: None,
            label,
            why_dropped: is_never_true.then(|| "its guard is never true".to_owned()),
            rule,
        })
    }

    fn action(&mut self, site: &Site) -> Result<Compiled> {
        match site.action.key {
            "run" => self.program(site),
            "job" => self.job(site),
            "net" => self.sub_net(site),
            _ => self.step(site),
        }
    }

    fn step(&mut self, site: &Site) -> Result<Compiled> {
        let step = site.action.text()?.to_owned();
        let with = site.transition.entries_of("with")?.into_iter();
        let with = with.map(|item| Ok((item.key.to_owned(), expressions::expression(item, site.scope)?)));
        let work = Work::Step { action: self.net.actions.len(), with: with.collect::<Result<_>>()? };
        self.net.actions.push(Action {
            name: site.path(),
            folder: self.folder(),
            job: Some(site.context.job),
            step: Some(step.clone()),
            needs: site.context.needs.clone(),
            ok: vec![0],
            ..Action::default()
        });
        Ok(Compiled { work, label: step, results: vec![("result".to_owned(), Kind::Any)] })
    }
}

/// Also checks that every key belongs.
fn action_of<'a>(transition: Item<'a>, context: &Context) -> Result<Option<Item<'a>>> {
    let actions = &ACTIONS[..ACTIONS.len() - usize::from(!context.is_shipped())];
    let keys = actions.iter().flat_map(|(action, keys)| [action].into_iter().chain(*keys));
    let mut keys: Vec<_> = keys.chain(&COMMON_KEYS).copied().collect();
    keys.sort_unstable();
    keys.dedup();
    transition.allow_keys(&keys)?;
    let action = actions.iter().find_map(|(action, _)| transition.get(action));
    for entry in transition.entries()?.iter().filter(|entry| !COMMON_KEYS.contains(&entry.key)) {
        let owners = actions.iter().filter(|(action, keys)| *action == entry.key || keys.contains(&entry.key));
        let owners: Vec<_> = owners.map(|(action, _)| *action).collect();
        match action {
            Some(action) if owners.contains(&action.key) => {}
            Some(action) if owners == [entry.key] => {
                let both = format!("`{}` and `{}`", action.key, entry.key);
                return Err(
                    entry.key_error(format!("a transition has one action, but this has {both}: split it in two"))
                );
            }
            _ => return Err(entry.key_error(format!("`{}` goes only with `{}`", entry.key, owners.join("` or `")))),
        }
    }
    Ok(action)
}

fn refuse_clashes(transition: Item, scope: &Scope, results: &[(String, Kind)]) -> Result<()> {
    let is_result = |name: &str| results.iter().any(|(result, _)| result.split('.').next() == Some(name));
    let Some(name) = scope.names().find(|name| is_result(name)) else { return Ok(()) };
    let advice = match scope.variables.iter().any(|(variable, _)| variable == name) {
        true => format!("rename the variable, as in take = {{ other = \"{name}\" }}"),
        false => "rename the parameter".to_owned(),
    };
    Err(transition.key_error(format!("`{name}` is also a result of this transition's action: {advice}")))
}
