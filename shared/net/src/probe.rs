//! A trial of UDP. A handshake proves little, since some firewalls pass a few packets and then choke the flow.

use anyhow::{Result, ensure};
use std::time::Duration;
use tokio::time::timeout;

/// Goes to the coordinator and back.
const BYTES: usize = 256 << 10;
const TIMEOUT: Duration = Duration::from_secs(5);

pub async fn run(quic: &quinn::Connection) -> Result<()> {
    let exchange = async {
        let (mut sender, mut receiver) = quic.open_bi().await?;
        sender.write_all(&vec![0; BYTES]).await?;
        sender.finish()?;
        ensure!(receiver.read_to_end(BYTES).await?.len() == BYTES, "the echo is cut short");
        Ok(())
    };
    timeout(TIMEOUT, exchange).await?
}

pub async fn answer(quic: &quinn::Connection) -> Result<()> {
    quic.set_receive_window((BYTES as u32).into());
    let exchange = async {
        let (mut sender, mut receiver) = quic.accept_bi().await?;
        sender.write_all(&receiver.read_to_end(BYTES).await?).await?;
        sender.finish()?;
        quic.closed().await;
        Ok(())
    };
    timeout(TIMEOUT, exchange).await?
}
