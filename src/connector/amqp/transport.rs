//! Opens an AMQP connection over a socket of our own.
//!
//! lapin's TLS would trust the system's authorities beside the one that is named, and bring
//! fifty crates for key formats that are not needed.

use std::{
    io::{self, Read, Write},
    net::SocketAddr,
    sync::Mutex,
    time::{Duration, Instant},
};

use async_compat::Compat;
use async_rs::{
    Runtime, Tokio,
    traits::Reactor,
    util::{DummyIO, RuntimeParts},
};
use lapin::{
    AsyncTcpStream, Connection, ConnectionProperties,
    uri::{AMQPUri, AMQPUserInfo},
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};
use tokio_rustls::TlsConnector;
use tokio_stream::Stream;

use crate::connector::broker::{Address, Disconnect, TIMEOUT, tls::Tls};

trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

pub(super) async fn connect(
    address: &Address,
    tls: Option<&Tls>,
) -> Result<Connection, Disconnect> {
    let socket = open(address, tls).await.map_err(|error| Disconnect::from(&error))?;
    let socket = Mutex::new(Some(AsyncTcpStream::Plain(Compat::new(socket))));
    let hand_over = async move |_, _| {
        let socket = socket.lock().ok().and_then(|mut socket| socket.take());
        socket.ok_or_else(|| io::Error::from(io::ErrorKind::ConnectionAborted).into())
    };

    let mut uri = AMQPUri::default();
    if !address.path.is_empty() {
        uri.vhost.clone_from(&address.path);
    }
    if let Some(username) = address.user.clone() {
        let password = address.password.clone().unwrap_or_default();
        uri.authority.userinfo = AMQPUserInfo { username, password };
    }
    uri.query.heartbeat = Some(TIMEOUT.as_secs() as u16);
    let runtime = Runtime::new(RuntimeParts::new(Tokio::current(), Timers(Tokio::current())));
    let properties = ConnectionProperties::default().with_connection_name("streamlearner".into());
    Ok(Connection::connector(uri, runtime, hand_over, properties).await?)
}

async fn open(address: &Address, tls: Option<&Tls>) -> io::Result<Box<dyn Socket>> {
    let plain = TcpStream::connect((&*address.host, address.port.unwrap_or_default())).await?;
    plain.set_nodelay(true)?;
    let Some(tls) = tls else { return Ok(Box::new(plain)) };
    let name = address.host.clone().try_into().map_err(io::Error::other)?;
    Ok(Box::new(TlsConnector::from(tls.clone()).connect(name, plain).await?))
}

/// Tells lapin the type of the socket, and lends it Tokio's timers. It opens nothing itself.
#[derive(Clone, Debug)]
struct Timers(Tokio);

impl Reactor for Timers {
    type TcpStream = Compat<Box<dyn Socket>>;
    type Sleep = tokio::time::Sleep;

    fn sleep(&self, span: Duration) -> Self::Sleep {
        self.0.sleep(span)
    }

    fn interval(&self, span: Duration) -> impl Stream<Item = Instant> + Send + 'static {
        self.0.interval(span)
    }

    fn register<H: Read + Write + Send + 'static>(
        &self,
        _: H,
    ) -> io::Result<impl futures_io::AsyncRead + futures_io::AsyncWrite + Send + Unpin + 'static>
    {
        Err::<DummyIO, _>(io::ErrorKind::Unsupported.into())
    }

    fn tcp_connect_addr(
        &self,
        _: SocketAddr,
    ) -> impl Future<Output = io::Result<Self::TcpStream>> + Send + 'static {
        std::future::ready(Err(io::ErrorKind::Unsupported.into()))
    }
}
