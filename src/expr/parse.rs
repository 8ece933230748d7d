//! Text to a tree, by way of `sqlparser`.

use super::tree::{ExprError, Expression, Form, Node, Operator};
use crate::abi::*;
use crate::error;
use crate::messages::{escaped, quoted};
use crate::schema::{TimestampUnit, Type};
use anyhow::Result;
use sqlparser::ast::{self, BinaryOperator, DataType, Expr, FunctionArg, FunctionArgExpr, Spanned, UnaryOperator};
use sqlparser::dialect::Dialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan, Tokenizer};
use std::ops::Range;

const MAX_DEPTH: usize = 256;
/// The parser goes a level deeper for each kind of operator between two parentheses.
const PARSER_DEPTH: usize = 10 * MAX_DEPTH;
/// The parser's frames are large, and its trees are dropped by recursion. Only what is used is paid for.
const STACK_BYTES: usize = 256 << 20;
const LANGUAGE: &str =
    "expressions have + - * / % ||, comparisons, AND, OR, NOT, BETWEEN, IN, IS NULL, LIKE, CASE, CAST and functions";
/// SQL's names for types that `--type` calls otherwise.
const SQL_TYPES: [(&str, &str); 16] = [
    ("boolean", "bool"),
    ("tinyint", "int8"),
    ("smallint", "int16"),
    ("int", "int32"),
    ("integer", "int32"),
    ("bigint", "int64"),
    ("utinyint", "uint8"),
    ("usmallint", "uint16"),
    ("uinteger", "uint32"),
    ("ubigint", "uint64"),
    ("real", "float32"),
    ("float", "float32"),
    ("double", "float64"),
    ("numeric", "decimal"),
    ("text", "string"),
    ("varchar", "string"),
];

pub fn parse(flag: &'static str, text: &str) -> Result<Expression> {
    read(flag, text, false).map(|(_, expression)| expression)
}

/// Reads `NAME = EXPR`.
pub fn parse_definition(flag: &'static str, text: &str) -> Result<(String, Expression)> {
    read(flag, text, true)
}

fn read(flag: &'static str, text: &str, is_named: bool) -> Result<(String, Expression)> {
    let parsed = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, || TreeBuilder::new(text).read(is_named));
        thread.map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    let parsed = parsed.map_err(|error| {
        let hint = "raise the limit on memory or processes (ulimit -d, -v, -u)";
        error::system(format!("cannot start a thread to read {flag}: {error}"), hint)
    })?;
    let (name, root) = parsed.map_err(|error| error.within(flag, text))?;
    Ok((name, Expression { flag, text: text.into(), root }))
}

/// SQL with no vendor's additions, and names in any script.
#[derive(Debug)]
struct PlainDialect;

impl Dialect for PlainDialect {
    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic() || c == '_'
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_alphanumeric() || c == '_'
    }

    fn is_reserved_for_identifier(&self, keyword: Keyword) -> bool {
        keyword != Keyword::NoKeyword
    }
}

/// Leaves only our own keywords, and some only where no name could stand, so that columns may be called `user`, `date`
/// or `cast`.
fn free_keywords(tokens: &mut [TokenWithSpan]) {
    use Keyword::*;
    let mut next = &Token::EOF;
    for TokenWithSpan { token, .. } in
        tokens.iter_mut().rev().filter(|token| !matches!(token.token, Token::Whitespace(_)))
    {
        if let Token::Word(word) = token {
            let is_before_string = matches!(next, Token::SingleQuotedString(_));
            let is_before_operand = match next {
                Token::Word(next) => matches!(next.keyword, NoKeyword | NULL | CASE | CAST | TRY_CAST),
                _ => is_before_string || *next == Token::LParen,
            };
            word.keyword = match word.keyword {
                AND | OR | NOT | BETWEEN | IN | IS | NULL | LIKE | CASE | WHEN | THEN | ELSE | END | TRUE | FALSE => {
                    word.keyword
                }
                DATE | TIME | TIMESTAMP | TIMESTAMPTZ | ESCAPE if is_before_string => word.keyword,
                CAST | TRY_CAST if *next == Token::LParen => word.keyword,
                AS | ILIKE if is_before_operand => word.keyword,
                _ => NoKeyword,
            };
        }
        next = token;
    }
}

/// A type as `--type` or SQL names it.
fn type_named(text: &str) -> Result<Type, String> {
    let text = text.to_lowercase();
    let (name, arguments) = text.split_at(text.find('(').unwrap_or(text.len()));
    let own = SQL_TYPES.iter().find(|(sql, _)| *sql == name);
    text.parse().or_else(|reason| own.and_then(|(_, own)| format!("{own}{arguments}").parse().ok()).ok_or(reason))
}

struct TreeBuilder<'a> {
    text: &'a str,
    /// For each line, the offset of each character and of its end.
    offsets: Vec<Vec<usize>>,
}

impl<'a> TreeBuilder<'a> {
    fn new(text: &'a str) -> Self {
        let line = |line: &str| {
            let start = line.as_ptr().addr() - text.as_ptr().addr();
            line.char_indices().map(|(at, _)| at).chain([line.len()]).map(|at| start + at).collect()
        };
        TreeBuilder { text, offsets: text.split('\n').map(line).collect() }
    }

    /// The parser has no location for the end of the text.
    fn offset(&self, Location { line, column }: Location) -> usize {
        let line = self.offsets.get((line as usize).wrapping_sub(1));
        line.and_then(|line| line.get((column as usize).wrapping_sub(1)).copied()).unwrap_or(self.text.len())
    }

    fn range(&self, span: Span) -> Range<usize> {
        self.offset(span.start)..self.offset(span.end)
    }

    fn read(&self, is_named: bool) -> Result<(String, Node), ExprError> {
        let dialect = PlainDialect;
        let mut tokens = Tokenizer::new(&dialect, self.text).tokenize_with_location().map_err(|error| {
            let at = self.offset(error.location);
            let hint = "text goes in 'single quotes', and a name in \"double quotes\"";
            ExprError::new(&(at..at), escaped(&error.message), hint)
        })?;
        free_keywords(&mut tokens);
        let mut parser = Parser::new(&dialect).with_recursion_limit(PARSER_DEPTH).with_tokens_with_locations(tokens);
        let name = match is_named.then(|| [parser.next_token(), parser.next_token()].map(|token| token.token)) {
            None => String::new(),
            Some([Token::Word(word), Token::Eq]) if !word.value.is_empty() => word.value,
            Some(_) => {
                return Err(ExprError::new(&(0..0), "expected NAME = EXPR", "as in ⟨derive=total = price * qty⟩"));
            }
        };
        let root = parser.parse_expr().map_err(|error| self.syntax(error))?;
        match parser.peek_token() {
            TokenWithSpan { token: Token::EOF, .. } => Ok((name, self.node(&root, 0)?)),
            TokenWithSpan { token, span } => Err(ExprError::new(
                &self.range(span),
                format!("expected an operator or the end, found {}", quoted(token.to_string())),
                format!("a name with spaces goes in \"double quotes\"; {LANGUAGE}"),
            )),
        }
    }

    fn syntax(&self, error: ParserError) -> ExprError {
        let (ParserError::ParserError(message) | ParserError::TokenizerError(message)) = error else {
            return self.too_deep();
        };
        let located = message.rsplit_once(" at Line: ").and_then(|(what, place)| {
            let (line, column) = place.split_once(", Column: ")?;
            Some((what, self.offset(Location { line: line.parse().ok()?, column: column.parse().ok()? })))
        });
        let (what, at) = located.unwrap_or((&message, self.text.len()));
        let what = match what.strip_prefix("Expected: ").and_then(|what| what.split_once(", found: ")) {
            Some((expected, _)) if expected.ends_with("after IS") => "expected NULL or NOT NULL".into(),
            Some((expected, "EOF")) => format!("expected {}, found the end", escaped(expected)),
            Some((expected, found)) => format!("expected {}, found {}", escaped(expected), quoted(found)),
            None => "this is not supported".into(),
        };
        ExprError::new(&(at..at), what, LANGUAGE)
    }

    fn too_deep(&self) -> ExprError {
        let what = format!("the expression is nested over {MAX_DEPTH} deep");
        ExprError::new(&(0..0), what, "name its parts with ⟨derive⟩")
    }

    fn unsupported(&self, span: Span) -> ExprError {
        ExprError::new(&self.range(span), "this is not supported", LANGUAGE)
    }

    fn node(&self, expr: &Expr, depth: usize) -> Result<Node, ExprError> {
        if depth > MAX_DEPTH {
            return Err(self.too_deep());
        }
        let leaf = |form, span| Ok(Node { form, operands: Vec::new(), at: self.range(span) });
        let branch = |form, operands: Vec<&Expr>| {
            let operands = operands.into_iter().map(|operand| self.node(operand, depth + 1));
            Ok(Self::over(form, operands.collect::<Result<_, _>>()?))
        };
        let negated_if = |negated: bool, node| if negated { Self::over(Form::Not, vec![node]) } else { node };
        match expr {
            Expr::Identifier(name) => {
                leaf(Form::Column { name: name.value.clone(), is_quoted: name.quote_style.is_some() }, name.span)
            }
            Expr::CompoundIdentifier(_) => Err(ExprError {
                hint: "a name with a dot goes in \"double quotes\"".into(),
                ..self.unsupported(expr.span())
            }),
            Expr::Value(literal) => match &literal.value {
                ast::Value::Number(digits, false) => leaf(Form::Number(digits.clone()), literal.span),
                ast::Value::SingleQuotedString(text) => leaf(Form::Text(text.clone()), literal.span),
                ast::Value::Boolean(truth) => leaf(Form::Bool(*truth), literal.span),
                ast::Value::Null => leaf(Form::Null, literal.span),
                _ => Err(self.unsupported(literal.span)),
            },
            Expr::TypedString(ast::TypedString { data_type, value, .. }) => {
                let kind = match data_type {
                    DataType::Date => Type::Date,
                    DataType::Time(None, _) => Type::Time,
                    DataType::Timestamp(None, zone) => {
                        Type::Timestamp { zoned: *zone == ast::TimezoneInfo::Tz, unit: TimestampUnit::Micros }
                    }
                    _ => return Err(self.unsupported(value.span)),
                };
                leaf(Form::DateTime(kind, value.value.clone().into_string().unwrap_or_default()), value.span)
            }
            Expr::Nested(inner) => self.node(inner, depth + 1),
            Expr::BinaryOp { .. } => self.chain(expr, depth),
            Expr::UnaryOp { op: UnaryOperator::Minus, expr } => branch(Form::Negate, vec![expr]),
            Expr::UnaryOp { op: UnaryOperator::Plus, expr } => {
                let one = Expr::Value(ast::Value::Number("1".into(), false).with_span(Span::empty()));
                branch(Form::Chain(vec![Operator::Multiply]), vec![expr, &one])
                    .map(|node| Node { at: node.operands[0].at.clone(), ..node })
            }
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => branch(Form::Not, vec![expr]),
            Expr::IsNull(inner) => branch(Form::IsNull, vec![inner]),
            Expr::IsNotNull(inner) => branch(Form::IsNull, vec![inner]).map(|node| negated_if(true, node)),
            Expr::Between { expr, negated, low, high } => {
                branch(Form::Between, vec![expr, low, high]).map(|node| negated_if(*negated, node))
            }
            Expr::In { expr, target: ast::InTarget::List(list), negated, .. } => {
                branch(Form::In, [&**expr].into_iter().chain(list).collect()).map(|node| negated_if(*negated, node))
            }
            Expr::Like { negated, any: false, expr: subject, pattern, escape_char }
            | Expr::ILike { negated, any: false, expr: subject, pattern, escape_char } => {
                let escape = escape_char.as_ref().map(|escape| self.escape(escape, depth)).transpose()?;
                let any_case = matches!(expr, Expr::ILike { .. });
                branch(Form::Like { escape, any_case }, vec![subject, pattern]).map(|node| negated_if(*negated, node))
            }
            Expr::Cast { kind: how, expr, data_type, format: None } => {
                let name = data_type.to_string();
                let kind = type_named(&name).map_err(|hint| {
                    let span = if let DataType::Custom(name, _) = data_type { name.span() } else { expr.span() };
                    ExprError::new(&self.range(span), format!("there is no type {}", quoted(&name)), hint)
                })?;
                branch(Form::Cast { kind, is_try_cast: *how == ast::CastKind::TryCast }, vec![expr])
            }
            Expr::Case { case_token, end_token, operand, conditions, else_result } => {
                let null = Expr::Value(ast::Value::Null.with_span(end_token.0.span));
                let pairs = conditions.iter().flat_map(|when| [&when.condition, &when.result]);
                let operands =
                    operand.as_deref().into_iter().chain(pairs).chain([else_result.as_deref().unwrap_or(&null)]);
                let node = branch(Form::Case { has_subject: operand.is_some() }, operands.collect())?;
                Ok(Node { at: self.range(case_token.0.span.union(&end_token.0.span)), ..node })
            }
            Expr::Function(ast::Function { name, args: ast::FunctionArguments::List(list), .. }) => {
                let arguments = list.args.iter().map(|argument| match argument {
                    FunctionArg::Unnamed(FunctionArgExpr::Expr(argument)) => Ok(argument),
                    _ => Err(self.unsupported(name.span())),
                });
                let node = branch(Form::Call(name.to_string().to_lowercase()), arguments.collect::<Result<_, _>>()?)?;
                Ok(Node { at: self.range(name.span()), ..node })
            }
            _ => Err(self.unsupported(expr.span())),
        }
    }

    fn over(form: Form, operands: Vec<Node>) -> Node {
        let at = operands.first().zip(operands.last()).map_or(0..0, |(first, last)| first.at.start..last.at.end);
        Node { form, operands, at }
    }

    /// A long sum, or a long list of alternatives, is not a deep one.
    fn chain(&self, mut expr: &Expr, depth: usize) -> Result<Node, ExprError> {
        let mut links = Vec::new();
        while let Expr::BinaryOp { left, op, right } = expr {
            links.push((op, right));
            expr = left;
        }
        let mut operators = Vec::new();
        let mut operands = vec![self.node(expr, depth)?];
        for (op, right) in links.into_iter().rev() {
            let after = operands[operands.len() - 1].at.end;
            let right = self.node(right, depth)?;
            let Some(operator) = operator(op) else {
                let what = format!("there is no operator {}", escaped(op.to_string()));
                return Err(ExprError::new(&(after..right.at.start), what, LANGUAGE));
            };
            operators.push(operator);
            operands.push(right);
        }
        Ok(Self::over(Form::Chain(operators), operands))
    }

    fn escape(&self, expr: &Expr, depth: usize) -> Result<u8, ExprError> {
        match self.node(expr, depth + 1)? {
            Node { form: Form::Text(text), .. } if text.len() == 1 => Ok(text.as_bytes()[0]),
            Node { at, .. } => {
                Err(ExprError::new(&at, "ESCAPE takes one ASCII character", "as in LIKE '50!%' ESCAPE '!'"))
            }
        }
    }
}

fn operator(op: &BinaryOperator) -> Option<Operator> {
    Some(match op {
        BinaryOperator::Plus => Operator::Add,
        BinaryOperator::Minus => Operator::Subtract,
        BinaryOperator::Multiply => Operator::Multiply,
        BinaryOperator::Divide => Operator::Divide,
        BinaryOperator::Modulo => Operator::Remainder,
        BinaryOperator::StringConcat => Operator::Concat,
        BinaryOperator::Lt => Operator::Compare(ORDER_LESS),
        BinaryOperator::LtEq => Operator::Compare(ORDER_LESS | ORDER_EQUAL),
        BinaryOperator::Eq => Operator::Compare(ORDER_EQUAL),
        BinaryOperator::NotEq => Operator::Compare(ORDER_LESS | ORDER_GREATER),
        BinaryOperator::GtEq => Operator::Compare(ORDER_GREATER | ORDER_EQUAL),
        BinaryOperator::Gt => Operator::Compare(ORDER_GREATER),
        BinaryOperator::And => Operator::And,
        BinaryOperator::Or => Operator::Or,
        _ => return None,
    })
}
