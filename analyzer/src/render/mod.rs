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

pub use document::{Advice, Block, Document};
pub use table::{Cell, Column, Table};
