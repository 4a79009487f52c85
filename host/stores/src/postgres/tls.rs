//! libpq's `sslmode` and `sslrootcert`, of which tokio-postgres knows only a part.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

pub struct Settings {
    level: Level,
    roots: Option<String>,
}

impl Settings {
    /// The settings, and the URL without them.
    pub fn take_from(url: &str) -> Result<(String, Self)> {
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let (mut level, mut roots, mut rest) = (None, None, Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some(("sslmode", "disable")) => level = Some(Level::Disable),
                Some(("sslmode", "allow" | "prefer")) => level = Some(Level::Prefer),
                Some(("sslmode", "require")) => level = Some(Level::Require),
                Some(("sslmode", "verify-ca")) => level = Some(Level::VerifyCa),
                Some(("sslmode", "verify-full")) => level = Some(Level::VerifyFull),
                Some(("sslmode", _)) => bail!("sslmode is disable, prefer, require, verify-ca or verify-full."),
                Some(("sslrootcert", path)) => roots = Some(percent_decode_str(path).decode_utf8()?.into_owned()),
                _ => rest.push(pair),
            }
        }
        // Anyone can get a certificate from a public authority, so with those only the name proves anything.
        let default = if roots.as_deref() == Some("system") { Level::VerifyFull } else { Level::Prefer };
        let url = if rest.is_empty() { base.to_owned() } else { format!("{base}?{}", rest.join("&")) };
        Ok((url, Self { level: level.unwrap_or(default), roots }))
    }

    pub fn mode(&self) -> SslMode {
        match self.level {
            Level::Disable => SslMode::Disable,
            Level::Prefer => SslMode::Prefer,
            _ => SslMode::Require,
        }
    }

    pub fn connector(&self) -> Result<MakeRustlsConnect> {
        #[expect(deprecated, reason = "the other provider needs CMake and minutes to build")]
        let provider = Arc::new(ring::default_provider());
        let file = self.roots.as_deref().filter(|path| *path != "system");
        let checks_issuer = self.level >= Level::VerifyCa || (self.level > Level::Disable && self.roots.is_some());
        let verifier = Verifier {
            roots: checks_issuer.then(|| load_roots(file)).transpose()?,
            checks_name: self.level == Level::VerifyFull || file.is_none(),
            algorithms: provider.signature_verification_algorithms,
        };
        let mut config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth();
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(MakeRustlsConnect::new(config))
    }
}

fn load_roots(file: Option<&str>) -> Result<RootCertStore> {
    let certificates = match file {
        Some(path) => CertificateDer::pem_file_iter(path)
            .and_then(Iterator::collect)
            .with_context(|| format!("sslrootcert {path:?} could not be read"))?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    ensure!(!roots.is_empty(), "There is no root certificate to check the server by. Name a file with sslrootcert.");
    Ok(roots)
}

#[derive(Debug)]
struct Verifier {
    /// With none the connection is encrypted, and the server is taken on trust.
    roots: Option<RootCertStore>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let parsed = ParsedCertificate::try_from(certificate)?;
            verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, self.algorithms.all)?;
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
