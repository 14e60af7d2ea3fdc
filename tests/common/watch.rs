//! A running `watch`, its API, and pumps to feed it.

use std::{fmt::Write, ops::Range, process::Command, time::Duration};

use serde_json::{Value, json};
use ureq::{Agent, http};

use super::live::Live;

/// By this row a pump has been through each of its modes several times.
pub const LEARNT: u64 = 1_500;
pub const HEADER: &str = "time,machine,speed,flow,pressure,vibration\n";
pub const FLOW: usize = 1;
pub const PRESSURE: usize = 2;
pub const VIBRATION: usize = 3;

/// These `rows` of a pump, one a second, with each value times what `fault` gives for its row and
/// column.
pub fn pump(machine: &str, rows: Range<u64>, fault: impl Fn(u64, usize) -> f64) -> String {
    let mut text = String::new();
    for row in rows {
        let mut random = fastrand::Rng::with_seed(row.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let mut noise = |size: f64| size * 2.0 * (random.f64() + random.f64() + random.f64() - 1.5);
        let load = [0.7, 1.0, 0.85, 1.0, 0.0, 0.85, 0.7, 1.0][(row / 50 % 8) as usize];
        let values = [
            load * (1_400.0 + noise(3.0)),
            load * (120.0 + noise(1.0)),
            1.0 + 5.0 * load * load + noise(0.03),
            0.1 + load * (2.0 + noise(0.05)),
        ];
        write!(text, "{},{machine}", 1_700_000_000 + row).unwrap();
        for (column, value) in values.iter().enumerate() {
            write!(text, ",{:.3}", value * fault(row, column)).unwrap();
        }
        text.push('\n');
    }
    text
}

pub fn healthy(_: u64, _: usize) -> f64 {
    1.0
}

/// One `column` is off by a `factor` in these `rows`.
pub fn off(column: usize, factor: f64, rows: Range<u64>) -> impl Fn(u64, usize) -> f64 {
    move |row, at| if at == column && rows.contains(&row) { factor } else { 1.0 }
}

/// One exchange with a server on loopback.
#[track_caller]
pub fn request(
    method: &str,
    url: &str,
    headers: &[(&str, &str)],
    body: &str,
) -> http::Response<String> {
    let config = Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None);
    let client = config.timeout_global(Some(Duration::from_secs(120))).build().new_agent();
    let request = http::Request::builder().method(method).uri(url);
    let request =
        headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
    client.run(request.body(body).unwrap()).unwrap().map(|mut body| body.read_to_string().unwrap())
}

pub const JSON: (&str, &str) = ("content-type", "application/json");

/// It is killed, with SIGKILL, when it is dropped.
pub struct Watching {
    pub live: Live,
    pub url: String,
}

impl Watching {
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        let live = Live::start(command.env_remove("STREAMLEARNER_TOKEN"));
        let said = live.until_it_says("the page is at ").stderr();
        let url = said.split_once("the page is at ").unwrap().1.split_once("/\n").unwrap().0;
        Self { url: url.to_owned(), live }
    }

    #[track_caller]
    pub fn text(&self, path: &str) -> String {
        let answer = request("GET", &format!("{}{path}", self.url), &[], "");
        assert_eq!(answer.status(), 200, "{path}: {}", answer.body());
        answer.into_body()
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        serde_json::from_str(&self.text(&format!("/api/{path}"))).unwrap()
    }

    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<Value> {
        self.get(path).as_array().unwrap().clone()
    }

    /// Waits until the API's answer at `path` is as wanted, and returns it.
    #[track_caller]
    pub fn until(&self, path: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let mut answer = Value::Null;
        self.live.until(path, |_| {
            answer = self.get(path);
            holds(&answer)
        });
        answer
    }

    /// Waits until the page shows all of an input that ends.
    #[track_caller]
    pub fn ended(self) -> Self {
        self.until("status", |status| status["input"] == "ended");
        self
    }

    /// The status and the answer.
    pub fn ask(&self, action: &Value) -> (u16, Value) {
        let answer =
            request("POST", &format!("{}/api/actions", self.url), &[JSON], &action.to_string());
        (answer.status().as_u16(), serde_json::from_str(answer.body()).unwrap())
    }

    #[track_caller]
    pub fn act(&self, action: &Value) {
        let (status, answer) = self.ask(action);
        assert_eq!(status, 200, "{answer}");
    }

    #[track_caller]
    pub fn tell(&self, action: &str, machine: &str) {
        self.act(&json!({ "action": action, "machine": machine }));
    }

    /// The alerts that began from this `row` of a [`pump`] on, the oldest first.
    #[track_caller]
    pub fn alerts_from(&self, row: u64) -> Vec<Value> {
        let start = |alert: &Value| alert["start_time"].as_str().unwrap().to_owned();
        let first = streamlearner::Timestamp::from_secs(1_700_000_000 + row as i64).to_string();
        let mut alerts = self.list("alerts");
        alerts.retain(|alert| start(alert) >= first);
        alerts.sort_by_key(start);
        alerts
    }

    /// The sensor that each of those blames most.
    #[track_caller]
    pub fn blamed_from(&self, row: u64) -> Vec<String> {
        self.alerts_from(row)
            .iter()
            .map(|alert| alert["sensors"][0].as_str().unwrap().into())
            .collect()
    }
}
