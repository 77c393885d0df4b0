//! Reads, writes, copies, fills, maps and migrations.

use gpucollect_format::event::Transfer;
use gpucollect_format::vocabulary::TransferKind::{self, *};

use super::api::*;
use super::dispatch::Dispatch;
use super::{command, pointers, verified};
use crate::backend::sycl;
use crate::{content, scope, verify};

/// Width in bytes for a buffer and in pixels for an image, then height and depth.
type Region = Option<&'static [usize; 3]>;

/// Hooks for commands that begin with a queue and end with a wait list and an event.
macro_rules! transfers {
    (|$next:ident, $outcome:ident| $(
        $slot:literal $name:ident($($parameter:ident: $type:ty),* $(; $status:ident)?) -> $result:ty
            $transfer:block
    )*) => {
        hooks! { |entry, forward| $(
            $slot $name[event](
                queue: Handle, $($parameter: $type,)* waits: u32, wait_list: usize, event: *mut Handle,
                $($status: usize)?
            ) -> $result {
                let $next = entry.next;
                command::enqueue(entry, queue, event, forward, |_, $outcome| {
                    let transfer = $transfer;
                    if verify::is_on() {
                        verified::transferred($next, queue, &transfer);
                    }
                    transfer
                })
            }
        )*}
    };
}

transfers! { |next, outcome|
    48 clEnqueueReadBuffer(buffer: Handle, blocking: u32, offset: usize, size: usize, host: usize) -> Status {
        hashed(between(DeviceToHost, inside(buffer, offset), host, Some(size)), blocking != 0)
    }
    49 clEnqueueWriteBuffer(buffer: Handle, blocking: u32, offset: usize, size: usize, host: usize) -> Status {
        hashed(between(HostToDevice, host, inside(buffer, offset), Some(size)), blocking != 0)
    }
    50 clEnqueueCopyBuffer(from: Handle, to: Handle, from_offset: usize, to_offset: usize, size: usize) -> Status {
        between(DeviceToDevice, inside(from, from_offset), inside(to, to_offset), Some(size))
    }
    102 clEnqueueFillBuffer(
        buffer: Handle, pattern: usize, pattern_size: usize, offset: usize, size: usize
    ) -> Status {
        onto(Fill, inside(buffer, offset), Some(size))
    }
    86 clEnqueueReadBufferRect(
        buffer: Handle, blocking: u32, origin: usize, host_origin: usize, region: Region, row_pitch: usize,
        slice_pitch: usize, host_row_pitch: usize, host_slice_pitch: usize, host: usize
    ) -> Status {
        moved(DeviceToHost, volume(region))
    }
    87 clEnqueueWriteBufferRect(
        buffer: Handle, blocking: u32, origin: usize, host_origin: usize, region: Region, row_pitch: usize,
        slice_pitch: usize, host_row_pitch: usize, host_slice_pitch: usize, host: usize
    ) -> Status {
        moved(HostToDevice, volume(region))
    }
    88 clEnqueueCopyBufferRect(
        from: Handle, to: Handle, from_origin: usize, to_origin: usize, region: Region,
        from_row_pitch: usize, from_slice_pitch: usize, to_row_pitch: usize, to_slice_pitch: usize
    ) -> Status {
        moved(DeviceToDevice, volume(region))
    }
    51 clEnqueueReadImage(
        image: Handle, blocking: u32, origin: usize, region: Region, row_pitch: usize,
        slice_pitch: usize, host: usize
    ) -> Status {
        moved(DeviceToHost, image_bytes(next, image, region))
    }
    52 clEnqueueWriteImage(
        image: Handle, blocking: u32, origin: usize, region: Region, row_pitch: usize,
        slice_pitch: usize, host: usize
    ) -> Status {
        moved(HostToDevice, image_bytes(next, image, region))
    }
    53 clEnqueueCopyImage(from: Handle, to: Handle, from_origin: usize, to_origin: usize, region: Region) -> Status {
        moved(DeviceToDevice, image_bytes(next, from, region))
    }
    54 clEnqueueCopyImageToBuffer(from: Handle, to: Handle, origin: usize, region: Region, offset: usize) -> Status {
        moved(DeviceToDevice, image_bytes(next, from, region))
    }
    55 clEnqueueCopyBufferToImage(from: Handle, to: Handle, offset: usize, origin: usize, region: Region) -> Status {
        moved(DeviceToDevice, image_bytes(next, to, region))
    }
    103 clEnqueueFillImage(image: Handle, color: usize, origin: usize, region: Region) -> Status {
        moved(Fill, image_bytes(next, image, region))
    }
    56 clEnqueueMapBuffer(buffer: Handle, blocking: u32, flags: u64, offset: usize, size: usize; status) -> usize {
        mapped(outcome, Some(size))
    }
    57 clEnqueueMapImage(
        image: Handle, blocking: u32, flags: u64, origin: usize, region: Region, row_pitch: usize,
        slice_pitch: usize; status
    ) -> usize {
        mapped(outcome, image_bytes(next, image, region))
    }
    58 clEnqueueUnmapMemObject(object: Handle, address: usize) -> Status {
        moved(Unmap, pointers::unmapped(address))
    }
    104 clEnqueueMigrateMemObjects(count: u32, objects: *const Handle, flags: u64) -> Status {
        // SAFETY: the runtime has accepted the array.
        let object = |index| unsafe { *objects.add(index) };
        migrated(flags, (0..count as usize).map(|index| next.get(object(index), MEM_SIZE)).sum())
    }
    129 clEnqueueSVMMemcpy(blocking: u32, to: usize, from: usize, size: usize) -> Status {
        copied(from, to, size, blocking)
    }
    130 clEnqueueSVMMemFill(to: usize, pattern: usize, pattern_size: usize, size: usize) -> Status {
        onto(Fill, to, Some(size))
    }
    131 clEnqueueSVMMap(blocking: u32, flags: u64, address: usize, size: usize) -> Status {
        mapped(address, Some(size))
    }
    132 clEnqueueSVMUnmap(address: usize) -> Status {
        moved(Unmap, pointers::unmapped(address))
    }
    139 clEnqueueSVMMigrateMem(count: u32, addresses: *const usize, sizes: *const usize, flags: u64) -> Status {
        // SAFETY: the runtime has accepted the arrays. No size, or 0, means the whole allocation.
        let size = |index| unsafe {
            let given = (!sizes.is_null()).then(|| *sizes.add(index)).filter(|&size| size > 0);
            given.or_else(|| Some(pointers::allocation(*addresses.add(index))?.0))
        };
        migrated(flags, (0..count as usize).map(size).sum())
    }
    157 clEnqueueMemcpyINTEL(blocking: u32, to: usize, from: usize, size: usize) -> Status {
        copied(from, to, size, blocking)
    }
    158 clEnqueueMemFillINTEL(to: usize, pattern: usize, pattern_size: usize, size: usize) -> Status {
        onto(Fill, to, Some(size))
    }
    159 clEnqueueMemsetINTEL(to: usize, value: i32, size: usize) -> Status {
        onto(Fill, to, Some(size))
    }
    160 clEnqueueMigrateMemINTEL(address: usize, size: usize, flags: u64) -> Status {
        migrated(flags, Some(size))
    }
}

/// A transfer under the name or line that a model above OpenCL has for it.
fn moved(kind: TransferKind, bytes: Option<usize>) -> Transfer {
    let origin = scope::claim_transfer().unwrap_or_default();
    let (site, content_hash) = (origin.site.or_else(sycl::transfer_site), origin.content_hash);
    let bytes = bytes.map(|bytes| bytes as u64);
    Transfer { kind: Some(kind), site, bytes, content_hash, ..Transfer::default() }
}

fn onto(kind: TransferKind, destination: usize, bytes: Option<usize>) -> Transfer {
    Transfer { destination_address: Some(destination as u64), ..moved(kind, bytes) }
}

pub fn between(
    kind: TransferKind,
    source: usize,
    destination: usize,
    bytes: Option<usize>,
) -> Transfer {
    Transfer { source_address: Some(source as u64), ..onto(kind, destination, bytes) }
}

fn copied(source: usize, destination: usize, bytes: usize, blocking: u32) -> Transfer {
    let kind = pointers::direction(source, destination);
    hashed(between(kind, source, destination, Some(bytes)), blocking != 0)
}

/// Only a copy that `has_finished` is hashed: later on the program may have freed its memory.
pub fn hashed(transfer: Transfer, has_finished: bool) -> Transfer {
    let host = match transfer.kind {
        Some(HostToDevice) => transfer.source_address,
        Some(DeviceToHost) => transfer.destination_address,
        _ => None,
    };
    let content_hash =
        host.zip(transfer.bytes).filter(|_| has_finished).and_then(|(host, bytes)| {
            // SAFETY: the runtime has just copied this range, and the program's call has not returned.
            unsafe { content::hash(host as usize, bytes as usize) }
        });
    Transfer { content_hash: content_hash.or(transfer.content_hash), ..transfer }
}

fn mapped(address: usize, bytes: Option<usize>) -> Transfer {
    pointers::mapped(address, bytes);
    moved(Map, bytes)
}

fn migrated(flags: u64, bytes: Option<usize>) -> Transfer {
    let kind =
        if flags & MIGRATE_MEM_OBJECT_HOST != 0 { MigrationToHost } else { MigrationToDevice };
    moved(kind, if flags & MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED != 0 { Some(0) } else { bytes })
}

fn inside(buffer: Handle, offset: usize) -> usize {
    buffer.address().wrapping_add(offset)
}

fn volume(region: Region) -> Option<usize> {
    region?.iter().try_fold(1usize, |volume, &side| volume.checked_mul(side))
}

fn image_bytes(next: &Dispatch, image: Handle, region: Region) -> Option<usize> {
    volume(region)?.checked_mul(next.get(image, IMAGE_ELEMENT_SIZE)?)
}
