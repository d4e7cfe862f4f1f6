//! What a relay, or someone behind one, cannot do.

use crate::members::{Rogue, assert_refused, check_in, enrol};
use anyhow::Result;
use gleaner_core::{Hash, Piece, encode_behind_length};
use gleaner_net::enrolment::{self, Joiner, NewKey};
use gleaner_net::protocol::{Greeting, Request, VERSION};
use gleaner_net::relaying::{self, Admitted, Licence};
use gleaner_net::{Connection, Coordinator, Credentials, Signature, Statement, Stream, upkeep};
use gleaner_tests::Grid;

/// A relay's connection, and what its guests would sign.
async fn open(relay: &Credentials) -> Result<(Connection, Statement)> {
    let connection = relay.connect_eventually().await?;
    let licence: Licence = connection.ask(&Request::Relay(relaying::Request::Open(relay.public_key()?))).await?;
    Ok((connection, Statement::Visiting(Hash::of(&licence.certificate))))
}

async fn admit(relay: &Connection, pass: Option<Signature>, is_enrolling: bool) -> Result<(u64, Stream)> {
    let request = relaying::Request::Admit { address: [127, 0, 0, 1].into(), pass, is_enrolling };
    let mut admission = relay.start(&Request::Relay(request)).await?;
    Ok((admission.receiver.answer::<Admitted>().await?.guest, admission))
}

async fn ask_as(relay: &Connection, guest: u64, request: &impl serde::Serialize) -> Result<()> {
    let mut stream = relay.start(&Request::Relay(relaying::Request::Carry(guest))).await?;
    stream.sender.send_raw(encode_behind_length(request)).await?;
    stream.receiver.answer().await
}

/// A signature that names one key and was made by another.
fn forged(statement: &Statement, victim: &Credentials) -> Result<Signature> {
    let mut signature = NewKey::generate()?.sign(statement)?;
    signature.public_key = victim.public_key()?;
    Ok(signature)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_relay_speaks_only_for_pcs_that_have_come_to_it_and_cannot_take_their_keys() -> Result<()> {
    let grid = Grid::start(0);
    let (stolen, pc) = (enrol(&grid, "relay", "stolen").await, enrol(&grid, "worker", "pc").await);
    let (other, admin) = (enrol(&grid, "relay", "other").await, enrol(&grid, "admin", "ada").await);
    let ((relay, visiting), (_, visiting_other)) = (open(&stolen).await?, open(&other).await?);
    let as_other = Request::Relay(relaying::Request::Open(other.public_key()?));
    assert_refused(relay.ask::<Licence>(&as_other).await, "not this relay's key");
    for (pass, refusal) in [
        (None, "needs a pass"),
        (Some(forged(&visiting, &pc)?), "does not match"),
        (Some(pc.sign(&visiting_other)?), "does not match"),
        (Some(admin.sign(&visiting)?), "only PCs and relays"),
        (Some(stolen.sign(&visiting)?), "through itself"),
    ] {
        assert_refused(admit(&relay, pass, false).await, refusal);
    }

    let (guest, _admission) = admit(&relay, Some(pc.sign(&visiting)?), false).await?;
    ask_as(&relay, guest, &Greeting { version: VERSION }).await?;
    let own_key = NewKey::generate()?.public_key();
    let rekeying = Statement::Rekeying(own_key);
    for (signature, refusal) in
        [(stolen.sign(&rekeying)?, "present key must sign"), (forged(&rekeying, &pc)?, "does not match")]
    {
        let rekey = Request::Upkeep(upkeep::Request::Rekey(check_in(), own_key, signature));
        assert_refused(ask_as(&relay, guest, &rekey).await, refusal);
    }
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn an_invite_and_anothers_public_key_do_not_change_that_member() -> Result<()> {
    let grid = Grid::start(0);
    let (ada, (relay, _)) = (enrol(&grid, "admin", "ada").await, open(&enrol(&grid, "relay", "branch").await).await?);
    let secret = grid.invite("").parse::<gleaner_net::Invite>()?.secret;
    for signature in [forged(&Statement::Enrolling(secret), &ada)?, ada.sign(&Statement::Enrolling([0; 16]))?] {
        let (guest, _admission) = admit(&relay, None, true).await?;
        let request = enrolment::Request::Enrol { secret, signature, wanted_name: "x".into(), joiner: Joiner::Worker };
        assert!(ask_as(&relay, guest, &request).await.is_err());
    }
    ada.connect_eventually().await?.ask::<String>(&Request::Policy).await.map(drop)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_relays_cache_gives_a_block_only_to_those_whose_lease_has_it() -> Result<()> {
    let grid = Grid::start(0);
    let branch = grid.add_relay("branch", &[], "");
    let mut rogues = Vec::new();
    for text in ["first", "second"] {
        grid.admin.pipe(format!("{text}\n").as_bytes(), "gleaner sort --detach").succeeds();
        let mut credentials = enrol(&grid, "worker", text).await;
        credentials.coordinator.relays.push(branch.address.clone());
        rogues.push(Rogue::start(&credentials).await?);
    }
    let [first, second] = &rogues[..] else { unreachable!() };
    let pieces: Vec<Piece> = first.lease.pieces().copied().collect();
    assert_eq!(first.fetch(first.worker, &first.lease, pieces.clone()).await?, b"first\n");
    assert_eq!(branch.cached_files().len(), 1);
    assert_refused(second.fetch(second.worker, &second.lease, pieces.clone()).await, "only the inputs of its task");
    assert_refused(second.fetch(second.worker, &first.lease, pieces.clone()).await, "not leased");
    assert_refused(second.fetch(first.worker, &first.lease, pieces).await, "not leased");

    let mut person = enrol(&grid, "submitter", "ada").await;
    person.coordinator = Coordinator::at(vec![branch.address.clone()], person.coordinator.fingerprint);
    assert_refused(person.connect().await, "is not the coordinator");
    Ok(())
}
