//! The stored forms of the clocks.

use std::{collections::BTreeMap, time::Duration};

use super::{
    Clocks,
    machine::{Detour, MachineClock},
};
use crate::{
    codec::{self, Found, Tag, forms, retired_forms},
    error::{Error, ErrorKind, Result},
    event::{Streak, Timestamp},
};

const TAG: Tag = Tag { name: "clocks", version: 3 };

impl Clocks {
    pub(crate) fn save(&self) -> Result<Vec<u8>> {
        TAG.encode(&(&self.clocks, self.front, self.elapsed, self.carried_at))
    }

    pub(crate) fn load(saved: &[u8]) -> Result<Self> {
        let (clocks, front, elapsed, carried_at): (BTreeMap<u64, MachineClock>, _, _, _) =
            match TAG.open(saved)? {
                Found::Own { version: 3, form } => codec::decode(form)?,
                Found::Own { form, .. } => return codec::decode::<ClocksV2>(form).map(Self::from),
                _ => return Err(Error::new(ErrorKind::State, "the state has no clocks")),
            };
        let unmoved = clocks.iter().filter(|(_, clock)| clock.standing == 0);
        let unmoved = unmoved.map(|(&id, clock)| (clock.now, id)).collect();
        Ok(Self { clocks, front, elapsed, carried_at, unmoved, ..Self::default() })
    }
}

forms! {
    struct MachineClock {
        now: Timestamp,
        heard_at: Duration,
        behind: Streak,
        standing: u8,
        ticked: Timestamp,
        carried_to: Timestamp,
        detour: Option<Detour>,
        // A restart is an interruption itself, and the router sets the alarms anew.
        #[serde(skip)] step: Option<Duration>,
        #[serde(skip)] awaits_leap: bool,
        #[serde(skip)] alarm: Option<Duration>,
    }
    struct Detour { left: Timestamp, start: Timestamp, end: Timestamp }
}

retired_forms! {
    /// Also the form of format 1, which has no tag.
    pub(crate) struct ClocksV2 {
        clocks: BTreeMap<u64, (Timestamp, Duration, Streak)>,
        front: Option<Timestamp>,
        elapsed: Duration,
        waited: Duration,
    }
}

impl From<ClocksV2> for Clocks {
    fn from(ClocksV2 { clocks, front, elapsed, .. }: ClocksV2) -> Self {
        // Ticks were not recorded. With none to go by, every key that is due gets the next.
        let clocks = clocks.into_iter().map(|(id, (now, heard_at, behind))| {
            (id, MachineClock { behind, standing: 1, ..MachineClock::new(now, heard_at) })
        });
        Self { clocks: clocks.collect(), front, elapsed, ..Self::default() }
    }
}
