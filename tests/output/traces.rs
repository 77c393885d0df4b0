//! Trace files with exactly known events, such as no runtime can be made to produce on demand.

use std::path::{Path, PathBuf};

use gpucollect_format::block::{Blocks, Piece, file_header};
use gpucollect_format::definition::{
    ClockPair, Definition, Device, DeviceId, Process, Role, Runtime, Site, SiteId, Status,
};
use gpucollect_format::event::{Call, Encode, Launch, Mpi, Region, Transfer};
use gpucollect_format::vocabulary::{CallKind, DeviceProperties, Model, TransferKind};

/// Names that some format would run, if it could.
pub const AWKWARD_NAMES: [&str; 5] = [
    "<script>document.title='ran'</script>",
    "\"><img src=x onerror=document.title='ran'>",
    "=1+2",
    "\u{1b}[31mred\u{7}\nline",
    "a|b `c` *d* [e](f)",
];

#[derive(Default)]
pub struct Trace {
    pub rank: Option<u32>,
    /// How long after the run's first process this one started.
    pub delay_ns: u64,
    pub dropped: u64,
    pub gpu_uuid: Option<String>,
    /// They follow the others.
    pub definitions: Vec<Definition>,
    sites: Vec<Site>,
    blocks: Blocks,
    records: Vec<u8>,
    chunks: u64,
    previous_ns: u64,
    last_ns: u64,
}

impl Trace {
    fn site(&mut self, role: Role, name: &str) -> Option<SiteId> {
        let known = self.sites.iter().find(|site| site.name.as_deref() == Some(name));
        known.map(|site| site.id).or_else(|| {
            let id = SiteId(self.sites.len() as u32);
            let (role, model, name) = (Some(role), Some(Model::Cuda), Some(name.into()));
            self.sites.push(Site { id, role, model, name, ..Site::default() });
            Some(id)
        })
    }

    /// Says where a kernel is, before its first launch.
    pub fn place(&mut self, kernel: &str, file: &str, line: u32, function: &str) {
        self.site(Role::Kernel, kernel);
        let site = self.sites.last_mut().unwrap();
        (site.file, site.line, site.function) =
            (Some(file.into()), Some(line), Some(function.into()));
    }

    fn push(&mut self, event: &impl Encode, end_ns: u64) {
        if self.records.len() > 60_000 {
            self.close_chunk();
        }
        let mut buffer = [0; 256];
        let length = event.encode(self.previous_ns, &mut buffer);
        self.records.extend(&buffer[..length]);
        self.previous_ns = event.start_ns();
        self.last_ns = self.last_ns.max(end_ns);
    }

    fn close_chunk(&mut self) {
        self.chunks += 1;
        let piece = Piece { chunk: self.chunks, ..Piece::default() };
        self.blocks.events(piece, &std::mem::take(&mut self.records));
        self.previous_ns = 0;
    }

    /// A device-timed launch on queue 7, with the other fields of `rest`.
    pub fn launch(&mut self, name: &str, [start_ns, end_ns]: [u64; 2], rest: Launch) {
        let site = self.site(Role::Kernel, name);
        let (device, queue) = (Some(DeviceId(0)), Some(7));
        self.push(
            &Launch { site, start_ns, end_ns, device, queue, device_timed: true, ..rest },
            end_ns,
        );
    }

    pub fn kernel(&mut self, name: &str, span: [u64; 2]) {
        self.launch(name, span, Launch::default());
    }

    pub fn copy_to_device(&mut self, variable: &str, [start_ns, end_ns]: [u64; 2], bytes: u64) {
        let copy = Transfer {
            site: self.site(Role::Data, variable),
            kind: Some(TransferKind::HostToDevice),
            start_ns,
            end_ns,
            device: Some(DeviceId(0)),
            device_timed: true,
            bytes: Some(bytes),
            destination_address: Some(u64::MAX - 7),
            ..Transfer::default()
        };
        self.push(&copy, end_ns);
    }

    pub fn call(&mut self, name: &str, [start_ns, end_ns]: [u64; 2], correlation: Option<u64>) {
        let (site, kind) = (self.site(Role::Call, name), Some(CallKind::Launch));
        let call =
            Call { site, kind, start_ns, end_ns, correlation, thread: Some(1), ..Call::default() };
        self.push(&call, end_ns);
    }

    pub fn wait(&mut self, name: &str, [start_ns, end_ns]: [u64; 2]) {
        let (site, kind) = (self.site(Role::Call, name), Some(CallKind::Wait));
        self.push(
            &Call { site, kind, start_ns, end_ns, thread: Some(1), ..Call::default() },
            end_ns,
        );
    }

    /// A call of MPI, with the other fields of `rest`.
    pub fn mpi(&mut self, name: &str, [start_ns, end_ns]: [u64; 2], rest: Mpi) {
        let site = self.site(Role::Call, name);
        self.push(&Mpi { site, start_ns, end_ns, thread: Some(1), ..rest }, end_ns);
    }

    pub fn region(&mut self, name: &str, [start_ns, end_ns]: [u64; 2]) {
        let site = self.site(Role::Region, name);
        self.push(&Region { site, start_ns, end_ns, thread: Some(1) }, end_ns);
    }

    pub fn save(mut self, folder: &Path) -> PathBuf {
        self.close_chunk();
        let pid = 4000 + self.rank.unwrap_or(0);
        let properties = DeviceProperties {
            name: Some("Test GPU".into()),
            uuid: self.gpu_uuid,
            ..Default::default()
        };
        let process = Process {
            pid,
            rank: self.rank,
            command: vec!["./solver".into()],
            ..Default::default()
        };
        let mut definitions = vec![
            Definition::Process(process),
            Definition::ClockPair(ClockPair { trace_ns: 0, unix_ns: (1 << 60) + self.delay_ns }),
            Definition::Runtime(Runtime {
                name: "CUDA".into(),
                reports_transfers: true,
                ..Default::default()
            }),
            Definition::Device(Device { id: DeviceId(0), properties }),
        ];
        definitions.extend(self.sites.into_iter().map(Definition::Site).chain(self.definitions));
        let mut head = Blocks::default();
        head.definitions(&definitions);
        let status =
            Status { time_ns: self.last_ns, dropped: self.dropped, closed: true, recovered: false };
        self.blocks.status(status);
        std::fs::create_dir_all(folder).unwrap();
        let bytes = [file_header(pid.into()), head.bytes, self.blocks.bytes].concat();
        std::fs::write(folder.join(format!("solver-{pid}.gputrace")), bytes).unwrap();
        folder.to_owned()
    }
}

/// A solver whose kernels take `slowdown` times their usual time, some with awkward names.
pub fn solver(steps: u64, slowdown: u64) -> Trace {
    let long_name =
        format!("void ns::launch<{}int{}>(int)", "ns::Wrapper<".repeat(30), ">".repeat(30));
    let mut trace = Trace::default();
    let mut now_ns = 1_000;
    let mut next = |length_ns: u64| {
        now_ns += length_ns + 500;
        [now_ns - length_ns, now_ns]
    };
    for step in 0..steps {
        trace.copy_to_device("u", next(3_000), 1 << 20);
        trace.kernel("sweep", next((2_000_000 + step % 7 * 10_000) * slowdown));
        trace.kernel("norm", next(900_000 * slowdown));
    }
    for name in AWKWARD_NAMES.into_iter().chain([long_name.as_str()]) {
        trace.kernel(name, next(50_000 * slowdown));
    }
    trace
}
