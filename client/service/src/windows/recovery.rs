//! Restarting the service when it fails, which an MSI's tables cannot set reliably.

use anyhow::Result;
use gleaner_core::windows::SERVICE_NAME;
use std::time::Duration;
use windows_service::service::{
    ServiceAccess, ServiceAction, ServiceActionType, ServiceFailureActions, ServiceFailureResetPeriod,
};
use windows_service::service_manager::{ServiceManager, ServiceManagerAccess};

/// Windows repeats the last for ever.
const RESTART_DELAYS_S: [u64; 3] = [5, 30, 120];
const FAILURES_FORGOTTEN_AFTER: Duration = Duration::from_secs(24 * 3600);

pub fn configure() -> Result<()> {
    let manager = ServiceManager::local_computer(None::<&str>, ServiceManagerAccess::CONNECT)?;
    // Restart actions can be set only by someone who may start the service.
    let service = manager.open_service(SERVICE_NAME, ServiceAccess::CHANGE_CONFIG | ServiceAccess::START)?;
    let restart =
        |delay_s| ServiceAction { action_type: ServiceActionType::Restart, delay: Duration::from_secs(delay_s) };
    service.update_failure_actions(ServiceFailureActions {
        reset_period: ServiceFailureResetPeriod::After(FAILURES_FORGOTTEN_AFTER),
        reboot_msg: None,
        command: None,
        actions: Some(RESTART_DELAYS_S.map(restart).into()),
    })?;
    Ok(())
}
