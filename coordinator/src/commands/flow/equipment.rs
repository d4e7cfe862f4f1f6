//! What a net's programs and jobs need shipped. Nets in different folders do not see each other's files.

use super::jobs;
use crate::budget::Budget;
use crate::programs::{Shipper, arrange_command, common_platforms, ship_python, ship_scripts};
use anyhow::{Context, Result};
use gleaner_flow::{Action, Net};
use gleaner_net::Link;
use gleaner_scheduler::bags::{FlowJob, Placed, Shipment};
use std::collections::{BTreeMap, BTreeSet};

pub struct Equipment {
    pub shipments: Vec<Shipment>,
    pub actions: Vec<Placed>,
    pub jobs: Vec<FlowJob>,
}

impl Equipment {
    pub fn gather(net: &Net, shipper: &mut Shipper, link: Option<&Link>, budget: &Budget) -> Result<Self> {
        let python = net.python.as_ref().map(|path| ship_python(shipper, path, &BTreeSet::new(), link)).transpose()?;
        let (mut shipments, mut jobs, mut owned) = (shipper.shipments(), BTreeMap::new(), BTreeMap::new());
        let (common, mut actions) = (shipments.len(), vec![Placed::default(); net.actions.len()]);
        for folder in BTreeSet::from_iter(net.actions.iter().map(|action| &action.folder)) {
            for (_, path) in net.ship.iter().filter(|(own, _)| own == folder) {
                shipper.ship_file_of(folder, path, None)?;
            }
            for (action, placed) in net.actions.iter().zip(&mut actions).filter(|(action, _)| action.folder == *folder)
            {
                if let Some(job) = action.job.filter(|job| !jobs.contains_key(job)) {
                    jobs.insert(job, jobs::plan(&net.jobs[job], action, shipper, budget)?);
                }
                let platforms;
                (placed.program, platforms) = match action.job {
                    Some(job) => (None, jobs[&job].needs.platforms.clone()),
                    None => arrange(action, shipper).with_context(|| action.name.clone())?,
                };
                placed.platforms = common_platforms(python.clone().unwrap_or_default(), platforms);
            }
            let first = shipments.len();
            shipments.extend(shipper.shipped.drain(common..).map(|(shipment, _)| shipment));
            owned.insert(folder, first..shipments.len());
        }
        for (action, placed) in net.actions.iter().zip(&mut actions) {
            placed.withheld =
                (common..shipments.len()).filter(|place| !owned[&action.folder].contains(place)).collect();
        }
        Ok(Self { shipments, actions, jobs: jobs.into_values().collect() })
    }
}

/// Returns the program's name in a task, unless that is a placeholder, and its platforms.
fn arrange(action: &Action, shipper: &mut Shipper) -> Result<(Option<String>, Vec<String>)> {
    let Action { literal_words, folder, .. } = action;
    if action.program.is_none() {
        return ship_scripts(literal_words, folder, shipper).map(|()| (None, Vec::new()));
    }
    arrange_command(literal_words, folder, shipper, &action.needs.labels)
        .map(|(program, platforms)| (Some(program), platforms))
}
