//! A process's handle on the tier.

use crate::link::Link;
use crate::movers::Movers;
use crate::peers::Peers;
use crate::rdma::Rdma;
use crate::store::Store;
use crate::windows::Windows;
use crate::{Buffer, Fabric, Peer, Secret, Transport};
use anyhow::{Context, Result};
use data_encoding::BASE64URL_NOPAD;
use gleaner_verbs::{Device, Memory};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A handle on the memory tier. Clones share their connections, and any number of threads may use one.
#[derive(Clone)]
pub struct Tier(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub membership: Membership,
    pub peers: Peers,
    /// None over TCP.
    pub rdma: Option<Rdma>,
    pub windows: Arc<Windows>,
    pub movers: Arc<Movers>,
    /// If this process is a node.
    pub own_store: Option<Arc<Store>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Membership {
    pub secret: Secret,
    pub transport: Transport,
    pub fabric: Fabric,
}

impl Membership {
    pub fn open_device(&self) -> Result<Option<Arc<Device>>> {
        (self.transport == Transport::Rdma).then(|| self.fabric.open().context("cannot use RDMA")).transpose()
    }
}

impl Tier {
    /// The environment variable in which a program finds its [`Tier::invitation`].
    pub const VARIABLE: &str = "GLEANER_TIER";

    /// Joins the tier of the cluster run that started this program.
    pub fn attach() -> Result<Self> {
        let invitation = std::env::var(Self::VARIABLE).ok().with_context(|| {
            format!("there is no memory tier here ({} is not set); run this under gleaner-cluster", Self::VARIABLE)
        })?;
        Self::attach_with(&invitation)
    }

    /// Joins the tier that gave out this [`Tier::invitation`].
    pub fn attach_with(invitation: &str) -> Result<Self> {
        let bytes = BASE64URL_NOPAD.decode(invitation.as_bytes()).ok();
        let (membership, peers): (Membership, _) =
            bytes.and_then(|bytes| gleaner_core::decode(&bytes).ok()).with_context(|| {
                format!("{} is damaged, or comes from another version of gleaner-cluster", Self::VARIABLE)
            })?;
        let tier = Self::new(membership.open_device()?, membership, None);
        tier.set_peers(peers);
        Ok(tier)
    }

    pub(crate) fn new(device: Option<Arc<Device>>, membership: Membership, own_store: Option<Arc<Store>>) -> Self {
        let (peers, movers) = Default::default();
        let (windows, rdma) = (Arc::new(Windows::new(device.clone())), device.map(Rdma::new));
        Self(Arc::new(Shared { membership, peers, rdma, windows, movers, own_store }))
    }

    /// All that a program needs to attach. It holds the secret, so pass it only in the environment.
    pub fn invitation(&self) -> String {
        BASE64URL_NOPAD.encode(&gleaner_core::encode(&(&self.0.membership, self.0.peers.list())))
    }

    /// Lists every living node, this one included. Transfers with any other fail at once, even those in flight.
    pub fn set_peers(&self, peers: Vec<Peer>) {
        self.0.peers.set(peers);
    }

    /// Makes zeroed local memory for transfers. Over RDMA that is slow, so use a buffer many times.
    pub fn buffer(&self, bytes: usize) -> Result<Buffer> {
        Ok(Buffer { memory: Memory::new(bytes, self.0.rdma.as_ref().map(|rdma| &rdma.device))?, bytes })
    }

    pub(crate) fn link(&self, node: u32) -> Result<Link> {
        let remote = self.0.peers.remote(node)?;
        self.0.peers.take_idle(&remote).map_or_else(|| Link::open(remote, &self.0.membership.secret), Ok)
    }

    pub(crate) fn with_link<T>(&self, node: u32, action: impl FnOnce(&mut Link) -> Result<T>) -> Result<T> {
        let mut link = self.link(node)?;
        action(&mut link).inspect(|_| self.0.peers.give_back(link))
    }
}
