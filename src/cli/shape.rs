//! The flags that shape rows.

use crate::plan::ShapeOptions;
use clap::Args;

#[derive(Args)]
#[command(next_help_heading = "Shaping rows")]
pub struct ShapeFlags {
    /// Add a column that an SQL expression computes
    #[arg(long, value_name = "NAME = EXPR")]
    derive: Vec<String>,
    /// Keep the rows for which an SQL expression is true
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    filters: Vec<String>,
    /// Keep each row with this chance, from 0 to 1
    #[arg(long, value_name = "FRACTION", value_parser = fraction)]
    sample: Option<f64>,
    /// Decides what --sample and random() give
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl ShapeFlags {
    pub fn options(&self, cluster_by: Option<String>) -> ShapeOptions {
        ShapeOptions {
            derive: self.derive.clone(),
            filters: self.filters.clone(),
            sample: self.sample,
            seed: self.seed,
            cluster_by,
        }
    }
}

fn fraction(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|fraction| (0.0..=1.0).contains(fraction))
        .ok_or("expected a fraction from 0 to 1, as in 0.05".into())
}
