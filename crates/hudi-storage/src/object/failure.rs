//! Turns a store's failure into one line that holds no secret.
//!
//! The client's own text is unfit: it has the request's URL, whose query may be a token, and the reply's body, in which
//! S3 repeats the headers that it could not verify.

use std::error::Error as _;

use hudi_error::{Error, ErrorKind};

/// What the messages about one store must say, and must not.
#[derive(Clone, Default)]
pub(crate) struct Wording {
    pub(crate) endpoint: Option<String>,
    pub(crate) secrets: Vec<String>,
}

impl Wording {
    pub(crate) fn error(&self, cause: &object_store::Error) -> Error {
        use object_store::Error::{NotFound, PermissionDenied, Unauthenticated};
        let root = std::iter::successors(cause.source(), |cause| (*cause).source()).last();
        let text = root.map_or_else(|| cause.to_string(), ToString::to_string);
        if matches!(cause, NotFound { .. }) && element(&text, "Code") != Some("NoSuchBucket") {
            return Error::new(ErrorKind::NotFound, "there is no such file");
        }
        let store = self.endpoint.as_deref().unwrap_or("the store");
        let advice = match cause {
            PermissionDenied { .. } | Unauthenticated { .. } => "; check the credentials and their rights",
            _ => "",
        };
        Error::storage(match text.split_once("status code: ").map(|(_, reply)| reply) {
            Some(reply) => format!("{store} answered {}{advice}", self.censor(&summary(reply))),
            None if text.contains("<Code>") => format!("{store} answered {}", self.censor(&details(&text).join(": "))),
            None => format!("the request to {store} failed: {}{advice}", self.censor(&text)),
        })
    }

    pub(crate) fn censor(&self, text: &str) -> String {
        let words = text.split_whitespace().map(|word| match word.split_once('?') {
            Some((url, _query)) if url.contains('/') => url,
            _ => word,
        });
        let line = words.collect::<Vec<_>>().join(" ");
        self.secrets.iter().filter(|it| !it.is_empty()).fold(line, |line, secret| line.replace(secret, "***"))
    }
}

impl std::fmt::Debug for Wording {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Wording").field("endpoint", &self.endpoint).finish_non_exhaustive()
    }
}

/// The status of a reply, with the code and the message in its body.
fn summary(reply: &str) -> String {
    let (status, body) = reply.split_once(':').unwrap_or((reply, ""));
    [vec![status], details(body)].concat().join(": ")
}

fn details(body: &str) -> Vec<&str> {
    ["Code", "Message"].iter().filter_map(|name| element(body, name)).map(|it| it.trim_end_matches('.')).collect()
}

fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    Some(xml.split_once(&format!("<{name}>"))?.1.split_once('<')?.0)
}

#[cfg(test)]
mod tests {
    use super::Wording;

    fn message(text: &str) -> String {
        let wording = Wording { endpoint: None, secrets: vec!["hush".to_owned()] };
        wording.error(&object_store::Error::Generic { store: "S3", source: text.into() }).to_string()
    }

    #[test]
    fn a_message_has_the_cause_and_no_secret() {
        let body = "<Error><Code>Bad</Code><Message>Not\nhush.</Message><CanonicalRequest>token</CanonicalRequest>";
        assert_eq!(
            message(&format!("Server returned non-2xx status code: 400 Bad Request: {body}")),
            "the store answered 400 Bad Request: Bad: Not ***"
        );
        assert_eq!(message(&format!("Server returned error response: {body}")), "the store answered Bad: Not ***");
        assert_eq!(
            message("POST https://sts.example/?Token=abc timed out"),
            "the request to the store failed: POST https://sts.example/ timed out"
        );
    }
}
