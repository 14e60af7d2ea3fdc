//! Who may use the page, and under which names.

use std::{net::SocketAddr, sync::Arc};

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, Uri, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use subtle::ConstantTimeEq;

use crate::error::{Error, Result};
use crate::serve::{ip, is_loopback};

const SHORTEST_TOKEN: usize = 16;
const LONGEST_USER: usize = 64;

/// Every answer has these. The page runs only its own script, and no other site can frame it.
const HEADERS: [(&str, &str); 4] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
         form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

#[derive(Clone)]
pub(crate) struct Access {
    pub(crate) address: SocketAddr,
    token: Option<String>,
    public: Option<Uri>,
}

/// The name that a client gave with the token; empty if it gave none.
#[derive(Clone)]
pub(super) struct User(pub(super) String);

impl Access {
    pub(crate) fn new(
        address: SocketAddr,
        token: Option<String>,
        public_url: Option<&str>,
    ) -> Result<Self> {
        let public = public_url.map(Self::public_url).transpose()?;
        let is_remote = public.as_ref().and_then(Uri::host).is_some_and(|host| !is_loopback(host));
        if token.is_none() && (is_remote || !address.ip().is_loopback()) {
            return Err(Error::usage(
                "a page that other computers can reach needs a token: give --token-file, or set \
                 STREAMLEARNER_TOKEN",
            ));
        }
        let is_weak =
            |it: &String| it.len() < SHORTEST_TOKEN || !it.bytes().all(|it| it.is_ascii_graphic());
        if token.as_ref().is_some_and(is_weak) {
            let cause = format!(
                "the token must be at least {SHORTEST_TOKEN} letters, digits or signs of ASCII"
            );
            return Err(Error::usage(cause));
        }
        Ok(Self { address, token, public })
    }

    pub(crate) fn public_url(text: &str) -> Result<Uri> {
        let is_bare = |url: &Uri| {
            matches!(url.scheme_str(), Some("http" | "https"))
                && url.path_and_query().is_none_or(|path| path == "/")
                && !text.contains('@')
        };
        let cause = "--public-url must be http://HOST:PORT or https://HOST:PORT, with no path";
        text.parse().ok().filter(is_bare).ok_or_else(|| Error::usage(cause))
    }

    /// Where people reach the page, with no slash at the end.
    pub(super) fn url(&self) -> String {
        let own = || format!("http://{}", self.address);
        self.public
            .as_ref()
            .map_or_else(own, |url| url.to_string().trim_end_matches('/').to_owned())
    }

    /// Any other name may be that of a site which has pointed it at this server.
    fn is_own_host(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        let (host, public) = (authority.host(), self.public.as_ref().and_then(Uri::host));
        is_loopback(host)
            || public.is_some_and(|public| public.eq_ignore_ascii_case(host))
            || (ip(host).is_some() && !self.address.ip().is_loopback())
    }

    /// A browser says where a request comes from. Other programs say nothing, and may pass.
    fn is_same_origin(&self, headers: &HeaderMap, host: &str) -> bool {
        let is_own = |origin: &str| {
            let authority = origin.split_once("://").map(|it| it.1);
            authority.is_some_and(|it| it.eq_ignore_ascii_case(host))
                || origin.eq_ignore_ascii_case(&self.url())
        };
        headers.get("sec-fetch-site").is_none_or(|site| site == "same-origin" || site == "none")
            && headers.get(header::ORIGIN).is_none_or(|origin| origin.to_str().is_ok_and(is_own))
    }

    /// The token comes as a bearer's, or from a browser as the password of any user.
    fn user(&self, headers: &HeaderMap) -> Option<User> {
        let Some(token) = &self.token else { return Some(User(String::new())) };
        let (scheme, value) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        let login = match &*scheme.to_ascii_lowercase() {
            "bearer" => format!(":{value}"),
            "basic" => String::from_utf8(BASE64_STANDARD.decode(value).ok()?).ok()?,
            _ => return None,
        };
        let (user, given) = login.split_once(':')?;
        let is_right: bool = given.as_bytes().ct_eq(token.as_bytes()).into();
        is_right.then(|| User(user.chars().take(LONGEST_USER).collect()))
    }
}

pub(super) async fn guard(
    State(access): State<Arc<Access>>,
    mut request: Request,
    next: Next,
) -> Response {
    let headers = request.headers();
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let mut response = if !access.is_own_host(host) {
        (StatusCode::FORBIDDEN, "this Host is not the page's; name it with --public-url\n")
            .into_response()
    } else if !request.method().is_safe() && !access.is_same_origin(headers, host) {
        (StatusCode::FORBIDDEN, "another site may change nothing here\n").into_response()
    } else if let Some(user) = access.user(headers) {
        request.extensions_mut().insert(user);
        next.run(request).await
    } else if matches!(request.uri().path(), "/health" | "/healthz") {
        next.run(request).await
    } else {
        let challenge =
            [(header::WWW_AUTHENTICATE, r#"Basic realm="StreamLearner", charset="UTF-8""#)];
        let hint = "log in with your name, and the token as the password\n";
        (StatusCode::UNAUTHORIZED, challenge, hint).into_response()
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
