//! A process that holds part of the tier.

use crate::link::Streams;
use crate::object::{ObjectId, Share};
use crate::store::Store;
use crate::tier::Membership;
use crate::windows::Windows;
use crate::{Fabric, Gate, Object, Secret, Tier, Transport, server};
use anyhow::Result;
use gleaner_core::{Data, Pager};
use gleaner_verbs::{Exposure, expose};
use std::net::{IpAddr, TcpStream};
use std::sync::Arc;

pub struct NodeSettings {
    pub secret: Secret,
    pub number: u32,
    pub transport: Transport,
    pub fabric: Fabric,
    /// The address to listen on.
    pub bind: IpAddr,
    /// The budget that this node's shares of allocated objects are charged to.
    pub pager: Pager,
}

/// Serves its part of the tier to the run's members. Dropping it cuts every connection, without waiting.
pub struct Node {
    gate: Gate,
    tier: Tier,
    store: Arc<Store>,
    served: Arc<Streams>,
}

/// Published, immutable bytes. Dropping it withdraws them: a transfer in flight then either completes or fails.
pub struct Sealed {
    object: Object,
    data: Data,
    id: ObjectId,
    store: Arc<Store>,
    _exposures: Vec<Exposure>,
}

impl Node {
    pub fn start(settings: NodeSettings) -> Result<Self> {
        let NodeSettings { secret, number, transport, fabric, bind, pager } = settings;
        let membership = Membership { secret: secret.clone(), transport, fabric };
        let device = membership.open_device()?;
        let (store, served) = (Arc::new(Store::new(number, device.clone(), pager)), Arc::new(Streams::new()));
        let tier = Tier::new(device, membership, Some(store.clone()));
        let gate = Gate::open(bind, secret, number, {
            let (store, windows, served) = (store.clone(), tier.0.windows.clone(), served.clone());
            move |stream| {
                if let Err(error) = welcome(stream, store.clone(), windows.clone(), &served) {
                    tracing::debug!("cannot serve a member: {error:#}");
                }
            }
        })?;
        Ok(Self { gate, tier, store, served })
    }

    pub fn port(&self) -> u16 {
        self.gate.port()
    }

    pub fn tier(&self) -> &Tier {
        &self.tier
    }

    /// Publishes the bytes where they lie, without copying them.
    pub fn seal(&self, data: Data) -> Result<Sealed> {
        let exposures = self.store.device.as_ref().map_or(Ok(Vec::new()), |device| expose(device, &data));
        // Without keys the block is still served, through this node's windows.
        let exposures = exposures.inspect_err(|error| tracing::warn!("a block will be slower to read: {error:#}"));
        let exposures = exposures.unwrap_or_default();
        let id = self.store.seal(data.clone());
        let object = with_keys(Share::new(self.store.node, id, 0, data.len()), &exposures);
        Ok(Sealed { object, data, id, store: self.store.clone(), _exposures: exposures })
    }
}

/// One share for each exposure, and one without a key for each gap.
fn with_keys(whole: Share, exposures: &[Exposure]) -> Object {
    let (mut shares, mut end) = (Vec::new(), 0);
    for exposure in exposures {
        shares.push(whole.slice(end..exposure.place().start));
        shares.push(Share { key: Some(exposure.remote_key()), ..whole.slice(exposure.place()) });
        end = exposure.place().end;
    }
    shares.push(whole.slice(end..whole.extent.bytes));
    shares.retain(|share| share.extent.bytes > 0);
    Object::whole(shares)
}

fn welcome(stream: TcpStream, store: Arc<Store>, windows: Arc<Windows>, served: &Streams) -> Result<()> {
    let stream = Arc::new(stream);
    served.add(&stream)?;
    std::thread::Builder::new().name("tier-server".into()).spawn(move || {
        if let Err(error) = server::serve(&stream, &store, &windows) {
            tracing::debug!("a link ended: {error:#}");
        }
    })?;
    Ok(())
}

impl Drop for Node {
    fn drop(&mut self) {
        self.served.cut();
        self.tier.set_peers(Vec::new());
    }
}

impl Sealed {
    /// Over RDMA it holds memory keys, so send it only to the run's members.
    pub fn object(&self) -> &Object {
        &self.object
    }

    pub fn data(&self) -> &Data {
        &self.data
    }
}

impl Drop for Sealed {
    fn drop(&mut self) {
        self.store.withdraw(self.id);
    }
}
