//! libibverbs, loaded once and never unloaded.

use crate::abi::{CompChannel, Context, DeviceAttr, Gid, Mr, PortAttr, Qp, QpAttr, QpInitAttr};
use anyhow::{Result, anyhow};
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::io;
use std::sync::LazyLock;

macro_rules! functions {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        pub struct Library {
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
            _code: libloading::Library,
        }

        fn load() -> Result<Library, libloading::Error> {
            // SAFETY: the library's initialisers ask nothing of the program, each signature is the header's,
            // and the pointers are kept with the code that they point into.
            unsafe {
                let code = libloading::Library::new("libibverbs.so.1")?;
                Ok(Library { $($name: *code.get(concat!("ibv_", stringify!($name)).as_bytes())?,)* _code: code })
            }
        }
    };
}

functions! {
    get_device_list(*mut c_int) -> *mut *mut c_void;
    free_device_list(*mut *mut c_void);
    get_device_name(*mut c_void) -> *const c_char;
    open_device(*mut c_void) -> *mut Context;
    close_device(*mut Context) -> c_int;
    query_device(*mut Context, *mut DeviceAttr) -> c_int;
    query_port(*mut Context, u8, *mut PortAttr) -> c_int;
    query_gid(*mut Context, u8, c_int, *mut Gid) -> c_int;
    alloc_pd(*mut Context) -> *mut c_void;
    dealloc_pd(*mut c_void) -> c_int;
    reg_mr_iova(*mut c_void, *const u8, usize, u64, c_uint) -> *mut Mr;
    dereg_mr(*mut Mr) -> c_int;
    create_comp_channel(*mut Context) -> *mut CompChannel;
    destroy_comp_channel(*mut CompChannel) -> c_int;
    create_cq(*mut Context, c_int, *mut c_void, *mut CompChannel, c_int) -> *mut c_void;
    destroy_cq(*mut c_void) -> c_int;
    get_cq_event(*mut CompChannel, *mut *mut c_void, *mut *mut c_void) -> c_int;
    ack_cq_events(*mut c_void, c_uint);
    create_qp(*mut c_void, *mut QpInitAttr) -> *mut Qp;
    modify_qp(*mut Qp, *mut QpAttr, c_int) -> c_int;
    destroy_qp(*mut Qp) -> c_int;
    wc_status_str(u32) -> *const c_char;
}

pub fn library() -> Result<&'static Library> {
    static LIBRARY: LazyLock<Result<Library, libloading::Error>> = LazyLock::new(load);
    LIBRARY.as_ref().map_err(|error| anyhow!("cannot load libibverbs from rdma-core 25 or later: {error}"))
}

/// Most functions return an error number. Some return -1 and set `errno`.
pub fn check(code: c_int) -> io::Result<()> {
    match code {
        0 => Ok(()),
        1.. => Err(io::Error::from_raw_os_error(code)),
        _ => Err(io::Error::last_os_error()),
    }
}
