//! Under `verify`, a copy to the host is waited for and read inside the call that submits it.
//! Any later, the program may have changed or freed the data.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use gpucollect_format::event::Transfer;
use gpucollect_format::vocabulary::TransferKind;

use crate::verify::copies;

/// A copy may wait for an event that the program signals only after the call.
const PATIENCE: Duration = Duration::from_secs(10);
static HAS_GIVEN_UP: AtomicBool = AtomicBool::new(false);

/// `collect` records what has finished, and says whether a download is left.
#[cold]
pub fn wait_for_downloads(mut collect: impl FnMut() -> bool) {
    let start = Instant::now();
    while !HAS_GIVEN_UP.load(Relaxed) && collect() {
        HAS_GIVEN_UP.store(start.elapsed() > PATIENCE, Relaxed);
        std::thread::yield_now();
    }
}

#[cold]
pub fn transferred(transfer: &Transfer, has_ended: bool) {
    if let Transfer {
        kind: Some(TransferKind::DeviceToHost),
        destination_address: Some(address),
        bytes: Some(bytes),
        ..
    } = *transfer
    {
        match has_ended && !HAS_GIVEN_UP.load(Relaxed) {
            true => copies::arrived(address as usize, bytes as usize, None, true),
            false => copies::skip_asynchronous(),
        }
    }
}
