//! A client's check-in, and what follows from it.

use super::call::Call;
use crate::server::audit::Action;
use crate::server::door::connections::applicant;
use crate::server::grid::{Grid, State};
use crate::server::members::Member;
use crate::server::printable::printable;
use anyhow::{Result, bail, ensure};
use gleaner_core::{FileOnDemand, Hash, MemberId, ReleaseName};
use gleaner_net::upkeep::{Advice, CheckIn, Request, Standing};
use gleaner_net::{Signature, Statement};
use std::sync::Arc;
use std::time::Duration;

/// The coordinator's wall clock may be set meanwhile.
const RENEWAL_CHECK_INTERVAL_MAX: Duration = Duration::from_hours(6);

/// Advice with its policy apart, so that all check-ins share one copy of that.
#[derive(PartialEq)]
struct Counsel {
    advice: Advice,
    policy: Arc<str>,
}

/// Tells the rollouts when the check-in ends, however it ends.
struct Attendance(Arc<Grid>, MemberId);

impl Call {
    pub async fn upkeep(&mut self, request: Request) -> Result<()> {
        match request {
            Request::CheckIn(check_in) => self.check_in(&check_in).await,
            Request::Rekey(check_in, public_key, signature) => self.rekey(&check_in, &public_key, &signature).await,
            Request::FetchRelease(name) => self.fetch_release(&name).await,
        }
    }

    async fn check_in(&mut self, check_in: &CheckIn) -> Result<()> {
        let (mut notices, mut last) = (self.grid.notices.subscribe(self.member.id), None);
        self.grid.update(|state| self.note(state, check_in))?;
        let _attendance = Attendance(self.grid.clone(), self.member.id);
        loop {
            let (counsel, until_renewal) = self.grid.note(|state| self.advise(state, check_in))?;
            if last.as_ref() != Some(&counsel) {
                let Counsel { advice, policy } = last.insert(counsel);
                self.acknowledge(&Advice { policy: policy.to_string(), ..advice.clone() }).await?;
            }
            let patience = Some(until_renewal).filter(|time| !time.is_zero()).unwrap_or(Duration::MAX);
            let _ = tokio::time::timeout(patience.min(RENEWAL_CHECK_INTERVAL_MAX), notices.changed()).await;
        }
    }

    fn note(&self, state: &mut State, check_in: &CheckIn) -> Result<()> {
        let member = state.members.admit(self.certificate)?;
        if standing(state, &member, self.certificate, check_in) == Standing::Copy {
            return Ok(());
        }
        if state.runs.note(member.id, check_in.run) {
            self.grid.notices.tell(member.id);
        }
        state.members.save(Member {
            hardware: member.hardware.or(check_in.hardware),
            release: Some(check_in.release.clone()),
            trusted_key: check_in.trusted_key,
            ..Member::clone(&member)
        });
        if member.unapproved.is_none() {
            state.rollouts.note_running(member.id, &check_in.release);
            for (release, cause) in &check_in.faults {
                let cause = format!("on {}, {}", member.name, printable(cause));
                tracing::warn!("the rollout of {release} is halted: {cause}");
                state.rollouts.halt(release, cause);
                self.grid.notices.tell_all();
            }
        }
        Ok(())
    }

    /// Also returns the time until its certificate is due for renewal.
    fn advise(&self, state: &mut State, check_in: &CheckIn) -> Result<(Counsel, Duration)> {
        let member = state.members.admit(self.certificate)?;
        let age = Duration::from_millis(self.grid.clock.now().unix_ms.saturating_sub(member.certified_unix_ms));
        let until_renewal = self.grid.renew_after.saturating_sub(age);
        let standing = match standing(state, &member, self.certificate, check_in) {
            Standing::Good if until_renewal.is_zero() => Standing::DueForRenewal,
            standing => standing,
        };
        let mut advice = Advice {
            standing,
            is_drained: member.draining,
            policy: String::new(),
            labels: member.labels.clone(),
            update: None,
        };
        let mut shared_policy = Arc::default();
        if matches!(standing, Standing::Good | Standing::DueForRenewal) {
            let (text, policy) = &state.policy;
            let limit = policy.updates(&(&member.labels | &check_in.labels));
            advice.update = state.rollouts.offer(member.id, &check_in.release, check_in.trusted_key, &limit);
            shared_policy = text.clone();
        }
        Ok((Counsel { advice, policy: shared_policy }, until_renewal))
    }

    async fn rekey(&mut self, check_in: &CheckIn, public_key: &[u8; 32], signature: &Signature) -> Result<()> {
        let signer = self.grid.certificate_of(signature.signer(&Statement::Rekeying(*public_key))?)?;
        ensure!(signer == self.certificate, "the present key must sign for the next");
        let applicant = applicant(&self.grid, &self.line, public_key, check_in.host_name.clone())?;
        let membership = self.grid.update(|state| {
            let member = state.members.admit(self.certificate)?;
            if let Some(membership) = state.members.rekeyed_before(&member, &applicant) {
                return Ok(membership);
            }
            Ok(match self.advise(state, check_in)?.0.advice.standing {
                Standing::DueForRenewal => state.members.renew(&member, applicant)?,
                Standing::Copy => {
                    let membership = state.members.split(&member, applicant)?;
                    let detail = format!("a copy of {}", member.name);
                    self.caller().record(state, Action::Copy, &membership.name, &detail);
                    membership
                }
                Standing::Good | Standing::Unapproved => bail!("{} needs no new certificate", member.name),
            })
        })?;
        self.acknowledge(&membership).await
    }

    async fn fetch_release(&mut self, name: &ReleaseName) -> Result<()> {
        self.require_good_standing()?;
        ensure!(self.grid.read(|state| state.rollouts.all().contains_key(name)), "{name} is not published");
        let path = self.grid.releases_folder.join(name.to_string());
        let bytes = path.metadata()?.len();
        self.stream.sender.answer(&bytes).await?;
        self.stream.sender.send_section(&FileOnDemand::data(path, 0..bytes), None).await.map(drop)
    }
}

fn standing(state: &State, member: &Member, certificate: Hash, check_in: &CheckIn) -> Standing {
    let is_other_hardware = member.hardware.zip(check_in.hardware).is_some_and(|(known, given)| known != given);
    if is_other_hardware || !member.is_current(certificate) || state.runs.is_copy(member.id, check_in.run) {
        Standing::Copy
    } else if member.unapproved.is_some() {
        Standing::Unapproved
    } else {
        Standing::Good
    }
}

impl Drop for Attendance {
    fn drop(&mut self) {
        self.0.update(|state| state.rollouts.note_leaving(self.1, self.0.clock.now().uptime));
    }
}
