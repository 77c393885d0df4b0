//! Looks up the names and source lines that a trace holds only addresses for.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::num::NonZeroU64;
use std::sync::{LazyLock, Mutex, MutexGuard};

use addr2line::Context;
use addr2line::gimli::{DwarfSections, EndianSlice, LittleEndian};
use gpucollect_format::definition::{
    Callers, Code, Definition, Frame, Launched, Resolved, Site, Stack,
};
use object::{Object, ObjectSection, ObjectSymbol, ReadCache, ReadRef, Symbol, SymbolKind};

use super::index::Index;
use super::{call_tree, callers};
use crate::trace::Owner;

type DebugInfo<'a> = Context<EndianSlice<'a, LittleEndian>>;

/// By the offset of a unit's line program, which is run once: the file and line at each address.
type FirstStatements = HashMap<usize, HashMap<u64, (u64, Option<NonZeroU64>)>>;

/// What is at an address.
#[derive(Clone, Default)]
struct Place {
    resolved: Resolved,
    /// Innermost first: the functions that were inlined there, and the one that holds them.
    frames: Vec<Frame>,
}

/// The ranks of a job share a binary, and parsing its debug information once is enough.
static KNOWN: LazyLock<Mutex<HashMap<Code, Place>>> = LazyLock::new(Mutex::default);

/// What the binaries on this machine add to `index`. A missing or rebuilt one adds nothing.
pub fn resolve(index: &Index) -> Vec<Definition> {
    let stored = |site: &Site| index.resolved.get(&site.id.0);
    let sites: Vec<_> = (index.sites.values())
        .filter(|site| site.line.or(stored(site).and_then(|stored| stored.line)).is_none())
        .filter_map(|site| Some((site, site.code.as_ref()?)))
        .collect();
    let stacks = || index.stacks.values().filter(|it| !index.callers.contains_key(&it.kernel));
    let codes = sites.iter().map(|&(_, code)| code.clone()).chain(stacks().flat_map(Stack::codes));

    let known = known_with(codes);

    let lines = sites.into_iter().filter_map(|(site, code)| {
        let found = &known[code].resolved;
        let lacks_name = site.name.is_none() && stored(site).is_none();
        (found.line.is_some() || (lacks_name && found.symbol.is_some()))
            .then(|| Definition::Resolved(Resolved { site: site.id, ..found.clone() }))
    });
    let callers = stacks().filter_map(|stack| {
        // Past a call that has no name, a function would be taken for the launching one.
        let places = stack.codes().map(|code| &known[&code].frames);
        let mut frames = Vec::from_iter(places.take_while(|it| !it.is_empty()).flatten().cloned());
        // Clang gives a directive's call no line, so that it seems to be part of the code before it.
        if let (Launched::Site(site), Some(call)) = (stack.kernel, frames.first_mut())
            && let Some(name) = index.sites.get(&site.0).and_then(|site| site.name.as_ref())
            && name.starts_with("__omp_offloading_")
        {
            call.line = None;
        }
        let frames = match stack.kernel {
            Launched::Events(_) => frames
                .into_iter()
                .filter(|it| {
                    call_tree::owner("", &it.function, it.file.as_deref()) == Owner::Program
                })
                .collect(),
            _ => callers::of_the_program(frames.iter()),
        };
        (!frames.is_empty())
            .then_some(Definition::Callers(Callers { kernel: stack.kernel, frames }))
    });
    lines.chain(callers).collect()
}

/// For each: innermost first, the functions that were inlined there and the one that holds them.
pub fn frames_at(codes: Vec<Code>) -> Vec<Vec<Frame>> {
    let known = known_with(codes.iter().cloned());
    codes.iter().map(|code| known[code].frames.clone()).collect()
}

pub fn build_id(module: &str) -> Option<Vec<u8>> {
    let data = ReadCache::new(open(module)?);
    Some(object::File::parse(&data).ok()?.build_id().ok()??.into())
}

/// A trace from elsewhere can name anything, and opening a pipe would hang.
fn open(module: &str) -> Option<File> {
    std::fs::metadata(module).ok()?.is_file().then(|| File::open(module).ok())?
}

fn known_with(codes: impl Iterator<Item = Code>) -> MutexGuard<'static, HashMap<Code, Place>> {
    let mut known = KNOWN.lock().unwrap();
    let mut by_module: BTreeMap<_, HashSet<Code>> = BTreeMap::new();
    for code in codes.filter(|code| !known.contains_key(code)) {
        by_module.entry((code.module.clone(), code.build_id.clone())).or_default().insert(code);
    }
    for codes in by_module.into_values().map(Vec::from_iter) {
        let found = look_up(&codes).unwrap_or_else(|| vec![Place::default(); codes.len()]);
        known.extend(codes.into_iter().zip(found));
    }
    known
}

/// For addresses of one module.
fn look_up(codes: &[Code]) -> Option<Vec<Place>> {
    let Code { module, build_id, .. } = codes.first()?;
    let data = ReadCache::new(open(module)?);
    let binary = object::File::parse(&data).ok()?;
    (binary.build_id().ok()? == build_id.as_deref()).then_some(())?;

    let section = |name| {
        binary
            .section_by_name(name)
            .map_or(Ok(Cow::default()), |section| section.uncompressed_data())
    };
    let sections = DwarfSections::load(|id| section(id.name())).unwrap_or_default();
    let debug =
        Context::from_dwarf(sections.borrow(|bytes| EndianSlice::new(bytes, LittleEndian))).ok();
    let functions = functions_before(&binary, codes.iter().map(|code| code.address));

    let mut statements = FirstStatements::new();
    let resolve = |&Code { address, .. }: &Code| {
        let before = functions.range(..=address).next_back();
        let function = before.filter(|&(start, symbol)| address - start < symbol.size());
        let is_entry = function.is_some_and(|(&start, _)| start == address);
        let (file, line) = debug
            .as_ref()
            .and_then(|debug| position(debug, address, is_entry, &mut statements))
            .unzip();
        let symbol = function.and_then(|(_, symbol)| symbol.name().ok());
        let mut frames = debug.as_ref().map(|debug| frames(debug, address)).unwrap_or_default();
        // Debug information may lack the scope of a function that has no external name.
        match (frames.last_mut(), symbol) {
            (Some(outermost), Some(symbol)) => symbol.clone_into(&mut outermost.function),
            (None, Some(symbol)) => {
                frames.push(Frame { function: symbol.into(), ..<_>::default() })
            }
            (_, None) => {}
        }
        let symbol = symbol.map(Into::into);
        Place { resolved: Resolved { symbol, file, line, ..Resolved::default() }, frames }
    };
    Some(codes.iter().map(resolve).collect())
}

/// By their starts: the last function before each address. Sorting all would take far longer.
fn functions_before<'data, 'file, R: ReadRef<'data>>(
    binary: &'file object::File<'data, R>,
    addresses: impl Iterator<Item = u64>,
) -> BTreeMap<u64, Symbol<'data, 'file, R>> {
    let mut addresses = Vec::from_iter(addresses);
    addresses.sort_unstable();
    let mut nearest = Vec::from_iter(addresses.iter().map(|_| None));
    let symbols = binary.dynamic_symbols().chain(binary.symbols());
    for symbol in symbols.filter(|it| it.size() > 0 && it.kind() == SymbolKind::Text) {
        let start = symbol.address();
        if let Some(best) = nearest.get_mut(addresses.partition_point(|&address| address < start))
            && best.as_ref().is_none_or(|&(known, _)| known <= start)
        {
            *best = Some((start, symbol));
        }
    }
    nearest.into_iter().flatten().collect()
}

fn frames(debug: &DebugInfo, address: u64) -> Vec<Frame> {
    let Ok(mut inlined) = debug.find_frames(address).skip_all_loads() else { return Vec::new() };
    let frame = |found: addr2line::Frame<_>| Frame {
        function: found
            .function
            .and_then(|it| Some(it.raw_name().ok()?.into()))
            .unwrap_or_default(),
        file: found.location.as_ref().and_then(|it| it.file).map(Into::into),
        line: found.location.and_then(|it| it.line),
    };
    std::iter::from_fn(|| inlined.next().ok()?).map(frame).collect()
}

fn position(
    debug: &DebugInfo,
    address: u64,
    is_entry: bool,
    statements: &mut FirstStatements,
) -> Option<(String, u32)> {
    is_entry.then(|| first_statement(debug, address, statements)).flatten().or_else(|| {
        let location = debug.find_location(address).ok()??;
        Some((location.file?.into(), location.line?))
    })
}

/// Optimised code has several lines at a function's entry. The first is the directive's; the
/// last, which is the usual answer, may be the loop's or an inlined header's.
fn first_statement(
    debug: &DebugInfo,
    address: u64,
    statements: &mut FirstStatements,
) -> Option<(String, u32)> {
    let unit = debug.find_dwarf_and_unit(address).skip_all_loads()?;
    let program = unit.line_program.as_ref()?;
    let header = program.header();
    let by_address = statements.entry(header.offset().0).or_insert_with(|| {
        let (mut rows, mut first) = (program.clone().rows(), HashMap::new());
        while let Ok(Some((_, row))) = rows.next_row() {
            if row.is_stmt() && !row.end_sequence() {
                first.entry(row.address()).or_insert((row.file_index(), row.line()));
            }
        }
        first
    });
    let &(file, line) = by_address.get(&address)?;
    let file = header.file(file)?;
    let parts = file.directory(header).into_iter().chain([file.path_name()]);
    let parts =
        unit.comp_dir.into_iter().chain(parts.filter_map(|part| unit.attr_string(part).ok()));
    let path: std::path::PathBuf = parts.map(|part| part.to_string_lossy().into_owned()).collect();
    Some((path.to_string_lossy().into_owned(), line?.get().try_into().ok()?))
}
