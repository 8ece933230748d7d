#![no_main]

/// A column of each kind, with nulls and the ends of each range.
const TABLE: &[u8] = b"n,x,d,s,b,day,at,t
7,1.5,12.34,abc,true,2024-02-29,2024-02-29 23:59:59.5,18:30:00
-9223372036854775808,-0.0,-99999999.99,\"\",false,0001-01-01,0001-01-01 00:00:00,00:00:00
9223372036854775807,1e308,0.01,Zo\xc3\xab 50%_,true,9999-12-31,9999-12-31 23:59:59,23:59:59
0,NaN,0.00,a string of more than eight bytes,false,1970-01-01,1969-12-31 23:59:59,12:00:00
,,,,,,,
";

/// The engines may differ in the last places of these functions' results.
const INEXACT: [&str; 6] = ["exp", "ln", "pow", "sin", "cos", "atan2"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let choices = [
        "--on-error=skip",
        "--type=n=decimal(38,0)",
        "--type=x=float32",
        "--type=d=decimal(10,2)",
        "--type=at=timestamptz",
        "--sample=0.5",
        "--limit=2",
        "--chunk-size=64",
    ];
    let (mut flags, text) = csvgpu_fuzz::choose(input, choices);
    let text = String::from_utf8_lossy(text);
    if INEXACT.iter().any(|name| text.to_lowercase().contains(name)) {
        return;
    }
    // A semicolon parts a derived column from a condition, which may use it.
    let (derived, condition) = text.split_once(';').unwrap_or((&text, "true"));
    let derive = format!("--derive=v = {derived}");
    let filter = format!("--where={condition}");
    flags.extend([derive.as_str(), filter.as_str()]);
    csvgpu_fuzz::engines_agree(TABLE, None, &flags);
});
