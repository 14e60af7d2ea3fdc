//! Who gets an answer.

use super::folder::Folder;
use crate::common::{
    Run,
    watch::{JSON, Watching, healthy, pump, request},
};

const TOKEN: &str = "0123456789abcdef";
const FREEZE: &str = r#"{"action":"freeze","machine":"m"}"#;

#[test]
fn a_foreign_host_and_changes_from_another_site_are_refused() {
    let folder = Folder::new();
    let watch = folder.watch(&pump("m", 0..10, healthy));
    let status = |method, path: &str, headers: &[_], body| {
        request(method, &format!("{}{path}", watch.url), headers, body).status().as_u16()
    };
    for (host, expected) in
        [("localhost:1", 200), ("[::1]", 200), ("plant.example", 403), ("127.0.0.1.example", 403)]
    {
        assert_eq!(status("GET", "/api/alerts", &[("host", host)], ""), expected, "{host}");
    }
    for foreign in [
        ("origin", "http://plant.example"),
        ("origin", "http://127.0.0.1:1"),
        ("origin", "null"),
        ("sec-fetch-site", "same-site"),
    ] {
        assert_eq!(status("POST", "/api/actions", &[JSON, foreign], FREEZE), 403);
        assert_eq!(status("POST", "/act?action=freeze&machine=m", &[foreign], ""), 403);
    }
    assert_eq!(status("GET", "/act?action=freeze&machine=m", &[], ""), 405);
    assert_eq!(watch.list("actions").len(), 0);
    assert_eq!(status("POST", "/api/actions", &[JSON, ("origin", &watch.url)], FREEZE), 200);
}

#[test]
fn a_page_for_other_computers_needs_a_token() {
    let folder = Folder::new();
    folder.add(&pump("m", 0..10, healthy));
    let refusal = |flags: &str| folder.command(&format!("watch in.csv {flags}")).run();
    // An address that is kept for documentation, and so could not be listened on in any case.
    refusal("--listen 192.0.2.1:0").fails(2, "needs a token");
    refusal("--listen 0 --public-url https://plant.example").fails(2, "needs a token");
    folder.write("token", "short\n");
    refusal("--listen 0 --token-file token").fails(2, "at least 16");

    folder.write("token", &format!("{TOKEN}\n"));
    let words = "watch in.csv --listen 0 --token-file token --public-url https://plant.example";
    let watch = Watching::start(&mut folder.command(words));
    let get =
        |path: &str, headers: &[_]| request("GET", &format!("{}{path}", watch.url), headers, "");
    let bearer = format!("Bearer {TOKEN}");
    for path in ["/", "/api/alerts", "/metrics"] {
        assert_eq!(get(path, &[]).status(), 401);
        assert_eq!(get(path, &[("authorization", &bearer[..bearer.len() - 1])]).status(), 401);
        assert_eq!(
            get(path, &[("authorization", &bearer), ("host", "plant.example")]).status(),
            200
        );
    }
    assert_eq!(get("/health", &[]).status(), 200);

    watch.live.until("the machine", |_| {
        get("/api/machines", &[("authorization", &bearer)]).body() != "[]"
    });
    let url = watch.url.replace("://", &format!("://night-shift:{TOKEN}@"));
    let answer = request("POST", &format!("{url}/api/actions"), &[JSON], FREEZE).into_body();
    assert!(answer.contains(r#""user":"night-shift""#), "{answer}");
    assert!(!watch.live.stderr().contains(TOKEN));
}
