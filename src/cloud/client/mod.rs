//! Connects to stores, and runs their requests on tokio's threads.

mod bucket;
mod failure;
mod upload;

use super::url::Scheme;
use super::{Bucket, Url};
use anyhow::{Context, Result};
use bucket::Client;
use failure::explain;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey};
use object_store::http::HttpBuilder;
use object_store::{ClientConfigKey, ObjectStore};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::runtime::{Builder, Runtime};
use upload::Uploads;

const MAX_THREADS: usize = 8;
/// The crate's default is 30 seconds, in which a slow line cannot carry several parts at once.
const TIMEOUT: Duration = Duration::from_secs(300);

/// The clients of one importer. The objects of one bucket share their connections.
#[derive(Default)]
pub struct Stores {
    clients: Mutex<BTreeMap<String, Client>>,
    uploads: Arc<Uploads>,
}

impl Stores {
    /// Asks nothing of the store.
    pub fn connect(&self, url: &Url) -> Result<Arc<dyn Bucket>> {
        let mut clients = self.clients.lock().expect("no holder panics");
        if let Some(client) = clients.get(&url.root()) {
            return Ok(Arc::new(client.clone()));
        }
        let runtime = match clients.values().next() {
            Some(other) => other.runtime.clone(),
            None => start_runtime()?,
        };
        let store = build(url).map_err(|error| explain(url.scheme, &error))?;
        let client = Client { store, runtime, url: Arc::new(url.clone()), uploads: self.uploads.clone() };
        clients.insert(url.root(), client.clone());
        Ok(Arc::new(client))
    }

    /// For a process that is about to end. Any thread that is uploading then waits for that.
    pub fn abort_uploads(&self) {
        if let Some(client) = self.clients.lock().expect("no holder panics").values().next() {
            self.uploads.abort_all(&client.runtime);
        }
    }
}

fn start_runtime() -> Result<Arc<Runtime>> {
    // The process has one provider, and a program that calls this library may have installed its own.
    #[expect(deprecated, reason = "ring lacks only the post-quantum key exchanges, which no store requires")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_THREADS));
    Ok(Builder::new_multi_thread().worker_threads(threads).enable_all().build().context("cannot start threads")?.into())
}

/// Our own settings, less those that a variable with the store's prefix gives.
fn settings(prefix: &str) -> impl Iterator<Item = (ClientConfigKey, String)> {
    // Only an endpoint that the user names can be plain HTTP.
    let own =
        [(ClientConfigKey::AllowHttp, "true".into()), (ClientConfigKey::Timeout, format!("{}s", TIMEOUT.as_secs()))];
    own.into_iter()
        .filter(move |(key, _)| std::env::var_os(format!("{prefix}_{}", key.as_ref().to_uppercase())).is_none())
}

fn build(url: &Url) -> object_store::Result<Arc<dyn ObjectStore>> {
    Ok(match url.scheme {
        Scheme::S3 => {
            let mut builder = AmazonS3Builder::from_env().with_url(url.root());
            for (key, value) in settings("AWS") {
                builder = builder.with_config(AmazonS3ConfigKey::Client(key), value);
            }
            Arc::new(builder.build()?)
        }
        Scheme::Google => {
            let mut builder = GoogleCloudStorageBuilder::from_env().with_url(url.root());
            for (key, value) in settings("GOOGLE") {
                builder = builder.with_config(GoogleConfigKey::Client(key), value);
            }
            Arc::new(builder.build()?)
        }
        Scheme::Azure => {
            let mut builder = MicrosoftAzureBuilder::from_env().with_url(url.root());
            for (key, value) in settings("AZURE") {
                builder = builder.with_config(AzureConfigKey::Client(key), value);
            }
            Arc::new(builder.build()?)
        }
        Scheme::Http => {
            let options = object_store::ClientOptions::new().with_allow_http(true).with_timeout(TIMEOUT);
            Arc::new(HttpBuilder::new().with_url(url.root()).with_client_options(options).build()?)
        }
    })
}
