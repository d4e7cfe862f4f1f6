//! What goes wrong. Each seed has only some kinds of fault, so that rare ones are not always drowned by common ones.

use super::coordinator::LEASE;
use super::jobs::VERIFIED_PROGRAM;
use super::work::Made;
use super::{Event, World};
use fastrand::Rng;
use gleaner_core::{Failure, Lease, Work, WorkerId};
use gleaner_kernels::Procedure;
use gleaner_scheduler::Effect;
use std::time::Duration;

/// With two honest PCs beside it, `--verify` can always outvote it.
const LIAR: usize = 0;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    PowerCut,
    Kill,
    FullDisk,
    FailedWrite,
    Damage,
    Cancel,
    Crash,
    Goodbye,
    Sleep,
    Partition,
    Stall,
    Duplicates,
    Owner,
    TaskError,
    FailingPrograms,
    Lies,
    RelayDies,
    LinkIsCut,
    LinkStalls,
}

use Fault::*;

const ALL: [Fault; 16] = [
    PowerCut,
    Kill,
    FullDisk,
    FailedWrite,
    Damage,
    Cancel,
    Crash,
    Goodbye,
    Sleep,
    Partition,
    Stall,
    Duplicates,
    Owner,
    TaskError,
    FailingPrograms,
    Lies,
];

const OF_RELAYS: [Fault; 3] = [RelayDies, LinkIsCut, LinkStalls];

#[derive(Default)]
pub struct Storm {
    /// Or the last, once there are no more.
    pub next_fault: Duration,
    pub has_cancelled: bool,
    kinds: Vec<Fault>,
    faults_left: u32,
    is_lying: bool,
    failing_pc: Option<usize>,
    /// Whether a task may have been blamed for the loss of its PC.
    has_cut_off: bool,
    has_damaged: bool,
}

impl Storm {
    pub fn new(has_relays: bool, random: &mut Rng) -> Self {
        let mut kinds = Vec::from_iter(ALL.into_iter().filter(|_| random.u8(..3) == 0));
        kinds.push(ALL[random.usize(..ALL.len())]);
        kinds.extend(OF_RELAYS.into_iter().filter(|_| has_relays && random.bool()));
        Self { kinds, faults_left: random.u32(4..24), ..Self::default() }
    }

    pub fn is_over(&self) -> bool {
        self.faults_left == 0
    }

    /// Whether a job or a task may fail with this cause.
    pub fn explains(&self, cause: &str) -> bool {
        cause.contains("simulated")
            || (cause.contains("damaged") && self.has_damaged)
            || (cause.contains("its worker died") && self.has_cut_off)
    }

    /// Every task needs one core, and gets more only when it is suspected of taking its PCs down.
    pub fn check_blame(&self, effect: &Effect) {
        if let Effect::Run(_, lease) = effect {
            assert!(lease.share.cores == 1 || self.has_cut_off, "a task is blamed, though only relays were lost");
        }
    }

    /// The liar alters only what a check or `--verify` promises to catch, and always in the same way.
    pub fn tamper(&self, pc: usize, lease: &Lease, made: &mut Made, random: &mut Rng) {
        if self.failing_pc == Some(pc) && lease.work.program().is_some() && random.bool() {
            made.outcome.failure = Some("a simulated failure".into());
        } else if self.is_lying
            && pc == LIAR
            && is_judged(lease)
            && let Some(byte) = made.outputs[0][0].first_mut()
        {
            (*byte, made.is_a_lie) = (!*byte, true);
        }
    }
}

fn is_judged(lease: &Lease) -> bool {
    match &lease.work {
        Work::Builtin(procedure) => !matches!(procedure.decode(), Ok(Procedure::Partition(..))),
        Work::Program(program) => program.arguments[0] == VERIFIED_PROGRAM,
        Work::Step(..) | Work::SubNet(_) => false,
    }
}

impl World<'_> {
    pub(super) fn strike(&mut self) {
        self.storm.faults_left -= 1;
        if self.storm.is_over() {
            self.trace(|| "  the faults stop".into());
            (self.storm.is_lying, self.storm.failing_pc, self.disk.contents().is_full) = (false, None, false);
            return;
        }
        let length = self.draw_fault();
        // Mostly the grid gets going again before the next.
        let pause = self.time_up_to(6 * self.pace) + if self.random.bool() { length } else { Duration::ZERO };
        self.storm.next_fault = self.agenda.now + pause;
        self.agenda.at(self.storm.next_fault, Event::Fault);
    }

    /// A lost block is made again so soon that a fault would seldom meet it by chance.
    pub(super) fn aftershock(&mut self) {
        if !self.storm.is_over() {
            self.draw_fault();
        }
    }

    /// Returns how long it lasts.
    fn draw_fault(&mut self) -> Duration {
        let (fault, pc) =
            (self.storm.kinds[self.random.usize(..self.storm.kinds.len())], self.random.usize(..self.pcs.len()));
        let longest = if self.one_in(3) { 4 * LEASE } else { 4 * self.pace };
        let length = self.time_up_to(longest);
        self.trace(|| format!("  {fault:?}, PC {pc}, {length:?}"));
        self.inflict(fault, pc, length);
        length
    }

    fn inflict(&mut self, fault: Fault, pc: usize, length: Duration) {
        let until = self.agenda.now + length;
        self.storm.has_cut_off |=
            matches!(fault, PowerCut | Kill | Crash | Goodbye | Sleep | Partition | Stall | LinkStalls);
        match fault {
            PowerCut | Kill => {
                self.kill_coordinator();
                if fault == PowerCut {
                    self.disk.lose_power(&mut self.random);
                }
                self.agenda.at(until, Event::Start);
            }
            FullDisk => self.disk.contents().is_full ^= true,
            FailedWrite => self.disk.contents().fails_next_append = true,
            Damage => self.damage_a_file(),
            Cancel => self.cancel_a_job(),
            Crash | Goodbye => {
                self.pcs[pc].restart();
                self.cut_off(pc, until);
                if fault == Goodbye && self.coordinator.is_some() {
                    self.update(|it| {
                        it.sessions.remove(&WorkerId(pc as u64));
                        it.scheduler.worker_left(WorkerId(pc as u64));
                    });
                }
            }
            Sleep => {
                self.pcs[pc].asleep_until = until;
                self.cut_off(pc, until);
            }
            Partition => self.cut_off(pc, until),
            Stall => self.pcs[pc].line.into_iter().for_each(|line| self.network.stall(line, until)),
            Duplicates => self.repeat_requests(pc),
            Owner => {
                self.set_in_use(pc, true);
                self.agenda.at(until, Event::OwnerLeaves(pc));
            }
            TaskError => {
                if let Some(&ticket) = self.random.choice(self.pcs[pc].attempts.keys()) {
                    self.give_up(pc, ticket, Failure::Error("a simulated error".into()));
                }
            }
            FailingPrograms => self.storm.failing_pc = Some(pc),
            Lies => self.storm.is_lying = true,
            RelayDies | LinkIsCut => self.lose_relay(pc % self.relays.len(), until, fault == RelayDies),
            LinkStalls => {
                self.lines_through(pc % self.relays.len()).into_iter().for_each(|line| self.network.stall(line, until))
            }
        }
    }

    fn cut_off(&mut self, pc: usize, until: Duration) {
        self.pcs[pc].offline_until = until;
        self.pcs[pc].line.into_iter().for_each(|line| self.sever(line));
    }

    fn damage_a_file(&mut self) {
        // The newest files are the most likely to be read, and the least likely to hold an input.
        let (mut disk, newest) = (self.disk.contents(), [2, 4, usize::MAX][self.random.usize(..3)]);
        let file = self.random.choice(disk.files.values_mut().rev().take(newest));
        if let Some(file) = file.filter(|file| !file.bytes.is_empty()) {
            (file.is_damaged, self.storm.has_damaged) = (true, true);
            match self.random.usize(..file.bytes.len()) {
                place if self.random.bool() => file.bytes[place] ^= 1 << self.random.u8(..8),
                _ => file.bytes.fill(0xdd),
            }
        }
    }

    fn cancel_a_job(&mut self) {
        let jobs = self.coordinator.iter().flat_map(|it| it.scheduler.jobs().map(|(job, _)| job));
        if let Some(job) = self.random.choice(Vec::from_iter(jobs)) {
            self.storm.has_cancelled = true;
            self.update(|it| it.scheduler.cancel(job));
        }
    }
}
