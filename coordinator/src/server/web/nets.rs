//! The net editor. Each request carries the whole net, so nothing is kept between two.

mod desk;
mod examples;
mod run;

use super::Web;
use super::exchange::Answer;
use crate::commands::check_foreign_job;
use crate::server::requests::caller::Caller;
use anyhow::Result;
use axum::body::Body;
use data_encoding::BASE64;
use desk::{CHECKS_AND_RUNS, EDITS};
use gleaner_core::bad_input;
use gleaner_editor::{Check, Edit, Folder, Outline, Problem};
use run::{NetRun, NetStarted};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SentFile {
    /// A relative path, with `/`.
    name: String,
    base64: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SentNet {
    name: String,
    /// TOML, of at most 512 KiB.
    text: String,
    /// Sub-nets, scripts and inputs: up to 1,000 files and 32 MiB. Every path in the net resolves among them.
    #[serde(default)]
    files: Vec<SentFile>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NetEdits {
    text: String,
    /// All are applied, or none.
    #[serde(default)]
    edits: Vec<Edit>,
}

#[derive(Serialize, ToSchema)]
struct EditedNet {
    text: String,
    /// Null if the text is not TOML.
    outline: Option<Outline>,
    /// Why it is not.
    problem: Option<Problem>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NetToSave {
    text: String,
    /// The file that the text came from.
    original: SentFile,
}

pub fn routes() -> OpenApiRouter<Arc<Web>> {
    let routes = [routes!(open_net), routes!(edit_net), routes!(save_net), routes!(check_net), routes!(run_net)];
    routes.into_iter().fold(OpenApiRouter::new(), OpenApiRouter::routes).routes(routes!(examples::list_example_nets))
}

/// Read a net's file as `flow run` would, whatever its line ends and byte-order mark.
#[utoipa::path(post, path = "/api/nets/open", tag = "nets", request_body = SentFile,
    responses((status = OK, body = EditedNet)))]
async fn open_net(body: Body) -> Answer<EditedNet> {
    EDITS.serve(body, |file: SentFile| Ok(EditedNet::of(gleaner_editor::open(&file.name, &file.bytes()?)?))).await
}

/// Change a net's text, keeping its comments and layout, and describe what it then says.
#[utoipa::path(post, path = "/api/nets/edit", tag = "nets", request_body = NetEdits,
    responses((status = OK, body = EditedNet)))]
async fn edit_net(body: Body) -> Answer<EditedNet> {
    EDITS.serve(body, |NetEdits { text, edits }| Ok(EditedNet::of(gleaner_editor::apply(&text, &edits)?))).await
}

/// Give a net's text the encoding and line ends of the file that it came from.
#[utoipa::path(post, path = "/api/nets/save", tag = "nets", request_body = NetToSave,
    responses((status = OK, body = SentFile)))]
async fn save_net(body: Body) -> Answer<SentFile> {
    let save = |NetToSave { text, original }| {
        let saved = gleaner_editor::save(&text, &original.bytes()?);
        Ok(SentFile::new(original.name, &saved))
    };
    EDITS.serve(body, save).await
}

/// Find a net's mistakes, deadlocks and bounds, as `gleaner flow check` does, within 3 seconds and 64 MiB of states.
#[utoipa::path(post, path = "/api/nets/check", tag = "nets", request_body = SentNet,
    responses((status = OK, body = Check)))]
async fn check_net(body: Body) -> Answer<Check> {
    CHECKS_AND_RUNS.serve(body, |net: SentNet| Ok(gleaner_editor::check(&net.into_folder()?, check_foreign_job))).await
}

/// Submit a net as a job, as `gleaner flow run --detach` does.
#[utoipa::path(post, path = "/api/nets/run", tag = "nets", request_body = NetRun,
    responses((status = OK, body = NetStarted)))]
async fn run_net(caller: Caller, body: Body) -> Answer<NetStarted> {
    CHECKS_AND_RUNS.serve(body, move |run: NetRun| run.submit(&caller)).await
}

impl SentFile {
    fn new(name: String, bytes: &[u8]) -> Self {
        Self { name, base64: BASE64.encode(bytes) }
    }

    fn bytes(&self) -> Result<Vec<u8>> {
        BASE64.decode(self.base64.as_bytes()).map_err(|error| bad_input!("{} is not base64: {error}", self.name))
    }
}

impl SentNet {
    fn into_folder(self) -> Result<Folder> {
        let files = self.files.into_iter().map(|file| file.bytes().map(|bytes| (file.name, bytes)));
        Folder::new(self.name, &self.text, files.collect::<Result<_>>()?)
    }
}

impl EditedNet {
    fn of(text: String) -> Self {
        match Outline::of(&text) {
            Ok(outline) => Self { text, outline: Some(outline), problem: None },
            Err(problem) => Self { text, outline: None, problem: Some(*problem) },
        }
    }
}
