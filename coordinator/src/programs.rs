//! The submitter's side of jobs that run programs: what goes out with them, and what comes back.

mod archive;
mod executable;
mod failures;
mod file_type;
mod log;
mod python;
mod results;
mod results_folder;
mod results_table;
mod sent;
mod shipping;
mod tar_of;
mod task_files;

pub use executable::{arrange_command, arrange_program, common_platforms, is_installed, ship_scripts};
pub use file_type::{is_executable_file, is_script, platform_of};
pub use log::{end_of_log, write_log};
pub use python::{mend_python, ship_python};
pub use results::{Collector, Destination, equipment_of};
pub use results_folder::write_task_folder;
pub use results_table::{TABLE_NAME, TaskTable};
pub use sent::SentFiles;
pub use shipping::{Shipper, plain_name};
pub use task_files::{TaskFile, for_each_task_file};
