//! What the sensors of an injection moulding machine show, in hundredths of their units.

use super::FaultKind;

/// A kind of sensor: a level, a shape that repeats, and noise.
#[derive(Debug)]
pub(super) struct Signal {
    name: &'static str,
    level: i64,
    shape: Shape,
    /// The noise's standard deviation.
    noise: i64,
}

#[derive(Debug)]
enum Shape {
    Flat,
    /// A controller that oscillates around its set point.
    Wave {
        period: u64,
        height: i64,
    },
    /// The steps of the machine's cycle.
    Steps(&'static [i64]),
}

/// A machine's sensors are of these kinds, in rotation.
const SIGNALS: [Signal; 8] = [
    Signal::new("temp", 23_000, Shape::Wave { period: 48, height: 180 }, 25),
    Signal::new("press", 18_000, Shape::Steps(&[0, 72_000, 34_000]), 450),
    Signal::new("power", 4_200, Shape::Flat, 60),
    Signal::new("stroke", 1_500, Shape::Steps(&[0, 9_500]), 35),
    Signal::new("flow", 3_600, Shape::Wave { period: 30, height: 240 }, 30),
    Signal::new("force", 40_000, Shape::Steps(&[0, 95_000, 48_000]), 600),
    Signal::new("speed", 14_000, Shape::Flat, 110),
    Signal::new("setpt", 6_000, Shape::Flat, 0),
];

impl Signal {
    const fn new(name: &'static str, level: i64, shape: Shape, noise: i64) -> Self {
        Self { name, level, shape, noise }
    }

    /// The kind of a machine's sensor number `sensor`.
    pub(super) fn of(sensor: usize) -> &'static Self {
        &SIGNALS[sensor % SIGNALS.len()]
    }

    /// A name such as `temp_2`. It is short, so that a [`Sensor`](crate::Sensor) holds it inline.
    pub(super) fn name(sensor: usize) -> String {
        format!("{}_{}", Self::of(sensor).name, sensor / SIGNALS.len() + 1)
    }

    /// How many levels it steps through, if it does.
    pub(super) fn steps(&self) -> Option<usize> {
        match self.shape {
            Shape::Steps(levels) => Some(levels.len()),
            _ => None,
        }
    }

    /// Whether a fault of this kind would show clearly.
    pub(super) fn shows(&self, kind: FaultKind) -> bool {
        match kind {
            FaultKind::BrokenPattern => self.steps().is_some(),
            _ => self.noise > 0,
        }
    }

    /// The value in `row` of the sensor whose random seed is `key`.
    #[inline]
    pub(super) fn value(&self, key: u64, row: u64) -> i64 {
        self.at_phase(key, row, row)
    }

    /// The value in `row` under a fault that began in row `start`.
    pub(super) fn faulty_value(&self, key: u64, row: u64, kind: FaultKind, start: u64) -> i64 {
        match kind {
            FaultKind::Spike => self.value(key, row) + 3 * self.range(),
            FaultKind::LevelShift => self.value(key, row) + 3 * self.range() / 2,
            FaultKind::Stuck => self.value(key, start - 1),
            // The first row repeats a step, for a random one might be the right one by chance.
            FaultKind::BrokenPattern if row == start => self.at_phase(key, row, row - 1),
            FaultKind::BrokenPattern => self.at_phase(key, row, random(!key, row) >> 32),
            // Only pumps have relations to break.
            FaultKind::Decoupled | FaultKind::Wear => self.value(key, row),
        }
    }

    #[inline]
    fn at_phase(&self, key: u64, row: u64, phase: u64) -> i64 {
        // Each sensor has its own level and phase, as on real machines.
        let level = self.level / 100 * (90 + (key % 21) as i64);
        let phase = phase + (key >> 48);
        let shape = match self.shape {
            Shape::Flat => 0,
            Shape::Wave { period, height } => wave(phase % period, period, height),
            Shape::Steps(levels) => levels[(phase % levels.len() as u64) as usize],
        };
        level + shape + gaussian(random(key, row), self.noise)
    }

    /// The distance from its lowest ordinary value to its highest.
    fn range(&self) -> i64 {
        let shape = match self.shape {
            Shape::Flat => 0,
            Shape::Wave { height, .. } => 2 * height,
            Shape::Steps(levels) => levels.iter().copied().fold(0, i64::max),
        };
        shape + 7 * self.noise
    }
}

/// Two parabolas that approximate a sine. A real sine's last digits differ between platforms.
pub(super) fn wave(phase: u64, period: u64, height: i64) -> i64 {
    let (phase, half) = (phase as i64, period as i64 / 2);
    let (at, sign) = if phase < half { (phase, 1) } else { (phase - half, -1) };
    sign * 4 * height * at * (half - at) / (half * half)
}

/// Nearly normal noise, within 3.5 deviations: the sum of four uniform parts of `bits`.
pub(super) fn gaussian(bits: u64, deviation: i64) -> i64 {
    const MEAN: i64 = 2 * 0xffff;
    const DEVIATION: i64 = 37_837;
    let sum: u64 = (0..4).map(|part| bits >> (16 * part) & 0xffff).sum();
    ((sum as i64 - MEAN) * deviation + DEVIATION / 2).div_euclid(DEVIATION)
}

/// The random number at `place` in the sequence that `key` seeds.
#[inline]
pub(super) fn random(key: u64, place: u64) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(&place.to_le_bytes(), key)
}
