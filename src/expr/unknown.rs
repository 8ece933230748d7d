//! What to tell a user who calls a function that does not exist here.

use super::tree::ExprError;
use crate::messages::{nearest, quoted};
use std::ops::Range;

/// Other databases' names for functions that do exist here.
const SYNONYMS: [(&str, &str); 11] = [
    ("substring", "substr"),
    ("lcase", "lower"),
    ("ucase", "upper"),
    ("regexp_like", "regexp_matches"),
    ("ceiling", "ceil"),
    ("char_length", "length"),
    ("character_length", "length"),
    ("len", "length"),
    ("ifnull", "coalesce"),
    ("nvl", "coalesce"),
    ("dayofmonth", "day"),
];

/// Well-known functions of SQL that are missing here. A call of one is no typo, however near its name is to another.
const MISSING: &str = "\
    acos acosh asinh atan atanh cbrt cosh cot degrees even expm1 factorial gcd isfinite isinf isnan lcm log log10 \
    log1p log2 mod pi rand sign sinh tan tanh trunc \
    ascii chr concat_ws format hash hex initcap instr lpad md5 octet_length position printf regexp_extract \
    regexp_replace repeat reverse rpad sha256 strlen strpos translate \
    age date date_add date_diff date_part dateadd datediff datepart dayname dayofweek dayofyear epoch extract \
    make_date monthname now quarter strftime strptime time to_char to_date to_timestamp today week weekday \
    convert if iif isnull typeof uuid \
    avg count first lag last lead max mean median min mode rank row_number stddev sum variance";

/// `names` are the functions that there are.
pub fn unknown_function(name: &str, names: &[&str], at: &Range<usize>) -> ExprError {
    let unknown = format!("there is no function {}", quoted(name));
    let list = format!("the functions are {}", names.join(", "));
    if let Some((_, own)) = SYNONYMS.iter().find(|(other, _)| *other == name) {
        return ExprError::new(at, unknown, format!("it is called {own} here"));
    }
    if MISSING.split(' ').any(|missing| missing == name) {
        return ExprError::new(at, format!("csvgpu does not have the SQL function {}", quoted(name)), list);
    }
    match nearest(name, names.iter().copied().chain(MISSING.split(' '))) {
        Some(meant) if names.contains(&meant) => ExprError::new(at, unknown, format!("did you mean {meant}?")),
        _ => ExprError::new(at, unknown, list),
    }
}
