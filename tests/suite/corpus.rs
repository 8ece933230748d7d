//! Scores detection on generated files, whose layouts are known because they were built from them.
//!
//! The kinds of file are model-written imitations of what programs export, so a score compares two versions of the
//! rules, and is no estimate for real files. `cargo test corpus -- --nocapture` prints the scores and the misses.

use crate::harness::*;
use csvgpu::testing::Gpu;

const FILES_OF_EACH_KIND: u64 = 100;
const USUAL: [&str; 4] = [",", ";", "\t", "|"];
const NAMES: [&str; 8] = ["id", "name", "city", "unit price", "day", "note", "Total (kg)", "ref_no"];
const WORDS: [&str; 10] = ["bolt", "Oslo", "red", "wing nut", "Ann Lee", "Köln", "north", "O'Day", "tea", "spare"];
const PROSE: [&str; 8] = [
    "Quarterly report",
    "Printed on Monday, 3 June",
    "Filter: region is north; status is open",
    "All amounts are net",
    "Owner: A. Lee",
    "Includes returns, refunds, and credits",
    "Do not forward; internal use",
    "Period: 2024-01-01 to 2024-03-31",
];

/// A kind of file, how to make one, and the least percentages of delimiters and of headers that must be found.
struct Kind(&'static str, fn(&mut Author) -> File, u64, u64);

const KINDS: [Kind; 14] = [
    Kind("plain", plain, 100, 100),
    Kind("no header", headless, 100, 100),
    Kind("decimal commas", decimal_commas, 100, 100),
    Kind("ragged", ragged, 100, 100),
    Kind("space or colon", weak_delimiter, 94, 94),
    Kind("rare delimiter", rare_delimiter, 97, 97),
    Kind("titles", titled, 100, 100),
    Kind("long preamble", long_preamble, 100, 100),
    Kind("HTTP headers", http_response, 100, 100),
    Kind("# sections", sections, 100, 100),
    Kind("query tool", query_output, 100, 100),
    Kind("list", list, 100, 100),
    Kind("list with tabs", list_with_tabs, 100, 100),
    Kind("list with marks", list_with_marks, 80, 80),
];

struct File {
    text: String,
    /// `None` for one column.
    delimiter: Option<&'static str>,
    /// The first column's.
    name: &'static str,
}

#[derive(Clone, Copy)]
enum Column {
    Integer,
    Decimal,
    DecimalComma,
    Date,
    Word,
    Phrase,
    Link,
    Sparse,
}

use Column::*;

struct Table {
    delimiter: &'static str,
    columns: Vec<Column>,
    rows: u64,
    has_header: bool,
    quotes_all: bool,
}

impl Table {
    fn file(&self, text: String) -> File {
        File { text, delimiter: Some(self.delimiter), name: if self.has_header { NAMES[0] } else { "column_1" } }
    }

    fn line(&self, cells: impl Iterator<Item = String>) -> String {
        let written = |cell: String| {
            if self.quotes_all || cell.contains(self.delimiter) { format!("\"{cell}\"") } else { cell }
        };
        cells.map(written).collect::<Vec<_>>().join(self.delimiter) + "\n"
    }
}

struct Author(Box<dyn FnMut(u64) -> u64>);

impl Author {
    fn between(&mut self, least: u64, most: u64) -> u64 {
        least + (self.0)(most - least + 1)
    }

    fn one_in(&mut self, count: u64) -> bool {
        self.between(1, count) == 1
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.between(1, choices.len() as u64) as usize - 1]
    }

    fn value(&mut self, column: Column) -> String {
        match column {
            Integer => self.between(0, 900).to_string(),
            Decimal => format!("{}.{}", self.between(0, 900), self.between(0, 99)),
            DecimalComma => format!("{},{}", self.between(0, 900), self.between(0, 99)),
            Date => format!("2024-{:02}-{:02}", self.between(1, 12), self.between(1, 28)),
            Phrase => [self.pick(&WORDS), self.pick(&[", ", "; ", " ", " and ", " #"]), self.pick(&WORDS)].concat(),
            Link => format!("https://example.org/~{}#top", self.between(1, 99)),
            Sparse if !self.one_in(3) => String::new(),
            Word | Sparse => self.pick(&WORDS).into(),
        }
    }

    fn table(&mut self, delimiters: &[&'static str]) -> Table {
        let kinds = [Integer, Decimal, Date, Word, Word, Phrase, Link, Sparse];
        let mut columns = vec![self.pick(&[Integer, Word, Date])];
        columns.extend((0..self.between(1, 7)).map(|_| self.pick(&kinds)));
        let rows = self.pick(&[2, 3, 5, 12, 40]);
        Table { delimiter: self.pick(delimiters), columns, rows, has_header: true, quotes_all: self.one_in(5) }
    }

    fn lines(&mut self, table: &Table) -> Vec<String> {
        let mut lines = Vec::new();
        if table.has_header {
            lines.push(table.line(NAMES[..table.columns.len()].iter().map(|name| name.to_string())));
        }
        for _ in 0..table.rows {
            lines.push(table.line(table.columns.iter().map(|&column| self.value(column))));
        }
        lines
    }

    /// A file of a table, with some text above it.
    fn below(&mut self, above: &str, table: &Table) -> File {
        table.file(above.to_owned() + &self.lines(table).concat())
    }

    fn prose(&mut self, prefix: &str, least: u64, most: u64) -> String {
        (0..self.between(least, most)).map(|_| format!("{prefix}{}\n", self.pick(&PROSE))).collect()
    }

    fn list(&mut self, mut item: impl FnMut(&mut Author) -> String) -> File {
        let items: String = (0..self.between(4, 40)).map(|_| item(self) + "\n").collect();
        File { text: format!("item\n{items}"), delimiter: None, name: "item" }
    }
}

fn plain(author: &mut Author) -> File {
    let table = author.table(&USUAL);
    author.below("", &table)
}

fn headless(author: &mut Author) -> File {
    let mut table = Table { has_header: false, ..author.table(&USUAL) };
    table.columns[0] = Integer;
    author.below("", &table)
}

fn decimal_commas(author: &mut Author) -> File {
    let mut table = Table { has_header: author.one_in(2), ..author.table(&[";", "\t"]) };
    table.columns[1] = DecimalComma;
    author.below("", &table)
}

fn ragged(author: &mut Author) -> File {
    let table = Table { rows: 20, ..author.table(&USUAL) };
    let mut lines = author.lines(&table);
    for line in &mut lines[2..] {
        if author.one_in(4) {
            let width = author.between(1, table.columns.len() as u64) as usize;
            *line = table.line(table.columns[..width].iter().map(|&column| author.value(column)));
        }
    }
    table.file(lines.concat())
}

fn weak_delimiter(author: &mut Author) -> File {
    let mut table = author.table(&[" ", ":"]);
    table.columns[0] = Integer;
    author.below("", &table)
}

fn rare_delimiter(author: &mut Author) -> File {
    let mut table = author.table(&["\x01", "\x1f", "#", "~", "^", "||", "|~|", "::"]);
    if author.one_in(3) {
        table.has_header = false;
        table.columns[0] = Integer;
    }
    author.below("", &table)
}

fn titled(author: &mut Author) -> File {
    let table = author.table(&USUAL);
    let prefix = author.pick(&["", "# "]);
    let titles = author.prose(prefix, 1, 3) + "\n";
    author.below(&titles, &table)
}

fn long_preamble(author: &mut Author) -> File {
    let table = Table { quotes_all: true, ..author.table(&[","]) };
    let preamble = author.prose("", 8, 60) + "\n";
    let mut file = author.below(&preamble, &table);
    file.text += author.pick(&["", "", "\nEnd of report\n"]);
    file
}

fn http_response(author: &mut Author) -> File {
    let headers = [
        "Date: Mon, 03 Jun 2024 10:00:00 GMT\n",
        "Content-Type: text/csv; charset=utf-8\n",
        "Content-Disposition: attachment; filename=\"report.csv\"\n",
        "Set-Cookie: id=1; Path=/; HttpOnly\n",
        "Cache-Control: no-cache, no-store\n",
        "Server: nginx\n",
    ];
    let table = Table { quotes_all: !author.one_in(3), ..author.table(&[","]) };
    let headers: String = (0..author.between(3, 14)).map(|_| author.pick(&headers)).collect();
    author.below(&format!("HTTP/1.1 200 OK\n{headers}\n"), &table)
}

fn sections(author: &mut Author) -> File {
    let mut text = String::new();
    for _ in 0..author.between(2, 5) {
        let table = Table { rows: author.between(1, 4), quotes_all: false, ..author.table(&[","]) };
        let heading = format!("# ----------\n{}# ----------\n", author.prose("# ", 1, 4));
        text += &author.below(&heading, &table).text;
        text += author.pick(&["", "\n"]);
    }
    File { text, delimiter: Some(","), name: NAMES[0] }
}

fn query_output(author: &mut Author) -> File {
    let table = Table { quotes_all: false, ..author.table(&USUAL) };
    let mut lines = author.lines(&table);
    lines.insert(1, table.line(NAMES[..table.columns.len()].iter().map(|name| "-".repeat(name.len()))));
    table.file(format!("{}\n({} rows affected)\n", lines.concat(), table.rows))
}

fn list(author: &mut Author) -> File {
    let column = author.pick(&[Integer, DecimalComma, Date, Word, Phrase, Link]);
    author.list(|author| author.value(column))
}

fn list_with_tabs(author: &mut Author) -> File {
    let is_indented = author.one_in(2);
    author.list(|author| {
        let tabs = author.pick(&["", "\t", "\t", "\t\t"]);
        let word = author.pick(&WORDS);
        if is_indented { [tabs, word].concat() } else { [word, tabs].concat() }
    })
}

fn list_with_marks(author: &mut Author) -> File {
    let form = author.pick(&["#N", "Flat #N", "user#N", "x^N", "1~N", "~N", "std::vN::map", "fe80::N", "a || bN"]);
    author.list(|author| form.replace('N', &author.value(Integer)))
}

/// Whether the delimiter is found, and whether the header is too.
fn judge(file: &File) -> (bool, bool) {
    let folder = Folder::with(&[("in.csv", file.text.as_bytes())]);
    let arguments = ["schema", "@in.csv", "--format=json", "--on-error=skip", "--engine=cpu", "--threads=1"];
    let run = folder.run_on(Gpu::Emulated, &arguments);
    let Ok(schema) = serde_json::from_str::<serde_json::Value>(&run.stdout) else { return (false, false) };
    let keeps_commas = run.stderr.contains("reading one column");
    let has_delimiter = match file.delimiter {
        Some(delimiter) => schema["dialect"]["delimiter"] == delimiter,
        // One column is read with commas, or, to keep them, with a delimiter that the text lacks.
        None => schema["fields"][1].is_null() && (schema["dialect"]["delimiter"] == "," || keeps_commas),
    };
    (has_delimiter, has_delimiter && schema["fields"][0]["name"] == file.name)
}

#[test]
fn detection_scores_no_less_than_its_floors() {
    let mut fallen = Vec::new();
    for (seed, Kind(name, make, delimiter_floor, header_floor)) in (0..).zip(KINDS) {
        let mut author = Author(Box::new(dice(seed)));
        let mut delimiters = 0;
        let mut headers = 0;
        let mut misses = Vec::new();
        for _ in 0..FILES_OF_EACH_KIND {
            let file = make(&mut author);
            let (has_delimiter, has_header) = judge(&file);
            delimiters += u64::from(has_delimiter);
            headers += u64::from(has_header);
            if !has_header {
                misses.push((has_delimiter, file.text));
            }
        }
        let [delimiters, headers] = [delimiters, headers].map(|count| 100 * count / FILES_OF_EACH_KIND);
        println!("{name:16} delimiter {delimiters:3}%  header {headers:3}%");
        misses.sort_by_key(|(has_delimiter, text)| (*has_delimiter, text.len()));
        for (_, text) in misses.iter().take(2) {
            println!("    missed {text:?}");
        }
        if delimiters < delimiter_floor || headers < header_floor {
            fallen.push(name);
        }
    }
    assert!(fallen.is_empty(), "these kinds score below their floors: {fallen:?}");
}
