//! The stored form of [`Debs`]: only the window, as a kernel's results depend on nothing else.

use pulp::Arch;
use serde::Deserialize;

use super::Debs;
use crate::{
    codec::{Mark, Tag, versioned},
    event::Timestamp,
    model::{
        Parameters,
        stored::{PARAMETERS_MARK, agrees},
        timeline::Timeline,
    },
};

versioned!(Debs {
    tag: Tag { name: "debs", version: 2 },
    mark: Mark::Tuple(PARAMETERS_MARK),
    write: |model, to| store(model).serialize(to),
    read: |from| { 1 | 2 => load(DebsV1::deserialize(from)?) },
});

type DebsV1 = (Parameters, Timeline, Vec<(Timestamp, f64)>);

fn store(model: &Debs) -> DebsV1 {
    (model.parameters, model.timeline.clone(), model.readings().collect())
}

fn load((parameters, timeline, readings): DebsV1) -> Option<Debs> {
    if !agrees(&timeline, parameters.window(), &readings) {
        return None;
    }
    let mut model = Debs { timeline, ..Debs::new(parameters) };
    for reading in readings {
        model.kernel.slide(Arch::new(), 0, reading, &parameters);
    }
    Some(model)
}
