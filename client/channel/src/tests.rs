use crate::lines::LINE_BYTES_MAX;
use crate::listener::CONNECTIONS_PER_USER_MAX;
use crate::*;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;

fn listening() -> (TempDir, Place, Listener) {
    let folder = tempfile::tempdir().unwrap();
    let place = Place::Home(folder.path().into());
    let listener = Listener::bind(&place).unwrap();
    (folder, place, listener)
}

async fn exchange(listener: &mut Listener, places: &[Place]) -> Peer {
    let (accepted, dialled) = tokio::join!(listener.accept(), connect_to_any(places));
    let ((peer, mut requests, mut answers), (mut notices, mut asker)) = (accepted, dialled.unwrap());
    let request = Request::Join("two\nlines".into());
    asker.send(&request).await.unwrap();
    assert_eq!(requests.receive().await.unwrap(), request);
    answers.send(&Notice::Refused("no".into())).await.unwrap();
    assert_eq!(notices.receive().await.unwrap(), Notice::Refused("no".into()));
    drop((requests, answers));
    assert_eq!(notices.receive().await.unwrap_err().kind(), ErrorKind::UnexpectedEof);
    peer
}

#[tokio::test]
async fn the_first_place_that_answers_is_used_and_knows_its_own_user() {
    let (folder, place, mut listener) = listening();
    let peer = exchange(&mut listener, &[Place::Home(folder.path().join("absent")), place]).await;
    assert!(peer.is_administrator);
    assert!(peer.seat.parse::<u32>().is_ok());
    #[cfg(unix)]
    assert_eq!(peer.user, rustix::process::geteuid().as_raw().to_string());
    #[cfg(windows)]
    assert!(peer.user.starts_with("S-1-5-"));
}

#[tokio::test]
async fn a_long_folder_serves_again_after_its_client_has_gone() {
    let folder = tempfile::tempdir().unwrap();
    let long = folder.path().join("x".repeat(150));
    std::fs::create_dir(&long).unwrap();
    let places = [Place::Home(long)];
    drop(Listener::bind(&places[0]).unwrap());
    let error = connect_to_any(&places).await.err().unwrap().to_string();
    assert!(error.contains("no client is running") && error.contains("gleaner-client run"), "{error}");
    exchange(&mut Listener::bind(&places[0]).unwrap(), &places).await;
}

#[tokio::test]
async fn a_cancelled_receive_and_an_unknown_message_lose_nothing() {
    let (_folder, place, mut listener) = listening();
    let mut stream = system::dial(&place).await.unwrap();
    let (_, mut requests, _) = listener.accept().await;
    stream.write_all(b"\"from_the_future\"\n\"sta").await.unwrap();
    assert_eq!(requests.receive().await.unwrap_err().kind(), ErrorKind::InvalidData);
    tokio::select! {
        biased;
        early = requests.receive() => panic!("half a line gave {early:?}"),
        () = std::future::ready(()) => {}
    }
    stream.write_all(b"tus\"\n").await.unwrap();
    assert_eq!(requests.receive().await.unwrap(), Request::Status);
}

#[tokio::test]
async fn an_endless_line_is_refused() {
    let (_folder, place, mut listener) = listening();
    let mut stream = system::dial(&place).await.unwrap();
    let (_, mut requests, _) = listener.accept().await;
    let line = vec![b' '; LINE_BYTES_MAX];
    let (_, received) = tokio::join!(stream.write_all(&line), requests.receive());
    assert_eq!(received.unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[tokio::test]
async fn a_user_has_a_bounded_number_of_connections() {
    let (_folder, place, mut listener) = listening();
    let mut open = Vec::new();
    for _ in 0..CONNECTIONS_PER_USER_MAX {
        open.push((connect(&place).await.unwrap(), listener.accept().await));
    }
    let (mut notices, _) = connect(&place).await.unwrap();
    tokio::select! {
        _ = listener.accept() => panic!("one too many was accepted"),
        received = notices.receive() => assert!(received.is_err()),
    }
    open.pop();
    exchange(&mut listener, &[place]).await;
}
