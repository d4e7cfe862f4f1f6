//! Place/transition nets: reading them from PNML or a workflow, verifying them, and drawing them.

mod check;
mod draw;
mod explore;
mod goal;
mod graph;
mod load;
mod net;
mod pnml;
mod report;
mod rule;
mod verify;
mod wording;
mod workflow;

pub use check::CheckArgs;
pub use draw::{DrawArgs, to_dot, to_svg};
pub use explore::Limits;
pub use goal::Goal;
pub use load::load;
pub use net::{Arc, ArcKind, Net, Place, Transition, Weight};
pub use report::{Marking, Report, Witness};
pub use verify::verify;
pub use workflow::without_values;
