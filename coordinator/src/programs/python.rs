//! Shipping a Python environment.

use super::Shipper;
use anyhow::Result;
use gleaner_core::{Capacity, machine, say};
use gleaner_net::Link;
use gleaner_net::protocol::{Request, WorkerStatus};
use std::collections::BTreeSet;
use std::path::Path;

/// Builds one for each platform in use, and returns those.
pub fn ship_python(
    shipper: &mut Shipper,
    requirements: &Path,
    labels: &BTreeSet<String>,
    link: Option<&Link>,
) -> Result<Vec<String>> {
    shipper.require_own_machine("build a Python environment")?;
    let mut platforms = platforms_in_use(link, labels)?;
    // If none can be built here, the first build says why.
    if platforms.iter().any(|platform| gleaner_python::check_buildable(platform).is_ok()) {
        let left_out = |error: &anyhow::Error| say!("Some workers are left out: {error}.");
        platforms.retain(|platform| gleaner_python::check_buildable(platform).inspect_err(left_out).is_ok());
    }
    for platform in &platforms {
        let built = gleaner_python::build(requirements, platform, &machine::home()?.join("python"))?;
        shipper.ship_as(Vec::new(), &built, Some(platform.clone()), true)?;
    }
    Ok(platforms.into_iter().collect())
}

/// Those of the workers that could take the job, or else this machine's.
fn platforms_in_use(link: Option<&Link>, labels: &BTreeSet<String>) -> Result<BTreeSet<String>> {
    let list =
        |link: &Link| tokio::runtime::Handle::current().block_on(link.ask::<Vec<WorkerStatus>>(&Request::Workers));
    let suitable = link
        .map(list)
        .transpose()?
        .into_iter()
        .flatten()
        .filter(|worker| worker.runs_programs && worker.state != "revoked");
    let capacities = suitable.map(|worker| Capacity {
        platform: worker.platform,
        labels: worker.labels.into_iter().collect(),
        ..Capacity::default()
    });
    let platforms: BTreeSet<String> =
        capacities.filter(|has| labels.iter().all(|label| has.has_label(label))).map(|has| has.platform).collect();
    Ok(if platforms.is_empty() { [machine::platform()].into() } else { platforms })
}
