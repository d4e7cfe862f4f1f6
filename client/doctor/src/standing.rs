//! What the coordinator has said of this version, member or invite, in words.

use crate::Patient;
use gleaner_channel::Finding;
use gleaner_net::enrolment::{MemberFacts, Verdict};
use gleaner_net::protocol::{Role, VERSION};
use std::cmp::Ordering;

pub fn version(verdict: &Verdict) -> Finding {
    let theirs = verdict.protocol_version;
    let differs = format!("this program speaks protocol version {VERSION}, and the coordinator version {theirs}");
    match VERSION.cmp(&theirs) {
        Ordering::Equal => Finding::ok("version", format!("both speak protocol version {VERSION}")),
        Ordering::Less => Finding::fault("version", differs, "upgrade this program"),
        Ordering::Greater => Finding::fault("version", differs, "upgrade the coordinator"),
    }
}

pub fn of_invite(patient: Patient, verdict: &Verdict) -> Vec<Finding> {
    let judgement = verdict.invite.as_ref().map(|judgement| match (judgement, patient) {
        (Err(refusal), _) => Finding::fault("invite", refusal, patient.how_to_join()),
        // An administrator may well be trying out the PCs' invite.
        (Ok(Role::Worker), Patient::Login) => Finding::warning(
            "role",
            "the invite is good, but for a PC and not for a login",
            "give it to `gleaner-client join`; `gleaner login` needs one made with --role submitter",
        ),
        (Ok(Role::Relay), Patient::Login) => role_finding(Patient::Relay, "the invite is good for", Role::Relay),
        (Ok(role), _) => role_finding(patient, "the invite is good for", *role),
    });
    [version(verdict)].into_iter().chain(judgement).collect()
}

pub fn of_member(patient: Patient, verdict: &Verdict) -> Vec<Finding> {
    let mut findings = vec![version(verdict)];
    match &verdict.member {
        Some(Ok(facts)) => {
            findings.extend([membership(patient, facts), role_finding(patient, "it has", facts.role)]);
            findings.extend(hindrances(facts));
        }
        Some(Err(refusal)) => findings.push(Finding::fault("membership", refusal, patient.how_to_join())),
        None => {}
    }
    findings
}

fn membership(patient: Patient, facts: &MemberFacts) -> Finding {
    let name = &facts.name;
    if facts.is_replaced {
        let found = format!("this certificate of {name} has been replaced, so this is a copy or an old snapshot");
        let advice = match patient {
            Patient::Pc => "start the client: it becomes a worker of its own, which may need approval",
            Patient::Login | Patient::Relay => patient.how_to_join(),
        };
        Finding::fault("membership", found, advice)
    } else if facts.awaits_approval {
        let advice = format!("ask an administrator to run `gleaner worker approve {name}`");
        Finding::fault("membership", format!("{name} is awaiting approval"), &advice)
    } else {
        Finding::ok("membership", format!("{name} is a member in good standing"))
    }
}

fn role_finding(patient: Patient, opening: &str, role: Role) -> Finding {
    let found = format!("{opening} the role {role}");
    match (patient, role) {
        (Patient::Pc, Role::Worker) | (Patient::Login, Role::Submitter | Role::Admin) => Finding::ok("role", found),
        (Patient::Relay, Role::Relay) => Finding::ok("role", found),
        (Patient::Relay, _) => Finding::fault("role", format!("{found}, which carries nobody"), patient.how_to_join()),
        (Patient::Pc, _) => Finding::fault("role", format!("{found}, which takes no tasks"), patient.how_to_join()),
        (Patient::Login, _) => Finding::fault("role", format!("{found}, which runs no jobs"), patient.how_to_join()),
    }
}

fn hindrances(facts: &MemberFacts) -> impl Iterator<Item = Finding> {
    let resume = format!("ask an administrator to run `gleaner worker resume {}`", facts.name);
    let drained = facts.is_drained.then(|| Finding::fault("drain", "an administrator has drained this PC", &resume));
    let quarantine = facts.quarantine.as_ref().map(|cause| {
        let advice = "mend that; the coordinator tries this PC again by itself";
        Finding::warning("quarantine", format!("it gets no tasks for now: {cause}"), advice)
    });
    let storage = facts.storage_fault.as_ref().map(|cause| {
        Finding::warning("storage", cause, "ask an administrator to run `gleaner doctor --data DIR` there")
    });
    [drained, quarantine, storage].into_iter().flatten()
}
