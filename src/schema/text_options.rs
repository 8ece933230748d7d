//! What a schema says of the text.

use crate::detect::TextOptions;
use crate::detect::options::{parse_character, parse_delimiter, parse_encoding};
use crate::dialect::Spaces;

impl TextOptions {
    /// Takes a saved schema's word for what no flag says.
    pub fn fill_from(&mut self, saved: &crate::schema::saved::Saved) -> Result<(), String> {
        fn fill<T>(
            flag: &mut Option<T>,
            saved: &Option<String>,
            parse: fn(&str) -> Result<T, String>,
        ) -> Result<(), String> {
            if let (None, Some(text)) = (&flag, saved) {
                *flag = Some(parse(text).map_err(|reason| format!("{}: {reason}", crate::display::quoted(text)))?);
            }
            Ok(())
        }
        let dialect = &saved.dialect;
        fill(&mut self.encoding, &saved.encoding, parse_encoding)?;
        fill(&mut self.delimiter, &dialect.delimiter, parse_delimiter)?;
        fill(&mut self.quote, &dialect.quote_char, parse_character)?;
        fill(&mut self.escape, &dialect.escape_char, parse_character)?;
        fill(&mut self.comment, &dialect.comment_char, parse_character)?;
        let after_delimiter =
            dialect.skip_initial_space.map(|skips| if skips { Spaces::AfterDelimiter } else { Spaces::Kept });
        let saved_spaces = if dialect.trim == Some(true) { Some(Spaces::Trimmed) } else { after_delimiter };
        self.spaces = self.spaces.or(saved_spaces);
        self.has_header = self.has_header.or(dialect.header);
        Ok(())
    }
}
