//! Lays out each command's result as a document, which any format can render.

pub mod ceilings;
pub mod compare;
pub mod divergence;
pub mod doctor;
pub mod portability;
pub mod project;
pub mod recover;
pub mod report;
pub mod roofline;
pub mod timeline;
pub mod tune;
pub mod verify;
