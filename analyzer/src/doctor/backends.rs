//! How each back end's runtime shows on a machine and in a binary.

use std::collections::BTreeSet;

use super::binary::Binary;

pub struct Traits {
    /// As in `GPUCOLLECT_BACKENDS`.
    pub name: &'static str,
    /// Starts of the file names of its runtimes, which a program that uses it links.
    runtimes: &'static [&'static str],
    /// Starts of the file names of what else serves it.
    others: &'static [&'static str],
    /// Starts of the symbols or sections that a program that uses it has.
    marks: &'static [&'static str],
}

pub const BACKENDS: &[Traits] = &[
    Traits {
        name: "openmp",
        runtimes: &["libomp.", "libomptarget.", "libiomp5.", "libnvomp.", "libcraymp."],
        others: &["libgomp."],
        marks: &["__kmpc_fork", "__tgt_target", "GOMP_parallel", "GOMP_target"],
    },
    Traits {
        name: "openacc",
        runtimes: &["libacchost.", "libcrayacc"],
        others: &["libgomp.", "libgomp-plugin-"],
        marks: &["GOACC_", "__pgi_uacc"],
    },
    Traits {
        name: "cuda",
        runtimes: &["libcudart.", "libcuda."],
        others: &["libcupti."],
        marks: &[".nv_fatbin", "__cudaRegisterFatBinary"],
    },
    Traits {
        name: "hip",
        runtimes: &["libamdhip64."],
        others: &["librocprofiler-sdk.", "libroctracer64."],
        marks: &[".hip_fatbin"],
    },
    Traits { name: "opencl", runtimes: &["libOpenCL."], others: &[], marks: &["clEnqueue"] },
    Traits { name: "sycl", runtimes: &["libsycl."], others: &[], marks: &["__sycl_register_lib"] },
    Traits {
        name: "level_zero",
        runtimes: &["libze_loader."],
        others: &["libze_tracing_layer."],
        marks: &["zeInit"],
    },
    Traits {
        name: "kokkos",
        runtimes: &["libkokkoscore", "libtrilinos_kokkoscore"],
        others: &[],
        marks: &["_ZN6Kokkos"],
    },
];

impl Traits {
    pub fn installed<'a>(&self, libraries: impl Iterator<Item = &'a String>) -> Vec<String> {
        let serves = |file: &&String| {
            self.runtimes.iter().chain(self.others).any(|start| file.starts_with(start))
        };
        let stems = libraries.filter(serves).filter_map(|file| file.split(".so").next());
        stems.map(String::from).collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn is_used_by(&self, binary: &Binary) -> bool {
        self.runtimes.iter().any(|start| binary.links(start))
            || self.marks.iter().any(|start| binary.has(start))
    }
}
