//! Sizes on the command line, such as `512MiB`.

use indicatif::HumanBytes;

/// A parser of sizes in a range.
pub fn between(least: usize, most: usize) -> impl Fn(&str) -> Result<usize, String> + Clone {
    move |text| {
        let bytes = parse_size::parse_size(text).map_err(|_| "expected a size such as 4096, 64kB or 512MiB")?;
        let in_range = usize::try_from(bytes).ok().filter(|bytes| (least..=most).contains(bytes));
        in_range
            .ok_or_else(|| format!("expected a size from {} to {}", HumanBytes(least as u64), HumanBytes(most as u64)))
    }
}
