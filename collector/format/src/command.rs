//! What may be stored or shown of a command line, which can hold passwords and tokens.

use std::ffi::OsStr;
use std::path::Path;

/// Set to `all`, it keeps command lines whole.
pub const ARGUMENTS_VARIABLE: &str = "GPUCOLLECT_ARGUMENTS";
const HIDDEN: &str = "…";
const LONGEST_NAME: usize = 40;
/// A longer run of digits is more likely a key than a size.
const MOST_DIGITS: usize = 12;
/// After an option with one of these in its name, even a number is hidden.
const SECRET_WORDS: [&str; 8] = ["auth", "cred", "key", "pass", "pin", "pwd", "secret", "token"];

/// A command line that is safe to store and show.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Redacted {
    pub words: Vec<String>,
    /// Equal for equal command lines, hidden parts included. `None` if there is no command line.
    pub id: Option<u64>,
}

/// For the command line of a program that runs here, whose files can be looked for.
pub fn redact_own(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Redacted {
    let words = words.into_iter().map(|word| word.as_ref().to_string_lossy().into_owned());
    redact(&words.collect::<Vec<_>>(), |name| Path::new(name).exists())
}

/// For one that was found in a file. It reads the same on every machine.
pub fn redact_stored(words: &[String]) -> Redacted {
    redact(words, |_| false)
}

fn redact(words: &[String], exists: fn(&str) -> bool) -> Redacted {
    let keeps_all =
        std::env::var_os(ARGUMENTS_VARIABLE).is_some_and(|value| value.eq_ignore_ascii_case("all"));
    let checksum = |words: &[String]| u64::from(crc32fast::hash(words.join("\0").as_bytes()));
    // A file may exist in one run and not in the next, so the id does not depend on that. It has
    // only 16 bits about the hidden parts, too few to confirm a guess of them.
    let id = checksum(&harmless(words, |_| false)) << 16 | checksum(words) & 0xffff;
    Redacted {
        words: if keeps_all { words.to_vec() } else { harmless(words, exists) },
        id: (!words.is_empty()).then_some(id),
    }
}

fn harmless(words: &[String], exists: fn(&str) -> bool) -> Vec<String> {
    let Some((program, arguments)) = words.split_first() else { return Vec::new() };
    // A process that sets its own title has its arguments in the first word.
    let mut title = program.split(' ').filter(|_| !exists(program));
    let mut kept = vec![title.next().unwrap_or(program).to_owned()];
    let mut follows_secret = false;
    for word in title.chain(arguments.iter().map(String::as_str)) {
        let is_value = !word.starts_with("--");
        kept.push(if follows_secret && is_value { HIDDEN.into() } else { argument(word, exists) });
        follows_secret = word.starts_with('-') && !word.contains('=') && names_secret(word);
    }
    kept
}

fn argument(word: &str, exists: fn(&str) -> bool) -> String {
    let is_harmless = |value: &str| is_number(value) || exists(value);
    let is_long_option = |name: &str| name.strip_prefix("--").is_some_and(is_name);
    if is_harmless(word) || is_long_option(word) || ["", "-", "--"].contains(&word) {
        return word.into();
    }
    match word.split_once('=') {
        Some((name, value)) if is_name(name.trim_start_matches('-')) => {
            if is_harmless(value) && !names_secret(name) {
                return word.into();
            } else if is_long_option(name) {
                return format!("{name}={HIDDEN}");
            }
        }
        _ => {}
    }
    // What follows the letter of a short option may be its value, as in `-pSECRET`.
    match word.split_at_checked(2) {
        Some((option, rest)) if option.strip_prefix('-').is_some_and(is_name) => {
            if rest.is_empty() || is_harmless(rest) {
                word.into()
            } else {
                format!("{option}{HIDDEN}")
            }
        }
        _ => HIDDEN.into(),
    }
}

fn is_name(name: &str) -> bool {
    name.len() <= LONGEST_NAME
        && name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

fn names_secret(option: &str) -> bool {
    let option = option.to_ascii_lowercase();
    let is_secret = |word: &str| {
        SECRET_WORDS.iter().any(|secret| word.ends_with(secret) || word == format!("{secret}s"))
            || ["passw", "passp", "credential"].iter().any(|start| word.contains(start))
    };
    option.split(['-', '_', '.']).any(is_secret)
}

/// `12`, `-1.5e3`, `64k`, or a few of them as in `512x512`.
fn is_number(text: &str) -> bool {
    let is_one = |number: &str| {
        let number = number.strip_suffix(['k', 'K', 'm', 'M', 'g', 'G']).unwrap_or(number);
        (1..=MOST_DIGITS).contains(&number.bytes().filter(u8::is_ascii_digit).count())
            && number.parse::<f64>().is_ok()
    };
    text.split(['x', ',']).all(is_one) && text.split(['x', ',']).count() <= 4
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(Into::into).collect()
    }

    fn shown(line: &str) -> String {
        harmless(&words(line), |name| name == "in.dat").join(" ")
    }

    #[test]
    fn names_numbers_and_files_stay() {
        let line =
            "./app -v -n 100 -s512x512 --tol=-1e-6 --passes 3 steps=64k -- in.dat --mesh=in.dat";
        assert_eq!(shown(line), line);
    }

    #[test]
    fn anything_else_is_hidden() {
        for (line, kept) in [
            ("app --token=abc --mode fast", "app --token=… --mode …"),
            ("app -pabc -token=abc KEY=abc YWJj= https://u:abc@h/", "app -p… -t… … … …"),
            (
                "app --pin 1234 --api-key=1234 --password -a 7",
                "app --pin … --api-key=… --password … 7",
            ),
            ("app 4111111111111111 nan -é --a/b", "app … … … …"),
        ] {
            assert_eq!(shown(line), kept);
        }
        assert_eq!(harmless(&["app --token abc".into()], |_| false), ["app", "--token", "…"]);
    }

    #[test]
    fn the_id_sees_what_is_hidden_but_not_which_files_exist() {
        let id = |line, exists| redact(&words(line), exists).id;
        assert_eq!(id("app out.dat", |_| true), id("app out.dat", |_| false));
        assert_ne!(id("app --mode=a", |_| false), id("app --mode=b", |_| false));
    }
}
