//! The settings that every HTTP request starts from.

use std::{net::IpAddr, sync::Arc};

use tokio_rustls::rustls::crypto::ring;
use ureq::{
    Agent, Proxy,
    config::ConfigBuilder,
    http::Uri,
    tls::{Certificate, TlsConfig},
    typestate::AgentScope,
};

/// `text`, if it is an HTTP or HTTPS URL with a host.
pub(crate) fn web_url(text: &str) -> Option<Uri> {
    text.parse().ok().filter(|url: &Uri| {
        matches!(url.scheme_str(), Some("http" | "https"))
            && url.host().is_some_and(|it| !it.is_empty())
    })
}

/// For requests to `url`, trusting the system's authorities and using its proxy.
pub(crate) fn client(url: &Uri) -> ConfigBuilder<AgentScope> {
    let roots = rustls_native_certs::load_native_certs().certs;
    let roots = roots.iter().map(|it| Certificate::from_der(it).to_owned());
    // As for brokers, the provider that has post-quantum key exchange takes far longer to build.
    #[allow(deprecated)]
    let provider = Arc::new(ring::default_provider());
    let tls =
        TlsConfig::builder().root_certs(roots.into()).unversioned_rustls_crypto_provider(provider);
    Agent::config_builder()
        .tls_config(tls.build())
        .proxy(Proxy::try_from_env().filter(|_| !url.host().is_some_and(is_loopback)))
        .user_agent(concat!("StreamLearner/", env!("CARGO_PKG_VERSION")))
}

/// The address that a URL's `host` spells, if it is no name.
pub(crate) fn ip(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

pub(crate) fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || ip(host).is_some_and(|ip| ip.is_loopback())
}
