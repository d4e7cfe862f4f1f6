//! How a worker reaches the coordinator: on a connection of its own, or as the guest of a relay that is played here.

use anyhow::Result;
use gleaner_core::{Hash, encode_behind_length};
use gleaner_net::enrolment::{self, Joiner, NewKey};
use gleaner_net::protocol::{Greeting, Request, VERSION};
use gleaner_net::relaying::{self, Admitted, Licence};
use gleaner_net::{Connection, Credentials, Invite, Statement, Stream};
use std::net::Ipv4Addr;
use tokio::sync::Mutex;

/// It sends what `gleaner relay` would send upstream, and has no connections below it.
pub struct Relay {
    credentials: Credentials,
    /// With the hash of its licence.
    upstream: Mutex<Option<(Connection, Hash)>>,
}

pub struct Way {
    connection: Connection,
    /// Its number, and the stream that keeps it admitted.
    guest: Option<(u64, Stream)>,
}

impl Relay {
    pub async fn enrol(invite: Invite, name: String) -> Result<Self> {
        Ok(Self { credentials: enrolment::enrol(invite, name, Joiner::Relay, None).await?, upstream: Mutex::new(None) })
    }

    async fn admit(&self, guest: Option<&Credentials>) -> Result<Way> {
        let (connection, licence) = self.upstream().await?;
        let pass = guest.map(|guest| guest.sign(&Statement::Visiting(licence))).transpose()?;
        let admit =
            relaying::Request::Admit { address: Ipv4Addr::LOCALHOST.into(), is_enrolling: pass.is_none(), pass };
        let mut admission = connection.start(&Request::Relay(admit)).await?;
        let Admitted { guest, .. } = admission.receiver.answer().await?;
        Ok(Way { connection, guest: Some((guest, admission)) })
    }

    async fn upstream(&self) -> Result<(Connection, Hash)> {
        let mut upstream = self.upstream.lock().await;
        if let Some(open) = upstream.as_ref().filter(|(connection, _)| !connection.is_closed()) {
            return Ok(open.clone());
        }
        let connection = self.credentials.connect_eventually().await?;
        let open = Request::Relay(relaying::Request::Open(self.credentials.public_key()?));
        let Licence { certificate, .. } = connection.ask(&open).await?;
        Ok(upstream.insert((connection, Hash::of(&certificate))).clone())
    }
}

pub async fn enrol(invite: Invite, wanted_name: String, relay: Option<&Relay>) -> Result<Credentials> {
    let Some(relay) = relay else { return enrolment::enrol(invite, wanted_name, Joiner::Worker, None).await };
    let (key, secret, way) = (NewKey::generate()?, invite.secret, relay.admit(None).await?);
    let signature = key.sign(&Statement::Enrolling(secret))?;
    let request = enrolment::Request::Enrol { secret, signature, wanted_name, joiner: Joiner::Worker };
    let membership = way.start(encode_behind_length(&request)).await?.receiver.answer().await?;
    Ok(key.into_credentials(invite.coordinator, membership))
}

impl Way {
    pub async fn open(credentials: &Credentials, relay: Option<&Relay>) -> Result<Self> {
        let Some(relay) = relay else {
            return Ok(Self { connection: credentials.connect_eventually().await?, guest: None });
        };
        let way = relay.admit(Some(credentials)).await?;
        way.start(encode_behind_length(&Greeting { version: VERSION })).await?.receiver.answer::<()>().await?;
        Ok(way)
    }

    pub async fn request(&self, request: &Request) -> Result<Stream> {
        self.start(encode_behind_length(request)).await
    }

    async fn start(&self, framed_request: Vec<u8>) -> Result<Stream> {
        let carry = self.guest.as_ref().map(|(guest, _)| Request::Relay(relaying::Request::Carry(*guest)));
        let opening = carry.map(|carry| encode_behind_length(&carry)).unwrap_or_default();
        let mut stream = self.connection.open_stream().await?;
        stream.sender.send_raw([opening, framed_request].concat()).await?;
        Ok(stream)
    }
}
