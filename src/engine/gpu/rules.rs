//! Rules on the device.

use super::args::*;
use super::memory::Buffer;
use super::queue::Queue;
use crate::abi::*;
use crate::values::{FastPath, Rules};
use anyhow::Result;
use num_bigint::BigUint;
use std::sync::LazyLock;

/// The leading 128 bits of each power of ten, rounded down.
static POWERS: LazyLock<Vec<Wide>> = LazyLock::new(|| {
    let leading_bits = |exponent: i32| {
        let power = BigUint::from(10u32).pow(exponent.unsigned_abs());
        let scaled = if exponent < 0 { (BigUint::from(1u32) << (power.bits() + 128)) / power } else { power << 128 };
        let bits: u128 = (&scaled >> (scaled.bits() - 128)).try_into().expect("shifted to fit");
        Wide::from(bits as i128)
    };
    (LEAST_POWER..=GREATEST_POWER).map(leading_bits).collect()
});

pub struct DeviceRules {
    columns: Buffer<ColumnRule>,
    has_fast_path: Buffer<bool>,
    spellings: Buffer<ParseOptions>,
    words: Buffer<Span>,
    word_bytes: Buffer<u8>,
    transitions: Buffer<Transition>,
    tables: Buffer<u32>,
    powers: Buffer<Wide>,
}

impl DeviceRules {
    pub fn upload(queue: &mut Queue, rules: &Rules) -> Result<Self> {
        let has_fast_path: Vec<_> =
            rules.columns.iter().map(|rule| FastPath::new(rules, rule).kind.is_some()).collect();
        Ok(DeviceRules {
            columns: queue.upload(&rules.columns)?,
            has_fast_path: queue.upload(&has_fast_path)?,
            spellings: queue.upload(&[rules.spellings])?,
            words: queue.upload(&rules.words)?,
            word_bytes: queue.upload(&rules.word_bytes)?,
            transitions: queue.upload(&rules.transitions)?,
            tables: queue.upload(&rules.tables)?,
            powers: queue.upload(&POWERS)?,
        })
    }

    pub fn as_argument(&self) -> RuleTables {
        RuleTables {
            columns: self.columns.ptr(),
            has_fast_path: self.has_fast_path.ptr(),
            spellings: self.spellings.ptr(),
            words: self.words.ptr(),
            word_bytes: self.word_bytes.ptr(),
            transitions: self.transitions.ptr(),
            tables: self.tables.ptr(),
            powers: self.powers.ptr(),
        }
    }
}
