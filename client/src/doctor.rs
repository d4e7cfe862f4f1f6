//! `gleaner-client doctor`. A running client examines itself, since only it has its credentials and its proxy.

use crate::identity::{Identity, Prospect};
use crate::roster::GridName;
use crate::terminal;
use anyhow::Result;
use gleaner_channel::{Notice, Place, Request};
use gleaner_doctor::{Finding, Patient, conclude, examine_coordinator, examine_credentials, examine_invite};
use gleaner_net::Invite;
use gleaner_worker::run_async;
use std::time::Duration;

/// A little more than an examination takes.
const PATIENCE: Duration = Duration::from_secs(10);
const SETTINGS_ADVICE: &str = "correct this PC's settings, in /etc/gleaner/client.toml or in Group Policy";

pub fn run(invite: Option<String>, as_json: bool) -> Result<()> {
    let invite = invite.map(gleaner_service::read_invite).transpose()?;
    let findings = run_async(false, 1, async {
        Ok(match invite {
            Some(invite) => try_invite(&invite).await,
            None => ask_client().await,
        })
    })?;
    conclude(&findings, as_json)
}

/// Everything about this PC's ways into its grids, with its own settings. They are examined at the same time.
pub async fn examine(home: &Identity) -> Vec<Finding> {
    let start = |(name, identity): (GridName, Identity)| {
        let heading =
            Finding::ok("grid", format!("it also serves {}, with share {}", name.address(), identity.share()));
        tokio::spawn(async move { [vec![heading], examine_grid(&identity).await].concat() })
    };
    let further: Vec<_> = home.further_grids().into_iter().map(start).collect();
    let mut findings = examine_grid(home).await;
    for examination in further {
        findings.extend(examination.await.unwrap_or_else(|error| vec![Finding::fault("grid", error, "")]));
    }
    findings
}

async fn examine_grid(identity: &Identity) -> Vec<Finding> {
    let prospect = identity.use_settings().and_then(|settings| identity.prospect(&settings));
    match prospect {
        Ok(Prospect::Member(credentials)) => examine_credentials(Patient::Pc, credentials).await,
        Ok(Prospect::Invited(invite)) => {
            let waiting = Finding::warning("credentials", "the installer's invite has yet to be used", "");
            [vec![waiting], examine_invite(Patient::Pc, &invite, identity.credentials().ok().flatten()).await].concat()
        }
        Ok(Prospect::Applicant(coordinator)) => {
            let found = format!("this PC's settings name the grid at {coordinator}, and it has yet to apply there");
            [vec![Finding::warning("credentials", found, "")], examine_coordinator(&coordinator).await].concat()
        }
        Err(error) => vec![Finding::fault("settings", error, SETTINGS_ADVICE)],
    }
}

/// In this process, so that no user can have the service dial an address of their choice.
async fn try_invite(invite: &str) -> Vec<Finding> {
    let identity = likeliest_identity();
    if let Some(Err(error)) = identity.as_ref().map(Identity::use_settings) {
        return vec![Finding::fault("settings", error, SETTINGS_ADVICE)];
    }
    let grids = identity.into_iter().flat_map(|home| home.further_grids().into_iter().map(|grid| grid.1).chain([home]));
    let fingerprint = invite.parse().ok().map(|invite: Invite| invite.coordinator.fingerprint);
    let earlier =
        grids.filter_map(|grid| grid.credentials().ok()?).find(|own| Some(own.coordinator.fingerprint) == fingerprint);
    examine_invite(Patient::Pc, invite, earlier).await
}

async fn ask_client() -> Vec<Finding> {
    let restart = "restart the client, and see its log";
    let error = match terminal::send(Request::Examine, PATIENCE).await {
        Ok(Notice::Examined(findings)) => return findings,
        Ok(Notice::Refused(cause)) => return vec![Finding::fault("client", cause, "run this as an administrator")],
        Ok(_) => return vec![Finding::fault("client", "its answer makes no sense", restart)],
        Err(error) => error,
    };
    if !terminal::is_not_running(&error) {
        return vec![Finding::fault("client", error, restart)];
    }
    let message = error.to_string();
    let (found, advice) = message.split_once("; ").unwrap_or((&message, ""));
    let rest = match likeliest_identity() {
        Some(identity) if identity.is_closed() => {
            let advice = "start it, or run this as an administrator, and more can be checked";
            vec![Finding::warning("credentials", "only the service can read them", advice)]
        }
        Some(identity) => examine(&identity).await,
        None => examine_credentials(Patient::Pc, Ok(None)).await,
    };
    [vec![Finding::fault("client", found, advice)], rest].concat()
}

/// The user's own if they have joined a grid, and otherwise the service's if that is installed.
pub fn likeliest_identity() -> Option<Identity> {
    terminal::places().into_iter().find_map(|place| match place {
        Place::Home(folder) => Some(Identity::at(folder)).filter(|own| !matches!(own.credentials(), Ok(None))),
        Place::Service => gleaner_service::folder().exists().then(Identity::of_service),
    })
}
