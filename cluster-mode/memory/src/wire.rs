//! What members say to a node. Each request gets one [`Reply`], in order.

use crate::object::{Extent, ObjectId};
use anyhow::Result;
use gleaner_verbs::{Endpoint, RemoteKey};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io::{self, Write};
use std::net::TcpStream;

const MESSAGE_BYTES_MAX: u32 = 1 << 20;
/// So many fit in a message.
pub const EXTENTS_MAX: usize = 8192;

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// The reply is how many bytes the node could lend.
    Spare,
    Allocate(ObjectId, u64),
    Free(ObjectId),
    /// Over TCP. The bytes follow the reply.
    Get(Vec<Extent>),
    /// Over TCP. The bytes follow the request.
    Put(Extent),
    /// Over RDMA. The reply is the node's own end of the queue pair.
    Connect(Endpoint),
    /// Over RDMA. The reply is the key to the node's share of an allocated object, and that share's size.
    Locate(ObjectId),
    /// Over RDMA. The node WRITEs each extent to its place, and then replies.
    Deliver(Vec<(Extent, RemoteKey)>),
}

/// An error is the reason for a refusal.
pub type Reply<T> = Result<T, String>;

pub fn send(mut stream: &TcpStream, message: &impl Serialize) -> io::Result<()> {
    stream.write_all(&gleaner_core::encode_behind_length(message))
}

pub fn receive<T: DeserializeOwned>(mut stream: &TcpStream) -> Result<T> {
    gleaner_core::read_behind_length(&mut stream, MESSAGE_BYTES_MAX)
}

/// Whether a read would find the stream's end. It does not wait.
pub fn is_closed(stream: &TcpStream) -> bool {
    let is_readable = poll(&mut [PollFd::new(stream, PollFlags::IN)], Some(&Timespec::default())) == Ok(1);
    is_readable && !matches!(stream.peek(&mut [0]), Ok(1))
}

pub fn reply<T: Serialize>(stream: &TcpStream, outcome: Result<T>) -> Result<()> {
    let reply: Reply<T> = outcome.map_err(|error| format!("{error:#}"));
    Ok(send(stream, &reply)?)
}
