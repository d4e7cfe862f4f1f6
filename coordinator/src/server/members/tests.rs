use super::*;
use gleaner_net::enrolment::Joiner;

fn enrol_relay(members: &mut Members, key: u8, wanted_name: &str) -> String {
    let invitation = Invitation { role: Role::Relay, uses_left: 1, expiry_unix_ms: 1, name: None };
    members.add_invite([key; 16], invitation, 0).unwrap();
    let applicant =
        Applicant { certificate: vec![key], wanted_name: wanted_name.into(), origin: String::new(), now_unix_ms: 0 };
    members.enrol(applicant, [key; 16], Joiner::Relay).unwrap().name
}

#[test]
fn a_revoked_relays_successor_gets_its_name_however_that_was_written() {
    for wanted in ["annex", "Floor 2", "lab/east", &"long".repeat(20)] {
        let mut members = Members::default();
        let name = enrol_relay(&mut members, 1, wanted);
        members.save(Member { revoked: true, ..members.named(&name).unwrap() });
        assert_eq!(enrol_relay(&mut members, 2, wanted), name);
        assert_ne!(enrol_relay(&mut members, 3, wanted), name, "only a revoked relay gives way");
    }
}

#[test]
fn those_who_want_one_name_are_numbered_in_turn() {
    let mut members = Members::default();
    assert_eq!([enrol_relay(&mut members, 0, "Admin"), enrol_relay(&mut members, 1, "pc")], ["Admin-2", "pc"]);
    (2..100).for_each(|number| assert_eq!(enrol_relay(&mut members, number, "PC"), format!("PC-{number}")));
}
