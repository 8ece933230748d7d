//! Our formats in the words of Python's `strptime`, which a Table Schema's `format` must use.

/// The codes that stand for several spellings, of which `strptime` can be given only one.
const OPEN_CODES: [&str; 2] = ["%.f", "%K"];
const SHORT_NAME_LETTERS: usize = 3;

/// The same format, with `strptime`'s codes wherever it has any. `examples` show whether names are written out.
pub fn equivalent(format: &str, examples: &[&str]) -> String {
    let has_meridiem = format.contains("%p") || format.contains("%P");
    let hour = if has_meridiem { "%I" } else { "%H" };
    let mut result = String::new();
    let mut characters = format.chars();
    while let Some(character) = characters.next() {
        if character != '%' {
            result.push(character);
            continue;
        }
        let is_dotted = characters.as_str().starts_with('.');
        let code = match characters.find(|&modifier| !"-.:369".contains(modifier)).unwrap_or('%') {
            'F' => "%Y-%m-%d".into(),
            'D' => "%m/%d/%y".into(),
            'T' => format!("{hour}:%M:%S"),
            'R' => format!("{hour}:%M"),
            'H' | 'I' => hour.into(),
            'e' => "%d".into(),
            'P' => "%p".into(),
            'f' if is_dotted => "%.f".into(),
            'b' | 'h' if has_long_month(format, examples) => "%B".into(),
            'h' => "%b".into(),
            other => format!("%{other}"),
        };
        result.push_str(&code);
    }
    result
}

fn has_long_month(format: &str, examples: &[&str]) -> bool {
    let has_weekday = format.contains("%a") || format.contains("%A");
    let is_long = |example: &&str| {
        let mut words = example.split(|character: char| !character.is_alphabetic());
        words.find(|word| !word.is_empty()).is_some_and(|word| word.chars().count() > SHORT_NAME_LETTERS)
    };
    !has_weekday && examples.iter().any(is_long)
}

pub fn is_open(format: &str) -> bool {
    OPEN_CODES.iter().any(|code| format.contains(code))
}

/// Settles a format's open codes as the example has them.
pub fn closed(format: &str, example: &str) -> String {
    let clock = Clock::of(example);
    let fraction = if clock.as_ref().is_some_and(|clock| clock.format.contains("%f")) { ".%f" } else { "" };
    format.replace("%.f", fraction).replace("%K", clock.as_ref().map_or("%H:%M:%S", |clock| &clock.format))
}

/// A date's format, followed by that of the time and the zone that the example has.
pub fn with_time(date_format: &str, example: &str) -> String {
    let Some(Clock { separator, format, rest }) = Clock::of(example) else { return date_format.into() };
    let zone = match rest.trim_start() {
        "" => "",
        "UTC" | "GMT" => "%Z",
        _ => "%z",
    };
    let space = if rest.starts_with(' ') { " " } else { "" };
    format!("{date_format}{separator}{format}{space}{zone}")
}

/// Whether `format` is what this module makes of `own`, and so was not edited to mean something else.
pub fn is_derived(format: &str, own: &str) -> bool {
    let own = equivalent(own, &[]).replace("%B", "%b");
    let fixed = OPEN_CODES.iter().filter_map(|code| own.find(code)).min().unwrap_or(own.len());
    format.replace("%B", "%b").starts_with(&own[..fixed])
}

/// The time of day in a value.
struct Clock<'a> {
    /// What stands before it.
    separator: char,
    format: String,
    rest: &'a str,
}

impl Clock<'_> {
    fn of(example: &str) -> Option<Clock<'_>> {
        let (before, after) = example.split_once(':')?;
        let separator = before.chars().rfind(|character| !character.is_ascii_digit()).unwrap_or(' ');
        let mut rest =
            after.trim_start_matches(|character: char| character.is_ascii_digit() || ":.".contains(character));
        let digits = &after[..after.len() - rest.len()];
        let seconds = if digits.contains(':') { ":%S" } else { "" };
        let fraction = if digits.contains('.') { ".%f" } else { "" };
        let mut format = format!("%H:%M{seconds}{fraction}");
        let word = rest.trim_start();
        if word.get(..2).is_some_and(|start| start.eq_ignore_ascii_case("am") || start.eq_ignore_ascii_case("pm")) {
            let space = if word.len() < rest.len() { " " } else { "" };
            format = format!("%I:%M{seconds}{fraction}{space}%p");
            rest = &word[2..];
        }
        Some(Clock { separator, format, rest })
    }
}
