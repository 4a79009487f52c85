//! libpq's options for TLS, of which tokio-postgres knows only a part.

use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::{env, io};

use anyhow::{Context, Result, bail};
use deadpool_postgres::{ConfigConnectImpl, Connect};
use rustls::ClientConfig;
use rustls::crypto::ring;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::task::JoinHandle;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config, Error};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::verifier::Verifier;

/// In place of a file, `sslrootcert` may name the system's authorities.
const SYSTEM: &str = "system";

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

#[derive(Default)]
pub struct Settings {
    level: Option<Level>,
    roots: Option<PathBuf>,
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
}

impl Settings {
    pub fn from_environment() -> Result<Self> {
        let mut settings = Self::default();
        for name in ["sslmode", "sslrootcert", "sslcert", "sslkey"] {
            let variable = format!("PG{}", name.to_uppercase());
            if let Some(value) = env::var(&variable).ok().filter(|value| !value.is_empty()) {
                settings.take(name, &value).context(variable)?;
            }
        }
        Ok(settings)
    }

    /// False if the option is not about TLS.
    pub fn take(&mut self, name: &str, value: &str) -> Result<bool> {
        let path = || (!value.is_empty()).then(|| value.into());
        match (name, value) {
            ("sslmode", "disable") | ("ssl", "false") => self.level = Some(Level::Disable),
            ("sslmode", "allow" | "prefer") => self.level = Some(Level::Prefer),
            // `no-verify` is how node-postgres says it.
            ("sslmode", "require" | "no-verify") | ("ssl", "true") => self.level = Some(Level::Require),
            ("sslmode", "verify-ca") => self.level = Some(Level::VerifyCa),
            ("sslmode", "verify-full") => self.level = Some(Level::VerifyFull),
            ("sslmode", _) => bail!("sslmode is disable, prefer, require, verify-ca or verify-full."),
            ("sslrootcert", _) => self.roots = path(),
            ("sslcert", _) => self.certificate = path(),
            ("sslkey", _) => self.key = path(),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Sets the mode of `config`, and gives what makes its connections.
    pub fn connector(&self, config: &mut Config) -> Result<Connector> {
        let file = self.roots.clone().filter(|path| path != Path::new(SYSTEM));
        // Anyone can get a certificate from a public authority, so with those only the name proves anything.
        let default = if self.roots != file { Level::VerifyFull } else { Level::Prefer };
        let is_tcp = |host: &Host| matches!(host, Host::Tcp(_));
        let is_remote = config.get_hosts().iter().any(is_tcp) || !config.get_hostaddrs().is_empty();
        let level = if is_remote { self.level.unwrap_or(default) } else { Level::Disable };
        config.ssl_mode(match level {
            Level::Disable => SslMode::Disable,
            Level::Prefer => SslMode::Prefer,
            _ => SslMode::Require,
        });

        let checks_issuer = level >= Level::VerifyCa || (level > Level::Disable && self.roots.is_some());
        let file = if self.roots.is_some() { file } else { usual_roots() };
        let roots = match &file {
            _ if !checks_issuer => None,
            Some(path) => Some(read_certificates("sslrootcert", path)?),
            None => Some(rustls_native_certs::load_native_certs().certs),
        };
        #[expect(deprecated, reason = "the other provider needs CMake and minutes to build")]
        let provider = Arc::new(ring::default_provider());
        let checks_name = level == Level::VerifyFull || file.is_none();
        let verifier = Verifier::new(roots, checks_name, provider.signature_verification_algorithms)?;
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut tls = match self.certificate.as_ref().filter(|_| level > Level::Disable) {
            Some(path) => {
                let key = self.key.as_ref().unwrap_or(path);
                let key =
                    PrivateKeyDer::from_pem_file(key).with_context(|| format!("sslkey {key:?} could not be read"))?;
                builder.with_client_auth_cert(read_certificates("sslcert", path)?, key)?
            }
            None => builder.with_no_client_auth(),
        };
        tls.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(Connector(ConfigConnectImpl { tls: MakeRustlsConnect::new(tls) }))
    }
}

/// Where libpq looks if no file is named.
fn usual_roots() -> Option<PathBuf> {
    env::home_dir().map(|home| home.join(".postgresql/root.crt")).filter(|path| path.exists())
}

fn read_certificates(option: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .with_context(|| format!("{option} {path:?} could not be read"))
}

/// Under `prefer`, it tries again in the clear if TLS fails, or if the server lets nobody in that way.
pub struct Connector(ConfigConnectImpl<MakeRustlsConnect>);

impl Connector {
    pub fn tls(&self) -> MakeRustlsConnect {
        self.0.tls.clone()
    }
}

type Connecting<'a> = Pin<Box<dyn Future<Output = Result<(Client, JoinHandle<()>), Error>> + Send + 'a>>;

impl Connect for Connector {
    fn connect(&self, config: &Config) -> Connecting<'_> {
        let mut config = config.clone();
        Box::pin(async move {
            match self.0.connect(&config).await {
                Err(error) if config.get_ssl_mode() == SslMode::Prefer && may_be_due_to_tls(&error) => {
                    let in_the_clear = self.0.connect(config.ssl_mode(SslMode::Disable)).await;
                    in_the_clear.map_err(|second| if may_be_due_to_tls(&second) { error } else { second })
                }
                outcome => outcome,
            }
        })
    }
}

fn may_be_due_to_tls(error: &Error) -> bool {
    let cause = std::error::Error::source(error).and_then(|cause| cause.downcast_ref::<io::Error>()?.get_ref());
    error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
        || cause.is_some_and(|cause| cause.is::<rustls::Error>())
}
