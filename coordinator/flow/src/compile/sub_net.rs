//! `net`, and `job`, which runs a shipped net.

use anyhow::Result;
use gleaner_document::Item;
use gleaner_parameters::shell_line;

use super::transition::{Compiled, Site};
use super::{Compiler, Context, NETS_NESTED_MAX, Origin, expressions, needs, program};
use crate::expression::Expression;
use crate::handing::Relay;
use crate::inputs::Input;
use crate::kind::Kind;
use crate::net::{Graph, JobCommand};
use crate::rule::{Gift, Output, Work};
use crate::value::shortened;

/// Each is a variable of the caller, and those are looked up one by one.
const OUTPUTS_MAX: usize = 64;
const RELAY_CHARACTERS_MAX: usize = 100;

impl Compiler<'_> {
    pub(super) fn sub_net(&mut self, site: &Site) -> Result<Compiled> {
        let name = site.action.text()?;
        let origin = self.origin(site, name)?;
        let (job, needs) = (site.context.job, site.context.needs.clone());
        let index = self.graph(&Context { origin, prefix: site.path() + "/", job, needs })?;
        let graph = &self.net.graphs[index];
        let inputs = inputs(site, graph)?;
        if let Some(missing) = graph.missing_input(|input| inputs.iter().any(|(given, _)| *given == input)) {
            return Err(site.action.error(format!("{name} needs its input `{missing}`: add with.{missing} = \"...\"")));
        }
        if graph.places.iter().filter(|place| place.is_output).count() > OUTPUTS_MAX {
            return Err(site.action.error(format!("{name} has more than {OUTPUTS_MAX} outputs: give some as a map")));
        }
        let (mut outputs, mut results) = (Vec::new(), Vec::new());
        for (place, output) in graph.places.iter().enumerate().filter(|(_, place)| place.is_output) {
            outputs.extend([Output::OnlyToken(place), Output::AllTokens(place)]);
            results.push((format!("result.{}", output.name), output.kind.clone()));
            results.push((format!("results.{}", output.name), Kind::list_of(output.kind.clone())));
        }
        Ok(Compiled { work: Work::Net { graph: index, inputs, outputs }, label: shortened(name), results })
    }

    fn origin(&self, site: &Site, name: &str) -> Result<Origin> {
        let Origin::File(file) = site.context.origin else { return Ok(Origin::MapReduce) };
        let index = self.file(file).includes.get(name).copied().filter(|index| *index < self.sources.files.len());
        let origin = Origin::File(index.ok_or_else(|| site.action.error(format!("{name} was not sent with the net")))?);
        if self.callers.contains(&origin) {
            return Err(site.action.error(format!("{name} includes itself: write the recursion as a loop")));
        }
        if self.callers.len() == NETS_NESTED_MAX {
            return Err(site.action.error(format!("sub-nets are nested more than {NETS_NESTED_MAX} deep")));
        }
        Ok(origin)
    }

    pub(super) fn job(&mut self, site: &Site) -> Result<Compiled> {
        let words = program::words(site.action, |_| false)?;
        let label = shortened(shell_line(&words));
        let files = job_input(site)?;
        let (job, needs) = (self.net.jobs.len(), needs::needs(site.transition)?);
        self.net.jobs.push(JobCommand { words, location: site.action.location() });
        let graph = self.graph(&Context { origin: Origin::Job, prefix: site.path() + "/", job, needs })?;
        let place = |name| self.net.graphs[graph].places.iter().position(|place| place.name == name);
        let (input, output) = place("files").zip(place("output")).expect("job.toml has these places");
        let inputs = vec![(Input::Place(input), Gift::One(files))];
        let work = Work::Net { graph, inputs, outputs: vec![Output::OnlyToken(output)] };
        Ok(Compiled { work, label, results: vec![("stdout".to_owned(), Kind::File)] })
    }
}

pub fn relay(item: Item) -> Result<Option<Relay>> {
    match (item.value.as_bool(), item.value.as_str()) {
        (Some(is_wanted), _) => Ok(is_wanted.then_some(Relay::Any)),
        (_, Some(name)) if !name.is_empty() && name.chars().count() <= RELAY_CHARACTERS_MAX => {
            Ok(Some(Relay::Named(name.replace(char::is_control, " "))))
        }
        _ => Err(item.error("`relay` must be true, false or the name of a relay")),
    }
}

fn inputs(site: &Site, graph: &Graph) -> Result<Vec<(Input, Gift)>> {
    let mut inputs = Vec::new();
    for (key, is_each) in [("with", false), ("with_each", true)] {
        for item in site.transition.entries_of(key)? {
            let input =
                graph.input(item.key).map_err(|problem| item.key_error(format!("{}: {problem}", graph.name)))?;
            let gift = match input {
                Input::Parameter(_) if is_each => return Err(item.key_error("a parameter has one value: use `with`")),
                _ if is_each => expressions::each(item, site.scope, graph.kind_of(input))?,
                _ => expressions::one(item, site.scope, graph.kind_of(input))?,
            };
            inputs.push((input, gift));
        }
    }
    Ok(inputs)
}

/// A list of files.
fn job_input(site: &Site) -> Result<Expression> {
    let files = Kind::list_of(Kind::File);
    if let Some(item) = site.transition.get("input") {
        let input = expressions::expression(item, site.scope)?;
        if !Kind::File.may_accept(&input.kind) && !files.may_accept(&input.kind) {
            return Err(item.error(format!("a job's `input` is a file or a list of files, not {}", input.kind)));
        }
        return Ok(input.into_list());
    }
    let variables = site.scope.variables.iter().enumerate();
    let mut candidates = variables.filter(|(_, (_, kind))| *kind == Kind::File || *kind == files);
    match (candidates.next(), candidates.next()) {
        (Some((index, (_, kind))), None) => {
            Ok(Expression::variable(index, kind.clone(), &site.action.location()).into_list())
        }
        _ => Err(site.action.error("the transition does not have exactly one variable of files: add input = \"...\"")),
    }
}
