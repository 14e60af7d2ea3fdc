//! A user who logs in with TLS and SCRAM, and has only the ACLs that the manual lists.

use super::{
    cluster::{Cluster, until},
    messages,
};
use crate::common::{Run, streamlearner};

tests![the_documented_acls_suffice_and_a_missing_one_is_named];

const PASSWORD: &str = "s3cr3t%2Fw%40rd";

fn the_documented_acls_suffice_and_a_missing_one_is_named() {
    let cluster = Cluster::of_three();
    cluster.send("readings", 2, messages(2, 0..5));
    let allow = |operations: &[&str], resources: &[(&str, &str)]| {
        let mut acls = cluster.tool("AclCommand");
        acls.args(["--add", "--allow-principal", "User:plant"]);
        acls.args(operations.iter().flat_map(|operation| ["--operation", operation]));
        acls.args(resources.iter().flat_map(|&(kind, name)| [kind.into(), cluster.name(name)]));
        acls.env("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC").run().ok();
    };
    allow(&["Read"], &[("--topic", "readings"), ("--topic", "state"), ("--group", "g")]);
    allow(&["Write", "Create"], &[("--topic", "state"), ("--topic", "alerts")]);

    let detect = |password: &str, [input, group, state, output]: [&str; 4]| {
        let user = cluster.as_user(password);
        let input = user.url(input, &format!("group={group}&state-topic={state}&stop-at-end"));
        streamlearner("detect --emit scores").args([input, "-o".into(), user.url(output, "")]).run()
    };
    // It takes a moment for every broker to learn of an ACL.
    let allowed = ["readings", "g", "state", "alerts"];
    until("the ACLs", || {
        let ran = detect(PASSWORD, allowed);
        assert!(ran.status == Some(0) || ran.stderr.contains("Topic auth"), "{}", ran.stderr);
        ran.status == Some(0)
    });
    assert_eq!(cluster.read("alerts").len(), 10);

    for place in 0..allowed.len() {
        let mut names = allowed;
        names[place] = "other";
        let ran = detect(PASSWORD, names).fails(1, "authorization failed");
        ran.says(&format!(
            "{} {}",
            if place == 1 { "group" } else { "topic" },
            cluster.name("other")
        ));
    }
    detect("wrong", allowed).fails(1, "Authentication failed");
}
