//! Publishing releases, and steering their rollouts.

use super::call::Call;
use super::caller::Caller;
use crate::server::audit::Action;
use crate::server::grid::{Grid, State};
use crate::server::workers::rollouts::Rollout;
use anyhow::{Result, ensure};
use gleaner_core::{ReleaseKey, ReleaseName, private_temporary_folder, sync_folder};
use gleaner_net::Refusal;
use gleaner_net::protocol::{ReleaseStatus, Steering};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::time::Duration;
use tokio::sync::Mutex;
use tokio::task::block_in_place;

const NAMES_SHOWN_MAX: usize = 5;
const RELEASES_MAX: usize = 1000;

/// Held while the releases' files and their rollouts disagree.
static SHELF: Mutex<()> = Mutex::const_new(());

/// For each release that approved PCs run, how many of them trust each key.
type Census = BTreeMap<ReleaseName, BTreeMap<Option<[u8; 32]>, u32>>;

impl Call {
    pub async fn publish(
        &mut self,
        name: ReleaseName,
        bytes: u64,
        stage_time: Duration,
        trial_time: Duration,
    ) -> Result<()> {
        ensure!(bytes <= gleaner_release::BYTES_MAX, Refusal::BadRequest(format!("{name} is larger than 512 MiB")));
        let census = census(&self.grid);
        self.grid.read(|state| require_newest(state, &census, &name))?;
        let allowance = self.allowance.clone();
        let _lane = allowance.lane(bytes, gleaner_release::BYTES_MAX).await;
        // The signature covers the file's name, so it has that from the start.
        let arrivals = private_temporary_folder(&self.grid.releases_folder)?;
        let path = arrivals.path().join(name.to_string());
        let mut file = File::create_new(&path)?;
        self.stream.sender.answer(&()).await?;
        self.stream.receiver.receive_section(bytes, &mut file).await?;
        let signer = block_in_place(|| file.sync_all().map(|()| gleaner_release::signer_of(&path)))??;
        drop(file);
        let turn = SHELF.lock().await;
        self.grid.read(|state| require_newest(state, &census, &name))?;
        block_in_place(|| {
            fs::rename(&path, self.grid.releases_folder.join(name.to_string()))?;
            sync_folder(&self.grid.releases_folder)
        })?;
        self.grid.update(|state| {
            state.rollouts.add(name.clone(), Rollout::new(signer, stage_time, trial_time));
            self.caller().record(state, Action::Publish, &name.to_string(), &format!("signed by {signer}"));
        });
        drop(turn);
        self.grid.notices.tell_all();
        self.acknowledge(&()).await
    }
}

impl Caller {
    pub fn releases(&self) -> Vec<ReleaseStatus> {
        let (census, now) = (census(&self.grid), self.grid.clock.now().uptime);
        self.grid.read(|state| {
            state.rollouts.all().iter().map(|(name, rollout)| describe(state, &census, name, rollout, now)).collect()
        })
    }

    /// Acts on that version for every platform.
    pub async fn steer(&self, version: &str, steering: Steering) -> Result<()> {
        let _turn = SHELF.lock().await;
        let names = self.grid.update(|state| {
            let is_meant = |name: &&ReleaseName| name.version().to_string() == version.trim_start_matches(['v', 'V']);
            let names: Vec<ReleaseName> = state.rollouts.all().keys().filter(is_meant).cloned().collect();
            let deed = match steering {
                Steering::Halt => "halt",
                Steering::Resume(_) => "resume",
                Steering::Withdraw => "withdraw",
            };
            for name in &names {
                self.record(state, Action::Steer, &name.to_string(), deed);
                match steering {
                    Steering::Halt => state.rollouts.halt(name, format!("by {}", self.member.name)),
                    Steering::Resume(stage_time) => state.rollouts.change(name, |rollout| {
                        (rollout.halted, rollout.stage_time) = (None, stage_time.unwrap_or(rollout.stage_time))
                    }),
                    Steering::Withdraw => state.rollouts.remove(name),
                }
            }
            names
        });
        let unknown =
            || Refusal::BadRequest(format!("no release has the version {version}; see `gleaner release list`"));
        ensure!(!names.is_empty(), unknown());
        if steering == Steering::Withdraw {
            self.grid.durable().await;
            names.iter().try_for_each(|name| fs::remove_file(self.grid.releases_folder.join(name.to_string())))?;
        }
        self.grid.notices.tell_all();
        Ok(())
    }
}

fn census(grid: &Grid) -> Census {
    let pcs = grid.find_members(|_, pc| Some((pc.release.clone().filter(|_| pc.is_approved())?, pc.trusted_key)));
    let mut census = Census::new();
    for (release, key) in pcs {
        *census.entry(release).or_default().entry(key.map(|ReleaseKey(key)| key)).or_default() += 1;
    }
    census
}

fn require_newest(state: &State, census: &Census, name: &ReleaseName) -> Result<(), Refusal> {
    let refuse = |cause: String| Err(Refusal::BadRequest(cause));
    let oldest_in_use = census.keys().find(|it| it.platform() == name.platform());
    if state.rollouts.all().contains_key(name) {
        refuse(format!("{name} has been published already; `gleaner release withdraw` makes way for another"))
    } else if state.rollouts.all().len() >= RELEASES_MAX {
        refuse(format!("{RELEASES_MAX} releases are published; `gleaner release withdraw` deletes old ones"))
    } else if let Some(newer) = state.rollouts.all().keys().chain(oldest_in_use).find(|it| it.is_newer_than(name)) {
        refuse(format!("{name} is older than version {}, and no PC goes back to an older one", newer.version()))
    } else {
        Ok(())
    }
}

fn describe(state: &State, census: &Census, name: &ReleaseName, rollout: &Rollout, now: Duration) -> ReleaseStatus {
    let behind = || census.iter().filter(|(own, _)| name.is_newer_than(own)).flat_map(|(_, keys)| keys);
    let pcs_behind: u32 = behind().map(|(_, pcs)| pcs).sum();
    let pcs_without_key: u32 = behind().filter(|(key, _)| **key != Some(rollout.signer.0)).map(|(_, pcs)| pcs).sum();
    let is_superseded = state.rollouts.all().iter().any(|(other, it)| other.is_newer_than(name) && it.halted.is_none());
    let updating: Vec<_> =
        rollout.updating().take(NAMES_SHOWN_MAX).map(|pc| state.members.name_of(pc.into())).collect();
    let (condition, reason) = match (&rollout.halted, rollout.until_next_stage(now)) {
        (Some(cause), _) => ("halted", Some(cause.clone())),
        _ if !updating.is_empty() => ("rolling-out", Some(format!("waiting for {}", updating.join(", ")))),
        _ if is_superseded => ("superseded", None),
        _ if pcs_behind == 0 => ("complete", None),
        (_, Some(wait)) if pcs_without_key < pcs_behind => {
            let wait = humantime::format_duration(Duration::from_secs(wait.as_secs()));
            ("rolling-out", Some(format!("the next stage starts in {wait}")))
        }
        _ if pcs_without_key > 0 => {
            let key = rollout.signer;
            (
                "rolling-out",
                Some(format!("{pcs_without_key} of those behind do not update themselves, or not by the key {key}")),
            )
        }
        _ => ("rolling-out", Some("those behind are offline, or the policy holds them back".into())),
    };
    ReleaseStatus {
        version: name.version().to_string(),
        platform: name.platform().into(),
        state: condition.into(),
        reason,
        pcs_allowed: rollout.pcs_allowed,
        pcs_updated: census.get(name).map_or(0, |keys| keys.values().sum()),
        pcs_updating: rollout.updating().len() as u32,
        pcs_behind,
    }
}
