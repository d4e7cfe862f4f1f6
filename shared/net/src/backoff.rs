//! The pause between one try and the next.

use std::time::Duration;
use tokio::time::Instant;

/// A restart is over within this time, and should be noticed at once.
const EAGER_FOR: Duration = Duration::from_secs(60);
const EAGER_PAUSE: Duration = Duration::from_millis(600);
const PAUSE_MAX: Duration = Duration::from_secs(30);

/// Pauses briefly for a minute, and then ever longer, up to half a minute. Make a new one for each outage.
#[derive(Default)]
pub struct Backoff {
    first_failure: Option<Instant>,
    ceiling: Duration,
}

impl Backoff {
    pub async fn wait(&mut self) {
        tokio::time::sleep(self.next_pause(Instant::now())).await;
    }

    fn next_pause(&mut self, now: Instant) -> Duration {
        let is_eager = now - *self.first_failure.get_or_insert(now) < EAGER_FOR;
        self.ceiling = if is_eager { EAGER_PAUSE } else { PAUSE_MAX.min(4 * self.ceiling) };
        scattered(self.ceiling, 0.5)
    }
}

/// For looks at a better way while a worse one works. Each pause is twice the last.
#[derive(Default)]
pub(crate) struct Doubling(Duration);

impl Doubling {
    pub const FIRST: Duration = Duration::from_secs(3);

    pub fn next_pause(&mut self, longest: Duration) -> Duration {
        self.0 = (2 * self.0).clamp(Self::FIRST, longest);
        scattered(self.0, 0.25)
    }
}

/// Shorter by up to that share, so that a whole office does not return in the same instant.
fn scattered(pause: Duration, share: f64) -> Duration {
    pause.mul_f64(1.0 - share * fastrand::f64())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_are_short_for_a_minute_and_then_long_and_uneven() {
        let (mut backoff, start, mut away) = (Backoff::default(), Instant::now(), Duration::ZERO);
        let mut late_pauses = Vec::new();
        while away < Duration::from_secs(3600) {
            let pause = backoff.next_pause(start + away);
            match away.as_secs() {
                ..60 => assert!(pause <= EAGER_PAUSE),
                60..80 => {}
                _ => late_pauses.push(pause.as_secs()),
            }
            away += pause;
        }
        assert!(late_pauses.iter().all(|pause| (15..=30).contains(pause)), "{late_pauses:?}");
        assert_ne!(late_pauses.iter().min(), late_pauses.iter().max());
    }
}
