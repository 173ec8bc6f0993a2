//! Digests of definitions and other plain values.

use std::fmt::{self, Write};

use sha2::{Digest, Sha256};

/// Hashes values by their `Debug` text, which follows every field that is ever added to them.
#[derive(Clone, Default)]
pub struct Hashed(Sha256);

impl Hashed {
    pub fn add(&mut self, value: impl fmt::Debug) {
        // Writing to a hash cannot fail.
        let _ = write!(self, "{value:?};");
    }

    pub fn with(mut self, value: impl fmt::Debug) -> Self {
        self.add(value);
        self
    }

    pub fn finish(self) -> [u8; 32] {
        self.0.finalize().into()
    }

    pub fn finish_short(self) -> u64 {
        self.finish().into_iter().take(size_of::<u64>()).fold(0, |short, byte| short << 8 | u64::from(byte))
    }
}

impl Write for Hashed {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.update(text);
        Ok(())
    }
}
