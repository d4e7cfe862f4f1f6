//! Compiles a net's files into graphs.

mod arcs;
mod dropping;
mod expressions;
mod groups;
mod needs;
mod places;
mod program;
mod sub_net;
mod transition;

use anyhow::{Error, Result};
use gleaner_core::units::show_size;
use std::path::PathBuf;

use crate::net::{Graph, Needs, Net};
use crate::sources::{BYTES_MAX, Source, Sources, beside, folder_of, parse_document};
use gleaner_document::Item;

const JOB_NET: &str = include_str!("../nets/job.toml");
const MAPREDUCE_NET: &str = include_str!("../nets/mapreduce.toml");
const NETS_NESTED_MAX: usize = 16;
const SHIPPED_MAX: usize = 256;
/// These three count every copy of a sub-net.
const TRANSITIONS_MAX: usize = 10_000;
const PLACES_MAX: usize = 10_000;
const INITIAL_TOKENS_MAX: usize = 2_000_000;

impl Net {
    pub fn compile(sources: &Sources) -> Result<Net> {
        Self::compile_finding(sources, 1).map_err(|mut mistakes| mistakes.remove(0).error)
    }

    /// Goes on after a mistake in one of the root's places or transitions, until it has `mistakes_max`.
    pub fn compile_finding(sources: &Sources, mistakes_max: usize) -> Result<Net, Vec<Mistake>> {
        let (net, used) = Default::default();
        let mut compiler = Compiler { sources, net, callers: Vec::new(), used, mistakes: Vec::new(), mistakes_max };
        let origin = if sources.files.is_empty() { Origin::MapReduce } else { Origin::File(0) };
        let compiled = compiler.graph(&Context { origin, prefix: String::new(), job: 0, needs: Needs::default() });
        compiler.mistakes.extend(compiled.err().map(|error| Mistake { error, transition: None }));
        compiler.mistakes.truncate(mistakes_max.max(1));
        if compiler.mistakes.is_empty() { Ok(compiler.net) } else { Err(compiler.mistakes) }
    }
}

pub struct Mistake {
    pub error: Error,
    /// The root's transition that has it, or whose sub-net does.
    pub transition: Option<String>,
}

struct Compiler<'a> {
    sources: &'a Sources,
    net: Net,
    /// The nets that are being compiled, outermost first.
    callers: Vec<Origin>,
    used: Used,
    mistakes: Vec<Mistake>,
    mistakes_max: usize,
}

#[derive(Default)]
struct Used {
    bytes: usize,
    transitions: usize,
    places: usize,
    initial_tokens: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    File(usize),
    Job,
    MapReduce,
}

/// Where one copy of a net stands.
struct Context {
    origin: Origin,
    /// Starts the names of its actions.
    prefix: String,
    /// The job and the needs of its steps.
    job: usize,
    needs: Needs,
}

impl Context {
    fn is_shipped(&self) -> bool {
        !matches!(self.origin, Origin::File(_))
    }
}

impl<'a> Compiler<'a> {
    /// Returns the index of the new graph.
    fn graph(&mut self, context: &Context) -> Result<usize> {
        let (path, text) = match context.origin {
            Origin::File(index) => (self.file(index).path.as_str(), self.file(index).text.as_str()),
            Origin::Job => ("job.toml", JOB_NET),
            Origin::MapReduce => ("mapreduce.toml", MAPREDUCE_NET),
        };
        let document = parse_document(path, text)?;
        let root = document.root();
        root.allow_keys(&["ship", "python", "parameters", "places", "transitions"])?;
        let (places, transitions) = (root.entries_of("places")?, root.entries_of("transitions")?);
        self.used.add(text.len(), places.len(), transitions.len()).map_err(|problem| root.error(problem))?;
        if places.is_empty() {
            return Err(root.error("the net has no places: add a [places] table"));
        }
        self.record_files(root, path)?;

        let mut graph = Graph { name: path.to_owned(), is_shipped: context.is_shipped(), ..Graph::default() };
        graph.parameters = places::parameters(root)?;
        let (is_root, index) = (self.callers.is_empty(), self.net.graphs.len());
        for item in places {
            match places::place(item, &graph, &mut self.used.initial_tokens) {
                Err(error) if is_root => self.mistakes.push(Mistake { error, transition: None }),
                place => graph.places.push(place?),
            }
        }
        // Every arc of a faulty place would be one more.
        if is_root && !self.mistakes.is_empty() {
            return Ok(index);
        }
        self.net.graphs.push(Graph::default());
        self.callers.push(context.origin);
        for item in transitions {
            match self.transition(item, &graph, context) {
                Err(error) if is_root => {
                    self.mistakes.push(Mistake { error, transition: Some(item.key.into()) });
                    self.callers.truncate(1);
                }
                transition => graph.transitions.push(transition?),
            }
            if self.mistakes.len() >= self.mistakes_max {
                return Ok(index);
            }
        }
        self.callers.pop();
        dropping::drop_dead_transitions(&mut graph);
        groups::watch_places(&mut graph);
        self.net.graphs[index] = graph;
        Ok(index)
    }

    /// That of the innermost of the user's files that are being compiled.
    fn folder(&self) -> PathBuf {
        let file = |origin: &Origin| if let Origin::File(index) = origin { Some(self.file(*index)) } else { None };
        self.callers.iter().rev().find_map(file).map(|file| folder_of(&file.path).into()).unwrap_or_default()
    }

    fn file(&self, index: usize) -> &'a Source {
        &self.sources.files[index]
    }

    fn record_files(&mut self, root: Item, path: &str) -> Result<()> {
        for item in root.get("ship").iter().flat_map(Item::items) {
            let shipped = (folder_of(path).into(), PathBuf::from(item.text()?));
            if !self.net.ship.contains(&shipped) {
                self.net.ship.push(shipped);
            }
            if self.net.ship.len() > SHIPPED_MAX {
                return Err(item.error(format!("more than {SHIPPED_MAX} files are shipped: name their folder")));
            }
        }
        let Some(item) = root.get("python") else { return Ok(()) };
        let requirements = beside(path, item.text()?);
        match self.net.python.get_or_insert_with(|| requirements.clone()) {
            first if *first == requirements => Ok(()),
            first => Err(item.error(format!("a workflow has one Python environment, and has {}", first.display()))),
        }
    }
}

impl Used {
    fn add(&mut self, bytes: usize, places: usize, transitions: usize) -> Result<(), String> {
        self.bytes += bytes;
        self.places += places;
        self.transitions += transitions;
        let exceeded = match () {
            _ if self.bytes as u64 > BYTES_MAX => format!("{} of text", show_size(BYTES_MAX)),
            _ if self.places > PLACES_MAX => format!("{PLACES_MAX} places"),
            _ if self.transitions > TRANSITIONS_MAX => format!("{TRANSITIONS_MAX} transitions"),
            _ => return Ok(()),
        };
        Err(format!("with a copy of each sub-net and job, the net has more than {exceeded}: use tokens for repetition"))
    }
}
