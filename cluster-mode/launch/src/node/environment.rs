//! Making a node's process look as if the user had started it beside the head.

use super::scratch::SCRATCH_VARIABLES;
use crate::parcel::Parcel;
use anyhow::{Context, Result, ensure};
use rustix::fs::Mode;
use std::ffi::OsString;
use std::{env, fs};

/// The beginnings of variables that describe one machine or one login.
const LOCAL_PREFIXES: [&str; 6] = ["DBUS_", "PBS_", "SLURM", "SSH_", "XDG_RUNTIME_", "XDG_SESSION_"];

const LOCAL_VARIABLES: [&str; 11] = [
    "CUDA_VISIBLE_DEVICES",
    "DISPLAY",
    "GPU_DEVICE_ORDINAL",
    "HIP_VISIBLE_DEVICES",
    "HOST",
    "HOSTNAME",
    "KRB5CCNAME",
    "NCPUS",
    "ROCR_VISIBLE_DEVICES",
    "XAUTHORITY",
    "ZE_AFFINITY_MASK",
];

pub fn adopt(parcel: &Parcel) -> Result<()> {
    let folder = &parcel.working_folder;
    env::set_current_dir(folder)
        .with_context(|| format!("cannot enter {}; start from a folder that all nodes share", folder.display()))?;
    rustix::process::umask(Mode::from_raw_mode(parcel.umask));
    set_variables(&parcel.environment)
}

#[expect(unsafe_code)]
fn set_variables(variables: &[(OsString, OsString)]) -> Result<()> {
    let threads = fs::read_dir("/proc/self/task")?.count();
    ensure!(variables.is_empty() || threads == 1, "cannot change the environment once threads have started");
    for (name, value) in variables.iter().filter(|(name, _)| !is_local(&name.to_string_lossy())) {
        // SAFETY: this is the only thread.
        unsafe { env::set_var(name, value) };
    }
    Ok(())
}

fn is_local(name: &str) -> bool {
    LOCAL_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || LOCAL_VARIABLES.contains(&name)
        || SCRATCH_VARIABLES.contains(&name)
}
