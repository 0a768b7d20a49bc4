//! From a table's address to its storage.

use std::sync::Arc;

use hudi_error::{Error, Result};

use crate::{LocalStorage, Storage};

/// Opens a local path, or a `file:`, `s3://`, `s3a://`, `hdfs://`, `gs://`, `abfs://` or `abfss://` URL.
///
/// Remote storage takes its settings from the environment, and is first contacted when it is first used. The path of
/// its URL is taken literally, as Hadoop takes it.
pub fn open(location: &str) -> Result<Arc<dyn Storage>> {
    if location.is_empty() {
        return Err(Error::invalid_input("the table's path is empty"));
    }
    if location.starts_with("file:/") {
        let path = url::Url::parse(location).ok().and_then(|url| url.to_file_path().ok());
        let path = path.ok_or_else(|| Error::invalid_input(format!("`{location}` is not the URL of a local path")))?;
        return Ok(Arc::new(LocalStorage::new(path)?));
    }
    match location.split_once("://") {
        Some((scheme, rest)) if scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
            open_remote(&Address::parse(scheme, rest)?)
        }
        _ => Ok(Arc::new(LocalStorage::new(location)?)),
    }
}

fn open_remote(address: &Address) -> Result<Arc<dyn Storage>> {
    match address.scheme.as_str() {
        #[cfg(feature = "hdfs")]
        "hdfs" => Ok(Arc::new(crate::hdfs::HdfsStorage::new(address))),
        #[cfg(feature = "cloud")]
        "s3" | "s3a" | "gs" | "abfs" | "abfss" => Ok(Arc::new(crate::cloud::open(address)?)),
        scheme => {
            let feature = if scheme == "hdfs" { "hdfs" } else { "cloud" };
            Err(Error::unsupported(format!("this build lacks the `{feature}` feature")).in_file(address))
        }
    }
}

/// The parts of a remote table's URL.
#[derive(Clone, Debug)]
pub(crate) struct Address {
    pub(crate) scheme: String,
    pub(crate) authority: String,
    /// With no slash at either end.
    pub(crate) folder: String,
}

impl Address {
    /// No refusal repeats the URL, which may hold keys.
    fn parse(scheme: &str, rest: &str) -> Result<Self> {
        let scheme = scheme.to_ascii_lowercase();
        let (authority, folder) = rest.split_once('/').unwrap_or((rest, ""));
        let is_name = |it: &str| !it.is_empty() && it.bytes().all(|b| b.is_ascii_alphanumeric() || b"-._".contains(&b));
        let is_server =
            || url::Url::parse(&format!("hdfs://{authority}")).is_ok() && !authority.contains(['@', '?', '#']);
        let (is_sound, form) = match scheme.as_str() {
            "s3" | "s3a" | "gs" => (is_name(authority), "BUCKET"),
            "abfs" | "abfss" => (authority.splitn(2, '@').all(is_name), "CONTAINER@ACCOUNT.dfs.core.windows.net"),
            "hdfs" => (is_server(), "HOST:PORT"),
            _ => {
                let known = "a local path, s3://, s3a://, hdfs://, gs:// or abfs://";
                return Err(Error::unsupported(format!("`{scheme}://` storage is not supported; use {known}")));
            }
        };
        let parts: Vec<_> = folder.split('/').filter(|part| !part.is_empty()).collect();
        if !is_sound || folder.contains('?') || parts.iter().any(|part| matches!(*part, "." | "..")) {
            let rule = "with no `.`, `..` or query; credentials belong in the environment";
            return Err(Error::invalid_input(format!("the table's URL must be {scheme}://{form}/FOLDER, {rule}")));
        }
        Ok(Self { scheme, authority: authority.to_owned(), folder: parts.join("/") })
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&crate::join(&format!("{}://{}", self.scheme, self.authority), &self.folder))
    }
}

#[cfg(test)]
mod tests {
    use super::Address;

    #[test]
    fn an_address_keeps_its_scheme_and_its_spelling() {
        for (scheme, rest, location) in [
            ("s3a", "lake//50% a%2Fb/t/", "s3a://lake/50% a%2Fb/t"),
            ("S3", "lake", "s3://lake"),
            ("hdfs", "[::1]:8020/t", "hdfs://[::1]:8020/t"),
            ("hdfs", "/t", "hdfs:///t"),
            ("abfs", "lake@account.example/t", "abfs://lake@account.example/t"),
        ] {
            assert_eq!(Address::parse(scheme, rest).map(|it| it.to_string()).ok().as_deref(), Some(location));
        }
    }

    #[test]
    fn a_bad_address_is_refused_and_not_repeated() {
        for (scheme, rest) in [
            ("s3", "key:hush@lake/t"),
            ("s3", "key:hush/hush@lake/t"),
            ("s3", "/hush"),
            ("s3", "lake/hush/../t"),
            ("abfs", "lake@account.example/t?sig=hush"),
            ("hdfs", "me:hush@server/t"),
            ("ftp", "me:hush@server/t"),
        ] {
            assert!(Address::parse(scheme, rest).is_err_and(|error| !error.to_string().contains("hush")), "{rest}");
        }
    }
}
