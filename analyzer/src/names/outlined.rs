//! The marks that compilers put around a function's symbol when they outline a directive from it.

#[derive(Debug, Default, Clone, Copy)]
pub struct Outlined<'a> {
    /// The function's own symbol, still mangled.
    pub symbol: &'a str,
    pub line: Option<u32>,
    pub ordinal: Option<u64>,
    pub enclosed: bool,
    pub reduction_stage: bool,
}

pub fn parse(raw: &str) -> Outlined<'_> {
    // AMD's tools name a kernel by its descriptor.
    let name = [".kd", " [clone .kd]", " (.kd)"].iter().find_map(|end| raw.strip_suffix(end));
    let name = name.unwrap_or(raw);
    [llvm_target, llvm_host, gcc, nvhpc_openmp, nvhpc_openacc, cray, stripped]
        .iter()
        .find_map(|compiler| compiler(name))
        .map_or(Outlined { symbol: name, ..Outlined::default() }, |outlined| Outlined {
            enclosed: true,
            ..outlined
        })
}

/// The number that `text` starts with, and the rest.
pub fn leading_number<T: std::str::FromStr>(text: &str) -> Option<(T, &str)> {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    Some((text[..digits].parse().ok()?, &text[digits..]))
}

/// Splits at the last `marker` that a number follows.
fn at_number<'a>(name: &'a str, marker: &str) -> Option<(&'a str, u32, &'a str)> {
    name.rmatch_indices(marker).find_map(|(at, _)| {
        let (number, rest) = leading_number(&name[at + marker.len()..])?;
        Some((&name[..at], number, rest))
    })
}

/// `__omp_offloading_DEVICE_FILE_SYMBOL_lLINE`, from clang, flang, Intel, AMD and Cray C.
fn llvm_target(name: &str) -> Option<Outlined<'_>> {
    let rest = name.strip_prefix("__omp_offloading_")?.splitn(3, '_').nth(2)?;
    let (symbol, line, _) = at_number(rest, "_l")?;
    Some(Outlined { symbol, line: Some(line), ..Outlined::default() })
}

/// `SYMBOL.omp_outlined[.N]` from clang, `SYMBOL..omp_par[.N]` from flang.
fn llvm_host(name: &str) -> Option<Outlined<'_>> {
    let (symbol, rest) = name.split_once(".omp_outlined").or(name.split_once("..omp_par"))?;
    let ordinal = at_number(rest, ".").map_or(0, |(_, number, _)| number.into());
    Some(Outlined { symbol, ordinal: Some(ordinal), ..Outlined::default() })
}

/// `SYMBOL._omp_fn.N`, with `$` for the dots on NVIDIA, or demangled as `… [clone ._omp_fn.N]`.
fn gcc(name: &str) -> Option<Outlined<'_>> {
    let (symbol, ordinal, _) = at_number(name, "._omp_fn.").or(at_number(name, "$_omp_fn$"))?;
    let symbol = symbol.strip_suffix(" [clone ").unwrap_or(symbol);
    // A contained Fortran procedure or a specialised copy: `step.1`, `step.constprop.0`.
    let symbol = match symbol.contains('(') {
        true => symbol,
        false => symbol.split(['.', '$']).next()?,
    };
    Some(Outlined { symbol, ordinal: Some(ordinal.into()), ..Outlined::default() })
}

/// `nvkernel_SYMBOL_FfileLline_N`
fn nvhpc_openmp(name: &str) -> Option<Outlined<'_>> {
    let rest = name.strip_prefix("nvkernel_").or(name.strip_prefix("__nv_"))?;
    let (symbol, _, rest) = at_number(rest, "_F")?;
    let (line, rest) = leading_number(rest.strip_prefix('L')?)?;
    let reduction_stage = rest.ends_with("__red");
    Some(Outlined { symbol, line: Some(line), reduction_stage, ..Outlined::default() })
}

/// `SYMBOL_LINE_gpu`, and `SYMBOL_LINE_gpu__red` for the end of its reduction.
fn nvhpc_openacc(name: &str) -> Option<Outlined<'_>> {
    let first_stage = name.strip_suffix("__red").or(name.strip_suffix("_red"));
    let (symbol, line) = first_stage.unwrap_or(name).strip_suffix("_gpu")?.rsplit_once('_')?;
    Some(Outlined {
        symbol,
        line: Some(line.parse().ok()?),
        reduction_stage: first_stage.is_some(),
        ..Outlined::default()
    })
}

/// With or without a list of parameters.
pub fn is_nvhpc_openacc(name: &str) -> bool {
    name.split('(').next().and_then(nvhpc_openacc).is_some()
}

/// `SYMBOL$ck_LLINE_N`, from Cray Fortran.
fn cray(name: &str) -> Option<Outlined<'_>> {
    let (symbol, line, _) = at_number(name, "$ck_L")?;
    Some(Outlined { symbol, line: Some(line), ..Outlined::default() })
}

/// `BINARY+0xOFFSET`, the collector's name for a function without a symbol.
fn stripped(name: &str) -> Option<Outlined<'_>> {
    let offset = u64::from_str_radix(name.rsplit_once("+0x")?.1, 16).ok()?;
    Some(Outlined { ordinal: Some(offset), ..Outlined::default() })
}
