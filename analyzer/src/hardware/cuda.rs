//! Asks this machine's NVIDIA driver about its devices.

use std::fmt;

use cudarc::driver::result::{self, DriverError, device};
use cudarc::driver::sys::{self, CUdevice, CUdevice_attribute as Attribute, CUresult};
use gpucollect_format::vocabulary::{DeviceProperties, Vendor};

const FUNCTIONS: [&str; 9] = [
    "cuInit",
    "cuDriverGetVersion",
    "cuGetErrorString",
    "cuDeviceGetCount",
    "cuDeviceGet",
    "cuDeviceGetName",
    "cuDeviceGetUuid",
    "cuDeviceGetAttribute",
    "cuDeviceTotalMem_v2",
];

/// A driver that started and has at least one device.
#[derive(Debug, Clone, PartialEq)]
pub struct Driver {
    /// The newest CUDA that it runs, such as `13.0`.
    pub cuda_version: String,
    /// By ordinal, after `CUDA_VISIBLE_DEVICES`.
    pub devices: Vec<DeviceProperties>,
}

/// Why there is no NVIDIA device to ask.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unavailable {
    NoDriver,
    StubDriver,
    MissingFunction(&'static str),
    NoDevice,
    Failed(String),
}

impl fmt::Display for Unavailable {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoDriver => write!(out, "no NVIDIA driver (libcuda.so.1 was not found)"),
            Self::StubDriver => write!(
                out,
                "libcuda is the toolkit's stub; take its stubs folder off LD_LIBRARY_PATH"
            ),
            Self::MissingFunction(name) => write!(out, "the NVIDIA driver has no {name}"),
            Self::NoDevice => {
                write!(out, "the NVIDIA driver sees no device; check CUDA_VISIBLE_DEVICES")
            }
            Self::Failed(cause) => write!(out, "the NVIDIA driver failed: {cause}"),
        }
    }
}

impl std::error::Error for Unavailable {}

impl From<DriverError> for Unavailable {
    fn from(error: DriverError) -> Self {
        match error.0 {
            CUresult::CUDA_ERROR_STUB_LIBRARY => Self::StubDriver,
            CUresult::CUDA_ERROR_NO_DEVICE => Self::NoDevice,
            code => Self::Failed(match error.error_string() {
                Ok(text) => text.to_string_lossy().into_owned(),
                Err(_) => format!("error {}", code as u32),
            }),
        }
    }
}

/// Starts the driver, without creating a context on any device.
pub fn driver() -> Result<Driver, Unavailable> {
    require(&FUNCTIONS)?;
    result::init()?;
    let mut version = 0;
    // SAFETY: the function is there and writes one int.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result()?;
    let devices = (0..device::get_count()?).map(describe).collect::<Result<Vec<_>, _>>()?;
    if devices.is_empty() {
        return Err(Unavailable::NoDevice);
    }
    Ok(Driver { cuda_version: format!("{}.{}", version / 1000, version % 1000 / 10), devices })
}

/// cudarc panics on a missing library or function, so look up first those that will be called.
pub fn require(functions: &[&'static str]) -> Result<(), Unavailable> {
    // SAFETY: loading the driver library runs only its own initialisers.
    let library = unsafe { sys::is_culib_present().then(|| sys::culib()) };
    let library = library.ok_or(Unavailable::NoDriver)?;
    // SAFETY: the addresses are not used.
    let absent = |name: &&str| unsafe { library.get::<*const ()>(name.as_bytes()) }.is_err();
    functions
        .iter()
        .copied()
        .find(absent)
        .map_or(Ok(()), |name| Err(Unavailable::MissingFunction(name)))
}

fn describe(ordinal: i32) -> Result<DeviceProperties, DriverError> {
    let handle = device::get(ordinal)?;
    let known = |which| attribute(handle, which).filter(|&value| value > 0);
    let major = known(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    let minor = attribute(handle, Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    let memory_khz = known(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
    let bus_bits = known(Attribute::CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
    let uuid = device::get_uuid(handle).ok().map(|uuid| uuid.bytes.map(|byte| byte as u8));
    Ok(DeviceProperties {
        name: Some(device::get_name(handle)?),
        vendor: Some(Vendor::Nvidia),
        architecture: major.zip(minor).map(|(major, minor)| format!("sm_{major}{minor}")),
        ordinal: ordinal.try_into().ok(),
        uuid: uuid.map(|bytes| format!("{:032x}", u128::from_be_bytes(bytes))),
        compute_units: known(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        clock_mhz: known(Attribute::CU_DEVICE_ATTRIBUTE_CLOCK_RATE).map(|khz| khz / 1000),
        // SAFETY: the handle came from the driver.
        memory_bytes: unsafe { device::total_mem(handle) }.ok().map(|bytes| bytes as u64),
        // Memory moves data on both edges of its clock.
        memory_bytes_per_second: memory_khz
            .zip(bus_bits)
            .map(|(khz, bits)| 2 * 1000 * u64::from(khz) * u64::from(bits) / 8),
        l2_bytes: known(Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE).map(u64::from),
        simd_width: known(Attribute::CU_DEVICE_ATTRIBUTE_WARP_SIZE),
        max_threads_per_block: known(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
    })
}

fn attribute(handle: CUdevice, which: Attribute) -> Option<u32> {
    // SAFETY: the driver checks the handle and writes one int.
    unsafe { device::get_attribute(handle, which) }.ok()?.try_into().ok()
}
