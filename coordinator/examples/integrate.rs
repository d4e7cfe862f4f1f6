//! Finds pi as the area under 4√(1 - x²), with tasks that depend on earlier results:
//! a strip whose estimate is poor goes back into the bag as two.

use serde::{Deserialize, Serialize};

const STEPS: u32 = 1000;
const ERROR_PER_STRIP_MAX: f64 = 1e-13;

#[derive(Serialize, Deserialize)]
struct Integral {
    strips: Vec<(f64, f64)>,
    area: f64,
    splits: u32,
}

impl gleaner::Bag for Integral {
    type Task = (f64, f64);
    /// A coarse estimate and a fine one.
    type Output = (f64, f64);

    fn has_task(&self) -> bool {
        !self.strips.is_empty()
    }

    fn make_task(&mut self) -> (f64, f64) {
        self.strips.pop().expect("a task is available")
    }

    fn process(&(left, right): &(f64, f64)) -> (f64, f64) {
        (simpson(left, right, STEPS), simpson(left, right, 2 * STEPS))
    }

    fn accept(&mut self, (left, right): (f64, f64), (coarse, fine): (f64, f64)) {
        if (coarse - fine).abs() <= ERROR_PER_STRIP_MAX {
            self.area += fine;
        } else {
            self.strips.extend([(left, left.midpoint(right)), (left.midpoint(right), right)]);
            self.splits += 1;
        }
    }
}

fn simpson(left: f64, right: f64, steps: u32) -> f64 {
    let (height, width) = (|x: f64| 4.0 * (1.0 - x * x).max(0.0).sqrt(), (right - left) / f64::from(steps));
    let step = |start: f64| height(start) + 4.0 * height(start + width / 2.0) + height(start + width);
    (0..steps).map(|number| step(left + f64::from(number) * width)).sum::<f64>() * width / 6.0
}

fn main() -> anyhow::Result<()> {
    let integral = gleaner::run(|| Integral { strips: vec![(0.0, 1.0)], area: 0.0, splits: 0 })?;
    println!("{:.10} after {} splits", integral.area, integral.splits);
    Ok(())
}
