//! Numbers a page's topics as it mentions them.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Document, Topic};

pub struct TopicIndex<'a> {
    mentioned: IndexSet<Topic, FxBuildHasher>,
    /// `None` for a name that could mean several.
    by_name: FxHashMap<&'a str, Option<&'a Topic>>,
}

impl<'a> TopicIndex<'a> {
    pub fn new(document: &'a Document) -> Self {
        let mut by_name = FxHashMap::default();
        for (topic, details) in &document.details {
            for name in details.aliases.iter().chain([&topic.name]) {
                let meant = by_name.entry(name.as_str()).or_insert(Some(topic));
                *meant = meant.filter(|&earlier| earlier == topic);
            }
        }
        let kernels = document.details.keys().filter(|topic| topic.kind == Topic::KERNEL);
        by_name.extend(kernels.map(|topic| (topic.name.as_str(), Some(topic))));
        Self { mentioned: IndexSet::default(), by_name }
    }

    pub fn number(&mut self, topic: &Topic) -> usize {
        let known = self.mentioned.get_index_of(topic);
        known.unwrap_or_else(|| self.mentioned.insert_full(topic.clone()).0)
    }

    /// Of the topic that the document describes under this name.
    pub fn find(&mut self, name: &str) -> Option<usize> {
        let topic = (*self.by_name.get(name)?)?;
        Some(self.number(topic))
    }

    /// Likewise, or else of the bare name.
    pub fn find_or_add(&mut self, name: &str) -> usize {
        self.find(name).unwrap_or_else(|| self.number(&Topic::new("", name)))
    }

    /// By number.
    pub fn mentioned(&self) -> impl Iterator<Item = &Topic> {
        self.mentioned.iter()
    }
}
