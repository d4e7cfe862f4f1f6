//! Both ends of real connections.

mod office;

use crate::listener::STRANGERS_MAX;
use crate::quic::Purpose;
use crate::{Connection, Disconnected, Listener, Stream};
use gleaner_core::{Data, Hash};
use office::Office;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;

const BLOCKED: usize = 0;
/// Enough for a handshake.
const CHOKED: usize = 6;
const OPEN: usize = usize::MAX;
const PATIENCE: Duration = Duration::from_secs(25);

fn noise(bytes: usize) -> Data {
    let mut noise = vec![0; bytes];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    noise.into()
}

async fn open_stream(pc: &Connection, coordinator: &Connection) -> (Stream, Stream) {
    let (near, mut far) = (pc.start(&1u8).await.unwrap(), coordinator.next_stream().await.unwrap());
    assert_eq!(far.receiver.receive::<u8>().await.unwrap(), 1);
    (near, far)
}

async fn transfer(from: &mut Stream, to: &mut Stream, data: &Data) {
    let mut copy = Vec::new();
    let (sent, received) =
        tokio::join!(from.sender.send_section(data, None), to.receiver.receive_section(data.len(), &mut copy));
    assert_eq!([sent.unwrap(), received.unwrap()], [Hash::of(&copy); 2]);
}

#[tokio::test]
async fn udp_is_preferred_and_the_tunnel_carries_sections_without_it() {
    for (firewall, is_tunnelled) in [(OPEN, false), (BLOCKED, true)] {
        let (pc, coordinator) = Office::new(firewall).connect().await;
        assert_eq!([pc.is_tunnelled(), coordinator.is_tunnelled()], [is_tunnelled; 2]);
        let (mut near, mut far) = open_stream(&pc, &coordinator).await;
        transfer(&mut near, &mut far, &noise(10 << 20)).await;
        transfer(&mut far, &mut near, &noise(10 << 20)).await;
        drop((pc, near));
        timeout(Duration::from_secs(5), coordinator.closed()).await.unwrap();
    }
}

#[tokio::test]
async fn the_tunnel_is_left_once_udp_works_but_not_in_mid_section() {
    let mut office = Office::new(BLOCKED);
    let (pc, coordinator) = office.connect().await;
    office.udp_packets_max.store(OPEN, Relaxed);
    // It outlasts the first probe.
    pc.limit_bandwidth(Some(100_000));
    let (mut near, mut far) = open_stream(&pc, &coordinator).await;
    transfer(&mut far, &mut near, &noise(500_000)).await;
    timeout(PATIENCE, pc.closed()).await.unwrap();
    assert!(pc.has_given_way());
    assert!(!office.connect().await.0.is_tunnelled());
}

#[tokio::test]
async fn udp_that_passes_only_a_handshake_is_not_taken_up() {
    let mut office = Office::new(BLOCKED);
    let (pc, _coordinator) = office.connect().await;
    office.udp_packets_max.store(CHOKED, Relaxed);
    // Longer than the first probe and its timeout.
    assert!(timeout(Duration::from_secs(11), pc.closed()).await.is_err());
    assert!(office.connect().await.0.is_tunnelled());
}

#[tokio::test]
async fn a_listener_ends_its_tunnels_and_its_port_can_be_taken_again_at_once() {
    let mut office = Office::new(BLOCKED);
    let (pc, coordinator) = office.connect().await;
    let address = office.listener.address().unwrap();
    office.listener.close().await;
    timeout(Duration::from_secs(5), pc.closed()).await.unwrap();
    drop((coordinator, office.listener));
    // quinn's task lets go of the UDP socket.
    tokio::task::yield_now().await;
    assert_eq!(Listener::bind(address, &office.authority).unwrap().address().unwrap(), address);
}

#[tokio::test]
async fn idle_strangers_push_out_one_another_and_no_member() {
    let mut office = Office::new(BLOCKED);
    let (pc, coordinator) = office.connect().await;
    let enrolling = Connection::dial(&office.credentials.coordinator, &Purpose::Enrol).await.unwrap();
    let _held = office.accepted.recv().await;
    let mut idlers = Vec::new();
    for _ in 0..=STRANGERS_MAX {
        idlers.push(TcpStream::connect(office.listener.address().unwrap()).await.unwrap());
    }
    timeout(PATIENCE, enrolling.closed()).await.unwrap();
    assert!(timeout(PATIENCE, idlers[0].read_u8()).await.unwrap().is_err());
    open_stream(&pc, &coordinator).await;
    assert!(office.connect().await.0.is_tunnelled());
}

#[tokio::test]
async fn each_failure_to_connect_has_its_own_words() {
    let office = Office::new(BLOCKED);
    let (web_server, silent) = (TcpListener::bind("127.0.0.1:0").await, TcpListener::bind("127.0.0.1:0").await);
    let (web_server, silent, other_grid) = (web_server.unwrap(), silent.unwrap(), Office::new(BLOCKED));
    let fails = async |address: String, words: &str| {
        let mut credentials = office.credentials.clone();
        credentials.coordinator.addresses = vec![address];
        let error = credentials.dial().await.err().unwrap();
        assert!(error.is::<Disconnected>() && error.to_string().contains(words), "{error}");
        assert_eq!(error.to_string().contains("UDP or TCP"), words.contains("UDP or TCP"), "{error}");
    };
    let answer = async {
        let mut stream = web_server.accept().await.unwrap().0;
        stream.write_all(b"HTTP/1.1 403 Blocked\r\n\r\n").await.unwrap();
        stream
    };
    tokio::join!(
        answer,
        fails(silent.local_addr().unwrap().to_string(), "no answer by UDP or TCP"),
        fails(web_server.local_addr().unwrap().to_string(), "by TCP is not the coordinator"),
        fails(other_grid.credentials.coordinator.to_string(), "inspects TLS"),
    );
}

#[tokio::test]
async fn a_limit_holds_all_sections_in_each_direction_and_no_message() {
    for firewall in [OPEN, BLOCKED] {
        let (pc, coordinator) = Office::new(firewall).connect().await;
        pc.limit_bandwidth(Some(500_000));
        let (start, data) = (Instant::now(), noise(500_000));
        let one_way = async |is_upload: bool| {
            let mut pairs = [open_stream(&pc, &coordinator).await, open_stream(&pc, &coordinator).await];
            pairs.iter_mut().filter(|_| !is_upload).for_each(|(near, far)| std::mem::swap(near, far));
            pairs
        };
        let both = async |[(mut a, mut b), (mut c, mut d)]: [(Stream, Stream); 2]| {
            tokio::join!(transfer(&mut a, &mut b, &data), transfer(&mut c, &mut d, &data));
            start.elapsed()
        };
        let (uploads, downloads, (mut near, mut far)) =
            (one_way(true).await, one_way(false).await, open_stream(&pc, &coordinator).await);
        let messages = async {
            for beat in 0..20u8 {
                near.sender.send(&beat).await.unwrap();
                far.sender.send(&far.receiver.receive::<u8>().await.unwrap()).await.unwrap();
                assert_eq!(near.receiver.receive::<u8>().await.unwrap(), beat);
            }
            start.elapsed()
        };
        let (up, down, messages) = tokio::join!(both(uploads), both(downloads), messages);
        assert!([up, down].iter().all(|time| (1.9..4.0).contains(&time.as_secs_f64())), "{up:?} {down:?}");
        assert!(messages < up / 2, "{messages:?}");
    }
}

#[tokio::test]
async fn a_limit_turns_compression_on_and_can_be_lifted_in_mid_section() {
    let (pc, coordinator) = Office::new(OPEN).connect().await;
    pc.limit_bandwidth(Some(0));
    let (mut near, mut far) = open_stream(&pc, &coordinator).await;
    transfer(&mut far, &mut near, &vec![b'a'; 1 << 20].into()).await;
    assert!(near.receiver.payload_bytes < 1000);

    let data = noise(4 << 20);
    let mut download = std::pin::pin!(transfer(&mut far, &mut near, &data));
    assert!(timeout(Duration::from_secs(1), &mut download).await.is_err());
    pc.limit_bandwidth(None);
    timeout(PATIENCE, download).await.unwrap();
}
