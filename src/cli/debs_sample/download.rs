//! The files of the sample that the challenge's organisers, the HOBBIT project and AGT
//! International, gave to contestants.

use std::{fs, io, path::Path, time::Duration};

use ring::digest::{SHA256, digest};
use ureq::http::Uri;

use crate::{
    cli::console,
    error::{Error, Result},
    serve::client,
};

pub(super) const PUBLISHED_AT: &str = "https://raw.githubusercontent.com/kiat/debs2017/\
    a37a608157983e093e3435c6c27ae29030d72ea9/src/main/resources/";

pub(super) const DATA: Published = Published {
    name: "molding_machine_10M.csv",
    sha256: "845f80443d39b0cec53074b1d4a6aeba5afc26ceadbdbd53f0e02dcf344b5b98",
};
pub(super) const METADATA: Published = Published {
    name: "molding_machine_10M.metadata.nt",
    sha256: "e0cdaf1c7872e3dfb9dc2e69f4079b674340ee4cc04ddc0a1026eb6a6fff3960",
};
pub(super) const ANOMALIES: Published = Published {
    name: "molding_machine_10M.anomalies.nt",
    sha256: "7dc6b6991a8c6e280f3d215f1988e3b4249de2449b9bdda4ad40fcaff02080bf",
};

/// Far more than any of the files has.
const MAX_BYTES: u64 = 1 << 20;
const TIMEOUT: Duration = Duration::from_secs(60);

pub(super) struct Published {
    pub(super) name: &'static str,
    sha256: &'static str,
}

impl Published {
    /// Its bytes, checked. Unless it is in `folder` already, it is downloaded to there.
    pub(super) fn fetch(&self, from: &Uri, folder: &Path) -> Result<Vec<u8>> {
        let path = folder.join(self.name);
        let failed = |error: io::Error| Error::from(error).at(path.display());
        match fs::read(&path) {
            Ok(bytes) => self
                .check(bytes, "delete it, to have it fetched")
                .map_err(|it| it.at(path.display())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let url = format!("{}/{}", from.to_string().trim_end_matches('/'), self.name);
                let bytes = download(from, &url).map_err(|cause| {
                    let advice = format!("with no network, put the file into {}", folder.display());
                    Error::other(format!("cannot be downloaded ({cause}); {advice}")).at(&url)
                })?;
                let bytes = self.check(bytes, "nothing was saved").map_err(|it| it.at(&url))?;
                fs::write(&path, &bytes).map_err(failed)?;
                console::say(format_args!("downloaded {}", path.display()));
                Ok(bytes)
            }
            Err(error) => Err(failed(error)),
        }
    }

    fn check(&self, bytes: Vec<u8>, advice: &str) -> Result<Vec<u8>> {
        let hex = digest(&SHA256, &bytes)
            .as_ref()
            .iter()
            .map(|it| format!("{it:02x}"))
            .collect::<Vec<_>>();
        let (expected, found) = (self.sha256, hex.concat());
        if found == expected {
            return Ok(bytes);
        }
        Err(Error::input(format!(
            "this is not the published file: expected the SHA-256 {expected}, found {found}; {advice}"
        )))
    }
}

fn download(from: &Uri, url: &str) -> Result<Vec<u8>, ureq::Error> {
    let client = client(from).timeout_global(Some(TIMEOUT)).build().new_agent();
    client.get(url).call()?.body_mut().with_config().limit(MAX_BYTES).read_to_vec()
}
