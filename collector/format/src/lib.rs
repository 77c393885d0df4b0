//! The bytes that the collector writes and the analyzer reads. docs/formats/trace.md is the contract.
#![forbid(unsafe_code)]

pub mod amd_registers;
pub mod backends;
pub mod block;
pub mod command;
pub mod definition;
pub mod event;
mod field;
pub mod launcher;
pub mod mpi;
mod numbered;
pub mod reader;
pub mod ring;
pub mod ring_files;
pub mod shape;
pub mod tuning;
pub mod vocabulary;

/// Of a trace's file.
pub const EXTENSION: &str = "gputrace";
