//! Brokers, by way of `scripts/brokers`.

use std::{
    fs::{self, File},
    path::PathBuf,
    process::Command,
};

use streamlearner::{Sink, connector::Broker};

use crate::{
    common::{self, Run},
    needs,
};

/// As the script sets it, and as a URL spells it.
pub(crate) const PASSWORD: &str = "s3cr3t/w@rd";
const LOGIN: &str = "plant:s3cr3t%2Fw%40rd";

pub(crate) struct Server {
    kind: &'static str,
    pub(crate) folder: PathBuf,
    /// For the test's own files.
    scratch: tempfile::TempDir,
    /// Only a server that tests share has one.
    turn: Option<File>,
}

impl Server {
    /// A Mosquitto for this test alone, with further `settings`.
    pub(crate) fn mosquitto(settings: &str) -> Self {
        Self::own("mosquitto", settings)
    }

    pub(crate) fn alertmanager() -> Self {
        Self::own("alertmanager", "")
    }

    fn own(kind: &'static str, settings: &str) -> Self {
        let scratch = tempfile::tempdir_in(needs::brokers()).unwrap();
        let folder = scratch.path().to_owned();
        fs::write(folder.join("extra.conf"), settings).unwrap();
        let server = Self { kind, folder, scratch, turn: None };
        server.start();
        server
    }

    /// The one RabbitMQ 3, which is slow to start. Tests take turns, since they may restart it.
    pub(crate) fn rabbitmq() -> Self {
        Self::shared("rabbitmq")
    }

    /// The one RabbitMQ 4.
    pub(crate) fn rabbitmq4() -> Self {
        Self::shared("rabbitmq4")
    }

    fn shared(kind: &'static str) -> Self {
        let folder = needs::brokers().join(kind);
        fs::create_dir_all(&folder).unwrap();
        let turn = File::create(folder.join("turn")).unwrap();
        turn.lock().unwrap();
        let scratch = tempfile::tempdir().unwrap();
        let server = Self { kind, folder, scratch, turn: Some(turn) };
        server.start();
        server
    }

    fn script(&self, words: &[&str]) -> common::Ran {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/brokers");
        Command::new(script).args(words).arg(&self.folder).run()
    }

    pub(crate) fn start(&self) {
        self.script(&["start", self.kind]).ok();
    }

    pub(crate) fn stop(&self) {
        self.script(&["stop"]).ok();
    }

    pub(crate) fn signal(&self, name: &str) {
        let process = self.read(&format!("{}.process", self.kind));
        common::live::signal(process.split(' ').next().unwrap().parse().unwrap(), name);
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.join(name)).unwrap().trim().to_owned()
    }

    pub(crate) fn file(&self, name: &str) -> String {
        self.scratch.path().join(name).display().to_string()
    }

    /// The URL of a topic or queue.
    pub(crate) fn url(&self, name: &str) -> String {
        let port = self.read("port");
        match self.kind {
            "mosquitto" => format!("mqtt://127.0.0.1:{port}/{name}"),
            _ => format!("amqp://{LOGIN}@127.0.0.1:{port}/?queue={name}"),
        }
    }

    /// The URL of a topic in RabbitMQ.
    pub(crate) fn mqtt_url(&self, topic: &str) -> String {
        format!("mqtt://{LOGIN}@127.0.0.1:{}/{topic}", self.read("mqtt-port"))
    }

    /// The same as `url` with TLS, but with no credentials or authority; options can be appended.
    pub(crate) fn tls_url(&self, host: &str, name: &str) -> String {
        let port = self.read("tls-port");
        match self.kind {
            "mosquitto" => format!("mqtts://{host}:{port}/{name}?"),
            _ => format!("amqps://{host}:{port}/?queue={name}"),
        }
    }

    pub(crate) fn send<P: Into<Vec<u8>>>(&self, name: &str, payloads: impl IntoIterator<Item = P>) {
        send(&self.url(name), payloads);
    }

    /// Mosquitto's own `pub` or `sub`, at QoS 1.
    pub(crate) fn client(&self, tool: &str, words: &str) -> Command {
        let mut command = Command::new(format!("mosquitto_{tool}"));
        command.args(["-h", "127.0.0.1", "-p", &self.read("port"), "-q", "1"]);
        command.args(words.split_whitespace());
        command
    }
}

/// Sends with this crate's own sink.
pub(crate) fn send<P: Into<Vec<u8>>>(url: &str, payloads: impl IntoIterator<Item = P>) {
    let mut sink = Broker::new(url).unwrap().publish().unwrap();
    payloads.into_iter().for_each(|payload| sink.write(payload).unwrap());
    Sink::<P>::save(&mut sink).unwrap();
}

/// Runs `test` on RabbitMQ 3, and then on 4.
pub(crate) fn on_each_rabbitmq(test: impl Fn(&Server)) {
    test(&Server::rabbitmq());
    test(&Server::rabbitmq4());
}

impl Drop for Server {
    fn drop(&mut self) {
        if self.turn.is_none() {
            self.script(&["stop"]);
        }
    }
}
