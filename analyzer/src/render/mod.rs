//! One document model and its output formats.

pub mod chart;
pub mod csv;
mod document;
pub mod html;
mod labels;
pub mod markdown;
mod svg;
mod table;
pub mod text;
mod topic;
mod topic_index;

pub use document::{Advice, Block, Details, Document, Fact};
pub use labels::told_apart;
pub use table::{Cell, Column, Table};
pub use topic::{TimelineSpan, Topic};
