//! The submitter's side of jobs that run programs: what goes out with them, and what comes back.

mod archive;
mod executable;
mod failures;
mod results;
mod results_folder;
mod shipping;

pub use executable::{arrange_program, platform_of};
pub use results::{Collector, Destination, launch_of};
pub use shipping::{Shipper, plain_name};
