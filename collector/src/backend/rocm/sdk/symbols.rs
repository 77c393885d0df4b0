//! The kernels that the runtime has loaded, by the SDK's id.

use std::sync::{Mutex, MutexGuard};

use super::api::KernelSymbol;
use crate::backend::rocm::kernels::{self, Name};
use crate::c_text::c_bytes;

/// Ids count up from 1. Libraries load kernels by the ten thousand, and few of them ever run.
const MAX_KERNELS: u64 = 1 << 22;

static SYMBOLS: Mutex<Symbols> = Mutex::new(Symbols(Vec::new()));

pub struct Symbols(Vec<Option<Symbol>>);

pub struct Symbol {
    text: Box<[u8]>,
    name: Option<Name>,
    pub scalar_registers: u32,
    pub vector_registers: u32,
    pub accumulator_registers: u32,
}

pub fn lock() -> Option<MutexGuard<'static, Symbols>> {
    SYMBOLS.lock().ok()
}

impl Symbols {
    /// It stays when its code is unloaded, as its last records may come after that.
    ///
    /// # Safety
    /// The name is null or a C string.
    pub unsafe fn add(&mut self, loaded: &KernelSymbol) {
        // SAFETY: the caller's promise.
        let Some(text) = (unsafe { c_bytes(loaded.name) }).filter(|_| loaded.kernel < MAX_KERNELS)
        else {
            return;
        };
        let index = loaded.kernel as usize;
        self.0.resize_with(self.0.len().max(index + 1), || None);
        let &KernelSymbol { scalar_registers, vector_registers, accumulator_registers, .. } =
            loaded;
        self.0[index] = Some(Symbol {
            text: text.into(),
            name: None,
            scalar_registers,
            vector_registers,
            accumulator_registers,
        });
    }

    #[inline(always)]
    pub fn get(&mut self, kernel: u64) -> Option<(Name, &Symbol)> {
        let symbol = self.0.get_mut(kernel as usize)?.as_mut()?;
        let name =
            *symbol.name.get_or_insert_with(|| kernels::define(&std::mem::take(&mut symbol.text)));
        Some((name, symbol))
    }
}
