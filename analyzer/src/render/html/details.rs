//! What a row opens to.

use std::collections::BTreeSet;

use maud::html;
use serde::Serialize;

use super::{table, text};
use crate::escape::printable;
use crate::render::{Block, Details, Topic};

#[derive(Serialize)]
pub struct TopicData {
    kind: &'static str,
    name: String,
    keywords: String,
    html: String,
}

pub fn data(topic: &Topic, details: Option<&Details>) -> TopicData {
    let nothing = Details::default();
    let Details { name, facts, aliases, keywords, blocks } = details.unwrap_or(&nothing);
    let words = facts.iter().map(|fact| &fact.text).chain(aliases).chain(keywords);
    let name = name.as_ref().unwrap_or(&topic.name);
    let mut words = BTreeSet::from_iter(words.chain(&topic.place).chain([&topic.name]));
    words.remove(name);
    let markup = html! {
        dl { @for fact in facts {
            dt { (printable(&fact.label)) }
            dd.copyable[fact.is_name] {
                code { (printable(&fact.text)) }
                @if fact.is_name { button.copy { "Copy" } }
            }
        } }
        @for block in blocks {
            @match block {
                Block::Table(rows) => (table::still(rows)),
                other => (text::block(other)),
            }
        }
    };
    TopicData {
        kind: topic.kind,
        name: printable(name).into(),
        keywords: Vec::from_iter(words.into_iter().map(|word| printable(word))).join("\n"),
        html: markup.into_string(),
    }
}
