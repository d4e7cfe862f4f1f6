//! The tray icon of each login.

cfg_select! {
    any(target_os = "linux", windows) => {
        mod icon;
        mod link;
        mod menu;
        mod panel;
        mod presence;
        #[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
        #[cfg_attr(windows, path = "windows/mod.rs")]
        mod system;
        mod text;
        mod tray;

        pub use system::belong_to_login;
        pub use tray::run;
    }
    _ => {
        mod absent;

        pub use absent::{belong_to_login, run};
    }
}
