//! `watch` in a real browser on a real Mosquitto, and beside Alertmanager and `promtool`.

use std::{fs, ops::Range, process::Command};

use serde_json::{Value, json};

use super::server::Server;
use crate::{
    common::{
        Run, streamlearner,
        watch::{FLOW, HEADER, LEARNT, PRESSURE, VIBRATION, Watching, off, pump, request},
    },
    webdriver::{Browser, ENTER},
};

tests![
    each_action_on_the_page_has_its_effect_after_a_kill,
    the_page_follows_the_plant_zooms_and_fits_a_phone,
    alertmanager_has_an_alert_while_it_is_open_and_promtool_accepts_the_metrics,
];

const HOSTILE: &str = r#"</bdi><img src=x onerror=alert(1)>&amp;\'+/../#?"#;

struct Plant(Server);

impl Plant {
    fn watch(&self) -> Watching {
        let (url, state) = (self.0.url("plant"), self.0.file("state"));
        let watch = Watching::start(&mut streamlearner(&format!(
            "watch {url} --listen 0 --state {state} --history 0"
        )));
        watch.until("status", |status| status["input"] == "connected");
        watch
    }

    /// Sends `rows` of a `machine`, and waits until the watch has taken the last.
    fn send(
        &self,
        watch: &Watching,
        machine: &str,
        rows: Range<u64>,
        fault: impl Fn(u64, usize) -> f64,
    ) {
        let taken = |all: &Value| {
            let own = all.as_array().unwrap().iter().find(|it| it["machine"] == machine);
            own.map_or(0, |it| {
                it["rows"].as_u64().unwrap() + it["muted_readings"].as_u64().unwrap() / 4
            })
        };
        let least = taken(&watch.get("machines")) + (rows.end - rows.start) - 1;
        self.0.send("plant", [HEADER.to_owned() + &pump(machine, rows, fault)]);
        watch.until("machines", |all| taken(all) >= least);
    }
}

fn each_action_on_the_page_has_its_effect_after_a_kill() {
    let (plant, browser) = (Plant(Server::mosquitto("")), Browser::start());
    let restart = |watch: Watching| {
        drop(watch);
        let watch = plant.watch();
        browser.open(&watch.url);
        watch
    };
    let unfold_and_press = |words| ["summary", "button"].map(|tag| browser.click(tag, words));
    let watch = plant.watch();
    plant.send(&watch, "m", 0..1_690, off(FLOW, 0.8, 1_610..9_999));

    // By keyboard alone.
    browser.open(&watch.url);
    browser.tab_to(".card p a");
    browser.press(ENTER);
    browser.until_it_shows("Alert on m");
    browser.tab_to("[name=note]");
    browser.press(&format!("<b>Valve</b>{ENTER}"));
    browser.until_it_shows("What has been done");
    let watch = restart(watch);
    browser.until_it_shows("acknowledged");
    browser.click("a", "flow is");
    browser.until_it_shows("<b>Valve</b>");

    unfold_and_press("This was normal");
    browser.until_it_shows("called normal");
    let watch = restart(watch);
    plant.send(&watch, "m", 1_690..2_400, off(FLOW, 0.8, 2_010..2_090));
    assert_eq!(watch.alerts_from(LEARNT).len(), 1);

    browser.click("a", "m");
    unfold_and_press("Mute");
    browser.until_it_shows("The machine is muted until");
    let watch = restart(watch);
    plant.send(&watch, "m", 2_400..2_800, off(PRESSURE, 3.0, 0..9_999));
    assert_eq!(watch.alerts_from(LEARNT).len(), 1);
    browser.click("ul[@class='tiles muted']//a", "m");
    browser.click("button", "Unmute");
    browser.until("document.querySelector('h1') && !document.querySelector('.mute')");

    browser.click("td/a", "vibration");
    unfold_and_press("Mute this sensor");
    browser.until_it_shows("vibration is muted");
    let watch = restart(watch);
    plant.send(&watch, "m", 2_800..2_900, off(VIBRATION, 9.0, 0..9_999));
    assert_eq!(watch.alerts_from(LEARNT).len(), 1);
    browser.click("ul//a", "m");
    browser.click("button", "Unmute");
    browser.until("document.querySelector('h1') && !document.querySelector('.mute')");
    let watch = restart(watch);
    plant.send(&watch, "m", 2_900..2_950, off(VIBRATION, 9.0, 0..9_999));
    assert_eq!(watch.blamed_from(2_400), ["vibration"]);

    browser.click("h3/a", "m");
    unfold_and_press("Freeze learning");
    browser.until_it_shows("It is frozen");
    let watch = restart(watch);
    browser.click("h3/a", "m");
    browser.until_it_shows("It is frozen");
    browser.click("button", "Resume learning");
    browser.until_it_shows("goes on learning");
    let watch = restart(watch);
    browser.click("h3/a", "m");
    browser.until_it_shows("goes on learning");

    unfold_and_press("Reset");
    browser.until_it_shows("It has seen 0 rows");
    let watch = restart(watch);
    browser.until_it_shows("Still learning");
    assert_eq!(watch.alerts_from(2_400)[0]["reason"], "reset");
    browser.click("a", "Log");
    browser.until("document.querySelectorAll('tbody tr').length == 9");
}

fn the_page_follows_the_plant_zooms_and_fits_a_phone() {
    let (plant, browser) = (Plant(Server::mosquitto("")), Browser::start());
    let watch = plant.watch();
    browser.open(&watch.url);
    browser.until_it_shows("No machine has sent a reading yet.");
    plant.send(&watch, HOSTILE, 0..1_690, off(FLOW, 0.8, 1_610..9_999));
    browser.until_it_shows(HOSTILE);

    // What is being typed outlasts an update.
    browser.click("a", "flow is");
    browser.until_it_shows("Alert on");
    browser.tab_to("[name=note]");
    browser.press("half a no");
    plant.send(&watch, HOSTILE, 1_690..1_750, off(FLOW, 0.8, 0..9_999));
    browser.until_it_shows("7,000 readings");
    assert_eq!(browser.value("document.activeElement.value"), "half a no");

    let shown =
        "(charts => charts.dataset.to - charts.dataset.from)(document.getElementById('charts'))";
    let whole = browser.value(shown).as_f64().unwrap();
    browser.click("a", "Zoom in");
    browser.until(&format!("{shown} == {whole} / 2"));
    let corner = "(box => [box.left + 300, box.top + 40].map(Math.round))(document.querySelector('.desk').getBoundingClientRect())";
    browser.drag(serde_json::from_value(browser.value(corner)).unwrap(), 200);
    browser.until(&format!("{shown} < {whole} / 8"));

    browser.be_a_phone(360);
    for (tag, words, title) in [
        ("h1/a", "<", HOSTILE),
        ("td/a", "flow is", "Alert on"),
        ("a", "Alerts", "Alerts"),
        ("a", "Plant", "Plant"),
    ] {
        browser.click(tag, words);
        browser
            .until(&format!("document.querySelector('h1').innerText.startsWith({})", json!(title)));
        let facts = "[document.documentElement.scrollWidth <= 360, document.images.length]";
        assert_eq!(browser.value(facts), json!([true, 0]), "{title}");
    }

    plant.0.stop();
    browser.until_it_shows("The input's broker is lost.");
    drop(watch);
    browser.until_it_shows("The server is lost.");
}

fn alertmanager_has_an_alert_while_it_is_open_and_promtool_accepts_the_metrics() {
    let server = Server::alertmanager();
    let url = format!("http://127.0.0.1:{}/api/v2/alerts", server.read("port"));
    let firing = || serde_json::from_str::<Value>(request("GET", &url, &[], "").body()).unwrap();
    let name = format!("{HOSTILE}\"é");
    let rows =
        pump(&format!("\"{}\"", name.replace('"', "\"\"")), 0..830, off(FLOW, 0.5, 820..999));
    let (input, state) = (server.file("in.csv"), server.file("state"));
    fs::write(&input, HEADER.to_owned() + &rows).unwrap();
    let words = format!("watch {input} --listen 0 --state {state} --train-for 810 --notify {url}");
    let watch = Watching::start(&mut streamlearner(&words)).ended();
    watch.live.until("the alert", |_| firing()[0].is_object());
    let (theirs, ours) = (firing()[0].take(), watch.get("alerts")[0].take());
    assert_eq!(
        theirs["labels"],
        json!({ "alertname": "StreamLearner", "machine": name, "alert": ours["alert"] })
    );
    assert_eq!(theirs["generatorURL"], ours["url"]);

    let metrics = watch.text("/metrics");
    assert!(metrics.contains("streamlearner_machine_score{machine=\"</bdi>"));
    Command::new("promtool").args(["check", "metrics"]).feed(metrics).ok();

    // Alertmanager forgets its alerts in a restart, and is told of the open one again.
    drop(watch);
    server.stop();
    let watch = Watching::start(&mut streamlearner(&words)).ended();
    watch.live.until_it_says("receiver 1 (Alertmanager): it cannot be reached");
    server.start();
    watch.live.until("the alert", |_| firing()[0].is_object());
    watch.tell("reset", &name);
    watch.live.until("its end", |_| firing() == json!([]));
}
