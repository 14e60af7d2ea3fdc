//! An open alert: whom it blames, and when it has news.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{
    Alert, AlertStatus, MachineFinding, Suspect, finding::score, judge::Track, symptoms::Symptoms,
};
use crate::{
    event::{Reading, Sensor, Timestamp},
    model::Id,
};

/// A row names at most this many sensors,
const NAMED: usize = 5;
/// and only those with this share of the first one's blame.
const SHARE: f64 = 1.0 / 3.0;
/// An update waits for this many reviews after the alert's last row, or until the alert is half
/// as old again. So a long alert has few rows.
const PAUSE: u64 = 20;
/// The kind, in an [`Id`], of an alert's first row. Those of its later rows follow.
const OPENED: u64 = 4;

/// The machine's members that are named, of those that have this much blame.
pub(super) fn most_to_blame(blames: impl Iterator<Item = (usize, f64)>) -> Vec<usize> {
    let mut ranked = blames.sorted_by(|a, b| b.1.total_cmp(&a.1)).take(NAMED).peekable();
    let least = ranked.peek().map_or(0.0, |first| SHARE * first.1);
    ranked.take_while(|it| it.1 >= least).map(|it| it.0).collect()
}

#[derive(Clone, Debug)]
pub(super) struct OpenAlert {
    /// The time and rank of the machine's latest instant when it opened, which its ids are made of.
    pub(super) origin: (Timestamp, u64),
    pub(super) track: Track,
    pub(super) start_time: Timestamp,
    /// The time of its latest anomaly.
    pub(super) odd_at: Timestamp,
    pub(super) severity: f64,
    pub(super) incidents: u64,
    /// Whether what keeps it open is being learnt as the new normal.
    pub(super) is_accepted: bool,
    /// By the sensor's place among the machine's members. Never empty once it has been told.
    pub(super) charges: BTreeMap<usize, Charge>,
    /// How often it has been reviewed, and how many rows it has had.
    pub(super) reviews: u64,
    pub(super) rows: u64,
    /// The reviews and severity at its last row.
    pub(super) told: (u64, f64),
}

/// What an alert holds against one sensor.
#[derive(Clone, Debug)]
pub(super) struct Charge {
    pub(super) total: f64,
    pub(super) worst: f64,
    pub(super) suspect: Suspect,
    pub(super) was_named: bool,
}

impl OpenAlert {
    pub(super) fn new(origin: (Timestamp, u64), track: Track, now: Timestamp) -> Self {
        Self {
            origin,
            track,
            start_time: now,
            odd_at: now,
            severity: 0.0,
            incidents: 0,
            is_accepted: false,
            charges: BTreeMap::new(),
            reviews: 0,
            rows: 0,
            told: (0, 0.0),
        }
    }

    /// Adds to the `blame` of a `member`, and asks what is wrong with it if it is `off` by the most
    /// so far.
    pub(super) fn charge(
        &mut self,
        member: usize,
        blame: f64,
        off: f64,
        suspect: impl Fn() -> Suspect,
    ) {
        let new = || Charge { total: 0.0, worst: off, suspect: suspect(), was_named: false };
        let charge = self.charges.entry(member).or_insert_with(new);
        charge.total += blame;
        if off > charge.worst {
            (charge.worst, charge.suspect) = (off, suspect());
        }
    }

    pub(super) fn named(&self) -> Vec<usize> {
        most_to_blame(self.charges.iter().map(|(&member, charge)| (member, charge.total)))
    }

    /// Ends a review in which the machine `is_odd` or not, and says what there is to tell.
    pub(super) fn news(&mut self, is_odd: bool) -> Option<AlertStatus> {
        self.reviews += 1;
        if self.rows == 0 {
            return Some(AlertStatus::Opened);
        }
        let (reviews, severity) = self.told;
        let may_update = is_odd && self.reviews >= reviews + PAUSE.max(reviews / 2);
        let has_spread = || self.named().iter().any(|member| !self.charges[member].was_named);
        (may_update && (self.severity >= 2.0 * severity || has_spread()))
            .then_some(AlertStatus::Updated)
    }

    /// The id of its first row, for the machine with this `key`.
    pub(super) fn id(&self, key: &Sensor) -> Id {
        self.id_of_row(key, 0)
    }

    fn id_of_row(&self, key: &Sensor, row: u64) -> Id {
        Id::new(key, self.origin.0, self.origin.1, OPENED + 2 * row + self.track as u64)
    }

    /// Its next row, for the machine with this `key`.
    pub(super) fn tell(
        &mut self,
        key: &Sensor,
        now: Timestamp,
        status: AlertStatus,
    ) -> MachineFinding {
        let named = self.named();
        let name = |member| {
            let charge = self.charges.get_mut(member)?;
            charge.was_named = true;
            Some(charge.suspect.clone())
        };
        let suspects: Vec<_> = named.iter().filter_map(name).collect();
        let now = now.max(self.odd_at);
        let (first, id) = (self.id(key), self.id_of_row(key, self.rows));
        (self.rows, self.told) = (self.rows + 1, (self.reviews, self.severity));
        MachineFinding {
            reading: Reading::new(key.clone(), now, score(self.severity)),
            id,
            sensors: suspects.iter().map(|it| it.sensor.clone()).collect(),
            trace: Vec::new(),
            alert: Some(Box::new(Alert {
                id: first,
                status,
                start_time: self.start_time,
                duration: self.odd_at.since(self.start_time),
                incidents: self.incidents,
                reading: Reading::new(suspects[0].sensor.clone(), now, suspects[0].seen()),
                suspects,
                symptoms: Symptoms::default(),
            })),
        }
    }
}
