//! A command that runs until it is stopped.

use std::{
    fs::{self, File},
    io::{Read, Write},
    net::TcpStream,
    path::PathBuf,
    process::{Child, ChildStdin, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use super::Ran;

/// Far more than anything takes; it only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(120);

/// It is killed when it is dropped.
pub struct Live {
    child: Child,
    folder: tempfile::TempDir,
}

impl Live {
    pub fn start(command: &mut Command) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let file = |name| File::create(folder.path().join(name)).unwrap();
        let child = command.stdin(Stdio::piped()).stdout(file("out")).stderr(file("err")).spawn();
        Self { child: child.unwrap(), folder }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn stdin(&mut self) -> &mut ChildStdin {
        self.child.stdin.as_mut().unwrap()
    }

    /// The whole lines so far.
    pub fn stdout(&self) -> String {
        let mut text = fs::read_to_string(self.path("out")).unwrap();
        text.truncate(text.rfind('\n').map_or(0, |last| last + 1));
        text
    }

    pub fn stderr(&self) -> String {
        fs::read_to_string(self.path("err")).unwrap()
    }

    #[track_caller]
    pub fn until(&self, what: &str, mut holds: impl FnMut(&Self) -> bool) -> &Self {
        let started = Instant::now();
        while !holds(self) {
            assert!(started.elapsed() < PATIENCE, "waited for {what}: {}", self.stderr());
            thread::sleep(Duration::from_millis(20));
        }
        self
    }

    #[track_caller]
    pub fn until_it_says(&self, words: &str) -> &Self {
        self.until(words, |it| it.stderr().contains(words))
    }

    /// Waits until the metric `name` is at least `least`.
    #[track_caller]
    pub fn until_metric(&self, name: &str, least: f64) -> &Self {
        self.until(name, |it| it.metric(name) >= least)
    }

    /// Where `--metrics 0` listens.
    pub fn address(&self) -> String {
        let stderr = self.until_it_says("/metrics\n").stderr();
        stderr.split_once("http://").unwrap().1.split_once('/').unwrap().0.to_owned()
    }

    /// The status and the body.
    pub fn get(&self, path: &str) -> (u16, String) {
        let (mut server, mut answer) = (
            TcpStream::connect(self.address())
                .unwrap_or_else(|_| panic!("it has gone: {}", self.stderr())),
            String::new(),
        );
        write!(server, "GET {path} HTTP/1.1\r\nHost: test\r\n\r\n").unwrap();
        server.read_to_string(&mut answer).unwrap();
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    #[track_caller]
    pub fn metric(&self, name: &str) -> f64 {
        let (page, start) = (self.get("/metrics").1, format!("streamlearner_{name} "));
        page.lines().find_map(|line| line.strip_prefix(&start)).expect(name).parse().unwrap()
    }

    /// The processor time that it has used, on Linux.
    pub fn cpu_seconds(&self) -> f64 {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.child.id())).unwrap();
        stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap() / 100.0).sum()
    }

    /// The memory that it takes, on Linux.
    pub fn resident_bytes(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
        1_024 * line.trim_end_matches("kB").trim().parse::<u64>().unwrap()
    }

    pub fn signal(&self, name: &str) {
        signal(self.child.id(), name);
    }

    /// Sends SIGTERM, and waits for the end.
    #[track_caller]
    pub fn stop(self) -> Ran {
        self.signal("TERM");
        self.wait()
    }

    #[track_caller]
    pub fn wait(mut self) -> Ran {
        let started = Instant::now();
        while self.child.try_wait().unwrap().is_none() {
            assert!(started.elapsed() < PATIENCE, "it does not end: {}", self.stderr());
            thread::sleep(Duration::from_millis(20));
        }
        let status = self.child.wait().unwrap().code();
        Ran { status, stdout: self.stdout(), stderr: self.stderr() }
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

pub fn signal(process: u32, name: &str) {
    let kill = format!("kill -{name} {process}");
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}
