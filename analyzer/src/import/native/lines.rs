//! Looks up the names and source lines that a trace holds only addresses for.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::num::NonZeroU64;
use std::sync::{LazyLock, Mutex};

use addr2line::Context;
use addr2line::gimli::{DwarfSections, EndianSlice, LittleEndian};
use gpucollect_format::definition::{Code, Definition, Resolved, Site};
use object::{Object, ObjectSection, ObjectSymbol, ReadCache, SymbolKind};

use super::index::Index;

type DebugInfo<'a> = Context<EndianSlice<'a, LittleEndian>>;

/// By the offset of a unit's line program, which is run once: the file and line at each address.
type FirstStatements = HashMap<usize, HashMap<u64, (u64, Option<NonZeroU64>)>>;

/// The ranks of a job share a binary, and parsing its debug information once is enough.
static KNOWN: LazyLock<Mutex<HashMap<Code, Resolved>>> = LazyLock::new(Mutex::default);

/// What the binaries on this machine add to `index`. A missing or rebuilt one adds nothing.
pub fn resolve(index: &Index) -> Vec<Definition> {
    let stored = |site: &Site| index.resolved.get(&site.id.0);
    let open: Vec<_> = (index.sites.values())
        .filter(|site| site.line.or(stored(site).and_then(|stored| stored.line)).is_none())
        .filter_map(|site| Some((site, site.code.as_ref()?)))
        .collect();
    let mut known = KNOWN.lock().unwrap();
    let mut by_module: BTreeMap<_, Vec<&Code>> = BTreeMap::new();
    for (_, code) in open.iter().filter(|(_, code)| !known.contains_key(code)) {
        by_module.entry((&code.module, &code.build_id)).or_default().push(code);
    }
    for codes in by_module.into_values() {
        let found = look_up(&codes).unwrap_or_else(|| vec![Resolved::default(); codes.len()]);
        known.extend(codes.into_iter().cloned().zip(found));
    }
    let news = open.into_iter().filter(|(site, code)| {
        let lacks_name = site.name.is_none() && stored(site).is_none();
        known[code].line.is_some() || (lacks_name && known[code].symbol.is_some())
    });
    news.map(|(site, code)| Definition::Resolved(Resolved { site: site.id, ..known[code].clone() }))
        .collect()
}

/// For addresses of one module.
fn look_up(codes: &[&Code]) -> Option<Vec<Resolved>> {
    let Code { module, build_id, .. } = codes.first()?;
    // A trace from elsewhere can name anything, and opening a pipe would hang.
    std::fs::metadata(module).ok()?.is_file().then_some(())?;
    let data = ReadCache::new(File::open(module).ok()?);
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
    let functions =
        binary.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0);
    let functions: BTreeMap<_, _> = functions.map(|symbol| (symbol.address(), symbol)).collect();

    let mut statements = FirstStatements::new();
    let resolve = |&&Code { address, .. }: &&Code| {
        let before = functions.range(..=address).next_back();
        let function = before.filter(|&(start, symbol)| address - start < symbol.size());
        let is_entry = function.is_some_and(|(&start, _)| start == address);
        let (file, line) = debug
            .as_ref()
            .and_then(|debug| position(debug, address, is_entry, &mut statements))
            .unzip();
        Resolved {
            symbol: function.and_then(|(_, symbol)| symbol.name().ok()).map(Into::into),
            file,
            line,
            ..Resolved::default()
        }
    };
    Some(codes.iter().map(resolve).collect())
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
