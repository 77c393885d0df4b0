//! OpenMP: OMPT where the runtime has it, with LLVM's and GCC's entry points for the rest.

mod construct;
mod data_call;
mod fallback;
mod gcc_data;
mod gcc_parallel;
mod gcc_target;
mod llvm;
mod llvm_abi;
mod ompt;

use gpucollect_format::vocabulary::Model;

use crate::config;
use crate::definitions::NamedCall;

static TARGET: NamedCall = NamedCall::new(Model::Openmp, "omp target");
static TARGET_DATA: NamedCall = NamedCall::new(Model::Openmp, "omp target data");

fn is_enabled() -> bool {
    config::get().enables(Model::Openmp)
}

/// Runtimes pass 0 or a negative number for a clause that is not there.
#[inline(always)]
fn clause(value: i32) -> Option<u32> {
    (value > 0).then_some(value as u32)
}
