//! What the commands write, read back by the programs that people use.

mod browser;
mod explore;
mod export;
mod formats;
mod html;
mod page_content;
mod page_data;
mod readers;
#[allow(dead_code)]
mod traces;
