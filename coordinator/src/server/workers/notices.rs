//! Waking the check-ins whose advice may have changed.

use gleaner_core::MemberId;
use tokio::sync::watch;

/// Members share them, so news for one of 100,000 wakes a hundred.
const BELLS: u64 = 1024;

pub struct Notices(Vec<watch::Sender<()>>);

impl Default for Notices {
    fn default() -> Self {
        Self((0..BELLS).map(|_| watch::Sender::new(())).collect())
    }
}

impl Notices {
    pub fn subscribe(&self, member: MemberId) -> watch::Receiver<()> {
        self.bell(member).subscribe()
    }

    pub fn tell(&self, member: MemberId) {
        self.bell(member).send_replace(());
    }

    pub fn tell_all(&self) {
        self.0.iter().for_each(|bell| bell.send_replace(()));
    }

    fn bell(&self, member: MemberId) -> &watch::Sender<()> {
        &self.0[(member.0 % BELLS) as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn news_for_one_member_leaves_nearly_all_others_asleep() {
        let notices = Notices::default();
        let check_ins: Vec<_> = (0..10_000).map(|member| notices.subscribe(MemberId(member))).collect();
        let woken = || check_ins.iter().filter(|check_in| check_in.has_changed().unwrap()).count();
        notices.tell(MemberId(5000));
        assert!(check_ins[5000].has_changed().unwrap() && woken() <= 10);
        notices.tell_all();
        assert_eq!(woken(), check_ins.len());
    }
}
