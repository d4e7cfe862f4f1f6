//! A node's side of a link: one thread that answers one member's requests.

use crate::rdma::Holder;
use crate::store::Store;
use crate::tcp;
use crate::windows::Windows;
use crate::wire::{self, Request};
use anyhow::Result;
use socket2::{SockRef, TcpKeepalive};
use std::net::TcpStream;
use std::time::Duration;

/// A member may be idle or slow for any length of time, so only the system can tell that its machine is gone.
const KEEPALIVE: Duration = Duration::from_secs(60);

/// Returns when the member leaves.
pub fn serve(stream: &TcpStream, store: &Store, windows: &Windows) -> Result<()> {
    SockRef::from(stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE))?;
    let mut holder = Holder::default();
    while let Ok(request) = wire::receive(stream) {
        match request {
            Request::Spare => wire::reply(stream, Ok(store.spare_bytes())),
            Request::Allocate(id, bytes) => wire::reply(stream, store.allocate(id, bytes)),
            Request::Free(id) => wire::reply(stream, store.free(id)),
            Request::Get(extents) => tcp::serve_get(stream, store, &extents),
            Request::Put(extent) => tcp::serve_put(stream, store, extent),
            Request::Connect(member) => wire::reply(stream, holder.connect(store, &member)),
            Request::Locate(id) => wire::reply(stream, store.locate(id)),
            Request::Deliver(deliveries) => wire::reply(stream, holder.deliver(stream, store, windows, &deliveries)),
        }?;
    }
    Ok(())
}
