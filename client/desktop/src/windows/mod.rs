//! Windows: system calls alone.
#![allow(unsafe_code)]

mod identity;
mod input;
mod machine;
mod sessions;
mod shells;
mod sleep;

use crate::Login;

pub use identity::hardware_id;
pub use input::{inhibitor_sources, input_sources};
pub use machine::facts;
pub use sleep::{KeepAwake, WakeTimer, keep_awake, time_asleep, wake_timer};

/// Asking about others' sessions takes a permission that a virtual account may lack.
pub fn logins() -> Option<Vec<Login>> {
    sessions::logins().or_else(shells::logins)
}
