//! Explains why a login or a PC cannot connect. It greets nobody and opens no session, so it changes nothing.

mod report;
mod standing;
mod ways;

pub use gleaner_channel::{Finding, Level};
pub use report::{conclude, refer_to_doctor};

use anyhow::Result;
use gleaner_net::{Coordinator, Credentials, Invite, survey};
use ways::verdict_in;

/// What wants to connect.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patient {
    Login,
    Pc,
    Relay,
}

impl Patient {
    fn how_to_join(self) -> &'static str {
        match self {
            Self::Login => "get an invite from `gleaner invite --role submitter`, and run `gleaner login INVITE`",
            Self::Pc => "get an invite from `gleaner invite`, and run `gleaner-client join INVITE`",
            Self::Relay => "get an invite from `gleaner invite --role relay`, and give it to `gleaner relay`",
        }
    }
}

/// `loaded` is the outcome of reading them.
pub async fn examine_credentials(patient: Patient, loaded: Result<Option<Credentials>>) -> Vec<Finding> {
    let unusable = |found: String| vec![Finding::fault("credentials", found, patient.how_to_join())];
    let credentials = match loaded {
        Ok(Some(credentials)) => credentials,
        Ok(None) if patient == Patient::Login => return unusable("you are not logged in to a grid".into()),
        Ok(None) => return unusable("this PC has not joined a grid".into()),
        Err(error) if error.is::<std::io::Error>() => {
            return vec![Finding::fault("credentials", error, "run this as the account that they belong to")];
        }
        Err(error) => return unusable(format!("they are damaged: {error:#}")),
    };
    let Credentials { name, role, coordinator, .. } = &credentials;
    let surveys = match survey(coordinator, Some(&credentials), None).await {
        Ok(surveys) => surveys,
        Err(error) => return unusable(format!("they are damaged: {error:#}")),
    };
    if ways::is_certificate_refused(&surveys) {
        return unusable(format!("they are damaged: the coordinator at {coordinator} refuses their certificate"));
    }
    let mut findings = vec![Finding::ok("credentials", format!("{name} ({role}) on the grid at {coordinator}"))];
    findings.extend(ways::describe(&surveys));
    findings.extend(verdict_in(&surveys).into_iter().flat_map(|verdict| standing::of_member(patient, verdict)));
    findings
}

/// An invite that is used up is still good for whoever has joined by it, which `earlier` credentials show.
pub async fn examine_invite(patient: Patient, text: &str, earlier: Option<Credentials>) -> Vec<Finding> {
    let Invite { coordinator, secret, .. } = match text.parse() {
        Ok(invite) => invite,
        Err(error) => return vec![Finding::fault("invite", error, "give the whole line that was printed, in quotes")],
    };
    let earlier = earlier.filter(|earlier| earlier.coordinator.fingerprint == coordinator.fingerprint);
    let as_member = async { survey(&coordinator, Some(earlier.as_ref()?), Some(secret)).await.ok() };
    let (as_member, as_stranger) = tokio::join!(as_member, survey(&coordinator, None, Some(secret)));
    let surveys = match as_member.filter(|surveys| verdict_in(surveys).is_some()).map_or(as_stranger, Ok) {
        Ok(surveys) => surveys,
        Err(error) => return vec![Finding::fault("coordinator", error, "")],
    };
    let mut findings = vec![Finding::ok("invite", format!("it names the grid at {coordinator}"))];
    findings.extend(ways::describe(&surveys));
    findings.extend(verdict_in(&surveys).into_iter().flat_map(|verdict| standing::of_invite(patient, verdict)));
    findings
}

/// Only the ways there, and the version.
pub async fn examine_coordinator(coordinator: &Coordinator) -> Vec<Finding> {
    match survey(coordinator, None, None).await {
        Ok(surveys) => {
            ways::describe(&surveys).into_iter().chain(verdict_in(&surveys).map(standing::version)).collect()
        }
        Err(error) => vec![Finding::fault("coordinator", error, "")],
    }
}
