//! `--config`.

use super::folder::Folder;
use crate::common::{
    Run,
    watch::{Watching, healthy, pump},
};

#[test]
fn the_file_holds_the_whole_job_and_flags_win() {
    let folder = Folder::new();
    folder.add(&pump("m", 0..10, healthy));
    folder.write(
        "plant.toml",
        "\u{feff}inputs = ['in.csv']\r\nlisten = 0\r\nstrict = true\r\nignore = ['speed', 'flow']\r\n\
         timezone = '+02:00'\r\nforecast = 'average'\r\nlatency-budget = '1s'\r\ntime-column = 'time'\r\n",
    );
    let seen = |flags: &str| {
        let watch =
            Watching::start(&mut folder.command(&format!("watch --config plant.toml {flags}")))
                .ended();
        let sensors = watch.get("machine?name=m")["sensors"].as_array().unwrap().len();
        (sensors, watch.get("status")["timezone"].as_str().unwrap().to_owned())
    };
    assert_eq!(seen(""), (2, "+02:00".into()));
    assert_eq!(seen("in.csv --ignore time --timezone UTC --no-time-column"), (4, "UTC".into()));
}

#[test]
fn a_bad_file_is_refused_with_its_line_and_no_secret() {
    let folder = Folder::new();
    for (setting, cause) in [
        ("sensitivity = 0", "sensitivity must be from"),
        ("silense = '5m'", "silense: unknown key"),
        ("silence = 5", "expected a length of time"),
        ("strict = 'yes'", "expected true or false"),
        ("timezone = 'Mars/Olympus'", "Mars/Olympus"),
        ("emit = 'scores'", "only alerts or machine-scores"),
        ("no-time-column = true", "cannot be used with"),
        ("time-column = 'b'", "duplicate key"),
        ("[model]", "expected a string or a number"),
        ("notify = 'hooks.example/secret'", "is not of the form"),
        ("notify = 'https://hooks.example/secret", "string"),
    ] {
        folder.write("plant.toml", &format!("# A plant\ntime-column = 'a'\n{setting}\n"));
        let ran = folder.command("watch --config plant.toml").run();
        assert!(!ran.fails(2, "plant.toml, line 3: ").says(cause).stderr.contains("secret"));
    }
    folder.command("watch --config none.toml").run().fails(1, "none.toml: No such file");
}
