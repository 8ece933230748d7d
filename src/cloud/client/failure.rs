//! The words for a failed request.
//!
//! The crate's own messages quote the URL and the whole reply, either of which may hold a key or a token.

use crate::cloud::url::Scheme;
use crate::error;
use crate::messages::escaped;
use std::error::Error;

/// `object_store` keeps the type that holds a reply's status and body private. Only that type's text shows them.
const STATUS_PREFIX: &str = "Server returned non-2xx status code: ";

/// Gives the innermost cause, and of a reply only its status and its code.
pub fn explain(scheme: Scheme, error: &(dyn Error + 'static)) -> anyhow::Error {
    let text = std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string();
    let code = text.split_once("<Code>").and_then(|(_, rest)| rest.split_once("</Code>")).map(|(code, _)| code);
    let status = text.strip_prefix(STATUS_PREFIX).and_then(|rest| rest.split(':').next());
    let cause = match (status, code) {
        (Some(status), Some(code)) => format!("the server answered {status} ({code})"),
        (Some(answer), None) | (None, Some(answer)) => format!("the server answered {answer}"),
        (None, None) => text.clone(),
    };
    let is_denied = match error.downcast_ref() {
        Some(object_store::Error::PermissionDenied { .. } | object_store::Error::Unauthenticated { .. }) => true,
        // Some requests, such as a listing or one for a token, fail as `Generic` whatever their status.
        _ => status.is_some_and(|status| status.starts_with("401") || status.starts_with("403")),
    };
    error::system(escaped(cause), hint(scheme, is_denied, code))
}

/// `code` is the store's own, from the XML of its reply.
fn hint(scheme: Scheme, is_denied: bool, code: Option<&str>) -> String {
    let (credentials, address) = match scheme {
        Scheme::S3 => ("AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", "AWS_REGION and AWS_ENDPOINT_URL"),
        Scheme::Google => ("GOOGLE_APPLICATION_CREDENTIALS", "the bucket's name"),
        Scheme::Azure => ("AZURE_STORAGE_ACCOUNT_KEY or AZURE_STORAGE_SAS_TOKEN", "AZURE_STORAGE_ACCOUNT_NAME"),
        Scheme::Http => return "check the URL and the network".into(),
    };
    if matches!(code, Some("NoSuchBucket" | "ContainerNotFound")) {
        "check the bucket's name; csvgpu does not create buckets".into()
    } else if is_denied {
        format!("check {credentials}, and what they are allowed to do")
    } else {
        format!("check the network, {address}, and that {credentials} are set")
    }
}
