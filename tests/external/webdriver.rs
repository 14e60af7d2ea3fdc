//! Chromium, driven as a user would by way of `chromedriver`.

#![cfg(all(feature = "mqtt", feature = "amqp"))]

use std::process::Command;

use serde_json::{Value, json};

use crate::{
    common::{
        live::Live,
        watch::{JSON, request},
    },
    needs::missing,
};

/// WebDriver's codes for keys.
pub(crate) const TAB: &str = "\u{e004}";
pub(crate) const ENTER: &str = "\u{e007}";

pub(crate) struct Browser {
    session: String,
    driver: Live,
}

impl Browser {
    pub(crate) fn start() -> Self {
        if Command::new("chromedriver").arg("--version").output().is_err() {
            missing("chromedriver, from Debian's chromium-driver");
        }
        let driver = Live::start(Command::new("chromedriver").arg("--port=0"));
        let said =
            driver.until("its port", |it| it.stdout().contains("successfully on port")).stdout();
        let port = said.rsplit_once("on port ").unwrap().1.split('.').next().unwrap();
        let mut browser = Self { session: format!("http://127.0.0.1:{port}/session"), driver };
        let flags = [
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-component-update",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--window-size=1200,900",
        ];
        let options = json!({ "goog:chromeOptions": { "args": flags } });
        let session = browser.call("", &json!({ "capabilities": { "alwaysMatch": options } }));
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    fn try_call(&self, path: &str, body: &Value) -> Result<Value, String> {
        let answer =
            request("POST", &format!("{}{path}", self.session), &[JSON], &body.to_string());
        let value = serde_json::from_str::<Value>(answer.body()).unwrap()["value"].take();
        if answer.status().is_success() { Ok(value) } else { Err(value["message"].to_string()) }
    }

    #[track_caller]
    fn call(&self, path: &str, body: &Value) -> Value {
        self.try_call(path, body).unwrap()
    }

    pub(crate) fn open(&self, url: &str) {
        self.call("/url", &json!({ "url": url }));
    }

    /// Lays pages out as a phone of this `width` does.
    pub(crate) fn be_a_phone(&self, width: u32) {
        let size =
            json!({ "width": width, "height": 700, "deviceScaleFactor": 2, "mobile": false });
        self.call(
            "/goog/cdp/execute",
            &json!({ "cmd": "Emulation.setDeviceMetricsOverride", "params": size }),
        );
    }

    /// The value of a JavaScript `expression` in the page; null while that is being loaded.
    pub(crate) fn value(&self, expression: &str) -> Value {
        let script = json!({ "script": format!("return {expression}"), "args": [] });
        self.try_call("/execute/sync", &script).unwrap_or_default()
    }

    #[track_caller]
    pub(crate) fn until(&self, expression: &str) {
        self.driver.until(expression, |_| self.value(expression) == true);
    }

    #[track_caller]
    pub(crate) fn until_it_shows(&self, words: &str) {
        self.until(&format!("document.body.innerText.includes({})", json!(words)));
    }

    /// Clicks the first element of this `tag` whose text begins with these `words`, once there is one.
    #[track_caller]
    pub(crate) fn click(&self, tag: &str, words: &str) {
        let path = format!("//{tag}[starts-with(normalize-space(), '{words}')]");
        let click = || {
            let found = self.try_call("/element", &json!({ "using": "xpath", "value": path }))?;
            let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
            self.try_call(&format!("/element/{id}/click"), &json!({}))
        };
        self.driver.until(&path, |_| click().is_ok());
    }

    pub(crate) fn press(&self, keys: &str) {
        let strokes = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|it| json!({ "type": it, "value": key })));
        self.perform("key", &strokes.collect());
    }

    /// Presses the tab key until the focus is on an element that matches the CSS `selector`.
    #[track_caller]
    pub(crate) fn tab_to(&self, selector: &str) {
        let is_there =
            || self.value(&format!("document.activeElement.matches({})", json!(selector))) == true;
        let reached = (0..40).any(|_| {
            self.press(TAB);
            is_there()
        });
        assert!(reached, "the keyboard does not reach {selector}");
    }

    /// Drags the mouse to the right, from a point of the window.
    pub(crate) fn drag(&self, [x, y]: [i64; 2], by: i64) {
        let steps = json!([
            { "type": "pointerMove", "x": x, "y": y },
            { "type": "pointerDown", "button": 0 },
            { "type": "pointerMove", "x": x + by, "y": y },
            { "type": "pointerUp", "button": 0 },
        ]);
        self.perform("pointer", &steps);
    }

    fn perform(&self, device: &str, steps: &Value) {
        self.call(
            "/actions",
            &json!({ "actions": [{ "type": device, "id": device, "actions": steps }] }),
        );
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Chromium would outlive its driver.
        request("DELETE", &self.session, &[], "");
    }
}
