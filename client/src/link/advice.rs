//! Checking in with the coordinator, and following its advice for as long as a connection lasts.

use super::{Contact, Link, Parting};
use crate::steward::{Event, News, Terms};
use crate::update::{self, Shelf};
use anyhow::Result;
use gleaner_core::{Hash, ReleaseKey, machine};
use gleaner_net::enrolment::NewKey;
use gleaner_net::protocol::Request;
use gleaner_net::upkeep::{self, Advice, CheckIn, Standing, Update};
use gleaner_net::{Connection, Credentials, Disconnected, Statement};
use gleaner_service::Settings;
use std::collections::BTreeSet;
use std::future::pending;
use std::time::Duration;
use tokio::sync::watch;
use tokio::time::sleep;

const FINISHING_PAUSE: Duration = Duration::from_millis(200);

impl Link {
    /// `outdated` says why the coordinator will give it no tasks.
    pub(super) async fn attend(
        &self,
        connection: &Connection,
        credentials: &Credentials,
        check_in: &CheckIn,
        outdated: Option<String>,
    ) -> Result<Parting> {
        let mut stream = connection.start(&Request::Upkeep(upkeep::Request::CheckIn(check_in.clone()))).await?;
        let (may_work, offered) = (watch::Sender::new(false), watch::Sender::new(None));
        let listen = async {
            loop {
                let Advice { standing, is_drained, policy, labels, update } = stream.receiver.answer().await?;
                let contact = match (standing, &outdated) {
                    (Standing::Copy | Standing::DueForRenewal, _) => {
                        return self.rekey(connection, credentials, check_in).await.map(|()| Parting::Redial);
                    }
                    (Standing::Unapproved, _) => Contact::Unapproved,
                    (Standing::Good, Some(cause)) => Contact::None(cause.clone(), false),
                    (Standing::Good, None) => {
                        let terms = Terms { policy, labels: &labels | &check_in.labels };
                        self.report(News::Terms(terms.parse()?.into(), terms)).await;
                        Contact::Made { connection: connection.clone(), is_drained }
                    }
                };
                if let Some(shelf) = self.shelf.as_ref().filter(|_| standing == Standing::Good) {
                    check_in.faults.iter().for_each(|(release, _)| shelf.forget_fault(release));
                }
                if let Some(shelf) = self.shelf.as_ref().filter(|_| outdated.is_none()) {
                    shelf.confirm(&check_in.release)?;
                }
                let is_made = matches!(contact, Contact::Made { .. });
                self.report(News::Contact(contact)).await;
                may_work.send_replace(is_made);
                offered.send_if_modified(|old| std::mem::replace(old, update.clone()) != update);
            }
        };
        let work = async {
            may_work.subscribe().wait_for(|may| *may).await.map(drop)?;
            tokio::select! {
                error = self.worker.serve(connection) => error.map(|never| match never {}),
                never = self.lend_to_relay(connection, credentials) => match never {},
            }
        };
        let follow = async {
            let Some(shelf) = &self.shelf else { return pending().await };
            let mut offers = offered.subscribe();
            loop {
                let offer = offers.borrow_and_update().clone().zip(check_in.trusted_key);
                self.steward.tell(Event::Updating(false)).await;
                tokio::select! {
                    Some(parting) = async { Some(self.take_update(shelf, connection, offer?).await) } => return parting,
                    _ = offers.changed() => {}
                }
            }
        };
        tokio::select! {
            biased;
            error = listen => error,
            error = work => error,
            parting = follow => parting,
        }
    }

    pub(super) fn check_in(&self, settings: &Settings) -> Result<CheckIn> {
        let labels: BTreeSet<_> =
            self.labels.iter().chain(&settings.labels).map(|label| gleaner_core::plain_label(label)).collect();
        Ok(CheckIn {
            run: self.run,
            hardware: gleaner_desktop::hardware_id().map(|id| Hash::of(id.as_bytes())),
            host_name: machine::host_name(),
            labels,
            release: update::own_release(),
            trusted_key: self.identity.release_key(settings)?,
            faults: self.shelf.as_ref().map(Shelf::faults).unwrap_or_default(),
        })
    }

    async fn rekey(&self, connection: &Connection, credentials: &Credentials, check_in: &CheckIn) -> Result<()> {
        let mut key = self.next_key.lock().await;
        let public_key = key.get_or_insert(NewKey::generate()?).public_key();
        let request =
            upkeep::Request::Rekey(check_in.clone(), public_key, credentials.sign(&Statement::Rekeying(public_key))?);
        let membership = connection.ask(&Request::Upkeep(request)).await?;
        let renewed = key.take().expect("just made").into_credentials(credentials.coordinator.clone(), membership);
        match renewed.name == credentials.name {
            true => tracing::info!("renewed this PC's certificate"),
            false => tracing::info!("this PC is a copy of {}, and is now {}", credentials.name, renewed.name),
        }
        self.identity.keep_former(Some(credentials).filter(|former| former.name == renewed.name))?;
        self.identity.save(&renewed)
    }

    /// Fetches and verifies the release, and lets the tasks finish. If it is refused, the next check-in says why.
    async fn take_update(
        &self,
        shelf: &Shelf,
        connection: &Connection,
        (update, key): (Update, ReleaseKey),
    ) -> Result<Parting> {
        if let Err(error) = shelf.fetch(connection, &update.release, key).await {
            if error.is::<Disconnected>() {
                return Err(error);
            }
            tracing::error!("refused an update: {error:#}");
            // If even this cannot be written, the disk is full, and the PC must go on as it is.
            if shelf.fail(&update.release, format!("it was refused: {error:#}")).is_err() {
                pending::<()>().await;
            }
            return Ok(Parting::Redial);
        }
        self.steward.tell(Event::Updating(true)).await;
        while self.worker.is_pc_at_work() {
            sleep(FINISHING_PAUSE).await;
        }
        shelf.put_on_trial(&update)?;
        tracing::info!("updating to version {}", update.release.version());
        Ok(Parting::Replaced)
    }
}
