//! The data that an HTML page carries for its script.

use std::io::Read;

use base64::Engine;

/// As JSON text; empty if `output` is no page.
pub fn packed_in(output: &str) -> String {
    let Some((_, rest)) = output.split_once(r#"<script id="data" type="application/gzip">"#) else {
        assert!(!output.starts_with("<!DOCTYPE html>"), "a page without data");
        return String::new();
    };
    let zipped = base64::engine::general_purpose::STANDARD.decode(rest.split('<').next().unwrap());
    let mut text = String::new();
    flate2::read::GzDecoder::new(&zipped.unwrap()[..]).read_to_string(&mut text).unwrap();
    text
}
