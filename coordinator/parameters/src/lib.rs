//! The rows of a sweep, the command that each row fills in, and the table of their results.

mod cells;
mod dialect;
mod parameters;
mod quote;
mod range;
mod results;
mod table;
mod template;
mod text;

pub use dialect::Dialect;
pub use parameters::Parameters;
pub use quote::shell_line;
pub use results::{ResultRow, ResultsTable};
pub use table::parse as parse_table;
pub use template::{Braces, Part, Placeholders, Template, near_miss, split_command, split_value};
pub use text::Text;
