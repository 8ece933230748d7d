//! The names of objects.

use std::fmt;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    S3,
    Google,
    Azure,
    Http,
}

const SCHEMES: [(&str, Scheme); 5] = [
    ("s3", Scheme::S3),
    ("gs", Scheme::Google),
    ("az", Scheme::Azure),
    ("http", Scheme::Http),
    ("https", Scheme::Http),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Url {
    pub(super) scheme: Scheme,
    /// The scheme and the bucket, or all of an HTTP URL, which may hold secrets.
    pub(super) root: String,
    /// As it was typed: `%` and `?` are characters like any other.
    pub key: String,
}

impl Url {
    /// `None` for a path on this machine.
    pub fn parse(word: &Path) -> Option<Url> {
        let word = word.to_str()?;
        let (name, rest) = word.split_once("://")?;
        let &(name, scheme) = SCHEMES.iter().find(|(known, _)| name.eq_ignore_ascii_case(known))?;
        let (root, key) = if scheme == Scheme::Http { (rest, "") } else { rest.split_once('/').unwrap_or((rest, "")) };
        Some(Url { scheme, root: format!("{name}://{root}"), key: key.into() })
    }

    pub fn is_http(&self) -> bool {
        self.scheme == Scheme::Http
    }

    pub fn whole_if_http(&self) -> Option<&str> {
        self.is_http().then_some(&self.root)
    }

    pub fn is_folder(&self) -> bool {
        !self.is_http() && (self.key.is_empty() || self.key.ends_with('/'))
    }

    /// Another object of the same bucket.
    pub fn with_key(&self, key: &str) -> Url {
        Url { key: key.into(), ..self.clone() }
    }

    /// Whether it is the other, or a folder that holds the other.
    pub fn covers(&self, other: &Url) -> bool {
        self == other || (self.is_folder() && self.root == other.root && other.key.starts_with(&self.key))
    }
}

/// It leaves out an HTTP URL's user, password and query.
impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.is_http() {
            return write!(f, "{}/{}", self.root, self.key);
        }
        let public = self.root.split(['?', '#']).next().unwrap_or_default();
        let (scheme, rest) = public.split_once("://").unwrap_or_default();
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        write!(f, "{scheme}://{}{path}", authority.rsplit('@').next().unwrap_or_default())
    }
}
