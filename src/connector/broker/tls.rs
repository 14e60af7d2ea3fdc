//! TLS, which always verifies the broker.

use std::{fmt::Display, io, sync::Arc};

use tokio_rustls::rustls::{
    self, ClientConfig, RootCertStore,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

use super::{Address, Disconnect};
use crate::error::{Error, ErrorKind, Result};

pub(in crate::connector) type Tls = Arc<ClientConfig>;

/// The settings that the options `ca`, `cert` and `key` give, if the scheme ends in `s`.
pub(in crate::connector) fn configure(address: &mut Address) -> Result<Option<Tls>> {
    let [ca, cert, key] = [address.text("ca")?, address.text("cert")?, address.text("key")?];
    if !address.scheme.ends_with('s') {
        let wanted = ca.or(cert).or(key).is_some();
        let cause = format!("ca, cert and key need TLS; write {}s://", address.scheme);
        return if wanted { Err(refuse(cause)) } else { Ok(None) };
    }
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match &ca {
        Some(path) => certificates(path)?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    if roots.is_empty() {
        return Err(refuse("there is no certificate authority to trust; name one with ?ca=FILE"));
    }
    // ring lacks post-quantum key exchange; the provider that has it takes far longer to build.
    #[allow(deprecated)]
    let provider = rustls::crypto::ring::default_provider();
    let config = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .map_err(refuse)?
        .with_root_certificates(roots);
    let config = match (cert, key) {
        (None, None) => config.with_no_client_auth(),
        (Some(cert), Some(key)) => {
            // The parser's own error can quote the file.
            let unreadable = |_| refuse("cannot read a private key in PEM").at(&key);
            let key = PrivateKeyDer::from_pem_file(&key).map_err(unreadable)?;
            config.with_client_auth_cert(certificates(&cert)?, key).map_err(refuse)?
        }
        _ => return Err(refuse("cert and key go together")),
    };
    Ok(Some(Arc::new(config)))
}

fn certificates(path: &str) -> Result<Vec<CertificateDer<'static>>> {
    let text = std::fs::read(path).map_err(|error| Error::from(error).at(path))?;
    let found = CertificateDer::pem_slice_iter(&text).collect::<Result<Vec<_>, _>>();
    let found = found.ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| refuse("expected certificates in PEM").at(path))
}

fn refuse(cause: impl Display) -> Error {
    Error::new(ErrorKind::Parameter, cause.to_string())
}

/// A failure of TLS itself is a refusal; any other is a loss.
impl From<&io::Error> for Disconnect {
    fn from(error: &io::Error) -> Self {
        use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
        match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(rustls::Error::InvalidCertificate(rustls::CertificateError::UnknownIssuer)) => {
                let cause = "its certificate is from an unknown authority; name it with ?ca=FILE";
                Self::Refused(cause.into())
            }
            Some(error) => Self::Refused(format!("TLS failed: {error}")),
            None => match error.kind() {
                ConnectionReset | ConnectionAborted | BrokenPipe | UnexpectedEof => Self::Closed,
                _ => Self::Lost(error.to_string()),
            },
        }
    }
}
