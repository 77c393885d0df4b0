//! Keeps different names different when a column of them is shortened.

use std::collections::{BTreeMap, BTreeSet};

use unicode_width::UnicodeWidthChar;

use crate::names::shorten;

/// Each name in at most `width` columns. Those that would look alike show where they differ.
pub fn told_apart(names: &[impl AsRef<str>], width: usize) -> Vec<String> {
    let shortened: Vec<_> = names.iter().map(|name| shorten(name.as_ref(), width)).collect();
    let mut alike: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (name, short) in names.iter().zip(&shortened) {
        alike.entry(short).or_default().insert(name.as_ref());
    }
    let label = |(name, short): (&str, &String)| {
        // In sorted order, a name shares the most with one of its neighbours.
        let group = &alike[short.as_str()];
        let neighbours = [group.range(..name).next_back(), group.range(name..).nth(1)];
        let shared = neighbours.into_iter().flatten().map(|other| shared_bytes(name, other)).max();
        match shared.filter(|&shared| short != name && shared < name.len()) {
            None => short.clone(),
            Some(shared) => {
                let head = first_columns(short, width / 2).split('…').next().unwrap_or_default();
                let room = width.saturating_sub(width / 2 + 2);
                let difference = &name[word_start(name, shared, room / 2)..];
                let shown = first_columns(difference, room);
                format!("{head}…{shown}{}", if shown == difference { "" } else { "…" })
            }
        }
    };
    let mut labels = Vec::from_iter(names.iter().map(AsRef::as_ref).zip(&shortened).map(label));
    number_lookalikes(names, &mut labels, width);
    labels
}

/// Names can differ in more places than a label has room for. Those end in `#1`, `#2`….
fn number_lookalikes(names: &[impl AsRef<str>], labels: &mut [String], width: usize) {
    let mut alike = BTreeMap::<String, BTreeSet<&str>>::new();
    for (name, label) in names.iter().zip(&*labels) {
        alike.entry(label.clone()).or_default().insert(name.as_ref());
    }
    // One count for all, since making room for a number can make two more labels alike.
    let confused = alike.values().filter(|names| names.len() > 1).flatten();
    let numbers = BTreeMap::from_iter(confused.copied().zip(1..));
    for (name, label) in names.iter().zip(labels).filter(|(name, label)| name.as_ref() != *label) {
        if let Some(number) = numbers.get(name.as_ref()) {
            let ending = format!("… #{number}");
            let room = width.saturating_sub(ending.chars().count());
            *label = format!("{}{ending}", first_columns(label, room).trim_end_matches('…'));
        }
    }
}

fn shared_bytes(name: &str, other: &str) -> usize {
    let shared = name.chars().zip(other.chars()).take_while(|(ours, theirs)| ours == theirs);
    shared.map(|(character, _)| character.len_utf8()).sum()
}

/// Backs up from `at` to the start of its word, by at most `most` characters.
fn word_start(name: &str, at: usize, most: usize) -> usize {
    let letters = name[..at].bytes().rev().take(most).take_while(u8::is_ascii_alphanumeric);
    at - letters.count()
}

pub fn first_columns(text: &str, columns: usize) -> &str {
    let mut used = 0;
    let overflow = text.char_indices().find(|(_, character)| {
        used += character.width().unwrap_or(0);
        used > columns
    });
    &text[..overflow.map_or(text.len(), |(at, _)| at)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_differ_only_in_the_middle_show_that_part() {
        let gemm =
            |tile| format!("sm80_xmma_gemm_f32f32_tn_n_tilesize{tile}_stage3_execute_kernel");
        let names = [gemm("128x64"), gemm("64x64"), gemm("64x64"), "scale".into()];
        let expected = [
            "sm80_xmma_gemm_f32…tilesize128x64_s…",
            "sm80_xmma_gemm_f32…tilesize64x64_st…",
            "sm80_xmma_gemm_f32…tilesize64x64_st…",
            "scale",
        ];
        assert_eq!(told_apart(&names, 36), expected);
    }

    #[test]
    fn names_that_differ_in_two_distant_places_still_get_different_labels() {
        let padding = "with_a_very_long_part_that_all_of_them_share";
        let name = |(a, b)| format!("gemm_{padding}_{a}_{padding}_{b}_{padding}");
        let names = [("f16", "tn"), ("f16", "nn"), ("f32", "tn"), ("f32", "nn")].map(name);
        for width in [12, 24, 48] {
            let labels = told_apart(&names, width);
            assert_eq!(BTreeSet::from_iter(&labels).len(), 4, "{labels:?}");
            assert!(labels.iter().all(|label| label.chars().count() <= width), "{labels:?}");
        }
    }
}
