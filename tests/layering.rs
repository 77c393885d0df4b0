//! Holds the modules to the one-way flow of docs/architecture.md.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// A module may use those in the rows below its own.
const LAYERS: [&[&str]; 14] = [
    &["cli"],
    &["view"],
    &["tuning"],
    &["verification"],
    &["analysis", "doctor", "export", "render"],
    &["summary"],
    &["run"],
    &["recovery", "sampling"],
    &["hardware", "import"],
    &["table"],
    &["input"],
    &["names", "launch", "stats"],
    &["trace"],
    &["escape", "units"],
];

type Module = Vec<String>;

/// Each module's code, without comments and tests.
fn read_modules(path: &Path, parent: &[String], found: &mut BTreeMap<Module, String>) {
    for entry in path.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let name = entry.file_stem().unwrap().to_str().unwrap();
        let mut module = parent.to_vec();
        module.extend((name != "mod").then(|| name.to_owned()));
        if name == "tests" {
            continue;
        } else if entry.is_dir() {
            read_modules(&entry, &module, found);
        } else if entry.extension().is_some_and(|extension| extension == "rs") {
            let text = std::fs::read_to_string(&entry).unwrap();
            let lines = text.lines().take_while(|line| *line != "mod tests {");
            let code = lines.map(str::trim).filter(|line| !line.starts_with("//"));
            found.insert(module, code.collect::<Vec<_>>().join(" "));
        }
    }
}

/// The paths that `text` starts with: two for `a::{b, c::d}`.
fn paths(text: &mut &str) -> Vec<Module> {
    *text = text.trim_start();
    let mut found = Vec::new();
    if text.starts_with('{') {
        while let Some(rest) = text.strip_prefix(['{', ',']) {
            *text = rest;
            found.extend(paths(text));
            *text = text.trim_start_matches(|c| c != ',' && c != '}');
        }
        *text = &text[1..];
        return found;
    }
    let name;
    (name, *text) = text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap());
    let Some(rest) = text.strip_prefix("::") else { return vec![vec![name.into()]] };
    *text = rest;
    paths(text).into_iter().map(|tail| [vec![name.into()], tail].concat()).collect()
}

/// Which module uses which of its siblings, itself or through its children.
fn uses(sources: &str) -> BTreeSet<(Module, Module)> {
    let mut modules = BTreeMap::new();
    read_modules(&harness::repository().join(sources), &[], &mut modules);
    let mut uses = BTreeSet::new();
    for (user, code) in &modules {
        let starts = code.match_indices("crate::").chain(code.match_indices("super::"));
        let starts = starts.map(|(at, _)| at).filter(|&at| !code[..at].ends_with("::"));
        for path in starts.flat_map(|at| paths(&mut &code[at..])) {
            let mut used = user.clone();
            for name in path {
                match name.as_str() {
                    "crate" => used.clear(),
                    "super" => drop(used.pop()),
                    _ => used.push(name),
                }
            }
            let fork = user.iter().zip(&used).position(|(ours, theirs)| ours != theirs);
            let siblings = fork.map(|at| (user[..=at].to_vec(), used[..=at].to_vec()));
            uses.extend(siblings.filter(|(_, used)| modules.contains_key(used)));
        }
    }
    uses
}

fn spelled(uses: impl IntoIterator<Item = (Module, Module)>) -> Vec<String> {
    let spell = |(user, used): (Module, Module)| [user.join("::"), used.join("::")].join(" uses ");
    uses.into_iter().map(spell).collect()
}

#[test]
fn data_flows_one_way() {
    let depth = |module: &Module| {
        let depth = LAYERS.iter().position(|layer| layer.contains(&module[0].as_str()));
        depth.unwrap_or_else(|| panic!("give {module:?} a place in LAYERS"))
    };
    let mut uses = uses("analyzer/src");
    assert!(uses.contains(&(vec!["view".into()], vec!["render".into()])), "the search is blind");
    uses.retain(|(user, used)| user.len() == 1 && depth(user) >= depth(used));
    assert_eq!(spelled(uses), [""; 0]);
}

/// What remains once nothing has a loose end: the cycles, and what leads from one to another.
fn circular(mut uses: BTreeSet<(Module, Module)>) -> Vec<String> {
    loop {
        let (users, used): (BTreeSet<_>, BTreeSet<_>) = uses.iter().cloned().unzip();
        if users == used {
            return spelled(uses);
        }
        uses.retain(|pair| used.contains(&pair.0) && users.contains(&pair.1));
    }
}

#[test]
fn no_modules_depend_on_each_other_in_a_circle() {
    for sources in ["analyzer/src", "collector/src", "collector/digest/src", "collector/format/src"]
    {
        assert_eq!(circular(uses(sources)), [""; 0], "in {sources}");
    }
}

#[test]
fn views_read_result_values_and_never_a_summary() {
    let mut views = BTreeMap::new();
    read_modules(&harness::repository().join("analyzer/src/view"), &[], &mut views);
    for (view, code) in views {
        // Every second piece is a string.
        let code: String = code.replace("\\\"", "").split('"').step_by(2).collect();
        let mut names = code.split(|c: char| !c.is_alphanumeric());
        let raw = names.find(|name| ["Summary", "KernelStats", "Variant"].contains(name));
        assert_eq!(raw, None, "in {view:?}");
    }
}
