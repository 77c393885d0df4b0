//! What the page's script works on. script/data.js describes the fields.

use std::io::{BufWriter, Write};

use base64::Engine;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;

use super::details::TopicData;
use super::table::TableData;
use super::timeline::TimelineData;

#[derive(Default, Serialize)]
pub struct Data {
    pub topics: Vec<TopicData>,
    pub tables: Vec<TableData>,
    pub timelines: Vec<TimelineData>,
}

impl Data {
    /// JSON, gzipped, in Base64. Rows of markup shrink to a twentieth, and browsers unpack gzip.
    pub fn packed(&self) -> String {
        let mut zipped = Vec::new();
        let mut to = BufWriter::new(GzEncoder::new(&mut zipped, Compression::new(4)));
        serde_json::to_writer(&mut to, self).expect("plain values can be written to memory");
        to.flush().and_then(|()| to.get_mut().try_finish()).expect("memory takes any write");
        drop(to);
        base64::engine::general_purpose::STANDARD.encode(zipped)
    }
}
