//! The forms by which a user acts.

use maud::{Markup, html};

use super::parts::url;
use crate::{
    model::Id,
    watch::action::{Kind, LONGEST_NOTE},
};

#[derive(Clone, Copy)]
pub(super) enum Target<'a> {
    Alert(Id),
    /// A machine, or one of its sensors.
    Machine(&'a str, Option<&'a str>),
}

/// An action that is not easily taken back unfolds first, and says what it will do.
pub(super) fn form(kind: Kind, target: Target<'_>) -> Markup {
    let action = url("/act", [("action", kind)]);
    let action = match target {
        Target::Alert(id) => url(&action, [("alert", id.to_string())]),
        Target::Machine(machine, sensor) => {
            url(&action, [("machine", Some(machine)), ("sensor", sensor)])
        }
    };
    let (label, effect) = words(kind, matches!(target, Target::Machine(_, Some(_))));
    let note = html! { label { "Note" input name="note" maxlength=(LONGEST_NOTE); } };
    html! {
        @if let Some(effect) = effect {
            details data-action=(action) {
                summary.button { (label) "…" }
                p { (effect) }
                form.row method="post" action=(action) {
                    @if kind == Kind::Mute {
                        label { "From (empty: now)" input type="datetime-local" name="from"; }
                        label { "For (empty: until unmuted)" input name="for" value="2h" placeholder="30m, 8h, 7d"; }
                    }
                    (note)
                    button.primary { (label) }
                }
            }
        } @else {
            form.row method="post" action=(action) data-action=(action) {
                @if kind == Kind::Acknowledge { (note) }
                button.primary[kind == Kind::Acknowledge] { (label) }
            }
        }
    }
}

fn words(kind: Kind, is_of_sensor: bool) -> (&'static str, Option<&'static str>) {
    let (label, effect) = match kind {
        Kind::Acknowledge => return ("Acknowledge", None),
        Kind::NotNormal => return ("This was not normal after all", None),
        Kind::Unmute => return ("Unmute", None),
        Kind::Resume => return ("Resume learning", None),
        Kind::Normal => (
            "This was normal",
            "The alert closes, and the same event raises none again. One that is twice as large, \
             or in other sensors, still does.",
        ),
        Kind::Mute if is_of_sensor => (
            "Mute this sensor",
            "Its readings are left out, and alerts that name it close. The other sensors are still \
             judged, but their model learns nothing meanwhile.",
        ),
        Kind::Mute => (
            "Mute",
            "The machine's readings are left out: its alerts close, and nothing is judged or learnt. \
             For planned maintenance, give the time at which it begins.",
        ),
        Kind::Freeze => (
            "Freeze learning",
            "The machine is judged by what is known of it now, and no change becomes the new normal.",
        ),
        Kind::Reset => (
            "Reset after a repair",
            "All that has been learnt of this machine is forgotten, and it learns afresh. This \
             cannot be taken back.",
        ),
    };
    (label, Some(effect))
}
