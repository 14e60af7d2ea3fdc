//! Sources open each other's state: bare or in `InOrder`, and of their own kind or another.

use std::{
    fs,
    path::PathBuf,
    sync::{Arc, Mutex},
    time::Duration,
};

use streamlearner::{
    Batch, ErrorKind, Flow, Result, Source,
    connector::{Files, InOrder, Notice, NoticeKind},
};
use tempfile::TempDir;

/// A file of 100 readings, whose values count up, and the warnings of the sources that it makes.
struct Plant {
    folder: TempDir,
    warnings: Arc<Mutex<Vec<String>>>,
}

impl Plant {
    fn new() -> Self {
        let plant = Self { folder: TempDir::new().unwrap(), warnings: Arc::default() };
        let rows: String =
            (0..100).map(|row| format!("{},{row}.5\n", 1_700_000_000 + row)).collect();
        fs::write(plant.path(), format!("time,oil\n{rows}")).unwrap();
        plant
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join("plant.csv")
    }

    fn listener(&self) -> impl FnMut(&Notice<'_>) + Send + 'static {
        let warnings = self.warnings.clone();
        move |notice| {
            if notice.kind() == NoticeKind::Warning {
                warnings.lock().unwrap().push(notice.message().to_owned());
            }
        }
    }

    fn files(&self) -> Files {
        Files::builder().path(self.path()).on_notice(self.listener()).open().unwrap()
    }

    /// The file's source, bare and in `InOrder`.
    fn both(&self) -> [Box<dyn Source>; 2] {
        [Box::new(self.files()), Box::new(InOrder::new(self.files()))]
    }

    fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.warnings.lock().unwrap())
    }
}

/// How many readings one batch of about 40 has had, and the state after it.
fn begin(mut source: impl Source) -> (usize, Vec<u8>) {
    let mut batch = Batch::new(40);
    assert_eq!(source.fill(&mut batch).unwrap(), Flow::More);
    (batch.readings().len(), source.save().unwrap())
}

/// Asserts that `source` goes on from `saved` with the file's reading number `first`.
#[track_caller]
fn assert_resumes(mut source: impl Source, saved: &[u8], first: usize) {
    source.restore(saved).unwrap();
    let (mut values, mut flow) = (Vec::new(), Flow::More);
    while flow != Flow::End {
        let mut batch = Batch::new(1000);
        flow = source.fill(&mut batch).unwrap();
        values.extend(batch.drain().map(|reading| reading.value() as usize));
    }
    assert_eq!(values, Vec::from_iter(first..100));
}

/// Where the version is in the tag of the part `name`. The part's form follows it.
fn version_at(saved: &[u8], name: &str) -> usize {
    saved.windows(name.len()).position(|it| it == name.as_bytes()).unwrap() + name.len()
}

/// What release 0.1.0 saved for the bare file after `readings`. It is shorter than the tail that
/// has a hash of its own.
fn files_in_format_1(plant: &Plant, readings: usize) -> Vec<u8> {
    let bytes = fs::read(plant.path()).unwrap();
    let hash = xxhash_rust::xxh3::xxh3_64(&bytes);
    postcard::to_stdvec(&vec![(plant.path(), bytes.len(), hash, hash, readings, false)]).unwrap()
}

/// What release 0.1.0 saved for an `InOrder` that had seen no reading: 23 empty fields.
fn order_in_format_1(inner: &[u8]) -> Vec<u8> {
    postcard::to_stdvec(&([0_u8; 23], inner)).unwrap()
}

#[test]
fn files_go_on_with_or_without_in_order_in_either_format() {
    let plant = Plant::new();
    let [(count, bare), ordered] = plant.both().map(begin);
    assert!((1..100).contains(&count));
    let old = files_in_format_1(&plant, count);
    for (count, saved) in [ordered, (count, order_in_format_1(&old)), (count, old), (count, bare)] {
        for source in plant.both() {
            assert_resumes(source, &saved, count);
        }
    }
    assert_eq!(plant.take_warnings(), [""; 0]);
}

#[test]
fn a_bare_source_refuses_to_lose_held_readings() {
    let plant = Plant::new();
    let (count, saved) = begin(InOrder::new(plant.files()).max_lateness(Duration::from_secs(5)));
    let error = plant.files().restore(&saved).unwrap_err().to_string();
    assert!(error.contains("time order (5)") && error.contains("wrap it in InOrder"), "{error}");
    assert_resumes(InOrder::new(plant.files()), &saved, count);
}

/// Asserts that the part `name` of `saved` is refused if it is cut short, or from a later release.
#[track_caller]
fn assert_guarded(mut source: impl Source, mut saved: Vec<u8>, name: &str) {
    let version = version_at(&saved, name);
    for end in version..saved.len() {
        assert_eq!(source.restore(&saved[..end]).unwrap_err().kind(), ErrorKind::State);
    }
    saved[version] += 1;
    let error = source.restore(&saved).unwrap_err().to_string();
    assert!(error.contains(name) && error.contains("upgrade"), "{error}");
}

#[test]
fn a_damaged_or_newer_part_is_an_error() {
    let plant = Plant::new();
    for ((_, saved), name) in plant.both().map(begin).into_iter().zip(["files", "order"]) {
        for source in plant.both() {
            assert_guarded(source, saved.clone(), name);
        }
    }
}

/// A user's source, which saves whatever it was last given.
struct Own(Vec<u8>);

impl Source for Own {
    fn fill(&mut self, _: &mut Batch) -> Result<Flow> {
        Ok(Flow::End)
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        Ok(self.0.clone())
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        self.0 = saved.to_vec();
        Ok(())
    }
}

#[test]
fn a_users_source_gets_its_bytes_back_whatever_they_are() {
    let ordered = |bytes: &[u8]| InOrder::new(Own(bytes.to_vec())).save().unwrap();
    let restored = |saved: &[u8]| {
        let mut own = Own(b"unset".to_vec());
        InOrder::new(&mut own).restore(saved).unwrap();
        own.0
    };
    for bytes in [&[][..], &[0; 24], &[0xff; 40], &ordered(b"x"), &ordered(b"x")[..10]] {
        assert_eq!(restored(&ordered(bytes)), bytes);
        assert_eq!(restored(&order_in_format_1(bytes)), bytes);
    }
    assert_eq!(restored(b"row 17"), b"row 17");
}

#[test]
fn files_leave_the_position_of_a_users_source_behind_and_say_so() {
    let plant = Plant::new();
    assert_resumes(plant.files(), &[], 0);
    assert_resumes(plant.files(), b"row 17", 0);
    let expected = "the state's position in another kind of source is left behind";
    assert_eq!(plant.take_warnings(), [expected]);
}

/// The release had read the values 1 to 9, and held them all: `a` and `b` in turn at seconds 0 to 2,
/// two rows of `a` years ahead, and one of `b` hours ahead. Neither clock was settled yet.
#[test]
#[cfg(feature = "cli")]
fn the_next_rows_settle_the_clocks_that_the_release_left_undecided() {
    use crate::common::{Run, fixtures::in_each_format, streamlearner};

    in_each_format(|format| {
        let folder = TempDir::new().unwrap();
        format.restore("order-undecided", folder.path().join("state"));
        let ran = streamlearner("detect - --emit scores --max-lateness 5s --state state")
            .current_dir(&folder)
            .feed("time,machine,oil\n1800000002,a,10\n1700000003,b,11\n")
            .ok()
            .says("\"a\" jumped from 2023-11-14T22:13:22Z to 2027-01-15T08:00:00Z")
            .says("1 reading with a wild timestamp");
        assert_eq!(ran.column("value").join(" "), "1.0 2.0 3.0 4.0 5.0 6.0 7.0 8.0 9.0 11.0 10.0");
    });
}

/// A subscriber connects only when it is read, so these need no broker.
#[cfg(feature = "mqtt")]
mod subscriptions {
    use streamlearner::connector::Broker;

    use super::*;

    fn subscribers(plant: &Plant) -> [Box<dyn Source>; 2] {
        let [bare, inner] = [(); 2].map(|()| {
            let broker = Broker::new("mqtt://127.0.0.1/new/#").unwrap();
            broker.on_notice(plant.listener()).subscribe().unwrap()
        });
        [Box::new(bare), Box::new(InOrder::new(inner))]
    }

    /// What release 0.1.0 saved for a subscriber, and the same fields as today's form has them.
    fn in_format_1() -> (Vec<u8>, Vec<u8>) {
        let repeats = (vec![7_u64, 8], vec![6_u64], vec![(5_u64, 2_u32)]);
        let session = postcard::to_stdvec(&("sl42", "old/#", true, true, repeats)).unwrap();
        let headers = vec![("old/a", &b"time,oil"[..])];
        // A stream is read from its end, which is variant 1, and the fingerprints are oldest first.
        let today = (("sl42", "old/#", true, 1_u8), vec![5_u64, 5, 6, 7, 8], &headers);
        let form = postcard::to_stdvec(&today).unwrap();
        (postcard::to_stdvec(&("subscriber 1", session, headers)).unwrap(), form)
    }

    #[test]
    fn a_session_goes_on_with_or_without_in_order_in_either_format() {
        let (plant, (old, form)) = (Plant::new(), in_format_1());
        let [bare, ordered] = subscribers(&plant).map(|mut source| {
            source.restore(&old).unwrap();
            source.save().unwrap()
        });
        for saved in [order_in_format_1(&old), old, bare, ordered] {
            for mut source in subscribers(&plant) {
                source.restore(&saved).unwrap();
                assert!(source.save().unwrap().windows(form.len()).any(|it| it == form));
            }
        }
        assert_eq!(plant.take_warnings(), [""; 0]);
    }

    #[test]
    fn a_damaged_or_newer_session_is_an_error() {
        let (plant, (old, _)) = (Plant::new(), in_format_1());
        let saved = subscribers(&plant)[0].save().unwrap();
        for mut source in subscribers(&plant) {
            assert_eq!(source.restore(&old[..old.len() - 1]).unwrap_err().kind(), ErrorKind::State);
            assert_guarded(source, saved.clone(), "subscriber");
        }
    }

    #[test]
    fn files_and_subscriptions_say_which_position_they_leave_behind() {
        let plant = Plant::new();
        let left = |position: String| {
            vec![format!("the state's position in {position} is left behind"); 2]
        };
        let [bare, ordered] = subscribers(&plant).map(|mut source| source.save().unwrap());
        for (saved, filter) in [(bare, "new/#"), (ordered, "new/#"), (in_format_1().0, "old/#")] {
            for source in plant.both() {
                assert_resumes(source, &saved, 0);
            }
            assert_eq!(plant.take_warnings(), left(format!("the subscription to {filter:?}")));
        }
        let [(_, bare), (_, ordered)] = plant.both().map(begin);
        for saved in [files_in_format_1(&plant, 40), bare, ordered] {
            for mut source in subscribers(&plant) {
                source.restore(&saved).unwrap();
            }
            assert_eq!(plant.take_warnings(), left(format!("the file {:?}", plant.path())));
        }
    }
}
