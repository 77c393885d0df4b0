//! The names and element types of a kernel's buffers, from DWARF.
//!
//! LLVM tells a buffer's name and line, which lead to its declaration. GCC tells only its place in
//! a block of arguments, which the debug information of the outlined function describes.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::sync::{LazyLock, Mutex};

use addr2line::gimli::{self, AttributeValue, DwarfSections, EndianSlice, LittleEndian, Operation};
use gpucollect_digest::chunk::Float;
use gpucollect_digest::log::Buffer;
use gpucollect_format::definition::Code;
use object::{Object, ObjectSection, ReadCache};

use super::layout::{Layout, Number};

type Reader<'a> = EndianSlice<'a, LittleEndian>;
type Unit<'a> = gimli::UnitRef<'a, Reader<'a>>;
type Entry<'a> = gimli::DebuggingInformationEntry<Reader<'a>>;

/// The line of a variable or member, and what it holds or points to.
type Declaration = (Option<u64>, Option<Layout>);

const MOST_FIELDS: usize = 4096;
const DEEPEST_TYPE: u32 = 32;
/// In Fortran, the variable's own item follows its data and at most a descriptor and a pointer.
const MOST_ITEMS_BETWEEN: u64 = 3;

#[derive(Default)]
struct Module {
    /// By name.
    declared: HashMap<String, Vec<Declaration>>,
    /// By an outlined function's address and an item's place in its block.
    items: BTreeMap<(u64, u64), Item>,
}

struct Item {
    name: String,
    layout: Option<Layout>,
    follows_its_data: bool,
}

/// `code` is the kernel's own, or else in the module that launches it.
pub fn describe(code: &Code, buffer: &Buffer) -> Option<(String, Option<Layout>)> {
    type Modules = HashMap<(String, Option<Vec<u8>>), Module>;
    static MODULES: LazyLock<Mutex<Modules>> = LazyLock::new(Mutex::default);
    // A runtime that tells the type has compiled the kernel itself.
    buffer.float.is_none().then_some(())?;
    let mut modules = MODULES.lock().unwrap();
    let module = modules.entry((code.module.clone(), code.build_id.clone()));
    let module = module.or_insert_with(|| Module::read(&code.module).unwrap_or_default());
    let Some(name) = &buffer.name else {
        let place = u64::from(buffer.argument?);
        let (&(_, at), item) = module
            .items
            .range((code.address, place)..=(code.address, place + MOST_ITEMS_BETWEEN))
            .next()?;
        return (at == place || item.follows_its_data)
            .then(|| (item.name.clone(), item.layout.clone()));
    };
    let is_part = |letter: char| letter.is_alphanumeric() || letter == '_';
    let all = module.declared.get(name.rsplit(|letter| !is_part(letter)).next()?)?;
    let on_line = |line: &Option<u64>| *line == buffer.line.map(u64::from);
    let has_line = all.iter().any(|(line, _)| on_line(line));
    let mut layouts =
        all.iter().filter(|(line, _)| !has_line || on_line(line)).map(|(_, layout)| layout);
    let first = layouts.next()?;
    Some((name.clone(), first.clone().filter(|_| layouts.all(|other| other == first))))
}

impl Module {
    fn read(path: &str) -> Option<Self> {
        let data = ReadCache::new(File::open(path).ok()?);
        let binary = object::File::parse(&data).ok()?;
        let section = |name| {
            binary.section_by_name(name).map_or(Ok(Cow::default()), |it| it.uncompressed_data())
        };
        let sections = DwarfSections::load(|id| section(id.name())).ok()?;
        let dwarf = sections.borrow(|bytes| EndianSlice::new(bytes, LittleEndian));
        let (mut module, mut headers) = (Self::default(), dwarf.units());
        while let Some(header) = headers.next().ok()? {
            if let Ok(unit) = dwarf.unit(header) {
                module.add_unit(unit.unit_ref(&dwarf));
            }
        }
        Some(module)
    }

    fn add_unit(&mut self, unit: Unit) -> Option<()> {
        let (mut entries, mut outlined, mut layouts) = (unit.entries(), None, HashMap::new());
        while let Some(entry) = entries.next_dfs().ok()? {
            outlined = outlined.filter(|&(_, depth)| entry.depth() > depth);
            let name = name(unit, entry);
            match entry.tag() {
                gimli::DW_TAG_subprogram
                    if name.as_ref().is_some_and(|it| it.contains("._omp_fn.")) =>
                {
                    let start = unit.die_ranges(entry).ok()?.next().ok()?;
                    outlined = start.map(|range| (range.begin, entry.depth()));
                }
                gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter | gimli::DW_TAG_member => {
                    let Some(kind) = type_of(unit, entry) else { continue };
                    let Some(name) = name else {
                        outlined
                            .inspect(|&(function, _)| _ = self.add_block(unit, function, &kind));
                        continue;
                    };
                    let layout = layouts
                        .entry(kind.offset())
                        .or_insert_with(|| elements(unit, &kind))
                        .clone();
                    if let Some((function, _)) = outlined
                        && let Some(place) = place_in_block(unit, entry)
                    {
                        let item = Item {
                            name: name.clone(),
                            layout: layout.clone(),
                            follows_its_data: is_fortran(unit),
                        };
                        self.items.entry((function, place)).or_insert(item);
                    }
                    let declaration = (number(entry, gimli::DW_AT_decl_line), layout);
                    let all = self.declared.entry(name).or_default();
                    if !all.contains(&declaration) {
                        all.push(declaration);
                    }
                }
                _ => {}
            }
        }
        Some(())
    }

    /// The block is a structure, some of whose members have the names of variables.
    fn add_block<'a>(&mut self, unit: Unit<'a>, function: u64, kind: &Entry<'a>) -> Option<()> {
        for member in children(unit, &pointee(unit, kind)?)? {
            let (Some(name), Some(offset)) =
                (name(unit, &member), number(&member, gimli::DW_AT_data_member_location))
            else {
                continue;
            };
            let layout =
                pointee(unit, &type_of(unit, &member)?).and_then(|kind| elements(unit, &kind));
            self.items.insert(
                (function, offset / 8),
                Item { name, layout, follows_its_data: is_fortran(unit) },
            );
        }
        Some(())
    }
}

/// For a variable that is found by following one of the block's words.
fn place_in_block<'a>(unit: Unit<'a>, variable: &Entry<'a>) -> Option<u64> {
    let location = variable.attr_value(gimli::DW_AT_location)?;
    let listed = || Some(unit.attr_locations(location).ok()??.next().ok()??.data);
    let operations = location.exprloc_value().or_else(listed)?.operations(unit.encoding());
    let operations: Vec<_> = operations.collect::<Result<_, _>>().ok()?;
    let within = match &operations[..] {
        [Operation::FrameOffset { .. }, Operation::Deref { .. }, within @ ..] => within,
        [
            Operation::RegisterOffset { offset: 0, .. } | Operation::EntryValue { .. },
            within @ ..,
        ] => within,
        _ => return None,
    };
    match within {
        [Operation::PlusConstant { value }, Operation::Deref { .. }, ..] => Some(value / 8),
        [Operation::Deref { .. }, ..] => Some(0),
        _ => None,
    }
}

fn name<'a>(unit: Unit<'a>, entry: &Entry<'a>) -> Option<String> {
    Some(
        unit.attr_string(entry.attr_value(gimli::DW_AT_name)?).ok()?.to_string_lossy().into_owned(),
    )
}

fn number(entry: &Entry, attribute: gimli::DwAt) -> Option<u64> {
    entry.attr(attribute)?.udata_value()
}

fn children<'a>(unit: Unit<'a>, parent: &Entry<'a>) -> Option<Vec<Entry<'a>>> {
    let mut tree = unit.entries_tree(Some(parent.offset())).ok()?;
    let (mut nodes, mut all) = (tree.root().ok()?.children(), Vec::new());
    while let Some(node) = nodes.next().ok()? {
        all.push(node.entry().clone());
    }
    Some(all)
}

/// Without its aliases and qualifiers.
fn type_of<'a>(unit: Unit<'a>, entry: &Entry<'a>) -> Option<Entry<'a>> {
    let next = |entry: &Entry<'a>| match entry.attr_value(gimli::DW_AT_type)? {
        AttributeValue::UnitRef(offset) => unit.entry(offset).ok(),
        _ => None,
    };
    let aliases = [
        gimli::DW_TAG_typedef,
        gimli::DW_TAG_const_type,
        gimli::DW_TAG_volatile_type,
        gimli::DW_TAG_restrict_type,
        gimli::DW_TAG_atomic_type,
    ];
    let mut chain = std::iter::successors(next(entry), next).take(DEEPEST_TYPE as usize);
    chain.find(|kind| !aliases.contains(&kind.tag()))
}

fn pointee<'a>(unit: Unit<'a>, kind: &Entry<'a>) -> Option<Entry<'a>> {
    matches!(kind.tag(), gimli::DW_TAG_pointer_type | gimli::DW_TAG_reference_type)
        .then(|| type_of(unit, kind))?
}

/// Of the data that a variable of this type maps. Bytes may stand for anything.
fn elements<'a>(unit: Unit<'a>, kind: &Entry<'a>) -> Option<Layout> {
    let mut kind = kind.clone();
    let pointers = [gimli::DW_TAG_pointer_type].repeat(if is_fortran(unit) { 3 } else { 1 });
    for tag in [gimli::DW_TAG_reference_type].into_iter().chain(pointers) {
        if kind.tag() == tag {
            kind = type_of(unit, &kind)?;
        }
    }
    for _ in 0..DEEPEST_TYPE {
        if kind.tag() == gimli::DW_TAG_array_type {
            kind = type_of(unit, &kind)?;
        }
    }
    layout(unit, &kind, 0).filter(|layout| layout.bytes > 1)
}

fn layout<'a>(unit: Unit<'a>, kind: &Entry<'a>, depth: u32) -> Option<Layout> {
    (depth < DEEPEST_TYPE).then_some(())?;
    let bytes = number(kind, gimli::DW_AT_byte_size).map(|bytes| bytes as usize);
    let inner = |entry: &Entry<'a>| layout(unit, &type_of(unit, entry)?, depth + 1);
    let repeated = |element: Layout, count: usize| {
        (count.checked_mul(element.fields.len().max(1))? <= MOST_FIELDS).then_some(())?;
        let fields = element.numbers(0, element.bytes.max(1).checked_mul(count)?).collect();
        Some(Layout { bytes: element.bytes * count, fields })
    };
    let float = |bytes| match bytes {
        4 => Some(Layout::plain(Number::Float(Float::Single))),
        8 => Some(Layout::plain(Number::Float(Float::Double))),
        _ => None,
    };
    let layout = match (kind.tag(), kind.attr_value(gimli::DW_AT_encoding)) {
        (_, Some(AttributeValue::Encoding(gimli::DW_ATE_float))) => float(bytes?)?,
        (_, Some(AttributeValue::Encoding(gimli::DW_ATE_complex_float))) => {
            repeated(float(bytes? / 2)?, 2)?
        }
        (gimli::DW_TAG_base_type | gimli::DW_TAG_enumeration_type, _) => {
            Layout::plain(Number::Integer(bytes.filter(|&bytes| bytes <= 8)?))
        }
        (gimli::DW_TAG_pointer_type | gimli::DW_TAG_reference_type, _) => {
            Layout { bytes: 8, fields: Vec::new() }
        }
        (gimli::DW_TAG_array_type, _) => {
            let by_bounds = |range: &Entry| {
                let first = range
                    .attr(gimli::DW_AT_lower_bound)
                    .map_or(Some(is_fortran(unit).into()), |it| it.udata_value())?;
                number(range, gimli::DW_AT_upper_bound)?.checked_add(1)?.checked_sub(first)
            };
            let length =
                |range: &Entry| number(range, gimli::DW_AT_count).or_else(|| by_bounds(range));
            let count = children(unit, kind)?
                .iter()
                .try_fold(1u64, |count, range| count.checked_mul(length(range)?))?;
            repeated(inner(kind)?, count as usize)?
        }
        (gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type, _) => {
            let mut fields = Vec::new();
            for member in children(unit, kind)? {
                if let Some(offset) = number(&member, gimli::DW_AT_data_member_location) {
                    fields.extend(
                        inner(&member)?
                            .fields
                            .iter()
                            .map(|&(at, number)| (offset as usize + at, number)),
                    );
                }
            }
            Layout { bytes: bytes?, fields }
        }
        _ => return None,
    };
    Some(layout).filter(|layout| layout.bytes > 0 && layout.fields.len() <= MOST_FIELDS)
}

fn is_fortran(unit: Unit) -> bool {
    let language = unit
        .entries()
        .next_dfs()
        .ok()
        .flatten()
        .and_then(|it| it.attr_value(gimli::DW_AT_language));
    matches!(language, Some(AttributeValue::Language(it)) if it.default_lower_bound() == Some(1))
}
