//! One core's memory, which is either a sort's or MapReduce's, so that a mix of tasks stays within it.

use anyhow::Result;
use gleaner_core::Pager;
use gleaner_kernels::Workspace;
use gleaner_mapreduce::Scratch;

pub struct CoreMemory {
    pub(crate) bytes: u64,
    pub(crate) pager: Pager,
    workspace: Option<Workspace>,
    scratch: Option<Scratch>,
}

impl CoreMemory {
    pub fn new(bytes: u64, pager: Pager) -> Self {
        Self { bytes, pager, workspace: None, scratch: None }
    }

    pub fn workspace(&mut self) -> Result<&mut Workspace> {
        self.scratch = None;
        let workspace = self.workspace.take().map_or_else(|| Workspace::new(self.bytes, self.pager.clone()), Ok)?;
        Ok(self.workspace.insert(workspace))
    }

    pub(crate) fn scratch(&mut self) -> &mut Scratch {
        self.workspace = None;
        self.scratch.get_or_insert_with(|| Scratch::new(self.bytes, self.pager.clone()))
    }
}
