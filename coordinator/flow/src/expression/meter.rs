//! Bounds the time and the memory of one evaluation, and counts work for `Run::advance`.

use gleaner_core::units::{MIB, show_size};

/// A step is about 10 ns.
const STEPS_MAX: u64 = 30_000_000;
const BYTES_PER_STEP: u64 = 32;

pub struct Meter {
    /// Since the meter was made.
    steps: u64,
    /// The value of `steps` at which the present evaluation fails.
    steps_end: u64,
    allocated_bytes: u64,
    allocated_bytes_max: u64,
}

impl Meter {
    pub fn new(memory_bytes: u64) -> Self {
        Self { steps: 0, steps_end: STEPS_MAX, allocated_bytes: 0, allocated_bytes_max: memory_bytes.max(16 * MIB) }
    }

    /// Compiling must stay quick, however many constants a net has.
    pub(super) fn for_constants() -> Self {
        Self { steps_end: 2000, ..Self::new(0) }
    }

    /// Starts on another guard or firing.
    pub fn renew(&mut self) {
        self.steps_end = self.steps + STEPS_MAX;
        self.allocated_bytes = 0;
    }

    pub fn steps(&self) -> u64 {
        self.steps
    }

    pub fn allocated_bytes(&self) -> u64 {
        self.allocated_bytes
    }

    /// Counts work that has a bound of its own.
    pub fn count(&mut self, steps: usize) {
        self.steps += steps as u64;
        self.steps_end += steps as u64;
    }

    #[inline]
    pub fn spend(&mut self, steps: u64) -> Result<(), String> {
        self.steps += steps.min(STEPS_MAX + 1);
        if self.steps <= self.steps_end { Ok(()) } else { Err(too_long()) }
    }

    /// For reading or copying this many bytes.
    pub fn scan(&mut self, bytes: usize) -> Result<(), String> {
        self.spend(bytes as u64 / BYTES_PER_STEP)
    }

    /// Call it before allocating. Freed memory is not credited.
    pub fn allocate(&mut self, bytes: u64) -> Result<(), String> {
        self.allocated_bytes = self.allocated_bytes.saturating_add(bytes);
        if self.allocated_bytes > self.allocated_bytes_max {
            let limit = show_size(self.allocated_bytes_max);
            return Err(format!("it needs more than {limit} of memory: make smaller values, or raise --memory"));
        }
        self.spend(2 + bytes / (2 * BYTES_PER_STEP))
    }
}

#[cold]
fn too_long() -> String {
    format!("it takes more than {STEPS_MAX} steps: spread the work over several firings, or run a program")
}
