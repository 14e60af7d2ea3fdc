//! The stored form of [`Debs`]: only the window, as a kernel's results depend on nothing else.

use pulp::Arch;

use super::Debs;
use crate::{
    codec::{Form, Mark, Tag, versioned},
    event::Timestamp,
    model::stored::{ParametersV1, TimelineV1, load_window},
};

versioned!(Debs {
    tag: Tag { name: "debs", version: 2 },
    mark: Mark::Tuple(ParametersV1::MARK),
    write: |model| store(model),
    read: { 1 | 2 => load },
});

type DebsV1 = (ParametersV1, TimelineV1, Vec<(Timestamp, f64)>);

fn store(model: &Debs) -> DebsV1 {
    (Form::of(&model.parameters), Form::of(&model.timeline), model.readings().collect())
}

fn load((parameters, timeline, readings): DebsV1) -> Option<Debs> {
    let (parameters, timeline) = load_window(parameters, timeline, &readings)?;
    let mut model = Debs { timeline, ..Debs::new(parameters) };
    for reading in readings {
        model.kernel.slide(Arch::new(), 0, reading, &parameters);
    }
    Some(model)
}
