//! The tier through its public API, on loopback. `GLEANER_TEST_TRANSPORT=rdma` runs the same tests on a device.

mod allocated;
mod cluster;
mod fabric;
mod faults;
mod membership;
mod programs;
mod sealed;
