//! Macros, as far as `#if` and `#include` need them.

use std::iter::Peekable;
use std::vec::IntoIter;

use rustc_hash::FxHashMap;

/// Bounds the work and the recursion that one condition can ask for.
const MAX_TOKENS: usize = 1000;
const MAX_DEPTH: usize = 64;
const MAX_TOKEN_BYTES: usize = 1024;

#[derive(Debug, Default)]
pub struct Macros(FxHashMap<String, Macro>);

#[derive(Debug)]
struct Macro {
    parameters: Option<Vec<String>>,
    body: String,
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The first identifier or number of `text`, and what follows it.
pub fn split_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(|c| !is_word(c)).unwrap_or(text.len()))
}

fn tokens(mut text: &str) -> Vec<String> {
    const PAIRS: [&str; 9] = ["&&", "||", "==", "!=", "<=", ">=", "<<", ">>", "##"];
    let mut tokens = Vec::new();
    while let Some(first) = text.trim_start().chars().next() {
        text = text.trim_start();
        let length = match split_word(text).0.len() {
            0 if PAIRS.iter().any(|pair| text.starts_with(pair)) => 2,
            0 => first.len_utf8(),
            word => word,
        };
        tokens.push(text[..length].to_owned());
        text = &text[length..];
    }
    tokens
}

type Tokens = Peekable<IntoIter<String>>;

/// The arguments of a call, if `tokens` starts with its opening bracket.
fn arguments(tokens: &mut Tokens) -> Option<Vec<Vec<String>>> {
    tokens.next_if_eq("(")?;
    let mut arguments = vec![Vec::new()];
    let mut depth = 0;
    loop {
        let token = tokens.next()?;
        match (token.as_str(), depth) {
            (")", 0) => return Some(arguments),
            (",", 0) => arguments.push(Vec::new()),
            _ => {
                depth += i32::from(token == "(") - i32::from(token == ")");
                arguments.last_mut()?.push(token);
            }
        }
    }
}

impl Macros {
    /// Carries out a `define` or `undef`, and ignores any other directive.
    pub fn apply(&mut self, directive: &str, operand: &str) {
        let (name, rest) = split_word(operand);
        if directive == "undef" {
            self.0.remove(name);
        } else if directive == "define" {
            let call = rest.strip_prefix('(').and_then(|call| call.split_once(')'));
            let parameters =
                call.map(|(list, _)| list.split(',').map(|it| it.trim().to_owned()).collect());
            let body = call.map_or(rest, |(_, body)| body).trim().to_owned();
            self.0.insert(name.to_owned(), Macro { parameters, body });
        }
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.0.contains_key(name) || name == "__has_include"
    }

    /// The operand of an `#include`, which may be a macro.
    pub fn header_name(&self, operand: &str) -> String {
        self.0.get(operand.trim()).map_or(operand, |it| &it.body).to_owned()
    }

    /// `None` if the condition is not a valid expression.
    pub fn evaluate(&self, condition: &str, has_header: &dyn Fn(&str) -> bool) -> Option<bool> {
        let mut expansion = Expansion { macros: self, has_header, open: Vec::new(), steps: 0 };
        let mut tokens = expansion.expand(tokens(condition))?.into_iter().peekable();
        let value = expression(&mut tokens, 0)?;
        tokens.next().is_none().then_some(value != 0)
    }
}

struct Expansion<'a> {
    macros: &'a Macros,
    has_header: &'a dyn Fn(&str) -> bool,
    /// The macros being expanded, which do not expand again.
    open: Vec<String>,
    steps: usize,
}

impl Expansion<'_> {
    fn expand(&mut self, input: Vec<String>) -> Option<Vec<String>> {
        self.steps += input.len();
        (self.steps < 20 * MAX_TOKENS && self.open.len() < MAX_DEPTH).then_some(())?;
        let mut input = input.into_iter().peekable();
        let mut output = Vec::new();
        let truth = |holds: bool| u8::from(holds).to_string();
        while let Some(token) = input.next() {
            if token == "defined" {
                let name = arguments(&mut input).map(|it| it.concat().concat());
                output.push(truth(self.macros.is_defined(&name.or_else(|| input.next())?)));
            } else if token == "__has_include" {
                output.push(truth((self.has_header)(&arguments(&mut input)?.concat().concat())));
            } else if let Some(body) = self.replacement(&token, &mut input) {
                self.open.push(token);
                output.extend(self.expand(body?)?);
                self.open.pop();
            } else {
                output.push(token);
            }
        }
        (output.len() < MAX_TOKENS).then_some(output)
    }

    /// `None` if `name` is no macro here; `Some(None)` if its arguments do not expand.
    fn replacement(&mut self, name: &String, input: &mut Tokens) -> Option<Option<Vec<String>>> {
        let definition = self.macros.0.get(name).filter(|_| !self.open.contains(name))?;
        let Some(parameters) = &definition.parameters else {
            return Some(Some(tokens(&definition.body)));
        };
        let given = arguments(input)?;
        Some(self.substitute(&tokens(&definition.body), parameters, &given))
    }

    fn substitute(
        &mut self,
        body: &[String],
        parameters: &[String],
        given: &[Vec<String>],
    ) -> Option<Vec<String>> {
        let mut output: Vec<String> = Vec::new();
        for (at, token) in body.iter().enumerate().filter(|(_, token)| *token != "##") {
            let is_glued = at > 0 && body[at - 1] == "##";
            let stays_raw = is_glued || body.get(at + 1).is_some_and(|next| next == "##");
            let mut part = match parameters.iter().position(|parameter| parameter == token) {
                Some(index) if stays_raw => given.get(index)?.clone(),
                Some(index) => self.expand(given.get(index)?.clone())?,
                None => vec![token.clone()],
            };
            if is_glued && !part.is_empty() {
                output.last_mut()?.push_str(&part.remove(0));
            }
            output.extend(part);
            // Pasting a token to itself doubles it with each level of nesting.
            let is_bounded = output.len() < MAX_TOKENS
                && output.last().is_none_or(|last| last.len() < MAX_TOKEN_BYTES);
            is_bounded.then_some(())?;
        }
        Some(output)
    }
}

/// Loosest first.
const OPERATORS: [&[&str]; 11] = [
    &["?"],
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

fn expression(tokens: &mut Tokens, loosest: usize) -> Option<i64> {
    let level = |token: &String| OPERATORS.iter().position(|same| same.contains(&token.as_str()));
    let mut left = operand(tokens)?;
    while let Some(found) = tokens.peek().and_then(level).filter(|&found| found >= loosest) {
        let operator = tokens.next()?;
        if operator == "?" {
            let then = expression(tokens, 0)?;
            tokens.next_if_eq(":")?;
            let otherwise = expression(tokens, 0)?;
            return Some(if left != 0 { then } else { otherwise });
        }
        let right = expression(tokens, found + 1)?;
        left = match operator.as_str() {
            "||" => (left != 0 || right != 0).into(),
            "&&" => (left != 0 && right != 0).into(),
            "|" => left | right,
            "^" => left ^ right,
            "&" => left & right,
            "==" => (left == right).into(),
            "!=" => (left != right).into(),
            "<" => (left < right).into(),
            ">" => (left > right).into(),
            "<=" => (left <= right).into(),
            ">=" => (left >= right).into(),
            "<<" => left.wrapping_shl(right as u32),
            ">>" => left.wrapping_shr(right as u32),
            "+" => left.wrapping_add(right),
            "-" => left.wrapping_sub(right),
            "*" => left.wrapping_mul(right),
            // Valid code divides by zero only where `&&`, `||` or `?` discards the result.
            "/" => left.checked_div(right).unwrap_or(0),
            _ => left.checked_rem(right).unwrap_or(0),
        };
    }
    Some(left)
}

fn operand(tokens: &mut Tokens) -> Option<i64> {
    let token = tokens.next()?;
    Some(match token.as_str() {
        "(" => expression(tokens, 0).filter(|_| tokens.next_if_eq(")").is_some())?,
        "!" => (operand(tokens)? == 0).into(),
        "~" => !operand(tokens)?,
        "-" => operand(tokens)?.wrapping_neg(),
        "+" => operand(tokens)?,
        "true" => 1,
        number if number.starts_with(|c: char| c.is_ascii_digit()) => integer(number)?,
        // An unknown name is 0, and so is a call of one, such as `__has_builtin(x)`.
        name if name.starts_with(is_word) => {
            arguments(tokens);
            0
        }
        _ => return None,
    })
}

fn integer(literal: &str) -> Option<i64> {
    let literal = literal.to_ascii_lowercase();
    let literal = literal.trim_end_matches(['u', 'l']);
    let (digits, radix) = match literal.as_bytes() {
        [b'0', b'x', ..] => (&literal[2..], 16),
        [b'0', b'b', ..] => (&literal[2..], 2),
        [b'0', ..] => (literal, 8),
        _ => (literal, 10),
    };
    u64::from_str_radix(digits, radix).ok().map(|value| value as i64)
}
