//! How messages mention options.
//!
//! The library does not know what its caller calls them. It writes `⟨pad_short⟩` or `⟨on_error=skip⟩`, and the caller's
//! function turns each into a flag or a keyword. `messages::escaped` keeps those brackets out of users' text.

pub const OPTION_START: char = '⟨';
pub const OPTION_END: char = '⟩';

/// Writes an option as its caller's users would type it. It gets the option's name, such as `on_error`, and the value
/// if the message suggests one.
pub type OptionNames = fn(&str, Option<&str>) -> String;

pub fn plain_name(name: &str, value: Option<&str>) -> String {
    match value {
        Some(value) => format!("`{name} = {value}`"),
        None => format!("`{name}`"),
    }
}

pub fn render(text: &str, names: OptionNames) -> String {
    let mut rendered = String::new();
    let mut rest = text;
    while let Some((before, from_option)) = rest.split_once(OPTION_START)
        && let Some((option, after)) = from_option.split_once(OPTION_END)
    {
        rendered += before;
        rendered += &match option.split_once('=') {
            Some((name, value)) => names(name, Some(value)),
            None => names(option, None),
        };
        rest = after;
    }
    rendered + rest
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::messages::quoted;

    #[test]
    fn only_the_librarys_own_options_are_rendered() {
        let text = format!("{} needs ⟨type=a=string⟩ or ⟨trim⟩", quoted("⟨trim⟩"));
        assert_eq!(render(&text, plain_name), r#""\u{27e8}trim\u{27e9}" needs `type = a=string` or `trim`"#);
    }
}
