//! The result of `gpucollect verify`. Its field names are the JSON keys.

use std::collections::BTreeSet;

use serde::Serialize;

#[derive(Debug, Default, Serialize)]
pub struct Verification {
    pub schema: u32,
    /// `None` if it cannot be judged.
    pub agree: Option<bool>,
    /// Why not.
    pub not_judged: Option<String>,
    /// The reference first.
    pub variants: Vec<VariantRow>,
    pub compared: Compared,
    /// Of all that agreed.
    pub relative_error: Option<f64>,
    pub first_difference: Option<FirstDifference>,
    pub findings: Vec<Finding>,
    pub not_compared: BTreeSet<String>,
    /// For the last variant that was compared.
    pub error_growth: Vec<Stretch>,
    pub runs: u32,
}

#[derive(Debug, Serialize)]
pub struct VariantRow {
    pub label: String,
    pub on_device: bool,
    pub exit_status: Option<u8>,
    pub signal: Option<u8>,
}

#[derive(Debug, Default, Serialize)]
pub struct Compared {
    pub launches: u64,
    /// Those that reached the host, where kernels could not be compared.
    pub copies: u64,
    pub bytes: u64,
    pub kernels: BTreeSet<String>,
}

#[derive(Debug, Serialize)]
pub struct FirstDifference {
    pub variant: String,
    pub rank: Option<u32>,
    /// `None` for a copy to the host, which `launch` then counts.
    pub kernel: Option<String>,
    pub launch: Option<u64>,
    /// The input that is to blame, or else the output.
    pub variable: Option<String>,
    pub element: Option<u64>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub relative_error: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub kind: Kind,
    pub variable: Option<String>,
    pub kernel: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    MissingUpdate,
    WrongKernel,
    WrongInput,
    WrongCopy,
    Nondeterministic,
    RoundingGrowth,
}

/// Of the launches and copies that were compared, counted from 1.
#[derive(Debug, Serialize)]
pub struct Stretch {
    pub first: u64,
    pub last: u64,
    /// The greatest; `None` for a NaN or a wrong integer.
    pub relative_error: Option<f64>,
}
