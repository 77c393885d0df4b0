//! Takes comments and blank lines out of a source file. Directives stay.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    /// Also C++, CUDA, HIP and OpenCL C.
    C,
    FreeFortran,
    FixedFortran,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CodeLine {
    /// Counted from 1.
    pub number: usize,
    pub text: String,
}

pub fn code_lines(source: &str, language: Language) -> Vec<CodeLine> {
    let source = source.replace("\r\n", "\n");
    let mut c = CScanner::default();
    let mut fortran = FortranScanner::default();
    let mut in_cpp_directive = false;
    let mut lines = Vec::new();
    for (index, line) in source.split(['\n', '\r']).enumerate() {
        let is_continuation_mark = language == Language::FixedFortran && line.find('#') == Some(5);
        in_cpp_directive |= line.trim_start().starts_with('#') && !is_continuation_mark;
        let text = match language {
            Language::C => c.code(line),
            // In Fortran's `#if`, `!` is a negation and `/*` opens a comment.
            _ if in_cpp_directive || c == CScanner::BlockComment => c.code(line),
            _ => fortran.code(line, language == Language::FixedFortran).to_owned(),
        };
        in_cpp_directive &= line.ends_with('\\');
        if !text.trim().is_empty() {
            lines.push(CodeLine { number: index + 1, text });
        }
    }
    lines
}

/// What the next character of a C file is part of.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
enum CScanner {
    #[default]
    Code,
    LineComment,
    BlockComment,
    Quoted(char),
    /// Holds the text that ends it.
    RawString(String),
}

impl CScanner {
    fn code(&mut self, line: &str) -> String {
        let mut code = String::new();
        let mut rest = line;
        while let Some(next) = rest.chars().next() {
            let (length, is_code) = self.step(next, rest, &code);
            code.push_str(if is_code { &rest[..length] } else { " " });
            rest = &rest[length..];
        }
        if matches!(self, Self::LineComment | Self::Quoted(_)) && !line.ends_with('\\') {
            *self = Self::Code;
        }
        code
    }

    /// Passes the start of `rest`, and returns its length and whether it is code.
    fn step(&mut self, next: char, rest: &str, before: &str) -> (usize, bool) {
        let until = |end: &str, state: &mut Self| {
            let found = rest.find(end).inspect(|_| *state = Self::Code);
            found.map_or(rest.len(), |at| at + end.len())
        };
        match self.clone() {
            Self::LineComment => return (rest.len(), false),
            Self::BlockComment => return (until("*/", self), false),
            Self::RawString(end) => return (until(&end, self), true),
            Self::Quoted(_) if next == '\\' => {
                return (rest.chars().take(2).map(char::len_utf8).sum(), true);
            }
            Self::Quoted(quote) if next == quote => *self = Self::Code,
            Self::Quoted(_) => {}
            Self::Code if rest.starts_with("//") || rest.starts_with("/*") => {
                *self = if rest.starts_with("//") { Self::LineComment } else { Self::BlockComment };
                return (2, false);
            }
            Self::Code if next == '"' || next == '\'' => {
                *self = Self::opened_by(next, rest, before)
            }
            Self::Code => {}
        }
        (next.len_utf8(), true)
    }

    fn opened_by(quote: char, rest: &str, before: &str) -> Self {
        // Bounded, or a line of nothing but quotes would take quadratic time.
        const NEARBY: usize = 128;
        let before = &before[before.floor_char_boundary(before.len().saturating_sub(NEARBY))..];
        let rest = &rest[..rest.floor_char_boundary(NEARBY)];
        let word = before.rsplit(|c: char| !c.is_alphanumeric() && c != '_' && c != '\'').next();
        let word = word.unwrap_or_default();
        if quote == '\'' && word.starts_with(|c: char| c.is_ascii_digit()) {
            // 1'000'000
            return Self::Code;
        }
        let is_raw = quote == '"' && ["R", "LR", "uR", "UR", "u8R"].contains(&word);
        match is_raw.then(|| rest[1..].split_once('(')).flatten() {
            Some((delimiter, _)) => Self::RawString(format!("){delimiter}\"")),
            None => Self::Quoted(quote),
        }
    }
}

#[derive(Debug, Default)]
struct FortranScanner {
    /// A string that the last line left open.
    quote: Option<char>,
}

impl FortranScanner {
    fn code<'a>(&mut self, line: &'a str, fixed_form: bool) -> &'a str {
        let indent = line.len() - line.trim_start().len();
        let is_continuation = fixed_form && indent == 5 && !line[indent..].starts_with('0');
        let is_marked = (line[indent..].starts_with('!') && !is_continuation)
            || (fixed_form && line.starts_with(['c', 'C', '*']));
        if indent == line.len() || (is_marked && !is_directive(&line[indent + 1..])) {
            return "";
        }
        if fixed_form && !is_continuation {
            self.quote = None;
        }
        let skipped = if is_marked || is_continuation { 1 } else { 0 };
        for (at, character) in line[indent..].char_indices().skip(skipped) {
            match (self.quote, character) {
                (None, '!') => return &line[..indent + at],
                (None, '"' | '\'') => self.quote = Some(character),
                (Some(quote), _) if quote == character => self.quote = None,
                _ => {}
            }
        }
        if !fixed_form && !line.trim_end().ends_with('&') {
            self.quote = None;
        }
        line
    }
}

/// Whether a compiler reads the text that follows a Fortran comment mark.
fn is_directive(text: &str) -> bool {
    const SENTINELS: [&str; 11] =
        ["$omp", "$omx", "$acc", "$cuf", "@cuf", "@acc", "dir$", "dec$", "gcc$", "pgi$", "ibm*"];
    let has = |sentinel: &&str| text.get(..4).is_some_and(|it| it.eq_ignore_ascii_case(sentinel));
    let is_conditional = text
        .strip_prefix('$')
        .is_some_and(|code| code.starts_with([' ', '\t', '&']) && !code.trim().is_empty());
    SENTINELS.iter().any(has) || is_conditional
}
