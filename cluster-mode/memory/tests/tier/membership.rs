//! Who gets in.

use crate::cluster::{Cluster, MIB, assert_fails, get};
use gleaner_memory::{Gate, Secret, Tier};
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::mpsc;
use std::time::Duration;

/// Whether the server and the client each succeed.
fn shake_hands(server: (&Secret, u32), client: (&Secret, u32)) -> [bool; 2] {
    let (ip, (welcome, welcomed)) = (Ipv4Addr::LOCALHOST.into(), mpsc::channel());
    let gate = Gate::open(ip, server.0.clone(), server.1, move |stream| drop(welcome.send(stream))).unwrap();
    let is_introduced = client.0.introduce(&TcpStream::connect((ip, gate.port())).unwrap(), client.1).is_ok();
    drop(gate);
    [welcomed.recv().is_ok(), is_introduced]
}

#[test]
fn a_handshake_needs_the_same_secret_and_the_same_server_number() {
    let secret = Secret::generate();
    assert_eq!(shake_hands((&secret, 3), (&secret, 3)), [true; 2]);
    assert_eq!(shake_hands((&secret, 3), (&Secret::generate(), 3)), [false; 2]);
    assert_eq!(shake_hands((&secret, 3), (&secret, 4)), [false; 2]);
}

#[test]
fn a_server_without_the_secret_is_refused() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let stream = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let mut server = listener.accept().unwrap().0;
    server.write_all(&[0; 64]).unwrap();
    assert_fails(Secret::generate().introduce(&stream, 0), "not part of this run");
}

#[test]
fn a_wrong_answer_gets_nothing_but_the_challenge() {
    let cluster = Cluster::start(&[MIB]);
    let (mut stream, mut received) = (TcpStream::connect(cluster.peers[0].address).unwrap(), Vec::new());
    stream.write_all(&[0; 64]).unwrap();
    assert_eq!(stream.read_to_end(&mut received).unwrap(), 32);
    cluster.secret.introduce(&TcpStream::connect(cluster.peers[0].address).unwrap(), 0).unwrap();
}

#[test]
fn silent_strangers_are_turned_out_and_keep_no_member_waiting() {
    let cluster = Cluster::start(&[MIB]);
    let block = cluster.seal(0, b"x");
    let strangers: Vec<_> = (0..200).map(|_| TcpStream::connect(cluster.peers[0].address).unwrap()).collect();
    assert_eq!(get(&cluster.program(), block.object(), 0, 1).unwrap(), b"x");
    for mut stranger in &strangers[..100] {
        // Sooner than the handshake's own time limit.
        stranger.set_read_timeout(Some(Duration::from_secs(5))).unwrap();
        assert_eq!(stranger.read_to_end(&mut Vec::new()).unwrap(), 32);
    }
}

#[test]
fn attaching_outside_a_run_says_what_is_wrong() {
    assert_fails(Tier::attach(), "run this under gleaner-cluster");
    assert_fails(Tier::attach_with("nonsense"), "GLEANER_TIER is damaged");
}
