//! Why the PC is not working, in words.

use crate::client::Options;
use crate::owner::Obstacle;

/// `seat` is the reader's, if they are at the PC. Nobody else is named.
pub fn explain(obstacle: &Obstacle, seat: Option<&str>, options: &Options) -> String {
    match obstacle {
        Obstacle::InUse(used) if Some(&**used) == seat => "you are using this PC",
        Obstacle::InUse(_) => "someone is using this PC",
        Obstacle::JustWoken => "this PC has just been started or woken",
        Obstacle::CannotTell(cause) => {
            let cause = gleaner_core::without_controls(cause);
            let advice = if options.is_service || options.always { "" } else { "; `run --always` works regardless" };
            return format!("cannot tell whether someone is using this PC ({}){advice}", causes_that_fit(&cause));
        }
        Obstacle::ShuttingDown => "this PC is shutting down",
        Obstacle::Paused => "someone at this PC has paused it",
        Obstacle::Schedule => "the policy or a user's limits allow this PC no cores at present",
        Obstacle::OnBattery => "this PC is on battery",
        Obstacle::Measuring => "measuring how busy this PC is",
        Obstacle::OthersBusy => "other programs are using the processor",
        Obstacle::Updating => "finishing its tasks before an update",
    }
    .into()
}

fn causes_that_fit(causes: &str) -> &str {
    let start = &causes[..causes.floor_char_boundary(100)];
    start.rsplit_once("; ").filter(|_| start != causes).map_or(start, |(whole, _)| whole)
}

#[test]
fn a_cause_that_does_not_fit_is_left_out_whole() {
    assert_eq!(causes_that_fit("X: none; GNOME: none"), "X: none; GNOME: none");
    assert_eq!(causes_that_fit(&format!("X: none; GNOME: {}", "long ".repeat(20))), "X: none");
}
