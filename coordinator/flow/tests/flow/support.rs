//! Builders, and a store that survives a restart.

use anyhow::Result;
use gleaner_flow::{BlockName, Extent, File, Launch, Limits, Net, Results, Run, Sources, Value};
use std::collections::BTreeMap;
use std::sync::Arc;

pub const LIMITS: Limits = Limits { marking_bytes: 64 << 20, firings: u64::MAX };

pub fn compile_all(texts: &[(&str, &str)]) -> Result<Arc<Net>> {
    Net::compile(&Sources::from_texts(texts)?).map(Arc::new)
}

pub fn compile(text: &str) -> Arc<Net> {
    compile_all(&[("net.toml", text)]).unwrap()
}

/// A run, and the records that it has saved.
pub struct Rig {
    pub net: Arc<Net>,
    pub run: Run,
    pub records: BTreeMap<u64, Vec<u8>>,
    next_task: u64,
}

impl Rig {
    pub fn new(text: &str) -> Self {
        Self::with(compile(text), [])
    }

    pub fn with(net: Arc<Net>, inputs: impl IntoIterator<Item = (&'static str, Value)>) -> Self {
        let inputs = inputs.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Self { run: Run::start(net.clone(), inputs, LIMITS).unwrap(), net, records: BTreeMap::new(), next_task: 0 }
    }

    /// Returns the fuel that it took.
    pub fn settle(&mut self) -> Result<u64> {
        let mut fuel = 0;
        while self.run.wants_advance() {
            self.run.advance(100)?;
            fuel += 100;
        }
        Ok(fuel)
    }

    pub fn tokens(&self, name: &str) -> Vec<Value> {
        let place = self.net.graphs[0].places.iter().position(|place| place.name == name).unwrap();
        self.run.tokens(place).cloned().collect()
    }

    pub fn shown(&self, name: &str) -> String {
        Value::list(self.tokens(name)).to_string()
    }

    pub fn launch(&mut self, action: usize) -> Option<(u64, Launch)> {
        self.next_task += 1;
        self.run.has_launch(action).then(|| (self.next_task, self.run.launch(action, self.next_task)))
    }

    /// Everything that can start.
    pub fn launch_all(&mut self) -> Vec<(u64, Launch)> {
        let mut launches = Vec::new();
        loop {
            self.settle().unwrap();
            let before = launches.len();
            launches.extend((0..self.net.actions.len()).filter_map(|action| self.launch(action)));
            if launches.len() == before {
                return launches;
            }
        }
    }

    /// The arguments of each, joined by spaces.
    pub fn launch_lines(&mut self) -> (Vec<u64>, Vec<String>) {
        self.launch_all().into_iter().map(|(task, launch)| (task, arguments(&launch).join(" "))).unzip()
    }

    pub fn finish(&mut self, task: u64, text: &str) -> Result<()> {
        let stdout = file("stdout", BlockName::Output(task));
        self.run.complete(task, Results::Program { stdout, text: Some(text.into()), files: Vec::new(), status: 0 })
    }

    pub fn save(&mut self) {
        self.run.save(&mut |key, record| match record {
            Some(record) => drop(self.records.insert(key, record)),
            None => assert!(self.records.remove(&key).is_some(), "only a saved record is deleted"),
        });
    }

    pub fn restart(&mut self) {
        self.save();
        let records = self.records.iter().rev().map(|(key, record)| (*key, record.as_slice()));
        self.run = Run::load(self.net.clone(), LIMITS, records).unwrap();
    }
}

pub fn arguments(launch: &Launch) -> &[String] {
    let Launch::Program { arguments, .. } = launch else { panic!("{launch:?} is not a program") };
    arguments
}

pub fn file(name: &str, block: BlockName) -> File {
    File { name: name.to_owned(), bytes: 10, is_executable: false, extents: vec![Extent { block, section: 0 }] }
}

pub fn input_file(name: &str, number: u64) -> Value {
    file(name, BlockName::JobInput(number)).into()
}

/// The value of an expression as text, or its error.
pub fn evaluate(expression: &str) -> Result<String, String> {
    let net = format!(
        "parameters = {{ n = 3, m = {{ b = 2, a = [1.5, 'x'] }} }}
        places = {{ f = {{ type = 'file', input = true }}, out = 'any' }}
        transitions.t = {{ take = 'f', give.out = {} }}",
        serde_json::Value::from(expression)
    );
    let net = compile_all(&[("net.toml", &net)]).map_err(|error| format!("compiling: {error}"))?;
    let mut rig = Rig::with(net, [("f", input_file("a.csv", 0))]);
    rig.settle().map_err(|error| format!("running: {error}"))?;
    Ok(rig.tokens("out")[0].to_string())
}

#[track_caller]
pub fn assert_mentions(message: impl ToString, parts: &[&str]) {
    let message = message.to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}\nshould mention {parts:?}");
}
