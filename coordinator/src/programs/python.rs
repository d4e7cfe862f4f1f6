//! Shipping a Python environment.

use super::Shipper;
use anyhow::Result;
use gleaner_core::{Capacity, bad_input, machine, say};
use gleaner_net::Link;
use gleaner_net::protocol::{Request, WorkerStatus};
use gleaner_scheduler::bags::Shipment;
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
    platforms.iter().try_for_each(|platform| ship_for(platform, shipper, requirements))?;
    Ok(platforms.into_iter().collect())
}

/// Builds a job's Pythons again from other requirements, or gives it its first.
pub fn mend_python(
    shipments: &mut Vec<Shipment>,
    shipper: &mut Shipper,
    requirements: &Path,
    labels: &BTreeSet<String>,
    link: &Link,
) -> Result<()> {
    shipper.shipped.clear();
    // Each keeps its place, by which a net's steps know it.
    for old in shipments.iter_mut().filter(|old| old.names.is_empty()) {
        let Some(platform) = &old.platform else { continue };
        ship_for(platform, shipper, requirements)?;
        *old = shipper.shipped.last().expect("just shipped").0.clone();
    }
    if shipper.shipped.is_empty() {
        ship_python(shipper, requirements, labels, Some(link))?;
        shipments.extend(shipper.shipments());
    }
    Ok(())
}

fn ship_for(platform: &str, shipper: &mut Shipper, requirements: &Path) -> Result<()> {
    if !requirements.exists() {
        let name = requirements.display();
        return Err(bad_input!("cannot read {name}: --python takes a file that names one package on each line"));
    }
    let built = gleaner_python::build(requirements, platform, &machine::home()?.join("python"))?;
    shipper.ship_as(Vec::new(), &built, Some(platform.into()), true)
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
