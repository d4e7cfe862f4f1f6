//! What a job's description says of each task, in the bags that run one program on many rows.

use super::{Builtin, Launch, Pairs};
use gleaner_core::TaskId;
use gleaner_parameters::Dialect;

impl Builtin {
    pub fn launch(&self) -> Option<&Launch> {
        match self {
            Self::Sweep(sweep) => Some(&sweep.launch),
            Self::Pairs(pairs) => Some(&pairs.launch),
            Self::Fed(fed) => Some(&fed.launch),
            _ => None,
        }
    }

    pub fn columns(&self) -> Vec<String> {
        match self {
            Self::Sweep(sweep) => sweep.parameters.columns(),
            Self::Pairs(_) => Pairs::COLUMNS.map(String::from).into(),
            _ => Vec::new(),
        }
    }

    pub fn dialect(&self) -> Dialect {
        if let Self::Sweep(sweep) = self { sweep.parameters.dialect() } else { Dialect::default() }
    }

    /// One value for each column.
    pub fn row(&self, task: TaskId) -> Vec<String> {
        match self {
            Self::Sweep(sweep) => sweep.parameters.row(task.0),
            Self::Pairs(pairs) => pairs.row(task),
            _ => Vec::new(),
        }
    }
}
