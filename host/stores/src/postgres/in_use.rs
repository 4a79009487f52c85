//! Keeps a connection whose caller has given up on it out of the pool, where the next statement would wait behind it.

use std::time::{Duration, Instant};

use deadpool_postgres::{Client, Pool};
use tokio_postgres_rustls::MakeRustlsConnect;

/// A statement that is dropped sooner was most likely about to end.
const STUCK_AFTER: Duration = Duration::from_millis(100);
const CANCEL_TIMEOUT: Duration = Duration::from_secs(10);

pub struct InUse<'a> {
    client: Option<Client>,
    pool: &'a Pool,
    tls: &'a MakeRustlsConnect,
    since: Instant,
}

impl<'a> InUse<'a> {
    pub async fn take(pool: &'a Pool, tls: &'a MakeRustlsConnect) -> anyhow::Result<Self> {
        Ok(Self { client: Some(pool.get().await?), pool, tls, since: Instant::now() })
    }

    pub fn client(&self) -> &Client {
        self.client.as_ref().expect("it is there until the end")
    }

    /// Its statement has been answered.
    pub fn give_back(mut self) {
        self.client = None;
    }
}

impl Drop for InUse<'_> {
    fn drop(&mut self) {
        let Some(client) = self.client.take().filter(|_| self.since.elapsed() >= STUCK_AFTER) else { return };
        let (token, tls) = (Client::take(client).cancel_token(), self.tls.clone());
        // After a failover the idle connections are as dead, and each would cost a time-out of its own.
        self.pool.retain(|_, _| false);
        // A backend that waits for a lock does not notice that its client has gone.
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move { tokio::time::timeout(CANCEL_TIMEOUT, token.cancel_query(tls)).await });
        }
    }
}
