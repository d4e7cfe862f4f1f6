//! Nodes as children of the head.

use super::{Launch, Launcher, command};
use crate::parcel::Parcel;
use anyhow::Result;
use std::ffi::OsString;

pub struct Local {
    pub nodes: usize,
}

impl Launcher for Local {
    fn nodes(&self) -> usize {
        self.nodes
    }

    fn whereabouts(&self) -> String {
        "on this machine".into()
    }

    fn launches(&self, program: &[OsString], parcel: &Parcel) -> Result<Vec<Launch>> {
        let launch =
            |name: String| Launch::piped(format!("node {name}"), command(program), &parcel.addressed_to(&name));
        Ok((1..=self.nodes).map(|number| launch(format!("local{number}"))).collect())
    }

    fn is_one_machine(&self) -> bool {
        true
    }
}
