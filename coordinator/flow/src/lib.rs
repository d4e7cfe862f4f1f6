//! Workflows as Petri nets: their language, and firing them.
//!
//! [`Sources`] are compiled into a [`Net`], which a [`Run`] fires. Only [`Sources::read`] does I/O.

mod command;
mod compile;
mod expression;
mod handing;
mod inputs;
mod kind;
mod names;
mod net;
mod rule;
mod run;
mod sources;
mod value;

pub use compile::Mistake;
pub use expression::Syntax;
pub use handing::{Call, HANDED_BYTES_MAX, Handed, Relay, encode_handed};
pub use kind::Kind;
pub use names::{check_identifier, check_name};
pub use net::{Action, Edge, Graph, JobCommand, Needs, Net, Parameter, Place, Runs, Transition};
pub use run::{Census, GraphCensus, PlaceCensus, TransitionCensus};
pub use run::{Launch, Limits, Results, Run, program_results};
pub use sources::Sources;
pub use value::{BlockName, Extent, File, Value};
