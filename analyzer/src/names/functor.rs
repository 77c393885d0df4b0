//! Finds the template argument that says what a generic kernel computes.

use super::nesting::{split, template};

/// Wrappers nested deeper than this are taken for the functor.
const DEEPEST: usize = 8;

/// The first argument that names code, and within that the same again.
pub fn within(name: &str) -> Option<&str> {
    std::iter::successors(first_code(name), |outer| first_code(outer)).take(DEEPEST).last()
}

fn first_code(name: &str) -> Option<&str> {
    let segments = split(name, "::");
    let (_, arguments) = segments.iter().rev().find_map(|it| template(without_number(it)))?;
    arguments.into_iter().find(|argument| !is_data(argument))
}

/// A lambda's number follows the arguments of the function around it.
fn without_number(name: &str) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix('#').unwrap_or(name)
}

/// A value, or a type that only holds numbers.
fn is_data(argument: &str) -> bool {
    const TYPES: &str = "bool char short int long float double unsigned signed uint uchar void \
                         true false size half bfloat nv_bfloat hip_bfloat complex array bf fp";
    let path = argument.trim_start_matches("const ").split('<').next().unwrap_or_default();
    let own = path.rsplit("::").next().unwrap_or_default().trim_start_matches('_');
    let stem = own.split(|c: char| !c.is_alphabetic() && c != '_').next().unwrap_or_default();
    stem.is_empty()
        || TYPES.split(' ').any(|it| it.eq_ignore_ascii_case(stem.trim_end_matches("_t")))
        || ["std::tuple", "std::pair", "std::integral_constant"].contains(&path)
}
