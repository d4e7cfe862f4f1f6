use super::recording::{REFUSAL_PERIOD, REFUSALS_PER_PERIOD_MAX, TEXT_CHARACTERS_MAX};
use super::*;
use gleaner_net::protocol::Request;
use gleaner_scheduler::Moment;
use std::net::Ipv4Addr;
use std::time::Duration;

const SMALL_SHELVES: [usize; 5] = [20_000; 5];

fn actor(name: &str, role: Role) -> Actor {
    Actor::dialling(name, role, Ipv4Addr::LOCALHOST.into(), Moment { uptime: Duration::ZERO, unix_ms: 1 })
}

fn count(audit: &Audit, member: &str, action: Action) -> usize {
    audit.entries.values().filter(|entry| entry.member == member && entry.action == action.name()).count()
}

#[test]
fn a_flood_pushes_out_only_its_own_kind_and_the_disk_agrees() {
    let mut audit = Audit::with_room(SMALL_SHELVES);
    let (admin, flooder) = (actor("root", Role::Admin), actor("eve", Role::Submitter));
    (0..70).for_each(|_| audit.record(&admin, Action::Revoke, "pc", ""));
    audit.record(&actor("ann", Role::Submitter), Action::Submit, "job 1", "x");
    audit.record(&flooder, Action::Submit, "job 2", "x");
    audit.record(&actor("pc", Role::Worker), Action::Enrol, "pc", "");
    for number in 0..2000 {
        audit.record(&flooder, Action::CreateToken, "token", &"x".repeat(number % 900));
        audit.record(&actor(&format!("stranger{number}"), Role::Worker), Action::Apply, "", "");
    }
    assert_eq!(count(&audit, "root", Action::Revoke), 70);
    assert_eq!(
        [("ann", Action::Submit), ("eve", Action::Submit), ("pc", Action::Enrol)]
            .map(|(name, action)| count(&audit, name, action)),
        [1; 3]
    );
    assert!(audit.entries.len() < 3 * SMALL_SHELVES[0] / 256);

    let folder = tempfile::tempdir().unwrap();
    let records = Records::open(folder.path()).unwrap();
    records.commit(std::mem::take(&mut audit.unsaved)).unwrap();
    let loaded = Audit::load(&records).unwrap();
    assert!(loaded.entries == audit.entries && loaded.next_id() == 4074);
}

#[test]
fn refusals_are_limited_for_each_member_and_minute() {
    let (mut audit, mut eve) = (Audit::with_room(SHELF_BYTES), actor("eve", Role::Submitter));
    (0..100).for_each(|_| audit.record_refusal(&eve, "Policy", "no"));
    audit.record_refusal(&actor("ann", Role::Submitter), "Policy", "no");
    eve.now.uptime += REFUSAL_PERIOD;
    audit.record_refusal(&eve, "Policy", "no");
    assert_eq!(count(&audit, "eve", Action::Refused), REFUSALS_PER_PERIOD_MAX as usize + 1);
    assert_eq!(count(&audit, "ann", Action::Refused), 1);
    assert_eq!(request_name(&Request::SetPolicy("secret".into())), "SetPolicy");
    assert_eq!(request_name(&Request::Revoke { member: "secret".into() }), "Revoke");
    for (is_set, names) in [(true, ["Drain", "Approve"]), (false, ["Resume", "Reject"])] {
        let drain = Request::Drain { worker: "pc".into(), draining: is_set };
        assert_eq!([drain, Request::Decide { workers: vec![], approves: is_set }].each_ref().map(request_name), names);
    }
}

#[test]
fn text_is_inert_and_bounded() {
    let mut audit = Audit::with_room(SHELF_BYTES);
    audit.record(&actor("eve", Role::Submitter), Action::Submit, "a\n\x1b[2J\u{202e}é", &"\t".repeat(1 << 20));
    assert_eq!(audit.entries[&1].subject, r"a\n\u{1b}[2J\u{202e}é");
    assert_eq!(audit.entries[&1].detail, r"\t".repeat(TEXT_CHARACTERS_MAX / 2) + " (cut short)");
}

#[test]
fn pages_give_each_match_once_across_slices() {
    let mut audit = Audit::with_room(SHELF_BYTES);
    for number in 1..=12_000 {
        audit.record(&actor(if number % 3000 == 0 { "Ann" } else { "bob" }, Role::Admin), Action::Drain, "", "");
    }
    let mut query = AuditQuery { member: Some("aNN".into()), limit: Some(3), ..AuditQuery::default() };
    let read = |query: &AuditQuery| {
        let mut page = AuditPage { entries: Vec::new(), next: None };
        while audit.read_into(&mut page, query) {}
        (page.entries.iter().map(|entry| entry.id).collect::<Vec<_>>(), page.next)
    };
    assert_eq!(read(&query), (vec![3000, 6000, 9000], Some(9000)));
    query.after = 9000;
    assert_eq!(read(&query), (vec![12_000], None));
    query.after = u64::MAX;
    assert_eq!(read(&query), (vec![], None));
}
