//! The page of `detect --report`, in a real browser.

use std::{fmt::Write, fs, process::Command};

use crate::{
    common::{Run, column, streamlearner},
    needs::missing,
};

tests![a_browser_shows_the_spike_in_its_place_and_names_as_text,];

const HOSTILE: &str = "</bdi><script>document.title=1</script><img src=x onerror=alert(1)>&amp;";

/// Measures the page as the browser laid it out. It lies in a frame, since it allows no script.
const PROBE: &str = r#"<iframe src="page.html" width="1200" height="900"></iframe><script>
onload = () => {
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  const box = selector => page.querySelector(selector).getBoundingClientRect();
  const [value, mark, link] = [box("path.value"), box("path.incident"), all("td a")[0]];
  document.body.textContent = "RESULT " + [
    page.title,
    all("script, img, link, [src]").length,
    all("tbody tr").length,
    all(".strip i").length,
    page.querySelector(link.hash).tagName,
    encodeURIComponent(link.textContent).length,
    all("text")[0].textContent,
    Math.round(100 * (mark.left + mark.width / 2 - value.left) / value.width),
    page.documentElement.scrollWidth <= 1200,
  ].join("|");
}</script>"#;

fn a_browser_shows_the_spike_in_its_place_and_names_as_text() {
    let browser = std::env::var("CHROMIUM").unwrap_or("chromium".into());
    if Command::new(&browser).arg("--version").output().is_err() {
        missing("chromium (or CHROMIUM, its path)");
    }
    let folder = tempfile::tempdir().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let mut input = "time,machine,sensor,value\n".to_owned();
    for row in 0..40_000 {
        let value = random.f64() + if row == 30_000 { 500.0 } else { 0.0 };
        writeln!(input, "{},{HOSTILE},{HOSTILE},{value:.3}", 1_700_000_000 + row).unwrap();
    }
    let mut detect = streamlearner("detect --report page.html --sensitivity 0.1");
    let rows = detect.current_dir(&folder).feed(input).ok().stdout;
    assert_eq!(column(&rows, "status"), ["opened", "closed"]);
    fs::write(folder.path().join("probe.html"), PROBE).unwrap();

    let mut chromium = Command::new(browser);
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--dump-dom",
    ]);
    chromium.args(["--disable-background-networking", "--disable-component-update"]);
    chromium.args(["--disable-sync", "--allow-file-access-from-files", "--user-data-dir=profile"]);
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&folder.path().metadata().unwrap()) == 0 {
        chromium.arg("--no-sandbox");
    }
    let page = format!("file://{}/probe.html", folder.path().display());
    let shown = chromium.arg(page).current_dir(&folder).run().ok().stdout;

    let escaped: usize =
        HOSTILE.bytes().map(|byte| if b"</>=&; ".contains(&byte) { 3 } else { 1 }).sum();
    let spike = column(&rows, "value")[0].parse::<f64>().unwrap();
    let expected = format!("RESULT StreamLearner report|0|1|1|FIGURE|{escaped}|{spike:.0}|75|true");
    assert!(shown.contains(&expected), "{expected} is not in {shown}");
}
