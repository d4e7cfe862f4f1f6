//! The conversation with the service control manager.

use super::{folder, log, private_folder, privileges};
use crate::Stop;
use anyhow::{Context, Result};
use gleaner_core::windows::SERVICE_NAME;
use parking_lot::Mutex;
use std::ffi::OsString;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use tokio::sync::Notify;
use windows_service::service::{
    ServiceControl, ServiceControlAccept, ServiceExitCode, ServiceState, ServiceStatus, ServiceType,
};
use windows_service::service_control_handler::{self, ServiceControlHandlerResult, ServiceStatusHandle};
use windows_service::{define_windows_service, service_dispatcher};

/// Time to hand tasks back and erase their files.
const STOP_TIME: Duration = Duration::from_secs(30);

type Main = Box<dyn FnOnce(Stop) -> Result<()> + Send>;

// Windows calls the service's entry point with no context.
static MAIN: Mutex<Option<Main>> = Mutex::new(None);
static STATUS: OnceLock<ServiceStatusHandle> = OnceLock::new();
static STOP: Notify = Notify::const_new();
static IS_STOPPING: AtomicBool = AtomicBool::new(false);

define_windows_service!(entry_point, serve);

pub fn run(main: impl FnOnce(Stop) -> Result<()> + Send + 'static) -> Result<()> {
    *MAIN.lock() = Some(Box::new(main));
    service_dispatcher::start(SERVICE_NAME, entry_point)
        .with_context(|| format!("only Windows can start the service; try `sc start {SERVICE_NAME}`"))
}

fn serve(_arguments: Vec<OsString>) {
    if let Err(error) = run_main() {
        gleaner_core::say!("the service failed: {error:#}");
        // Windows restarts a service that ends without saying so, and by default no other.
        if !IS_STOPPING.load(Ordering::SeqCst) {
            std::process::exit(1);
        }
    }
    report(ServiceState::Stopped);
}

fn run_main() -> Result<()> {
    let main = MAIN.lock().take().context("the service was started twice")?;
    let status = service_control_handler::register(SERVICE_NAME, on_control)?;
    STATUS.get_or_init(|| status);
    let folder = folder();
    private_folder::ensure(&folder)?;
    log::start(&folder)?;
    privileges::give_up().context("cannot give up privileges")?;
    report(ServiceState::Running);
    main(Box::pin(STOP.notified()))
}

fn on_control(control: ServiceControl) -> ServiceControlHandlerResult {
    match control {
        ServiceControl::Stop | ServiceControl::Preshutdown | ServiceControl::Shutdown => {
            IS_STOPPING.store(true, Ordering::SeqCst);
            report(ServiceState::StopPending);
            STOP.notify_one();
        }
        ServiceControl::Interrogate => {}
        _ => return ServiceControlHandlerResult::NotImplemented,
    }
    ServiceControlHandlerResult::NoError
}

fn report(state: ServiceState) {
    let Some(status) = STATUS.get() else { return };
    // The early notice of a shutdown comes while the network is still up, so tasks can be handed back.
    let controls = ServiceControlAccept::STOP | ServiceControlAccept::PRESHUTDOWN;
    // If the manager cannot be reached, there is nobody to tell.
    let _ = status.set_service_status(ServiceStatus {
        service_type: ServiceType::OWN_PROCESS,
        current_state: state,
        controls_accepted: if state == ServiceState::Running { controls } else { ServiceControlAccept::empty() },
        exit_code: ServiceExitCode::NO_ERROR,
        checkpoint: 0,
        wait_hint: if state == ServiceState::StopPending { STOP_TIME } else { Duration::ZERO },
        process_id: None,
    });
}
