//! `--notify`, against a webhook of the test's own.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use itertools::Itertools;
use serde_json::Value;

use super::folder::Folder;
use crate::common::watch::{FLOW, healthy, off, pump};

/// The flag for a webhook that gives these `answers` and then 200, and each message with its time.
fn webhook(answers: &'static [&str]) -> (String, impl Fn() -> (Value, Instant)) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let flag = format!("--notify http://{}/hooks/secret", listener.local_addr().unwrap());
    let (sender, messages) = mpsc::channel();
    thread::spawn(move || {
        for (client, answer) in
            listener.incoming().zip(answers.iter().chain(["200 OK"].iter().cycle()))
        {
            let mut client = BufReader::new(client.unwrap());
            let head =
                client.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty());
            let length = head
                .filter_map(|it| it.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
            let mut body = vec![0; length.last().unwrap_or(0)];
            if let (Ok(()), Ok(message)) =
                (client.read_exact(&mut body), serde_json::from_slice(&body))
            {
                _ = sender.send((message, Instant::now()));
            }
            _ = write!(client.get_mut(), "HTTP/1.1 {answer}\r\nContent-Length: 0\r\n\r\n");
        }
    });
    (flag, move || messages.recv_timeout(Duration::from_secs(120)).unwrap())
}

/// A pump with one alert, which is open.
fn faulty(machine: &str) -> String {
    pump(machine, 0..830, off(FLOW, 0.5, 820..999))
}

const TRAINED: &str = "--train-for 810";

#[test]
fn a_message_links_to_its_alert_and_waits_as_long_as_the_receiver_asks() {
    let (flag, next) = webhook(&["429 Too Many Requests\r\nRetry-After: 3"]);
    let folder = Folder::new();
    let watch = folder.watch_with(&format!("{TRAINED} {flag}"), &faulty("<!channel> `@all`"));
    let ((refused, then), (taken, now)) = (next(), next());
    assert!(refused == taken && now - then >= Duration::from_secs(3));

    let (text, url) = (taken["text"].as_str().unwrap(), watch.list("alerts")[0]["url"].clone());
    assert!(
        text.starts_with("Alert on `&lt;!channel&gt; '@all'` at 2023-11-14 22:27:01 UTC: `flow is"),
        "{text}"
    );
    assert!(text.ends_with(url.as_str().unwrap()) && taken["alerts"][0]["url"] == url);
    assert!(watch.text(&url.as_str().unwrap()[watch.url.len()..]).contains("&lt;!channel&gt;"));
}

#[test]
fn a_dead_receiver_shows_holds_up_nothing_and_gets_its_due_after_a_kill() {
    let ((dead, _), (alive, next)) = (webhook(&["503 Unavailable"; 200]), webhook(&[]));
    let folder = Folder::new();
    let watch = folder.watch_with(&format!("{TRAINED} {dead} {alive}"), &faulty("m"));
    assert_eq!(next().0["alerts"][0]["status"], "opened");
    watch.until("status", |it| {
        it["receivers"][0]["failure"].is_string() && it["receivers"][1]["waiting"] == 0
    });
    let page = watch.text("/");
    assert!(
        page.contains(
            "receiver 1 (a webhook): it answers 503 Service Unavailable; 1 notice waiting"
        )
    );
    for shown in [page, watch.text("/api/status"), watch.text("/metrics"), watch.live.stderr()] {
        assert!(!shown.contains("secret"));
    }
    drop(watch);
    assert!(
        !String::from_utf8_lossy(&std::fs::read(folder.0.path().join("state/watch")).unwrap())
            .contains("secret")
    );

    // The first receiver's URL has been corrected, and the second is not told twice.
    let (mended, next_of_mended) = webhook(&[]);
    let watch = folder.watch_with(&format!("{TRAINED} {mended} {alive}"), "");
    assert_eq!(next_of_mended().0["alerts"][0]["status"], "opened");
    watch.tell("reset", "m");
    assert_eq!(next().0["alerts"][0]["reason"], "reset");
}

#[test]
fn a_flood_is_summed_up() {
    let folder = Folder::new();
    let rows = (0..12).map(|n| faulty(&format!("m{n}"))).join("");
    let (dead, _) = webhook(&["503 Unavailable"; 200]);
    drop(folder.watch_with(&format!("{TRAINED} {dead}"), &rows));
    let (flag, next) = webhook(&[]);
    let watch = folder.watch_with(&format!("{TRAINED} {flag}"), "");
    let message = next().0;
    let lines = message["text"].as_str().unwrap().lines().collect_vec();
    assert_eq!((lines[0], lines.len()), ("News of 12 alerts on 12 machines, 12 still open:", 10));
    assert_eq!(message["alerts"].as_array().unwrap().len(), 12);
    watch.until("status", |status| status["receivers"][0]["waiting"] == 0);
}

#[test]
fn stored_notices_are_sent() {
    let ((flag, next), folder) = (webhook(&[]), Folder::stored());
    let _watch = folder.watch_with(&flag, &pump("m", 2_100..2_101, healthy));
    assert!(
        next().0["text"].as_str().unwrap().starts_with("News of 3 alerts on 1 machine, 1 still")
    );
}
